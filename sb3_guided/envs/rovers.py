"""Rovers that must reach points of interest together, and learn only their team's score at the end."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class RoversEnv(gym.Env[np.ndarray, np.ndarray]):
    """A point counts once ``coupling`` rovers are within 3 of it at once. The last step pays the share of points that count.

    Each rover has a row of the observation: in eight sectors around its heading, how close the nearest open point is, and
    then the nearest other rover. It has a pair of actions: its speed, from 0 to 1, and a turn of up to 45 degrees.
    Rovers start near the centre, and points lie 6 to 12 from it. Positions are complex numbers.

    :param n_rovers: By default twice the coupling
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 10}  # type: ignore[misc]
    SIZE, N_STEPS, RADIUS, N_SECTORS = 30, 50, 3, 8

    def __init__(self, coupling: int = 1, n_rovers: int | None = None, n_points: int = 4, render_mode: str | None = None):
        self.coupling, self.n_rovers, self.n_points = coupling, n_rovers or 2 * coupling, n_points
        if not (1 <= coupling <= self.n_rovers and n_points >= 1):
            raise ValueError(f"Give at least one point, and a coupling from 1 to n_rovers, not {n_points} and {coupling}.")
        self.render_mode = render_mode
        self.observation_space = spaces.Box(0, 1, (self.n_rovers, 2 * self.N_SECTORS))
        self.action_space = spaces.Box(-1, 1, (2 * self.n_rovers,))
        self._rows = np.arange(self.n_rovers)[:, None]
        self._first_sensors = np.repeat([0, self.N_SECTORS], [n_points, self.n_rovers])

    def _scatter(self, count: int, nearest: float, farthest: float) -> np.ndarray:
        return self.np_random.uniform(nearest, farthest, count) * np.exp(2j * np.pi * self.np_random.random(count))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.points, self.rovers = self._scatter(self.n_points, 6, 12), self._scatter(self.n_rovers, 0, 2)
        self.headings = self._scatter(self.n_rovers, 1, 1)
        self.open = np.ones(self.n_points, dtype=bool)
        self.time = 0
        return self._sense(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        speeds, turns = np.clip(action, -1, 1).astype(float).reshape(-1, 2).T
        self.headings = self.headings * np.exp(0.25j * np.pi * turns)
        moved = self.rovers + self.headings * (speeds + 1) / 2
        self.rovers = moved.view(float).clip(-self.SIZE / 2, self.SIZE / 2).view(complex)
        self.open &= (abs(self.points - self.rovers[:, None]) <= self.RADIUS).sum(axis=0) < self.coupling
        self.time += 1
        over = self.time >= self.N_STEPS
        return self._sense(), float(1 - self.open.mean()) if over else 0.0, False, over, {}

    def _sense(self) -> np.ndarray:
        offsets = (np.concatenate([self.points, self.rovers]) - self.rovers[:, None]) / self.headings[:, None]
        sectors = np.rint(np.angle(offsets) * (self.N_SECTORS / 2 / np.pi)).astype(int) % self.N_SECTORS
        closeness = 1 / (1 + abs(offsets) / 10)
        closeness[:, : self.n_points] *= self.open
        np.fill_diagonal(closeness[:, self.n_points :], 0)
        sensors = np.zeros((self.n_rovers, 2 * self.N_SECTORS), dtype=np.float32)
        np.maximum.at(sensors, (self._rows, sectors + self._first_sensors), closeness.astype(np.float32))
        return sensors

    def render(self) -> Any:
        axis = np.linspace(-self.SIZE / 2, self.SIZE / 2, 300)
        plane, picture = axis - 1j * axis[:, None], np.full((300, 300, 3), 255, dtype=np.uint8)
        for point, is_open in zip(self.points, self.open, strict=True):
            picture[abs(plane - point) < self.RADIUS] = (0, 158, 115) if is_open else (220, 220, 220)
        for rover in self.rovers:
            picture[abs(plane - rover) < 0.5] = (213, 94, 0)
        return picture
