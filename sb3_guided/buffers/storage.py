"""Where a replay buffer keeps its transitions, with their advice and their masks."""

from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.buffers import BaseBuffer, NStepReplayBuffer

from sb3_guided.buffers.observations import make_store


class ReplayStorage(NStepReplayBuffer):
    """A ring of transitions that knows where each episode ends. A subclass samples from it.

    The transition of env ``e`` at position ``t`` lives in slot ``t * n_envs + e``.
    """

    #: Which choices were ruled out before each step and after it, ``(positions, n_envs, 2, n_choices)``.
    illegal: np.ndarray | None = None

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        device: th.device | str,
        n_envs: int,
        optimize_memory_usage: bool,
        handle_timeout_termination: bool,
    ):
        # The parent's __init__ would allocate observation arrays that cannot hold a Dict.
        BaseBuffer.__init__(self, max(buffer_size // n_envs, 1), observation_space, action_space, device, n_envs)
        if optimize_memory_usage and handle_timeout_termination:
            raise ValueError(
                "optimize_memory_usage keeps no final observations to bootstrap from. "
                "Also pass replay_buffer_kwargs={'handle_timeout_termination': False}."
            )
        self.optimize_memory_usage = optimize_memory_usage
        self.handle_timeout_termination = handle_timeout_termination
        self.n_slots = self.buffer_size * n_envs
        rows = (self.buffer_size + self._spare_rows(), n_envs)
        self.observation_store = make_store(observation_space, rows[0] * n_envs)
        self.next_observation_store = (
            self.observation_store if optimize_memory_usage else make_store(observation_space, rows[0] * n_envs)
        )
        #: With shared storage, a next observation lives in the slot of the transition that follows.
        self.next_offset = n_envs if optimize_memory_usage else 0
        self.actions = np.zeros(
            (*rows, self.action_dim), dtype=np.float32 if isinstance(action_space, spaces.Box) else action_space.dtype
        )
        self.rewards = np.zeros(rows, dtype=np.float32)
        self.dones = np.zeros(rows, dtype=bool)
        self.timeouts = np.zeros(rows, dtype=bool)
        #: Whether the env's next position holds the next step of the same episode.
        self.continues = np.zeros(rows, dtype=bool)
        self.advice: np.ndarray | None = None
        self.reset()

    def _spare_rows(self) -> int:
        """How many positions to allocate after those that ``add`` cycles through."""
        return 0

    @property
    def observations(self) -> Any:  # type: ignore[override]
        """In SB3's layout, ``(buffer_size, n_envs, ...)``."""
        return self.observation_store.in_layout(self.n_slots, self.n_envs)

    @property
    def next_observations(self) -> Any:  # type: ignore[override]
        """Likewise. As in SB3, ``optimize_memory_usage`` leaves none."""
        if self.optimize_memory_usage:
            raise AttributeError("With optimize_memory_usage, each next observation is in observations, one position on.")
        return self.next_observation_store.in_layout(self.n_slots, self.n_envs)

    def _read_next(self, slots: np.ndarray) -> Any:
        return self.next_observation_store.read((slots + self.next_offset) % self.n_slots if self.next_offset else slots)

    def reset(self) -> None:
        super().reset()
        self.episode_lengths = np.zeros(self.n_envs, dtype=np.int64)
        self.episode_returns = np.zeros(self.n_envs)

    def interrupt_episodes(self) -> None:
        """Note that the envs were reset, so that the next transitions do not continue the stored ones."""
        self.episode_lengths[:] = 0
        self.episode_returns[:] = 0

    def add(
        self,
        obs: Any,
        next_obs: Any,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        pos = self.pos
        first = pos * self.n_envs
        self.observation_store.write(first, obs)
        self.next_observation_store.write((first + self.next_offset) % self.n_slots, next_obs)
        self.actions[pos] = action.reshape(self.n_envs, self.action_dim)
        self.rewards[pos] = reward
        self.dones[pos] = done
        self.timeouts[pos] = False
        self.continues[(pos - 1) % self.buffer_size] = self.episode_lengths
        self.continues[pos] = False
        for extra in (self.advice, self.illegal):
            if extra is not None:
                extra[pos] = 0
        self.episode_lengths += 1
        self.episode_returns += reward
        for env_index in self.dones[pos].nonzero()[0]:
            self._end_episode(env_index, infos[env_index])
        self.pos = (pos + 1) % self.buffer_size
        self.full = self.full or self.pos == 0

    def attach_advice(self, advice: np.ndarray) -> None:
        """Store one row of advice per env with the transitions that were added last."""
        if self.advice is None:
            self.advice = np.zeros((len(self.rewards), *advice.shape), dtype=advice.dtype)
        elif self.advice.dtype == bool and advice.dtype != bool:  # priors follow the masks of a prefill
            self.advice = self.advice.astype(advice.dtype)
        self.advice[(self.pos - 1) % self.buffer_size] = advice

    def attach_masks(self, legal: np.ndarray, next_legal: np.ndarray) -> None:
        """Likewise for what was legal before those steps, and after them. Where that is not known, nothing is."""
        if self.illegal is None:
            self.illegal = np.zeros((*self.rewards.shape, 2, legal.shape[1]), dtype=bool)
        before, after = self.illegal[(self.pos - 1) % self.buffer_size].swapaxes(0, 1)
        before[:], after[:] = ~legal, ~next_legal

    def _end_episode(self, env_index: int, info: dict[str, Any]) -> None:
        self.timeouts[self.pos, env_index] = self.handle_timeout_termination and info.get("TimeLimit.truncated", False)
        positions = (self.pos - np.arange(min(int(self.episode_lengths[env_index]), self.buffer_size))) % self.buffer_size
        self._note_episode(positions * self.n_envs + env_index, self.episode_returns[env_index], info)
        self.episode_lengths[env_index] = 0
        self.episode_returns[env_index] = 0

    def _note_episode(self, slots: np.ndarray, episode_return: float, info: dict[str, Any]) -> None:
        """:param slots: Those of an episode that has just ended, from its last step backwards"""
