"""SB3's policies for PPO and DQN, with the same layers and weights, and a fused optimiser."""

from typing import Any

import torch as th
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticCnnPolicy, ActorCriticPolicy, MultiInputActorCriticPolicy
from stable_baselines3.dqn.policies import CnnPolicy, DQNPolicy, MultiInputPolicy, QNetwork
from torch.distributions import Categorical

from sb3_guided.common.checks import refuse_text
from sb3_guided.guidance.copies import GuidedPolicy
from sb3_guided.nn.mlp import Mlp, QuickModes
from sb3_guided.nn.optimizer import FusedAdam


class BiasedCategorical(CategoricalDistribution):
    """Adds :attr:`bias` to the next logits that it gets, and to those only, so ``predict`` never sees one.

    A ``torch`` distribution takes longer to build than the network takes to run, so there is one only on request.
    """

    bias: th.Tensor | None = None

    def __init__(self, action_dim: int):
        self.action_dim = action_dim

    def proba_distribution(self, action_logits: th.Tensor) -> "BiasedCategorical":
        bias, self.bias = self.bias, None
        self.logits = action_logits if bias is None else action_logits + bias
        return self

    @property
    def distribution(self) -> Categorical:  # type: ignore[override]
        return Categorical(logits=self.logits, validate_args=False)

    def log_prob(self, actions: th.Tensor) -> th.Tensor:
        return self.logits.log_softmax(dim=1).gather(1, actions.long().view(-1, 1)).view(-1)

    def entropy(self) -> th.Tensor:
        log_probs = self.logits.log_softmax(dim=1)
        return -(log_probs.exp() * log_probs).sum(dim=1)

    def mode(self) -> th.Tensor:
        return self.logits.argmax(dim=1)


class QuickQNetwork(QuickModes, QNetwork):
    pass


class DTDQNPolicy(GuidedPolicy, DQNPolicy):
    """:param mixed_precision: Compute the wide layers of updates in bfloat16 on CPUs that have it"""

    def __init__(
        self, *args: Any, optimizer_class: type[th.optim.Optimizer] = FusedAdam, mixed_precision: bool = True, **kwargs: Any
    ):
        refuse_text(mixed_precision=mixed_precision)
        self.mixed_precision = mixed_precision
        super().__init__(*args, optimizer_class=optimizer_class, **kwargs)  # type: ignore[misc]

    def make_q_net(self) -> QNetwork:
        network = QuickQNetwork(**self._update_features_extractor(self.net_args, features_extractor=None))
        network.q_net = Mlp(*network.q_net, mixed_precision=self.mixed_precision)
        return network.to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"mixed_precision": self.mixed_precision}


class CnnDTDQNPolicy(DTDQNPolicy, CnnPolicy):
    pass


class MultiInputDTDQNPolicy(DTDQNPolicy, MultiInputPolicy):
    pass


class DTPPOPolicy(QuickModes, GuidedPolicy, ActorCriticPolicy):
    def __init__(self, *args: Any, optimizer_class: type[th.optim.Optimizer] = FusedAdam, **kwargs: Any):
        if optimizer_class is FusedAdam and kwargs.get("optimizer_kwargs") is None:
            kwargs["optimizer_kwargs"] = {"eps": 1e-5}  # as SB3 sets it for Adam
        super().__init__(*args, optimizer_class=optimizer_class, **kwargs)  # type: ignore[misc]


class CnnDTPPOPolicy(DTPPOPolicy, ActorCriticCnnPolicy):
    pass


class MultiInputDTPPOPolicy(DTPPOPolicy, MultiInputActorCriticPolicy):
    pass
