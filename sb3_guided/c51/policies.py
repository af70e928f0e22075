"""Networks that predict a distribution of returns for each action."""

from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import (
    BaseFeaturesExtractor,
    CombinedExtractor,
    FlattenExtractor,
    NatureCNN,
    create_mlp,
)
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn

from sb3_guided.common.checks import refuse_text
from sb3_guided.functional.categorical import expectation
from sb3_guided.functional.choices import Choices
from sb3_guided.guidance.copies import GuidedPolicy
from sb3_guided.nn.mlp import Mlp, QuickModes
from sb3_guided.nn.optimizer import FusedAdam


class CategoricalQNetwork(QuickModes, QNetwork):
    """Logits over ``n_atoms`` returns for each action. Called like a ``QNetwork``, it gives their means.

    An action of several parts has them for each choice of each part (Tavakoli, Pardo and Kormushev, 2018).

    For another architecture, replace ``q_net`` or override :meth:`logits`.
    The parameters are those of :class:`C51Policy`.
    """

    atoms: th.Tensor

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        features_extractor: BaseFeaturesExtractor,
        features_dim: int,
        net_arch: list[int],
        activation_fn: type[nn.Module] = nn.ReLU,
        normalize_images: bool = True,
        n_atoms: int = 51,
        layer_norm: bool = True,
        dueling: bool = True,
        mixed_precision: bool = True,
    ):
        # QNetwork.__init__ would build a head with one value per action.
        BasePolicy.__init__(
            self, observation_space, action_space, features_extractor=features_extractor, normalize_images=normalize_images
        )
        self.features_dim = features_dim
        self.net_arch = net_arch
        self.activation_fn = activation_fn
        self.n_atoms = n_atoms
        self.layer_norm = layer_norm
        self.dueling = dueling
        self.mixed_precision = mixed_precision
        n_outputs = (Choices.of(action_space).n + dueling) * n_atoms
        norm: list[type[nn.Module]] = [nn.LayerNorm] if layer_norm else []
        self.q_net = Mlp(
            *create_mlp(features_dim, n_outputs, net_arch, activation_fn, post_linear_modules=norm),
            mixed_precision=mixed_precision,
        )
        self.register_buffer("atoms", th.linspace(0, 1, n_atoms))

    def logits(self, obs: PyTorchObs) -> th.Tensor:
        """Unnormalised log-probabilities, ``(batch, n_actions, n_atoms)``."""
        rows = self.q_net(self.extract_features(obs, self.features_extractor)).unflatten(1, (-1, self.n_atoms))
        if not self.dueling:
            return rows
        shared, own = rows.split([1, rows.shape[1] - 1], dim=1)
        return own + shared

    def probabilities(self, obs: PyTorchObs) -> th.Tensor:
        """The return distributions, ``(batch, n_actions, n_atoms)``."""
        return self.logits(obs).softmax(dim=-1)

    def forward(self, obs: PyTorchObs) -> th.Tensor:
        return expectation(self.probabilities(obs), self.atoms)

    def extract_features(self, obs: Any, features_extractor: BaseFeaturesExtractor) -> th.Tensor:
        if isinstance(space := self.observation_space, spaces.Discrete):
            obs = obs - int(space.start)
        return super().extract_features(obs, features_extractor)

    def _predict(self, observation: PyTorchObs, deterministic: bool = True) -> th.Tensor:
        choices = Choices.of(self.action_space)
        return choices.actions(choices.best(self(observation)))

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("n_atoms", "layer_norm", "dueling", "mixed_precision")}
        return super()._get_constructor_parameters() | own


class C51Policy(GuidedPolicy, DQNPolicy):
    """An online and a target :class:`CategoricalQNetwork`. Other parameters are those of SB3's ``DQNPolicy``.

    :param n_atoms: How many returns the distributions range over
    :param layer_norm: Normalise each hidden layer
    :param dueling: Add logits that all actions share, so that each transition teaches the state's value
    :param mixed_precision: Compute updates in bfloat16 on CPUs that have it. Weights and actions stay float32
    """

    q_net: CategoricalQNetwork
    q_net_target: CategoricalQNetwork
    default_extractor: type[BaseFeaturesExtractor] = FlattenExtractor

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        net_arch: list[int] | None = None,
        activation_fn: type[nn.Module] = nn.ReLU,
        features_extractor_class: type[BaseFeaturesExtractor] | None = None,
        features_extractor_kwargs: dict[str, Any] | None = None,
        normalize_images: bool = True,
        optimizer_class: type[th.optim.Optimizer] = FusedAdam,
        optimizer_kwargs: dict[str, Any] | None = None,
        n_atoms: int = 51,
        layer_norm: bool = True,
        dueling: bool = True,
        mixed_precision: bool = True,
    ):
        if not isinstance(n_atoms, int) or n_atoms < 2:
            raise ValueError(f"n_atoms must be an integer of at least 2, not {n_atoms!r}.")
        refuse_text(layer_norm=layer_norm, dueling=dueling, mixed_precision=mixed_precision)
        features_extractor_class = features_extractor_class or self.default_extractor
        if net_arch is None:
            net_arch = [] if features_extractor_class is NatureCNN else [128, 128]
        self.head_args: dict[str, Any] = {
            "n_atoms": n_atoms,
            "layer_norm": layer_norm,
            "dueling": dueling,
            "mixed_precision": mixed_precision,
        }
        super().__init__(
            observation_space,
            action_space,  # type: ignore[arg-type]
            lr_schedule,
            net_arch,
            activation_fn,
            features_extractor_class,
            features_extractor_kwargs,
            normalize_images,
            optimizer_class,
            optimizer_kwargs,
        )

    def make_q_net(self) -> CategoricalQNetwork:
        return CategoricalQNetwork(**self._update_features_extractor(self.net_args), **self.head_args).to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self.head_args


MlpPolicy = C51Policy


class CnnPolicy(C51Policy):
    """:class:`C51Policy` for images."""

    default_extractor = NatureCNN


class MultiInputPolicy(C51Policy):
    """:class:`C51Policy` for Dict observations."""

    default_extractor = CombinedExtractor
