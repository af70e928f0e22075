"""SAC's actor, and critics that predict a Gaussian distribution of returns."""

import math
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import ContinuousCritic
from stable_baselines3.common.preprocessing import get_action_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.sac.policies import Actor
from torch import nn

from sb3_guided.nn.average import Averaging
from sb3_guided.nn.mlp import Mlp, QuickModes

LOG_STD_RANGE = (-20.0, 0.5)
#: Among any number of features, a critic gives an action the weight that it would have among this many.
FEW_FEATURES = 4


class GaussianActor(QuickModes, Averaging, Actor):
    """SB3's ``Actor``, whose mean and log standard deviation come from one network, ``net``.

    For another architecture, replace ``net`` or override ``get_action_dist_params``.
    """

    #: A running average of its weights. ``predict`` uses that where there is one; calling the actor never does.
    average: GaussianActor | None
    average_name = "average"

    def __init__(self, *args: Any, mixed_precision: bool = True, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.mixed_precision = mixed_precision
        if not self.use_sde:
            del self.latent_pi, self.mu, self.log_std
            n_outputs = 2 * get_action_dim(self.action_space)
            layers = create_mlp(self.features_dim, n_outputs, self.net_arch, self.activation_fn)
            self.net = Mlp(*layers, mixed_precision=mixed_precision, exact_input=True)
        self.register_module("average", None)

    def _averaged(self) -> tuple[Any, ...]:
        return self, getattr(self, "optimizer", None), self.action_dist

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        if state_dict:  # else these weights are for other parts of the policy
            self.set_averaging(any(key.startswith(f"{prefix}average.") for key in state_dict))
        super()._load_from_state_dict(state_dict, prefix, *args)

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> th.Tensor:
        return (self.average or self)(observation, deterministic)

    def get_action_dist_params(self, obs: PyTorchObs) -> tuple[th.Tensor, th.Tensor, dict[str, th.Tensor]]:
        if self.use_sde:
            return super().get_action_dist_params(obs)
        mean, log_std = self.net(self.extract_features(obs, self.features_extractor)).chunk(2, dim=1)
        return mean, log_std.clamp(*LOG_STD_RANGE), {}

    def gaussian(self, obs: PyTorchObs) -> tuple[th.Tensor, th.Tensor]:
        """The mean and the log standard deviation before the tanh."""
        mean, log_std, extras = self.get_action_dist_params(obs)
        if self.use_sde:  # in any one state, gSDE's noise is Gaussian too
            log_std = self.action_dist.proba_distribution(mean, log_std, **extras).distribution.scale.log()
        return mean, log_std

    def forward(self, obs: PyTorchObs, deterministic: bool = False) -> th.Tensor:
        if self.use_sde:
            return super().forward(obs, deterministic)
        mean, log_std = self.gaussian(obs)
        return (mean if deterministic else mean + th.randn_like(mean) * log_std.exp()).tanh()

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"mixed_precision": self.mixed_precision}


class GaussianCritic(QuickModes, ContinuousCritic):
    """Critics that each give the mean and the standard deviation of the return, in multiples of :attr:`unit`.

    Called like SB3's ``ContinuousCritic``, it gives the means in the reward's own units. Any module with two outputs
    and a final ``Linear`` layer can serve in ``q_networks``.
    """

    #: The size of a typical reward, or 0 while none has been seen.
    reward_scale: th.Tensor
    #: The moving average of each critic's standard deviation, or 0 before the first update.
    mean_sigma: th.Tensor
    #: What actions are multiplied by on their way in.
    action_weight: th.Tensor

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Box,
        net_arch: list[int],
        features_extractor: BaseFeaturesExtractor,
        features_dim: int,
        activation_fn: type[nn.Module] = nn.ReLU,
        normalize_images: bool = True,
        n_critics: int = 2,
        share_features_extractor: bool = True,
        layer_norm: bool = True,
        mixed_precision: bool = True,
        weigh_actions: bool = True,
    ):
        super().__init__(
            observation_space,
            action_space,
            [],
            features_extractor,
            features_dim,
            normalize_images=normalize_images,
            n_critics=0,
        )
        self.n_critics = n_critics
        self.share_features_extractor = share_features_extractor
        n_inputs = features_dim + get_action_dim(action_space)
        norm: list[type[nn.Module]] = [nn.LayerNorm] if layer_norm else []
        self.q_networks = nn.ModuleList(  # type: ignore[assignment]
            Mlp(
                *create_mlp(n_inputs, 2, net_arch, activation_fn, post_linear_modules=norm),
                mixed_precision=mixed_precision,
                exact_input=True,
            )
            for _ in range(n_critics)
        )
        self.register_buffer("reward_scale", th.zeros(()))
        self.register_buffer("mean_sigma", th.zeros(n_critics, 1))
        weight = math.sqrt(features_dim / FEW_FEATURES)
        self.register_buffer("action_weight", th.tensor(max(weight, 1.0) if weigh_actions else 1.0))

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        """Critics that were saved without an ``action_weight`` were trained on plain actions."""
        if f"{prefix}reward_scale" in state_dict:
            state_dict.setdefault(f"{prefix}action_weight", th.ones(()))
        super()._load_from_state_dict(state_dict, prefix, *args)

    @property
    def unit(self) -> th.Tensor:
        """The amount of reward that the networks call 1."""
        return self.reward_scale.where(self.reward_scale > 0, 1.0)

    @th.no_grad()
    def rescale(self, reward_scale: th.Tensor) -> None:
        """Change the unit, and keep the predicted means as they are (PopArt, van Hasselt et al., 2016)."""
        ratio = th.where(self.reward_scale > 0, self.reward_scale / reward_scale, 1.0)
        for network in self.q_networks:
            last = [module for module in network.modules() if isinstance(module, nn.Linear)][-1]
            for parameter in last.parameters():
                parameter[0] *= ratio
        self.reward_scale.copy_(reward_scale)

    def distribution(self, obs: PyTorchObs, actions: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
        """The means and the standard deviations in multiples of :attr:`unit`, each ``(n_critics, batch)``."""
        with th.set_grad_enabled(th.is_grad_enabled() and not self.share_features_extractor):
            features = self.extract_features(obs, self.features_extractor)
        inputs = th.cat([features, self.action_weight * actions], dim=1)
        means, spreads = th.stack([network(inputs) for network in self.q_networks]).unbind(dim=2)
        return means, nn.functional.softplus(spreads)

    def forward(self, obs: th.Tensor, actions: th.Tensor) -> tuple[th.Tensor, ...]:
        return tuple(self.unit * self.distribution(obs, actions)[0].unsqueeze(2))

    def q1_forward(self, obs: th.Tensor, actions: th.Tensor) -> th.Tensor:
        return self(obs, actions)[0]
