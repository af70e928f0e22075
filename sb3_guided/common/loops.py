"""Leads a Q-learner out of the circles in which it would otherwise spend whole episodes."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from sb3_guided.common.moves import EXIT, PROGRESS, Action, Move, Moves
from sb3_guided.functional.choices import Choices


def _fingerprint(obs: Any, index: int) -> int:
    return hash(tuple([part[index].tobytes() for part in (obs.values() if isinstance(obs, dict) else [obs])]))


class Loops:
    """Finds an env that pays for each step and gets nowhere, in a task where it could reach an end and stop paying.

    Such an env is about to take an action a third time on the very same observation. A move that has had two outcomes may be
    worth repeating, by chance or because the observation hides some progress, and so is part of no loop.

    On each step, call :meth:`leave`, and then :meth:`note_step`.
    """

    #: After this many different moves it starts over, which bounds its memory.
    MEMORY = 50_000

    def __init__(self, choices: Choices, n_envs: int):
        self.choices = choices
        #: The best last reward of an episode that ended early. A step is wasted if it costs, and pays no more than that.
        self._best_ending = -math.inf
        self._has_wasted = False
        #: Up to two different rewards. While there is only one, a step that costs it is wasted too: nothing can be lost.
        self._rewards: set[float] = set()
        self._longest_episode, self._lengths = 0, np.zeros(n_envs, dtype=int)
        self._moves = Moves(choices)
        #: Which envs are being led out.
        self._led = [False] * n_envs
        #: For each env's latest wasted steps in a row, how often each action was taken on each observation.
        self._trails: list[defaultdict[int, Counter[Action]]] = [defaultdict(Counter) for _ in range(n_envs)]
        self._last_moves: dict[int, Move] = {}

    def interrupt(self) -> None:
        """Note that the envs were reset."""
        self._last_moves, self._lengths[:] = {}, 0

    def leave(self, obs: Any, indices: np.ndarray, legal: np.ndarray | None, is_free: Callable[[int], bool]) -> np.ndarray:
        """The choices to take: those given, but not for an env in a loop.

        Until it stops wasting steps, that is led to the nearest exit or untried action. If none is known, it takes the
        choices that it has tried least in this loop.

        :param obs: As the envs gave them, before any ``VecNormalize``
        :param is_free: Whether the env of this index may explore
        """
        if not self._has_wasted:
            return indices
        if self._moves.size > self.MEMORY:
            self._forget()
        indices = indices.copy()
        for index, trail in enumerate(self._trails):
            here, last_move = _fingerprint(obs, index), self._last_moves.get(index)
            if last_move and self._moves.note(last_move, here):
                trail[last_move[0]][last_move[1]] += 1
            else:
                trail.clear()
                self._led[index] = False
            allowed = None if legal is None else legal[index]
            if allowed is not None:
                self._moves.note_legal(here, allowed)
            looping = (tried := trail.get(here)) and tried[tuple(indices[index].tolist())] >= 2
            if (looping or self._led[index]) and is_free(index):
                way_out = self._moves.way_out(here, allowed)
                self._led[index] = way_out is not None
                if way_out is not None:
                    indices[index] = way_out
                elif looping:
                    counts = np.array([*trail[here].values()]) @ self.choices.mark(np.array([*trail[here]]))
                    indices[index] = self.choices.best(np.random.random((1, self.choices.n)) - counts, allowed)
            self._last_moves[index] = here, tuple(indices[index].tolist())
        return indices

    def note_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        self._lengths += 1
        for index in dones.nonzero()[0].tolist():
            if infos[index].get("TimeLimit.truncated"):
                self._last_moves.pop(index, None)
            elif self._lengths[index] < self._longest_episode:
                self._best_ending = max(self._best_ending, float(rewards[index]))
            self._longest_episode, self._lengths[index] = max(self._longest_episode, self._lengths[index]), 0
        if len(self._rewards) < 2:
            self._rewards.update(rewards.tolist())
            if len(self._rewards) > 1 and self._best_ending == -math.inf:  # what was wasted is not known after all
                self._has_wasted = False
                self._forget()
        moves, self._last_moves = self._last_moves, {}
        for index, (reward, done) in enumerate(zip(rewards.tolist(), dones.tolist(), strict=True)):
            wasted = reward < 0 and (reward <= self._best_ending or len(self._rewards) == 1) and not done
            self._has_wasted |= wasted
            if index in moves and wasted:
                self._last_moves[index] = moves[index]
            elif index in moves:
                self._moves.note(moves[index], EXIT if done and reward >= self._best_ending > -math.inf else PROGRESS)

    def _forget(self) -> None:
        self._moves, self._last_moves = Moves(self.choices), {}
