"""SB3's policies for PPO and DQN, with the same weights and results, and less Python around them.

On networks this small, module calls, mode switches and distribution objects cost more than the arithmetic. A policy that is
anything but ``Linear``, ``Tanh`` and ``ReLU`` layers on flat observations takes SB3's own route.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.policies import ActorCriticCnnPolicy, ActorCriticPolicy, BasePolicy, MultiInputActorCriticPolicy
from stable_baselines3.dqn.policies import CnnPolicy, DQNPolicy, MultiInputPolicy, QNetwork
from torch import nn

from sb3_guided.common.mlp import has_flat_input
from sb3_guided.common.optimizer import FusedAdam
from sb3_guided.dt.distribution import BiasedCategorical

#: From this many multiplications per layer on, torch's products are quicker than NumPy's.
NUMPY_WORK = 200_000


def _is_plain(model: BasePolicy, layers: list[nn.Module]) -> bool:
    return has_flat_input(model) and all(type(layer) in (nn.Linear, nn.Tanh, nn.ReLU) for layer in layers)


def _run(layers: list[Any], obs: Any) -> th.Tensor:
    x = obs.flatten(1).float()
    recorded = th.is_grad_enabled() or th.jit.is_tracing() or th.compiler.is_compiling()
    if not recorded and x.is_cpu and len(x) * max(x.shape[1], 64) * 64 < NUMPY_WORK:
        return th.from_numpy(_run_in_numpy(layers, x.numpy()))
    for layer in layers:
        x = layer.forward(x)
    return x


def _run_in_numpy(layers: list[Any], x: np.ndarray) -> np.ndarray:
    for layer in layers:
        if own := layer._parameters:
            weight, bias = own.values()
            x = x @ weight.numpy().T + bias.numpy()
        else:
            x = np.tanh(x) if type(layer) is nn.Tanh else np.maximum(x, 0)
    return x


class _LeanMixin(BasePolicy):
    plain = False

    def __init__(self, *args: Any, optimizer_class: type[th.optim.Optimizer] = FusedAdam, **kwargs: Any):
        if optimizer_class is FusedAdam and isinstance(self, ActorCriticPolicy) and kwargs.get("optimizer_kwargs") is None:
            kwargs["optimizer_kwargs"] = {"eps": 1e-5}  # as SB3 sets it for Adam
        super().__init__(*args, optimizer_class=optimizer_class, **kwargs)
        self._all_parameters = list(super().parameters())

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        listed = vars(self).get("_all_parameters")
        return iter(listed) if recurse and listed and self.plain else super().parameters(recurse)

    def set_training_mode(self, mode: bool) -> None:
        if self.plain:
            vars(self)["training"] = mode
        else:
            super().set_training_mode(mode)


class LeanQNetwork(QNetwork):
    @cached_property
    def plain(self) -> bool:
        return _is_plain(self, list(self.q_net))

    def forward(self, obs: Any) -> th.Tensor:
        return _run(list(self.q_net), obs) if self.plain else super().forward(obs)


class LeanDQNPolicy(_LeanMixin, DQNPolicy):
    q_net: LeanQNetwork

    @cached_property
    def plain(self) -> bool:  # type: ignore[override]
        return type(self) is LeanDQNPolicy and self.q_net.plain

    def make_q_net(self) -> LeanQNetwork:
        return LeanQNetwork(**self._update_features_extractor(self.net_args, features_extractor=None)).to(self.device)


class LeanActorCriticPolicy(_LeanMixin, ActorCriticPolicy):
    action_dist: BiasedCategorical

    @cached_property
    def _towers(self) -> tuple[list[nn.Module], list[nn.Module]]:
        return [*self.mlp_extractor.policy_net, self.action_net], [*self.mlp_extractor.value_net, self.value_net]

    @cached_property
    def plain(self) -> bool:  # type: ignore[override]
        own = type(self) is LeanActorCriticPolicy and type(self.action_dist) is BiasedCategorical
        return own and all(_is_plain(self, layers) for layers in self._towers)

    def _log_probs_and_values(self, obs: Any) -> tuple[th.Tensor, th.Tensor]:
        actor, critic = self._towers
        return self.action_dist.biased(_run(actor, obs)).log_softmax(dim=1), _run(critic, obs)

    def forward(self, obs: th.Tensor, deterministic: bool = False) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        if deterministic or not self.plain:
            return super().forward(obs, deterministic)
        log_probs, values = self._log_probs_and_values(obs)
        actions = th.multinomial(log_probs.exp(), 1, True)
        return actions.view(-1), values, log_probs.gather(1, actions).view(-1)

    def evaluate_actions(self, obs: Any, actions: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor | None]:
        if not self.plain:
            return super().evaluate_actions(obs, actions)
        log_probs, values = self._log_probs_and_values(obs)
        return values, log_probs.gather(1, actions.long().view(-1, 1)).view(-1), -th.linalg.vecdot(log_probs.exp(), log_probs)


class LeanCnnDQNPolicy(_LeanMixin, CnnPolicy):
    pass


class LeanMultiInputDQNPolicy(_LeanMixin, MultiInputPolicy):
    pass


class LeanCnnActorCriticPolicy(_LeanMixin, ActorCriticCnnPolicy):
    pass


class LeanMultiInputActorCriticPolicy(_LeanMixin, MultiInputActorCriticPolicy):
    pass


DQN_POLICIES: dict[str, type[BasePolicy]] = {
    "MlpPolicy": LeanDQNPolicy,
    "CnnPolicy": LeanCnnDQNPolicy,
    "MultiInputPolicy": LeanMultiInputDQNPolicy,
}
ACTOR_CRITIC_POLICIES: dict[str, type[BasePolicy]] = {
    "MlpPolicy": LeanActorCriticPolicy,
    "CnnPolicy": LeanCnnActorCriticPolicy,
    "MultiInputPolicy": LeanMultiInputActorCriticPolicy,
}
