"""Guidance rewards (Gangwani, Zhou and Peng, 2020)."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.buffers.episodes import EpisodeReplayBuffer


class IRCRReplayBuffer(EpisodeReplayBuffer):
    """Pays each step its episode's return, scaled so that the stored episodes' returns run from 0 to 1.

    Pass it as the ``replay_buffer_class`` of any off-policy algorithm. Other parameters are those of
    :class:`EpisodeReplayBuffer`, and go in ``replay_buffer_kwargs``.

    :param pay_for_ending: Such rewards pay for staying alive. If ``True``, a terminal step earns twice what staying for ever
        would, so that it pays to finish soon. ``False`` is the published method. By default it is on while
        shorter episodes have had higher returns
    """

    def __init__(self, *args: Any, pay_for_ending: bool | None = None, **kwargs: Any):
        if pay_for_ending not in (True, False, None):
            raise ValueError(f"pay_for_ending must be True, False or None (null in YAML), not {pay_for_ending!r}.")
        self.pay_for_ending = pay_for_ending
        super().__init__(*args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self._n_episodes = 0
        self._mean_length = self._mean_return = self._comoment = 0.0

    @property
    def ending_pays(self) -> bool:
        return self._comoment < 0 if self.pay_for_ending is None else self.pay_for_ending

    def _label(self, slots: np.ndarray, episode_return: float) -> None:
        super()._label(slots, episode_return)
        episode_return = float(self._return_sizes.tame(episode_return))
        self._n_episodes += 1
        longer = len(slots) - self._mean_length
        self._mean_length += longer / self._n_episodes
        self._mean_return += (episode_return - self._mean_return) / self._n_episodes
        self._comoment += longer * (episode_return - self._mean_return)

    def _rewards(self, slots: np.ndarray, env: VecNormalize | None) -> np.ndarray:
        low, high = self.return_range or (0.0, 0.0)
        if low == high:  # no episode is known to be better than another
            rewards = np.full(slots.shape, self.ending_pays, dtype=np.float32)
        else:
            rewards = ((self.returns.take(slots).clip(low, high) - low) / (high - low)).astype(np.float32)
        if self.ending_pays:
            rewards[self.dones.take(slots) > self.timeouts.take(slots)] *= 2 / max(1 - self.gamma, 1e-3)
        return rewards
