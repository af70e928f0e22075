"""DSAC's actor and critics, with their target networks and optimisers."""

from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, FlattenExtractor, NatureCNN
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.sac.policies import SACPolicy

from sb3_guided.common.checks import refuse_text
from sb3_guided.dsac.networks import GaussianActor, GaussianCritic
from sb3_guided.guidance.copies import GuidedPolicy
from sb3_guided.nn.optimizer import FusedAdam


class DSACPolicy(GuidedPolicy, SACPolicy):
    """SB3's ``SACPolicy`` with Gaussian critics and a target actor. Other parameters are those of ``SACPolicy``.

    :param layer_norm: Normalise each hidden layer of the critics
    :param mixed_precision: Compute the hidden layers of updates in bfloat16 on CPUs that have it. Weights, inputs,
        values and actions stay float32
    :param weigh_actions: Scale the critics' action inputs up, by the root of the number of features.
        Among many of those, a critic is otherwise slow to notice what an action does
    """

    actor: GaussianActor
    actor_target: GaussianActor
    critic: GaussianCritic
    critic_target: GaussianCritic
    default_extractor: type[BaseFeaturesExtractor] = FlattenExtractor
    _OWN_PARAMETERS = "layer_norm", "mixed_precision", "weigh_actions"

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Box,
        lr_schedule: Schedule,
        *,
        features_extractor_class: type[BaseFeaturesExtractor] | None = None,
        optimizer_class: type[th.optim.Optimizer] = FusedAdam,
        layer_norm: bool = True,
        mixed_precision: bool = True,
        weigh_actions: bool = True,
        **kwargs: Any,
    ):
        refuse_text(layer_norm=layer_norm, mixed_precision=mixed_precision, weigh_actions=weigh_actions)
        self.layer_norm = layer_norm
        self.mixed_precision = mixed_precision
        self.weigh_actions = weigh_actions
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=features_extractor_class or self.default_extractor,
            optimizer_class=optimizer_class,
            **kwargs,
        )

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        self.actor_target = self.make_actor()
        self.actor_target.load_state_dict(self.actor.state_dict())
        self.actor_target.set_training_mode(False)

    def own_action(self, obs: Any, deterministic: bool) -> th.Tensor:
        return self.actor._predict(obs, deterministic)

    def make_actor(self, features_extractor: BaseFeaturesExtractor | None = None) -> GaussianActor:
        kwargs = self._update_features_extractor(self.actor_kwargs, features_extractor)
        return GaussianActor(**kwargs, mixed_precision=self.mixed_precision).to(self.device)

    def make_critic(self, features_extractor: BaseFeaturesExtractor | None = None) -> GaussianCritic:
        kwargs = self._update_features_extractor(self.critic_kwargs, features_extractor)
        own = {name: getattr(self, name) for name in self._OWN_PARAMETERS}
        return GaussianCritic(**kwargs, **own).to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in (*self._OWN_PARAMETERS, "share_features_extractor")}
        return super()._get_constructor_parameters() | own


MlpPolicy = DSACPolicy


class CnnPolicy(DSACPolicy):
    """:class:`DSACPolicy` for images."""

    default_extractor = NatureCNN


class MultiInputPolicy(DSACPolicy):
    """:class:`DSACPolicy` for Dict observations."""

    default_extractor = CombinedExtractor
