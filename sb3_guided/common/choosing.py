"""Opens SB3's algorithms to actions of several parts, and their ``predict`` to masks."""

from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_guided.functional.choices import Choices
from sb3_guided.heuristics.masks import read_masks


class ChoosingMixin(BaseAlgorithm):
    """For an algorithm whose policy's ``predict`` takes ``action_masks``."""

    policy: Any
    #: The chance that ``predict`` picks at random, unless it is to be deterministic.
    exploration_rate = 0.0

    @property
    def choices(self) -> Choices:
        return Choices.of(self.action_space)

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """The learned policy alone, as in SB3.

        :param action_masks: Which actions are legal for each observation, as the env's ``action_masks()`` gives them
        """
        if action_masks is None and (action_masks := getattr(observation, "action_masks", None)) is None:
            return super().predict(observation, state, episode_start, deterministic)
        actions, state = self.policy.predict(observation, state, episode_start, deterministic, action_masks)
        if not deterministic and np.random.rand() < self.exploration_rate:
            legal = read_masks(action_masks, self.action_space, actions.size // self.choices.n_parts)
            actions = self.choices.actions(self.choices.best(np.random.random(legal.shape), legal)).reshape(actions.shape)
        return actions, state
