"""SAC's actor, and critics that predict a Gaussian distribution of returns.

Each is an ordinary module, plus ``trace``: its output by the quickest route, and a function that back-propagates
a gradient on that output. Call it under ``no_grad``.
"""

from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import ContinuousCritic
from stable_baselines3.common.preprocessing import get_action_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.sac.policies import Actor
from torch import nn

from sb3_guided.common.mlp import Backward, Mlp, has_flat_input, trace_regression

LOG_STD_RANGE = (-20.0, 0.5)


def _features(network: "GaussianActor | GaussianCritic", obs: Any, learn: bool) -> th.Tensor:
    if network.flat_input:
        return obs.reshape(len(obs), -1).float()
    with th.set_grad_enabled(learn):
        return network.extract_features(obs, network.features_extractor)


class GaussianActor(Actor):
    """SB3's ``Actor``, whose mean and log standard deviation come from one network, ``net``.

    For another architecture, replace ``net`` or override ``get_action_dist_params``; autograd then trains it.
    """

    def __init__(self, *args: Any, mixed_precision: bool = True, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.mixed_precision = mixed_precision
        self.flat_input = has_flat_input(self)
        if not self.use_sde:
            del self.latent_pi, self.mu, self.log_std
            n_outputs = 2 * get_action_dim(self.action_space)
            self.net = Mlp(*create_mlp(self.features_dim, n_outputs, self.net_arch, self.activation_fn))

    def get_action_dist_params(self, obs: PyTorchObs) -> tuple[th.Tensor, th.Tensor, dict[str, th.Tensor]]:
        if self.use_sde:
            return super().get_action_dist_params(obs)
        mean, log_std = self.net(self.extract_features(obs, self.features_extractor)).chunk(2, dim=1)
        return mean, log_std.clamp(*LOG_STD_RANGE), {}

    def trace(self, obs: Any, *, learn: bool = False, exact: bool = False) -> tuple[th.Tensor, th.Tensor, Backward]:
        """The mean and the log standard deviation before the tanh, and ``backward(on_mean, on_log_std)``.

        :param learn: Whether that function will be called
        :param exact: Use float32 whatever the batch size
        """
        if self.use_sde or type(self).get_action_dist_params is not GaussianActor.get_action_dist_params:
            return self._trace_by_autograd(obs, learn)
        features = _features(self, obs, learn)
        outputs, net_backward = trace_regression(self.net, features, self.mixed_precision and not exact)
        mean, unbounded = outputs.chunk(2, dim=1)
        log_std = unbounded.clamp(*LOG_STD_RANGE)

        def backward(on_mean: th.Tensor, on_log_std: th.Tensor) -> None:
            gradient = th.cat([on_mean, on_log_std * (log_std == unbounded)], dim=1)
            gradient = net_backward(gradient, to_input=features.requires_grad)
            if features.requires_grad:
                features.backward(gradient)

        return mean, log_std, backward

    def _trace_by_autograd(self, obs: Any, learn: bool) -> tuple[th.Tensor, th.Tensor, Backward]:
        with th.set_grad_enabled(learn):
            mean, log_std, extras = self.get_action_dist_params(obs)
            if self.use_sde:  # in any one state, gSDE's noise is Gaussian too
                log_std = self.action_dist.proba_distribution(mean, log_std, **extras).distribution.scale.log()
        return mean.detach(), log_std.detach(), lambda *gradients: th.autograd.backward((mean, log_std), gradients)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"mixed_precision": self.mixed_precision}


class GaussianCritic(ContinuousCritic):
    """Critics that each give the mean and the standard deviation of the return, in multiples of :attr:`unit`.

    Called like SB3's ``ContinuousCritic``, it gives the means in the reward's own units. Any module with two outputs
    and a final ``Linear`` layer can serve in ``q_networks``; autograd then trains it.
    """

    #: The size of a typical reward, or 0 while none has been seen.
    reward_scale: th.Tensor
    #: The moving average of each critic's standard deviation, or 0 before the first update.
    mean_sigma: th.Tensor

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
        self.mixed_precision = mixed_precision
        self.flat_input = has_flat_input(self)
        n_inputs = features_dim + get_action_dim(action_space)
        norm: list[type[nn.Module]] = [nn.LayerNorm] if layer_norm else []
        self.q_networks = nn.ModuleList(  # type: ignore[assignment]
            Mlp(*create_mlp(n_inputs, 2, net_arch, activation_fn, post_linear_modules=norm)) for _ in range(n_critics)
        )
        self.register_buffer("reward_scale", th.zeros(()))
        self.register_buffer("mean_sigma", th.zeros(n_critics, 1))

    @property
    def unit(self) -> float:
        """The amount of reward that the networks call 1."""
        return float(self.reward_scale) or 1.0

    def rescale(self, reward_scale: float) -> None:
        """Change the unit, and keep the predicted means as they are (PopArt, van Hasselt et al., 2016)."""
        if self.reward_scale:
            for network in self.q_networks:
                last = [module for module in network.modules() if isinstance(module, nn.Linear)][-1]
                for parameter in last.parameters():
                    parameter.data[0] *= self.unit / reward_scale
        self.reward_scale.fill_(reward_scale)

    def distribution(self, obs: PyTorchObs, actions: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
        """The means and the standard deviations in the reward's own units, each ``(n_critics, batch)``."""
        inputs = th.cat([_features(self, obs, th.is_grad_enabled() and not self.share_features_extractor), actions], dim=1)
        means, spreads = th.stack([network(inputs) for network in self.q_networks]).unbind(dim=2)
        return means * self.unit, nn.functional.softplus(spreads) * self.unit

    def forward(self, obs: th.Tensor, actions: th.Tensor) -> tuple[th.Tensor, ...]:
        return tuple(self.distribution(obs, actions)[0].unsqueeze(2))

    def q1_forward(self, obs: th.Tensor, actions: th.Tensor) -> th.Tensor:
        return self(obs, actions)[0]

    def _trace_all(self, features: th.Tensor, actions: th.Tensor) -> tuple[th.Tensor, th.Tensor, tuple[Backward, ...]]:
        inputs = th.cat([features, actions], dim=1)
        outputs, backwards = zip(
            *(trace_regression(net, inputs, self.mixed_precision) for net in self.q_networks), strict=True
        )
        means, spreads = th.stack(outputs).unbind(dim=2)
        return means, spreads, backwards

    def trace(self, obs: Any, actions: th.Tensor, *, learn: bool = False) -> tuple[th.Tensor, th.Tensor, Backward]:
        """The means and the standard deviations, each ``(n_critics, batch)``, and ``backward(on_means, on_sigmas)``."""
        features = _features(self, obs, learn and not self.share_features_extractor)
        means, spreads, backwards = self._trace_all(features, actions)

        def backward(on_means: th.Tensor, on_sigmas: th.Tensor) -> None:
            gradients = th.stack([on_means, on_sigmas * spreads.sigmoid()], dim=2)
            on_inputs = [run(each, to_input=features.requires_grad) for run, each in zip(backwards, gradients, strict=True)]
            if features.requires_grad:
                features.backward(th.stack(on_inputs).sum(dim=0)[:, : features.shape[1]])

        return means, nn.functional.softplus(spreads), backward

    def value_and_slope(self, obs: Any, actions: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
        """The lowest of the critics' means, and its gradient on the actions. No parameter gets a gradient."""
        means, _, backwards = self._trace_all(_features(self, obs, False), actions)
        value, lowest = means.min(dim=0)
        gradients = means.new_zeros((*means.shape, 2))
        gradients[..., 0].scatter_(0, lowest[None], 1.0)
        slopes = [run(each, to_weights=False, to_input=True) for run, each in zip(backwards, gradients, strict=True)]
        return value, th.stack(slopes).sum(dim=0)[:, -actions.shape[1] :]
