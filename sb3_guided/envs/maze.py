"""A loop-free maze that is crossed from corner to corner, with the DT-guided paper's utilities."""

import math
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

#: Up, down, left and right, as steps in (x, y). The top left is (0, 0). ``action ^ 1`` is the opposite move.
MOVES = ((0, -1), (0, 1), (-1, 0), (1, 0))
MAX_SIZE = 1000


def carve(size: int, map_seed: int) -> np.ndarray:
    """Which moves are open, ``(x, y, action)``, by a random depth-first search."""
    rng = np.random.default_rng(map_seed)
    passages = np.zeros((size, size, len(MOVES)), dtype=bool)
    path, seen = [(0, 0)], {(0, 0)}
    while path:
        x, y = path[-1]
        neighbours = [(action, (x + dx, y + dy)) for action, (dx, dy) in enumerate(MOVES)]
        if unseen := [
            (action, cell) for action, cell in neighbours if cell not in seen and 0 <= min(cell) <= max(cell) < size
        ]:
            action, cell = unseen[rng.integers(len(unseen))]
            passages[x, y, action] = passages[(*cell, action ^ 1)] = True
            path.append(cell)
            seen.add(cell)
        else:
            path.pop()
    return passages


class MazeEnv(gym.Env[np.ndarray, Any]):
    """The agent observes its x and y. The exit pays 1, any other step costs ``0.1 / size²``, and ``10 * size²`` is the limit.

    ``info`` has the ``position``, the ``exit``, and which moves are ``open``.

    :param map_seed: Chooses the walls. The seed of ``reset`` does not, so training and evaluation share a maze
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 8}  # type: ignore[misc]

    def __init__(self, size: int = 5, map_seed: int = 0, render_mode: str | None = None):
        if not (isinstance(size, int) and 2 <= size <= MAX_SIZE):
            raise ValueError(f"size must be a whole number from 2 to {MAX_SIZE}, not {size!r}.")
        self.size = size
        self.render_mode = render_mode
        self.passages = carve(size, map_seed)
        self.observation_space = spaces.Box(0, size - 1, (2,))
        self.action_space = spaces.Discrete(len(MOVES))
        self.position, self.exit, self.n_steps = (0, 0), (size - 1, size - 1), 0

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        info = {"position": self.position, "exit": self.exit, "open": tuple(self.passages[self.position].tolist())}
        return np.array(self.position, dtype=np.float32), info

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.position, self.n_steps = (0, 0), 0
        return self._observe()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        (x, y), (dx, dy) = self.position, MOVES[action]
        if self.passages[x, y, action]:
            self.position = x + dx, y + dy
        self.n_steps += 1
        out, area = self.position == self.exit, self.size**2
        obs, info = self._observe()
        return obs, 1.0 if out else -0.1 / area, out, not out and self.n_steps >= 10 * area, info

    def render(self) -> Any:
        """Each cell and each wall is a square of a grid, so the picture is that grid, stretched."""
        grid = np.full((2 * self.size + 1, 2 * self.size + 1, 3), 40, dtype=np.uint8)
        grid[1::2, 1::2] = 255
        grid[1::2, 2::2][self.passages[..., 1]] = grid[2::2, 1::2][self.passages[..., 3]] = 255
        for (x, y), colour in ((self.exit, (0, 158, 115)), (self.position, (213, 94, 0))):
            grid[2 * x + 1, 2 * y + 1] = colour
        widths = [4, max(320 // self.size, 4) // 2 * 2] * self.size + [4]
        return grid.repeat(widths, axis=0).repeat(widths, axis=1).transpose(1, 0, 2)


class CellView(gym.ObservationWrapper[np.ndarray, Any, np.ndarray], gym.utils.RecordConstructorArgs):
    """The position as one bit per cell, so that neighbours on two sides of a wall look nothing alike.

    :param size: The width of the grid of bits. A larger one than the maze's lets mazes of several sizes share a policy
    """

    def __init__(self, env: gym.Env[np.ndarray, Any], size: int = 0):
        gym.utils.RecordConstructorArgs.__init__(self, size=size)
        super().__init__(env)
        self.size = max(size, env.get_wrapper_attr("size"))
        self.observation_space = spaces.MultiBinary(self.size**2)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        cells = np.zeros(self.size**2, dtype=np.int8)
        cells[int(observation[0]) * self.size + int(observation[1])] = 1
        return cells


def utilities(obs: np.ndarray, info: dict[str, Any]) -> list[float]:
    """The paper's Eq. 2: one over the straight distance to the exit after a move, or 0 into a wall. The exit counts 2."""
    (x, y), (exit_x, exit_y) = info["position"], info["exit"]
    distances = [math.hypot(x + dx - exit_x, y + dy - exit_y) for dx, dy in MOVES]
    return [is_open / max(distance, 0.5) for is_open, distance in zip(info["open"], distances, strict=True)]
