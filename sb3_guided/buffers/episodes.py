"""A replay buffer for rewards that are known only once an episode has ended."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces

from sb3_guided.buffers.extremes import Extremes
from sb3_guided.buffers.replay import GuidedReplayBuffer
from sb3_guided.common.checks import check_numbers, refuse_dropped_rewards


class Kept(NamedTuple):
    """One of the best episodes, with its slots in order."""

    episode_return: float
    slots: np.ndarray


def _as_bytes(observations: Any, rows: Any) -> list[bytes]:
    parts = observations.values() if isinstance(observations, dict) else [observations]
    return [part[rows].tobytes() for part in parts]


class EpisodeReplayBuffer(GuidedReplayBuffer):
    """Labels each transition with its episode's return, samples only from finished episodes, and keeps the best for good.

    The best episodes are copied to slots after the ring, one step after another. Subclasses say what the rewards are.

    :param n_steps: Rewards are summed over up to this many steps. By default the model's value
    :param gamma: By default the model's value
    :param n_best: How many of the best episodes to keep
    :param best_fraction: The share of each batch that comes from them
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        device: th.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        n_steps: int | None = None,
        gamma: float | None = None,
        n_best: int = 10,
        best_fraction: float = 0.5,
    ):
        if optimize_memory_usage:
            raise ValueError(f"{type(self).__name__} needs each next observation. Set optimize_memory_usage=False.")
        self.n_best = n_best
        super().__init__(
            buffer_size,
            observation_space,
            action_space,
            device,
            n_envs,
            handle_timeout_termination=handle_timeout_termination,
            n_steps=n_steps,
            gamma=gamma,
            best_fraction=best_fraction,
        )
        check_numbers(self, "n_steps", 1, whole=True)
        check_numbers(self, "n_best", 0, whole=True)
        check_numbers(self, "gamma best_fraction", 0, 1)

    def _spare_rows(self) -> int:
        return max(self.buffer_size // 10, min(self.buffer_size, 20_000 // self.n_envs)) if self.n_best else 0

    def reset(self) -> None:
        super().reset()
        #: Each slot's episode return, where ``finished`` is set.
        self.returns = np.zeros(self.rewards.size)
        self.finished = np.zeros(self.rewards.size, dtype=bool)
        #: From the best down.
        self.kept: list[Kept] = []
        self._n_added = 0
        self._return_sizes = Extremes()
        self._offers: list[Kept] = []
        self._expected: list[bytes] = []
        self._running: Any = slice(None)
        #: The end and the return of each episode that may yet be the lowest in the ring; and the same for the highest.
        self._lowest: deque[tuple[int, float]] = deque()
        self._highest: deque[tuple[int, float]] = deque()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_return_sizes": Extremes(state["returns"][state["finished"]])} | state)

    @property
    def return_range(self) -> tuple[float, float] | None:
        """The lowest and the highest return of the stored episodes, if one has finished."""
        returns = [candidates[0][1] for candidates in (self._lowest, self._highest) if candidates]
        if self.kept:
            returns += [self.kept[0].episode_return, self.kept[-1].episode_return]
        bound = self._return_sizes.bound
        return (max(min(returns), -bound), min(max(returns), bound)) if returns else None

    def add(
        self, obs: Any, next_obs: Any, action: np.ndarray, reward: np.ndarray, done: np.ndarray, infos: list[dict[str, Any]]
    ) -> None:
        if not math.isfinite(sum(reward.tolist())):  # a stock algorithm has not checked
            raise ValueError(f"The env returned a reward of NaN or inf: {reward}. Make its rewards finite.")
        # A second learn() resets the envs, and stock algorithms do not say so.
        if _as_bytes(obs, self._running) != self._expected:
            self.interrupt_episodes()
        if self._n_added >= self.buffer_size:
            self._make_room()
        self._keep_best()
        self._n_added += 1
        self._running = slice(None)
        super().add(obs, next_obs, action, reward, done, infos)
        self._expected = _as_bytes(next_obs, self._running)

    def _make_room(self) -> None:
        if max(self.episode_lengths.tolist()) >= self.buffer_size:
            raise ValueError(
                f"An episode is longer than the {self.buffer_size:,} steps that the replay buffer holds for each of its "
                f"{self.n_envs} envs, so it cannot be credited. Raise buffer_size, or give the env a time limit."
            )
        self.finished[self.pos * self.n_envs : (self.pos + 1) * self.n_envs] = False
        for candidates in (self._lowest, self._highest):
            while candidates and candidates[0][0] <= self._n_added + 1 - self.buffer_size:
                candidates.popleft()

    def _note_episode(self, slots: np.ndarray, episode_return: float, info: dict[str, Any]) -> None:
        refuse_dropped_rewards(info)
        if (length := info.get("episode", {}).get("l", len(slots))) < len(slots):
            # The Monitor knows of a reset that the observations did not show.
            self.continues.put(slots[length], False)
            slots, episode_return = slots[:length], self.rewards.take(slots[:length]).sum(dtype=float)
        self._running = ~self.dones[self.pos]
        self._label(slots[::-1], float(episode_return))

    def _label(self, slots: np.ndarray, episode_return: float) -> None:
        """Take in a finished episode, whose slots are in order."""
        self.returns[slots], self.finished[slots] = episode_return, True
        self._return_sizes.add(episode_return)
        for candidates, sign in ((self._lowest, 1), (self._highest, -1)):
            while candidates and sign * candidates[-1][1] >= sign * episode_return:
                candidates.pop()
            candidates.append((self._n_added, episode_return))
        if self.n_best and (len(self.kept) < self.n_best or episode_return > self.kept[-1].episode_return):
            self._offers.append(Kept(episode_return, slots))

    def _keep_best(self) -> None:
        """Pack the best episodes that fit into the spare slots. This waits until their last step has its advice."""
        if not self._offers:
            return
        best, self._offers = sorted(self.kept + self._offers, key=lambda kept: -kept.episode_return)[: self.n_best], []
        self.kept, sources, end = [], [], self.n_slots
        for episode in best:
            if end + len(episode.slots) <= self.rewards.size:
                self.kept.append(episode._replace(slots=np.arange(end, end + len(episode.slots))))
                sources.append(episode.slots)
                end += len(episode.slots)
        if sources:
            self._copy(np.concatenate(sources), slice(self.n_slots, end))

    def _copy(self, sources: np.ndarray, destination: slice) -> None:
        arrays = [
            self.actions,
            self.rewards,
            self.dones,
            self.timeouts,
            self.continues,
            self.returns,
            self.advice,
            self.illegal,
        ]
        for array in arrays + self.observation_store.arrays() + self.next_observation_store.arrays():
            if array is not None:
                rows = array.reshape(self.rewards.size, -1)
                rows[destination] = rows.take(sources, axis=0)

    def _later(self, slots: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return np.where(slots < self.n_slots, super()._later(slots, steps), np.minimum(slots + steps, self.rewards.size - 1))

    def _draw_slots(self, batch_size: int) -> np.ndarray:
        self._keep_best()
        n_best = (round(self.best_fraction * batch_size) if self._lowest else batch_size) if self.kept else 0
        n_kept = self.kept[-1].slots[-1] + 1 - self.n_slots if self.kept else 0
        best = (np.random.random(n_best) * n_kept).astype(np.int64) + self.n_slots
        return np.concatenate([best, self._draw_finished(batch_size - n_best)])

    def _draw_finished(self, count: int) -> np.ndarray:
        """Slots of the ring. They are of running episodes only if none has finished."""
        n_stored, n_draws = self.size() * self.n_envs, count + count // 4
        while True:
            slots = (np.random.random(n_draws) * n_stored).astype(np.int64)
            if self._lowest:
                slots = slots[self.finished.take(slots)]
            if len(slots) >= count:
                return slots[:count]
            if (n_draws := 4 * n_draws) > n_stored:
                return np.random.choice(self.finished[:n_stored].nonzero()[0], count)
