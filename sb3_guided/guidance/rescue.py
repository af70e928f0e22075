"""Has the rule take a plant back from a new learner that lets it run away."""

import math

import numpy as np


class Rescue:
    """Says in which envs the rule acts in the learner's place.

    A runaway can cost hundreds of times what the rule does. It would set the scales of the rewards and the observations
    for the rest of the run, and beside those the differences between good policies are too small to learn.
    """

    #: It begins at a reward this far below the lowest of the rule's, in their ranges. It ends once rewards are back in range.
    MARGIN = 1.0
    #: After so many steps alone, the learner may go anywhere: a better policy may lie beyond such costs.
    LEARNER_STEPS = 2000

    def __init__(self, n_envs: int):
        self.under_way = np.zeros(n_envs, dtype=bool)
        self._lowest, self._highest = math.inf, -math.inf
        self._first_rewards = np.zeros(n_envs)

    def note_step(self, rewards: np.ndarray, dones: np.ndarray, by_rule: np.ndarray) -> np.ndarray:
        """Take in a step's rewards, and return those that count for the players.

        A player gets no credit for its rescue: each such step counts as no better than the one that led to it.

        :param by_rule: In which envs the stint is the rule's
        """
        counted = np.where(self.under_way, np.minimum(rewards, self._first_rewards), rewards)
        self._lowest = rewards.min(where=by_rule, initial=self._lowest)
        self._highest = rewards.max(where=by_rule, initial=self._highest)
        if (span := self._highest - self._lowest) > 0:
            self._first_rewards = np.where(self.under_way, self._first_rewards, rewards)
            self.under_way = ~dones & (rewards < self._lowest - np.where(self.under_way, 0, self.MARGIN * span))
        return counted
