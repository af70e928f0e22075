"""Leads a Q-learner out of the circles in which it would otherwise spend whole episodes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sb3_guided.functional.choices import Choices

type Action = tuple[int, ...]


def _fingerprint(obs: Any, index: int) -> int:
    return hash(tuple([part[index].tobytes() for part in (obs.values() if isinstance(obs, dict) else [obs])]))


class Loops:
    """Finds an env that pays for each step and gets nowhere, in a task where it could reach an end and stop paying.

    Such an env is about to take an action a third time on the very same observation, which led to one and the same
    observation both times. An action that has ever had two outcomes may be worth repeating, by chance or because the
    observation hides some progress, and so is left alone.

    On each step, call :meth:`leave`, and then :meth:`note_step`.
    """

    #: How many observations a trail holds, and how many actions with several outcomes are remembered.
    MEMORY = 20_000

    def __init__(self, choices: Choices, n_envs: int):
        self.choices = choices
        #: The best last reward of an episode that ended early. A step is wasted if it costs, and pays no more than that.
        self._best_ending = -math.inf
        self._longest_episode = 0
        self._chancy: set[tuple[int, Action]] = set()
        #: For each env's latest wasted steps in a row: how often each action was taken on each observation, and its outcome.
        self._trails: dict[int, dict[int, dict[Action, tuple[int, int]]]] = {}
        self._last_moves: dict[int, tuple[int, Action]] = {}
        self._lengths = np.zeros(n_envs, dtype=int)

    def interrupt(self) -> None:
        """Note that the envs were reset."""
        self._trails, self._last_moves, self._lengths[:] = {}, {}, 0

    def note_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        self._lengths += 1
        for index in dones.nonzero()[0]:
            if self._lengths[index] < self._longest_episode and not infos[index].get("TimeLimit.truncated"):
                self._best_ending = max(self._best_ending, rewards[index])
            self._longest_episode, self._lengths[index] = max(self._longest_episode, self._lengths[index]), 0
        if self._best_ending > -math.inf:
            wasted = ((rewards < 0) & (rewards <= self._best_ending) & ~dones).nonzero()[0].tolist()
            self._trails = {index: self._trails.get(index, {}) for index in wasted}

    def leave(self, obs: Any, indices: np.ndarray, legal: np.ndarray | None, is_free: Callable[[int], bool]) -> np.ndarray:
        """The choices to take: those given, but for an env in a loop the ones that it has tried least there.

        :param obs: As the envs gave them, before any ``VecNormalize``
        :param is_free: Whether the env of this index may explore
        """
        last_moves, self._last_moves = self._last_moves, {}
        for index, trail in self._trails.items():
            here = _fingerprint(obs, index)
            if index in last_moves:
                self._extend(trail, *last_moves[index], here)
            tried = trail.get(here, {})
            if tried and tried.get(tuple(indices[index].tolist()), (0,))[0] >= 2 and is_free(index):
                counts = np.array([count for count, _ in tried.values()]) @ self.choices.mark(np.array([*tried]))
                ranks = np.random.random((1, self.choices.n)) - counts
                indices[index] = self.choices.best(ranks, None if legal is None else legal[index])
            self._last_moves[index] = here, tuple(indices[index].tolist())
        return indices

    def _extend(self, trail: dict[int, dict[Action, tuple[int, int]]], start: int, action: Action, end: int) -> None:
        count, outcome = trail.setdefault(start, {}).get(action, (0, end))
        trail[start][action] = count + 1, end
        if outcome != end:
            if len(self._chancy) >= self.MEMORY:
                self._chancy.clear()
            self._chancy.add((start, action))
        if (start, action) in self._chancy or len(trail) > self.MEMORY:
            trail.clear()
