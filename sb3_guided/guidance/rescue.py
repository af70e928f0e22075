"""Has the rule take a plant back from a new learner that lets it run away."""

import math

import numpy as np


class Rescue:
    """Says in which envs the rule acts in the policy's place.

    A runaway can cost hundreds of times what the rule does. It would set the scales of the rewards and the observations
    for the rest of the run, and beside those the differences between good policies are too small to learn.
    """

    #: A runaway is this many rewards in a row that fall, below the rule's range; the last by that many such ranges.
    N_FALLS, MARGIN = 3, 1.0
    #: The rule's range counts once it is of this many rewards.
    N_KNOWN = 20
    #: A better policy may lie beyond such costs, and the rule may be no help. So it takes at most so many of the first steps.
    MOST_TAKEN, N_STEPS = 500, 4000

    def __init__(self) -> None:
        self.n_taken = self._n_steps = self._n_known = 0
        self._lowest, self._highest = math.inf, -math.inf
        self.begin(0)

    def begin(self, n_envs: int) -> None:
        """Follow envs that were just reset."""
        self._under_way, self._acting = np.zeros((2, n_envs), dtype=bool)
        self._falls, self._last, self._at_outset = np.zeros((3, n_envs))

    @property
    def over(self) -> bool:
        return self.n_taken >= self.MOST_TAKEN or self._n_steps >= self.N_STEPS

    def step_in(self, allowed: np.ndarray) -> np.ndarray:
        """In which of the allowed envs the rule takes this step."""
        self._acting = self._under_way & allowed
        self.n_taken += int(self._acting.sum())
        return self._acting

    def note_step(self, rewards: np.ndarray, dones: np.ndarray, by_rule: np.ndarray) -> np.ndarray:
        """Take in a step's rewards, and return those that count in the race.

        The way back is the rule's doing, so there each counts as no better than the one that set the rescue off.

        :param by_rule: In which envs the rule gave the action, in a stint of its own
        """
        rewards = rewards.astype(float)
        self._n_steps += len(rewards)
        self._n_known += int(by_rule.sum())
        self._lowest = rewards.min(where=by_rule, initial=self._lowest)
        self._highest = rewards.max(where=by_rule, initial=self._highest)
        span = self._highest - self._lowest
        if self._n_known < self.N_KNOWN or span == 0:
            return rewards
        below = rewards < self._lowest
        counted = np.where(self._acting & below, np.minimum(rewards, self._at_outset), rewards)
        self._falls = np.where(below & (rewards < self._last) & ~dones, self._falls + 1, 0)
        running_away = (self._falls >= self.N_FALLS) & (rewards < self._lowest - self.MARGIN * span)
        self._at_outset = np.where(self._under_way, self._at_outset, rewards)
        self._under_way, self._last = running_away | (self._under_way & below & ~dones), rewards
        return counted
