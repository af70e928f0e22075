"""PPO's action distributions as plain arithmetic. A ``torch`` distribution takes longer to build than the network to run."""

import math
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common import distributions
from torch.distributions import Categorical, Normal

from sb3_guided.functional.choices import Choices


def simplify_distribution(policy: Any) -> None:
    """Give an ``ActorCriticPolicy`` one of these. Its ``Box`` actions are then in [-1, 1] until ``predict`` unscales them."""
    if not isinstance(policy.action_space, spaces.Box):
        policy.action_dist = BiasedCategorical(policy.action_space)
    elif not policy.squash_output:
        policy.action_dist, policy._squash_output = PlainGaussian(policy.action_dist.action_dim), True
        policy.register_buffer("in_unit_range", th.ones((), device=policy.device))
        policy.register_load_state_dict_pre_hook(_convert_stock_weights)


def _convert_stock_weights(policy: Any, weights: dict[str, th.Tensor], prefix: str, *_: Any) -> None:
    """Those of SB3's own PPO give actions in the env's units."""
    if f"{prefix}in_unit_range" in weights or f"{prefix}action_net.bias" not in weights:
        return
    matrix, bias, log_std = (f"{prefix}{name}" for name in ("action_net.weight", "action_net.bias", "log_std"))
    low, high = (weights[bias].new_tensor(bound.ravel()) for bound in (policy.action_space.low, policy.action_space.high))
    radius = (high - low) / 2
    weights[matrix], weights[bias] = weights[matrix] / radius[:, None], (weights[bias] - low) / radius - 1
    weights[log_std], weights[f"{prefix}in_unit_range"] = weights[log_std] - radius.log(), policy.in_unit_range


class _Copyable:
    def __getstate__(self) -> dict[str, Any]:
        """Without the last forward pass's outputs, which cannot be copied while they lead back to the weights."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, th.Tensor)}


class BiasedCategorical(_Copyable, distributions.CategoricalDistribution):
    """Each part of an action is drawn by itself. :attr:`bias` joins the next logits only, so ``predict`` never sees one."""

    bias: th.Tensor | None = None

    def __init__(self, space: spaces.Space[Any]):
        self.space, self.action_dim = space, Choices.of(space).n

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"space": spaces.Discrete(state["action_dim"])} | state)  # 0.1.0 stored no space

    def proba_distribution(self, action_logits: th.Tensor) -> BiasedCategorical:
        if isinstance(self.space, spaces.MultiBinary):  # SB3's network has one logit for each bit
            action_logits = th.stack([th.zeros_like(action_logits), action_logits], dim=-1).flatten(1)
        bias, self.bias = self.bias, None
        self.flat_logits = action_logits if bias is None else action_logits + bias
        return self

    def _log_probs(self) -> th.Tensor:
        return Choices.of(self.space).split(self.flat_logits).log_softmax(dim=-1)

    @property
    def distribution(self) -> Categorical:  # type: ignore[override]
        logits = Choices.of(self.space).split(self.flat_logits) if self.space.shape else self.flat_logits
        return Categorical(logits=logits, validate_args=False)

    def log_prob(self, actions: th.Tensor) -> th.Tensor:
        log_probs = self._log_probs()
        return log_probs.gather(2, actions.long().view(*log_probs.shape[:2], 1)).sum(dim=(1, 2))

    def entropy(self) -> th.Tensor:
        log_probs = self._log_probs()
        return -(log_probs.exp() * log_probs).sum(dim=(1, 2))

    def mode(self) -> th.Tensor:
        choices = Choices.of(self.space)
        return choices.actions(choices.best(self.flat_logits))


class PlainGaussian(_Copyable, distributions.DiagGaussianDistribution):
    def __init__(self, action_dim: int):
        self.action_dim = action_dim

    def proba_distribution(self, mean_actions: th.Tensor, log_std: th.Tensor) -> PlainGaussian:
        self.mean, self.log_std = mean_actions, log_std.expand_as(mean_actions)
        return self

    @property
    def distribution(self) -> Normal:  # type: ignore[override]
        return Normal(self.mean, self.log_std.exp(), validate_args=False)

    def log_prob(self, actions: th.Tensor) -> th.Tensor:
        deviations = (actions - self.mean) / self.log_std.exp()
        return -(deviations.square() / 2 + self.log_std + math.log(2 * math.pi) / 2).sum(dim=1)

    def entropy(self) -> th.Tensor:
        return (self.log_std + math.log(2 * math.pi * math.e) / 2).sum(dim=1)

    def mode(self) -> th.Tensor:
        return self.mean
