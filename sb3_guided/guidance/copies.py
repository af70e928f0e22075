"""A network that copies the rule, and the dial that says how much it counts in the policy's actions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import create_mlp
from torch import nn

from sb3_guided.functional.copying import choice_loss, regression_loss, toll
from sb3_guided.guidance.race import FREE
from sb3_guided.heuristics.advice import to_unit_range
from sb3_guided.nn.mlp import QuickModes
from sb3_guided.nn.scaling import Scaling, ScalingPolicy, WideScaler


@dataclass
class Dial:
    """It is no attribute of a module, so that turning it leaves compiled updates as they are."""

    rung: int = FREE


class RuleCopy(QuickModes, Scaling):
    """Predicts the advice from the policy's observation, and whether there is any. It shares no weight with the learner.

    It also scales by statistics of its own, since a learner that lets a plant run away would swamp the shared ones.
    """

    scaler_class = WideScaler
    NET_ARCH = (128, 128)

    def __init__(self, policy: BasePolicy, n_outputs: int):
        super().__init__()
        self.observation_space, self.normalize_images = policy.observation_space, policy.normalize_images
        self.features_extractor = policy.make_features_extractor()
        self.net = nn.Sequential(*create_mlp(self.features_extractor.features_dim, n_outputs + 1, list(self.NET_ARCH)))
        self.dial = Dial()
        self.set_scaling(True)

    def forward(self, obs: Any) -> th.Tensor:
        if isinstance(self.observation_space, spaces.Discrete):
            obs = obs - int(self.observation_space.start)
        return self.net(self.features_extractor(preprocess_obs(obs, self.observation_space, self.normalize_images)))

    def loss(self, obs: Any, advice: th.Tensor) -> th.Tensor:
        """:param advice: As a replay buffer stores it"""
        raise NotImplementedError

    def get_extra_state(self) -> th.Tensor:
        return th.tensor(float(self.dial.rung))

    def set_extra_state(self, state: th.Tensor) -> None:
        self.dial.rung = min(max(round(float(state)), 0), FREE)


class DiscreteCopy(RuleCopy):
    """Charges each action a toll for going against the rule. The policy takes the best action once the tolls are paid."""

    #: On each rung, the full toll as a multiple of :attr:`gap`.
    STRENGTHS = (100.0, 3.0, 1.0, 0.0)
    #: The typical lead of the best action's value over the second's.
    gap: th.Tensor

    def __init__(self, policy: BasePolicy):
        super().__init__(policy, int(policy.action_space.n))  # type: ignore[attr-defined]
        self.register_buffer("gap", th.ones(()))

    def loss(self, obs: Any, advice: th.Tensor) -> th.Tensor:
        return choice_loss(self(obs), advice).mean()

    def tolls(self, obs: Any) -> th.Tensor:
        """At a strength of 1, ``(batch, n_actions)``."""
        return self.gap * toll(self(obs))


class BoxCopy(RuleCopy):
    """The policy's action lies part of the way from the copy's to the learner's. Actions are scaled to [-1, 1]."""

    #: On each rung, that share of the way.
    SHARES = (0.0, 0.2, 0.5, 1.0)
    #: The mean and the deviation of the advice, in which the network's output is measured.
    centre: th.Tensor
    spread: th.Tensor
    #: The part of the bounds that the learner's own [-1, 1] stands for.
    window_centre: th.Tensor
    window_radius: th.Tensor
    #: How far the policy may go from the copy.
    max_departure: th.Tensor

    def __init__(self, policy: BasePolicy):
        size = math.prod(policy.action_space.shape or ())
        super().__init__(policy, size)
        for name, value in {
            "centre": 0.0,
            "spread": 1.0,
            "window_centre": 0.0,
            "window_radius": 1.0,
            "max_departure": 2.0,
        }.items():
            self.register_buffer(name, th.full((size,), value))

    def loss(self, obs: Any, advice: th.Tensor) -> th.Tensor:
        outputs, advised = self(obs), advice[:, :-1]
        beyond = (advised.abs() >= 1) & ((self.centre + self.spread * outputs[:, :-1]) * advised > 1)  # it will be clipped
        return regression_loss(outputs, (advised - self.centre) / self.spread, advice[:, -1], beyond).mean()

    def advise(self, obs: Any) -> tuple[th.Tensor, th.Tensor]:
        """The action, and whether the rule would give one, ``(batch, 1)``."""
        outputs = self(obs)
        return th.addcmul(self.centre, self.spread, outputs[:, :-1]).clamp(-1, 1), outputs[:, -1:] > 0

    def action(self, obs: Any) -> th.Tensor:
        return self.advise(obs)[0]

    def steer(self, obs: Any, own: th.Tensor, share: th.Tensor | float) -> th.Tensor:
        """The policy's action, given the learner's."""
        copied, speaks = self.advise(obs)
        own = self.out_of_window(own)
        departure = (share * (own - copied)).minimum(self.max_departure).maximum(-self.max_departure)
        return th.where(speaks, copied + departure, own)

    def out_of_window(self, own: th.Tensor) -> th.Tensor:
        return th.addcmul(self.window_centre, self.window_radius, own)

    def into_window(self, actions: th.Tensor) -> th.Tensor:
        return (actions - self.window_centre) / self.window_radius

    @th.no_grad()
    def rescale(self, centre: th.Tensor, spread: th.Tensor, keep_outputs: bool) -> None:
        """Measure the output anew (PopArt, van Hasselt et al., 2016)."""
        if keep_outputs:
            last: Any = self.net[-1]
            last.weight[:-1] *= (self.spread / spread)[:, None]
            last.bias[:-1] = (self.spread * last.bias[:-1] + self.centre - centre) / spread
        self.centre.copy_(centre)
        self.spread.copy_(spread)


class GuidedPolicy(ScalingPolicy):
    """Lets any SB3 policy hold a copy of the rule, which its actions then heed as far as the dial says."""

    @property
    def rule_copy(self) -> Any:
        """A :class:`RuleCopy`, or ``None``."""
        return self._modules.get("copy_of_rule")

    def add_rule_copy(self) -> None:
        """Its dial starts on the free rung, so the policy acts as before."""
        if self.rule_copy is None:
            kind = BoxCopy if isinstance(self.action_space, spaces.Box) else DiscreteCopy
            self.copy_of_rule = kind(self).to(self.device).eval()

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        if any(key.startswith("copy_of_rule.") for key in state_dict):
            self.add_rule_copy()
        else:
            self._modules.pop("copy_of_rule", None)
        return super().load_state_dict(state_dict, *args, **kwargs)

    def unscale_action(self, scaled_action: np.ndarray) -> np.ndarray:
        """An integer ``Box`` gets the nearest integers."""
        space: Any = self.action_space
        if space.dtype.kind == "f":
            return super().unscale_action(scaled_action)
        return (space.low + (scaled_action + 1) / 2 * (space.high.astype(float) - space.low)).round().astype(space.dtype)

    def scale_action(self, action: np.ndarray) -> np.ndarray:
        return to_unit_range(action, self.action_space)  # type: ignore[arg-type]

    def action_values(self: Any, obs: Any) -> th.Tensor:
        """For ``Discrete`` actions, what the learner picks the largest of: Q-values, or logits."""
        return self.q_net(obs) if hasattr(self, "q_net") else self.get_distribution(obs).distribution.logits

    def forward(self, obs: Any, *args: Any, **kwargs: Any) -> Any:
        """An actor-critic policy's actions, too, are those of ``predict``. Other policies get theirs from there anyway."""
        if not isinstance(self, ActorCriticPolicy) or self.rule_copy is None or self.rule_copy.dial.rung == FREE:
            return super().forward(obs, *args, **kwargs)
        actions = self._predict(obs, *args, **kwargs)
        return actions, *self.evaluate_actions(obs, actions)[:2]

    def own_action(self, obs: Any, deterministic: bool) -> th.Tensor:
        """The learner's action, which heeds no copy."""
        return super()._predict(obs, deterministic)  # type: ignore[safe-super]

    def _predict(self, observation: Any, deterministic: bool = False) -> th.Tensor:
        copy = self.rule_copy
        if isinstance(copy, BoxCopy):
            return copy.steer(observation, self.own_action(observation, deterministic), copy.SHARES[copy.dial.rung])
        if copy is None or copy.dial.rung == FREE:
            return self.own_action(observation, deterministic)
        values = self.action_values(observation) - copy.STRENGTHS[copy.dial.rung] * copy.tolls(observation)
        if isinstance(self, ActorCriticPolicy) and not deterministic:
            values = values - th.empty_like(values).exponential_().log()  # the largest is then a draw from their softmax
        return values.argmax(dim=1) + int(self.action_space.start)  # type: ignore[attr-defined]
