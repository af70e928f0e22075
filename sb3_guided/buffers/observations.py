"""Compact storage for observations of any space that SB3 supports."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_obs_shape


class ArrayStore:
    """Observations of one space, in numbered slots. ``MultiBinary`` ones take a bit per entry."""

    def __init__(self, space: spaces.Space[Any], n_slots: int):
        shape = get_obs_shape(space)
        assert isinstance(shape, tuple)
        self.shape = shape
        self.size = int(np.prod(shape))
        self.packed = isinstance(space, spaces.MultiBinary)
        # np.zeros takes memory only as slots are written, so a loaded model that only predicts costs nothing.
        if self.packed:
            self.data = np.zeros((n_slots, -(-self.size // 8)), dtype=np.uint8)
        else:
            self.data = np.zeros((n_slots, self.size), dtype=space.dtype)

    def write(self, first_slot: int, observations: np.ndarray) -> None:
        rows = observations.reshape(-1, self.size)
        self.data[first_slot : first_slot + len(rows)] = np.packbits(rows != 0, axis=1) if self.packed else rows

    def arrays(self) -> list[np.ndarray]:
        return [self.data]

    def in_layout(self, n_slots: int, n_envs: int) -> np.ndarray:
        """The first slots as SB3 lays them out. Bits are unpacked into a copy, so that cannot be written to."""
        if not self.packed:
            return self.data[:n_slots].reshape(-1, n_envs, *self.shape)
        copy = self.read(np.arange(n_slots).reshape(-1, n_envs))
        copy.flags.writeable = False
        return copy

    def read(self, slots: np.ndarray) -> np.ndarray:
        rows = self.data.take(slots, axis=0)
        if self.packed:
            rows = np.unpackbits(rows, axis=-1, count=self.size).view(np.int8)
        return rows.reshape(*slots.shape, *self.shape)


class DictStore:
    """One :class:`ArrayStore` per key."""

    def __init__(self, space: spaces.Dict, n_slots: int):
        self.stores = {key: ArrayStore(subspace, n_slots) for key, subspace in space.spaces.items()}

    def write(self, first_slot: int, observations: dict[str, np.ndarray]) -> None:
        for key, store in self.stores.items():
            store.write(first_slot, observations[key])

    def arrays(self) -> list[np.ndarray]:
        return [store.data for store in self.stores.values()]

    def in_layout(self, n_slots: int, n_envs: int) -> dict[str, np.ndarray]:
        return {key: store.in_layout(n_slots, n_envs) for key, store in self.stores.items()}

    def read(self, slots: np.ndarray) -> dict[str, np.ndarray]:
        return {key: store.read(slots) for key, store in self.stores.items()}


def make_store(space: spaces.Space[Any], n_slots: int) -> Any:
    return DictStore(space, n_slots) if isinstance(space, spaces.Dict) else ArrayStore(space, n_slots)
