"""The two Office World tasks, and the paper's rules for each."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from sb3_guided.envs.office_map import HEIGHT, MOVES, NEIGHBOURS, WIDTH, Cell, distance, office_map

MAX_STEPS = 10 * WIDTH * HEIGHT


class OfficeState(NamedTuple):
    """What an observation stands for. ``rooms_visited`` counts A, B and C, in that order."""

    position: Cell
    has_coffee: bool = False
    has_mail: bool = False
    rooms_visited: int = 0

    def encode(self) -> int:
        x, y = self.position
        return ((x * HEIGHT + y) * 4 + self.has_coffee * 2 + self.has_mail) * 4 + self.rooms_visited

    @classmethod
    def decode(cls, obs: int) -> OfficeState:
        cell, flags = divmod(int(obs), 16)
        return cls(divmod(cell, HEIGHT), bool(flags & 8), bool(flags & 4), flags & 3)


class OfficeEnv(gym.Env[np.int64, np.int64]):
    """A 12x9 office. Success pays ``1 - 0.9 * steps / 1080``; stepping on a plant ends the episode with nothing.

    :param map_seed: Chooses where things are, and the start. The seed of ``reset`` does not, so that
        training and evaluation share a map
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, map_seed: int = 0, render_mode: str | None = None):
        self.map_seed = map_seed
        self.map = office_map(map_seed)
        self.render_mode = render_mode
        self.observation_space = spaces.Discrete(WIDTH * HEIGHT * 16)
        self.action_space = spaces.Discrete(len(MOVES))
        self.state = OfficeState(self.map.start)
        self.step_count = 0
        self._screen: Any = None

    def _arrive(self, position: Cell) -> tuple[OfficeState, bool]:
        """The state after moving to ``position``, and whether that completes the task."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.int64, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = OfficeState(self.map.start)
        self.step_count = 0
        return self._observe(), {"map_seed": self.map_seed}

    def step(self, action: np.int64) -> tuple[np.int64, float, bool, bool, dict[str, Any]]:
        self.step_count += 1
        self.state, success = self._arrive(NEIGHBOURS[self.state.position][action])
        reward = 1 - 0.9 * self.step_count / MAX_STEPS if success else 0.0
        terminated = success or self.state.position in self.map.plants
        info = {"map_seed": self.map_seed, "is_success": success}
        return self._observe(), reward, terminated, self.step_count >= MAX_STEPS, info

    def _observe(self) -> np.int64:
        if self.render_mode == "human":
            self.render()
        return np.int64(self.state.encode())

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._screen is None:
            from sb3_guided.envs.office_screen import OfficeScreen

            self._screen = OfficeScreen(self.map, self.metadata["render_fps"] if self.render_mode == "human" else None)
        return self._screen.draw(self.state.position)

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None


class CoffeeMailEnv(OfficeEnv):
    """Fetch a coffee and the mail, in either order, then go to the office."""

    def _arrive(self, position: Cell) -> tuple[OfficeState, bool]:
        has_coffee = self.state.has_coffee or position in self.map.coffees
        has_mail = self.state.has_mail or position == self.map.mail
        return OfficeState(position, has_coffee, has_mail), has_coffee and has_mail and position == self.map.office


class PatrolEnv(OfficeEnv):
    """Visit the rooms A, B and C, in that order."""

    def _arrive(self, position: Cell) -> tuple[OfficeState, bool]:
        visited = self.state.rooms_visited + (position == self.map.rooms[self.state.rooms_visited])
        return OfficeState(position, rooms_visited=visited), visited == 3


def coffee_rules(obs: int, info: dict[str, Any]) -> set[int]:
    """The paper's rules for coffee and mail. They know nothing of the mail."""
    state, office = OfficeState.decode(obs), office_map(info["map_seed"])
    # goto(X) :- coffee(X), not hasCoffee, notHittingPlants
    if not state.has_coffee:
        return office.goto(state.position, min(office.coffees, key=lambda coffee: distance(coffee, state.position)))
    # goto(X) :- office(X), hasCoffee, notHittingPlants
    return office.goto(state.position, office.office)


def patrol_rules(obs: int, info: dict[str, Any]) -> set[int]:
    """The paper's rules for the patrol."""
    state, office = OfficeState.decode(obs), office_map(info["map_seed"])
    # goto(X) :- room_a(X), not visited_a, notHittingPlants; then the same for B, and for C
    return office.goto(state.position, office.rooms[state.rooms_visited])
