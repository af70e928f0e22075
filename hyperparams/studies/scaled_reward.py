"""For c51.yml and pendulum_scaled.yml."""

from typing import Any, SupportsFloat

import gymnasium as gym


class ScaledReward(gym.RewardWrapper):
    def __init__(self, env: gym.Env[Any, Any], scale: float):
        super().__init__(env)
        self.scale = scale

    def reward(self, reward: SupportsFloat) -> float:
        return self.scale * float(reward)
