"""Observation wrappers that make MiniGrid's view fit for an MLP.

Each drops the mission text, and leaves the view itself in ``info["image"]`` for heuristics.
"""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

N_KINDS, N_COLOURS, N_STATES, N_DIRECTIONS = len(OBJECT_TO_IDX), len(COLOR_TO_IDX), len(STATE_TO_IDX), 4


class _ViewWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env[dict[str, Any], Any]):
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        space = env.observation_space
        if not (isinstance(space, spaces.Dict) and {"image", "direction"} <= set(space.spaces)):
            raise ValueError(f"{type(self).__name__} wraps a raw MiniGrid env, not one that observes {space}.")
        self.n_cells = int(np.prod(space["image"].shape or ())) // 3

    def encode(self, image: np.ndarray, direction: int, action: int | None) -> np.ndarray:
        """The observation for a view. ``action`` led to it, and is ``None`` at an episode's start."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        return self.encode(obs["image"], obs["direction"], None), info | {"image": obs["image"]}

    def step(self, action: Any) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict[str, Any]]:
        action = int(action)  # MiniGrid compares it with each of its enum's members, which is slow for NumPy integers
        obs, reward, terminated, truncated, info = self.env.step(action)
        info["image"] = obs["image"]
        return self.encode(obs["image"], obs["direction"], action), reward, terminated, truncated, info


class FlatView(_ViewWrapper):
    """The paper's observation: the view's raw codes and the one-hot direction, 151 numbers."""

    def __init__(self, env: gym.Env[dict[str, Any], Any]):
        super().__init__(env)
        self.observation_space = spaces.Box(0, N_KINDS - 1, (3 * self.n_cells + N_DIRECTIONS,), np.uint8)
        self._directions = np.eye(N_DIRECTIONS, dtype=np.uint8)

    def encode(self, image: np.ndarray, direction: int, action: int | None) -> np.ndarray:
        return np.concatenate((image.ravel(), self._directions[direction]))


class OneHotView(_ViewWrapper):
    """For any MiniGrid task: each cell's kind, colour and state, the direction and the last action, all one-hot."""

    def __init__(self, env: gym.Env[dict[str, Any], Any]):
        super().__init__(env)
        self._cell_bits = self._cell_table()
        n_actions = int(env.action_space.n)  # type: ignore[attr-defined]
        self._directions = np.eye(N_DIRECTIONS, dtype=np.int8)
        self._actions = np.eye(n_actions + 1, n_actions, dtype=np.int8)
        self.observation_space = spaces.MultiBinary(self.n_cells * self._cell_bits.shape[-1] + N_DIRECTIONS + n_actions)

    def _cell_table(self) -> np.ndarray:
        """The bits of a cell, by kind, colour and state."""
        sizes = (N_KINDS, N_COLOURS, N_STATES)
        return np.concatenate([np.eye(n, dtype=np.int8)[code] for n, code in zip(sizes, np.indices(sizes), strict=True)], -1)

    def encode(self, image: np.ndarray, direction: int, action: int | None) -> np.ndarray:
        cells = self._cell_bits[image[..., 0], image[..., 1], image[..., 2]]
        return np.concatenate((cells.ravel(), self._directions[direction], self._actions[-1 if action is None else action]))


class DoorKeyView(OneHotView):
    """:class:`OneHotView` with only what DoorKey holds, and keys described by whether they match the door.

    It remembers one thing from the agent's own earlier views in the episode: the door's colour.
    Until the door has been seen, a key neither matches nor differs.
    """

    def __init__(self, env: gym.Env[dict[str, Any], Any]):
        super().__init__(env)
        self._unknown_door = self._cell_bits
        self._known_door = [self._cell_table(colour) for colour in range(N_COLOURS)]

    def _cell_table(self, door_colour: int | None = None) -> np.ndarray:
        kind, colour, state = np.indices((N_KINDS, N_COLOURS, N_STATES))
        wall, goal, door, key = (kind == OBJECT_TO_IDX[name] for name in ("wall", "goal", "door", "key"))
        shut = state != STATE_TO_IDX["open"]
        matching = key & (colour == door_colour)
        differing = key & ~matching & (door_colour is not None)
        return np.stack([wall, goal, door & shut, door & ~shut, key, matching, differing], axis=-1).astype(np.int8)

    def encode(self, image: np.ndarray, direction: int, action: int | None) -> np.ndarray:
        if action is None:
            self._cell_bits = self._unknown_door
        if self._cell_bits is self._unknown_door:
            for colour in image[image[..., 0] == OBJECT_TO_IDX["door"], 1]:
                self._cell_bits = self._known_door[colour]
        return super().encode(image, direction, action)
