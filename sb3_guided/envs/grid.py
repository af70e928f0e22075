"""The guidance-rewards poster's grid world."""

import math
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from sb3_guided.envs.maze import MOVES


class EpisodicGridEnv(gym.Env[np.ndarray, Any]):
    """An empty grid, to be crossed from corner to corner. Only the last step pays: ``exp(-distance to the goal)``.

    The agent observes its x and y, and moves up, down, left or right.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 30}  # type: ignore[misc]

    def __init__(self, size: int = 50, n_steps: int = 150, render_mode: str | None = None):
        if size < 2 or n_steps < 1:
            raise ValueError(f"size must be at least 2 and n_steps at least 1, not {size} and {n_steps}.")
        self.size, self.n_steps, self.render_mode = size, n_steps, render_mode
        self.observation_space = spaces.MultiDiscrete([size, size])
        self.action_space = spaces.Discrete(len(MOVES))
        self.position, self.goal, self.time = (0, 0), (size - 1, size - 1), 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.position, self.time = (0, 0), 0
        return np.array(self.position), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        (x, y), (dx, dy), edge = self.position, MOVES[action], self.size - 1
        self.position, self.time = (min(max(x + dx, 0), edge), min(max(y + dy, 0), edge)), self.time + 1
        over = self.time >= self.n_steps
        return np.array(self.position), math.exp(-math.dist(self.position, self.goal)) if over else 0.0, False, over, {}

    def render(self) -> Any:
        picture = np.full((self.size, self.size, 3), 255, dtype=np.uint8)
        picture[self.goal], picture[self.position] = (0, 158, 115), (213, 94, 0)
        scale = max(200 // self.size, 1) * 2
        return picture.repeat(scale, axis=0).repeat(scale, axis=1).transpose(1, 0, 2)
