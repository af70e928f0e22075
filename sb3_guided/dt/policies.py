"""SB3's policies for PPO and DQN, with the same layers and weights, and a fused optimiser."""

from typing import Any

import torch as th
from stable_baselines3.common.policies import ActorCriticCnnPolicy, ActorCriticPolicy, MultiInputActorCriticPolicy
from stable_baselines3.dqn.policies import CnnPolicy, DQNPolicy, MultiInputPolicy, QNetwork

from sb3_guided.common.checks import refuse_text
from sb3_guided.dt.distributions import simplify_distribution
from sb3_guided.guidance.copies import GuidedPolicy
from sb3_guided.nn.mlp import Mlp, QuickModes
from sb3_guided.nn.optimizer import FusedAdam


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
        simplify_distribution(self)


class CnnDTPPOPolicy(DTPPOPolicy, ActorCriticCnnPolicy):
    pass


class MultiInputDTPPOPolicy(DTPPOPolicy, MultiInputActorCriticPolicy):
    pass
