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

from sb3_guided.common.mlp import Backward, Mlp, has_flat_input, is_explicit
from sb3_guided.common.optimizer import FusedAdam


class CategoricalQNetwork(QNetwork):
    """Logits over ``n_atoms`` returns for each action. Called like a ``QNetwork``, it gives their means.

    For another architecture, replace ``q_net`` or override :meth:`logits`; autograd then trains it.
    The parameters are those of :class:`C51Policy`.
    """

    atoms: th.Tensor

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Discrete,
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
        n_outputs = (int(action_space.n) + dueling) * n_atoms
        norm: list[type[nn.Module]] = [nn.LayerNorm] if layer_norm else []
        self.q_net = Mlp(*create_mlp(features_dim, n_outputs, net_arch, activation_fn, post_linear_modules=norm))
        self.register_buffer("atoms", th.linspace(0, 1, n_atoms))
        self.one_hot = type(features_extractor) is FlattenExtractor and isinstance(observation_space, spaces.Discrete)
        self.flat_input = self.one_hot or has_flat_input(self)

    def logits(self, obs: PyTorchObs) -> th.Tensor:
        """Unnormalised log-probabilities, ``(batch, n_actions, n_atoms)``."""
        return self._per_action(self.q_net(self.extract_features(obs, self.features_extractor)))

    def forward(self, obs: PyTorchObs) -> th.Tensor:
        return self.logits(obs).softmax(dim=-1) @ self.atoms

    def trace(self, obs: Any, *, learn: bool = False, exact: bool = False) -> tuple[th.Tensor, Backward]:
        """:meth:`logits` by the quickest route, and a function that back-propagates a gradient on them.

        Call it under ``no_grad``.

        :param learn: Whether that function will be called
        :param exact: Use float32 whatever the batch size
        """
        head = self.q_net
        if not is_explicit(head) or type(self).logits is not CategoricalQNetwork.logits:
            with th.set_grad_enabled(learn):
                logits = self.logits(obs)
            return logits.detach(), logits.backward
        if self.one_hot:
            features = obs.reshape(-1).long() - int(self.observation_space.start)  # type: ignore[attr-defined]
        elif self.flat_input:
            features = obs.reshape(len(obs), -1)
        else:
            with th.set_grad_enabled(learn):
                features = self.extract_features(obs, self.features_extractor)
        dtype = head.fastest_dtype(features) if self.mixed_precision and not exact else th.float32
        outputs, head_backward = head.trace(features, dtype, self.one_hot)

        def backward(gradient: th.Tensor) -> None:
            if self.dueling:
                gradient = th.cat([gradient.sum(dim=1, keepdim=True), gradient], dim=1)
            gradient = head_backward(gradient.flatten(1), to_input=features.requires_grad)
            if features.requires_grad:
                features.backward(gradient)

        return self._per_action(outputs), backward

    def probabilities(self, obs: PyTorchObs) -> th.Tensor:
        """The return distributions in float32, ``(batch, n_actions, n_atoms)``. Call it under ``no_grad``."""
        return self.trace(obs, exact=True)[0].softmax(dim=-1)

    def _per_action(self, outputs: th.Tensor) -> th.Tensor:
        rows = outputs.reshape(len(outputs), -1, self.n_atoms)
        return rows[:, 1:] + rows[:, :1] if self.dueling else rows

    def _predict(self, observation: PyTorchObs, deterministic: bool = True) -> th.Tensor:
        with th.no_grad():
            return (self.probabilities(observation) @ self.atoms).argmax(dim=1) + int(self.action_space.start)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("n_atoms", "layer_norm", "dueling", "mixed_precision")}
        return super()._get_constructor_parameters() | own


class C51Policy(DQNPolicy):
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
        action_space: spaces.Discrete,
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
            action_space,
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

    def set_training_mode(self, mode: bool) -> None:
        # Switching walks every module, twice per update. A plain MLP has no use for it.
        if type(self.q_net) is CategoricalQNetwork and self.q_net.flat_input and is_explicit(self.q_net.q_net):
            self.__dict__["training"] = mode
        else:
            super().set_training_mode(mode)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self.head_args


MlpPolicy = C51Policy


class CnnPolicy(C51Policy):
    """:class:`C51Policy` for images."""

    default_extractor = NatureCNN


class MultiInputPolicy(C51Policy):
    """:class:`C51Policy` for Dict observations."""

    default_extractor = CombinedExtractor
