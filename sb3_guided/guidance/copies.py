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

from sb3_guided.functional.choices import Choices, forbid
from sb3_guided.functional.copying import choice_loss, input_use, regression_loss, toll
from sb3_guided.guidance.race import FREE
from sb3_guided.heuristics.advice import to_unit_range
from sb3_guided.heuristics.masks import read_masks
from sb3_guided.nn.average import AveragingPolicy
from sb3_guided.nn.mlp import QuickModes
from sb3_guided.nn.scaling import Scaling, WideScaler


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
        self.net = nn.Sequential(*create_mlp(self.features_extractor.features_dim, n_outputs, list(self.NET_ARCH)))
        self.dial = Dial()
        self.set_scaling(True)

    def forward(self, obs: Any) -> th.Tensor:
        return self.net(self.features(obs))

    def features(self, obs: Any) -> th.Tensor:
        if isinstance(self.observation_space, spaces.Discrete):
            obs = obs - int(self.observation_space.start)
        return self.features_extractor(preprocess_obs(obs, self.observation_space, self.normalize_images))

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
        choices = Choices.of(policy.action_space)
        super().__init__(policy, choices.n + choices.n_parts)
        self.action_space = policy.action_space
        self.register_buffer("gap", th.ones(()))

    def logits(self, obs: Any, legal: th.Tensor | None) -> th.Tensor:
        """Those of each part's choices, and last that of no advice on it, ``(batch, n_parts, width + 1)``."""
        choices, outputs = Choices.of(self.action_space), self(obs)
        if choices.n_parts == 1 and legal is None:
            return outputs.unsqueeze(1)
        advised, silent = outputs.split([choices.n, choices.n_parts], dim=1)
        return th.cat([choices.split(forbid(advised, legal)), silent.unsqueeze(-1)], dim=-1)

    def loss(self, obs: Any, advice: th.Tensor) -> th.Tensor:
        """:param advice: It may also have -1 for each illegal choice"""
        choices, legal = Choices.of(self.action_space), advice >= 0
        has_a_choice = choices.split(legal, False).sum(dim=-1) > 1  # else no advice is given, and none is withheld
        return (has_a_choice * choice_loss(self.logits(obs, legal), choices.split(advice > 0, False))).mean()

    def tolls(self, obs: Any, legal: th.Tensor | None = None) -> th.Tensor:
        """At a strength of 1, ``(batch, n_choices)``."""
        return self.gap * Choices.of(self.action_space).join(toll(self.logits(obs, legal)))


class BoxCopy(RuleCopy):
    """The policy's action lies part of the way from the copy's to the learner's. Actions are scaled to [-1, 1]."""

    #: On each rung, that share of the way.
    SHARES = (0.0, 0.2, 0.5, 1.0)
    #: A rule seldom reads all of an observation. A copy that pays for each input finds those that matter from fewer steps.
    INPUT_COST = 5e-3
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
        super().__init__(policy, size + 1)
        for name, value in {
            "centre": 0.0,
            "spread": 1.0,
            "window_centre": 0.0,
            "window_radius": 1.0,
            "max_departure": 2.0,
        }.items():
            self.register_buffer(name, th.full((size,), value))

    def loss(self, obs: Any, advice: th.Tensor) -> th.Tensor:
        features, advised = self.features(obs), advice[:, :-1]
        outputs = self.net(features)
        first: Any = self.net[0]
        beyond = (advised.abs() >= 1) & ((self.centre + self.spread * outputs[:, :-1]) * advised > 1)  # it will be clipped
        errors = regression_loss(outputs, (advised - self.centre) / self.spread, advice[:, -1], beyond)
        return errors.mean() + self.INPUT_COST * input_use(first.weight, features)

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


class GuidedPolicy(AveragingPolicy):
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
        """For discrete actions, what the learner picks the largest of: Q-values, or logits, ``(batch, n_choices)``."""
        return self.deployed_q_net(obs) if hasattr(self, "q_net") else self.get_distribution(obs).flat_logits

    def forward(self, obs: Any, *args: Any, **kwargs: Any) -> Any:
        """An actor-critic policy's actions, too, are those of ``predict``. Other policies get theirs from there anyway."""
        if not isinstance(self, ActorCriticPolicy) or self.rule_copy is None:
            return super().forward(obs, *args, **kwargs)
        actions = self._predict(obs, *args, **kwargs)
        return actions, *self.evaluate_actions(obs, actions)[:2]

    @th.inference_mode()
    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """:param action_masks: Which actions are legal for each observation"""
        if action_masks is None:
            actions, state = super().predict(observation, state, episode_start, deterministic)
            return actions.astype(self.action_space.dtype) if isinstance(
                self.action_space, spaces.MultiDiscrete
            ) else actions, state
        self.set_training_mode(False)
        obs, is_batch = self.obs_to_tensor(observation)
        legal = read_masks(action_masks, self.action_space, len(next(iter(obs.values())) if isinstance(obs, dict) else obs))
        actions = self._predict(obs, deterministic, th.as_tensor(legal, device=self.device)).cpu().numpy()
        actions = actions.astype(self.action_space.dtype)
        return actions if is_batch else actions.squeeze(axis=0), state

    def own_action(self, obs: Any, deterministic: bool) -> th.Tensor:
        """The learner's action, which heeds no copy."""
        action = super()._predict(obs, deterministic)
        return action.clamp(-1, 1) if isinstance(self, ActorCriticPolicy) and self.squash_output else action

    def _predict(self, observation: Any, deterministic: bool = False, legal: th.Tensor | None = None) -> th.Tensor:
        copy = self.rule_copy
        if isinstance(copy, BoxCopy):
            return copy.steer(observation, self.own_action(observation, deterministic), copy.SHARES[copy.dial.rung])
        guided = copy is not None and copy.dial.rung != FREE
        if not guided and legal is None:
            return self.own_action(observation, deterministic)
        values, choices = self.action_values(observation), Choices.of(self.action_space)
        if guided:
            values = values - copy.STRENGTHS[copy.dial.rung] * copy.tolls(observation, legal)
        if isinstance(self, ActorCriticPolicy) and not deterministic:
            values = values - th.empty_like(values).exponential_().log()  # the largest is then a draw from their softmax
        return choices.actions(choices.best(values, legal))
