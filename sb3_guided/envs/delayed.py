"""Turns any task into one that pays late."""

from numbers import Integral
from typing import Any, SupportsFloat

import gymnasium as gym


class DelayedReward(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Holds rewards back, and pays their sum every ``delay`` steps and when the episode ends. Returns stay as they were.

    Put it outside any time limit, so that it sees the episode end. ``info["withheld_reward"]`` is what it still owes.

    :param delay: ``None`` pays only at the end
    """

    def __init__(self, env: gym.Env[Any, Any], delay: int | None = None):
        if not (delay is None or (isinstance(delay, Integral) and delay >= 1)):
            raise ValueError(f"delay must be a whole number of steps from 1 up, or None for the episode's end, not {delay!r}.")
        gym.utils.RecordConstructorArgs.__init__(self, delay=delay)
        super().__init__(env)
        self.delay = delay

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._owed, self._waited = 0.0, 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._owed, self._waited, paid = self._owed + float(reward), self._waited + 1, 0.0
        if terminated or truncated or self._waited == self.delay:
            paid, self._owed, self._waited = self._owed, 0.0, 0
        return obs, paid, terminated, truncated, info | {"withheld_reward": self._owed}
