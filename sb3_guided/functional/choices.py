"""Lays ``Discrete``, ``MultiDiscrete`` and ``MultiBinary`` actions out alike, as parts that each take one of some choices."""

from functools import cache
from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces

CHOICE_SPACES = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
#: Stands for minus infinity, and still gives 0 when it is multiplied by 0.
NEVER = -1e30


def forbid[Array: (np.ndarray, th.Tensor)](values: Array, legal: Any) -> Array:
    """Put the values of illegal choices below all others. With ``None``, all are legal."""
    if legal is None:
        return values
    return np.where(legal, values, NEVER) if isinstance(values, np.ndarray) else values.where(legal, NEVER)


def _like(constant: Any, array: Any) -> Any:
    return constant if isinstance(constant, int) or isinstance(array, np.ndarray) else array.new_tensor(constant.tolist())


class Choices:
    """A *flat* array has a column for each choice, one part's after another's, as sb3-contrib's masks do.

    *Indices*, ``(batch, n_parts)``, name one choice of each part, counted from 0. Methods take NumPy arrays and tensors.
    """

    def __init__(self, sizes: tuple[int, ...], starts: tuple[int, ...], shape: tuple[int, ...], dtype: Any):
        self.sizes, self.starts, self.shape, self.dtype = sizes, starts, shape, dtype
        self.n, self.n_parts, self.width = sum(sizes), len(sizes), max(sizes)
        self.offsets = np.cumsum([0, *sizes[:-1]])
        self._starts = starts[0] if len(set(starts)) == 1 else np.array(starts)
        self._even = min(sizes) == self.width
        self._real = np.arange(self.width) < np.array(sizes)[:, None]
        self._columns = np.where(self._real, self.offsets[:, None] + np.arange(self.width), self.n)

    @staticmethod
    def of(space: Any) -> Choices:
        if isinstance(space, spaces.Discrete):
            return _shared((int(space.n),), (int(space.start),), (), space.dtype)
        if isinstance(space, spaces.MultiBinary):
            return _shared((2,) * space.shape[0], (0,) * space.shape[0], space.shape, space.dtype)
        return _shared(tuple(space.nvec.tolist()), tuple(space.start.tolist()), space.shape, space.dtype)

    def split[Array: (np.ndarray, th.Tensor)](self, flat: Array, fill: Any = NEVER) -> Array:
        """``(batch, n_parts, width)``. A part with fewer choices than the widest is filled up."""
        if self._even:
            return flat.reshape(-1, self.n_parts, self.width)
        if isinstance(flat, np.ndarray):
            return np.concatenate([flat, np.full_like(flat[:, :1], fill)], axis=1)[:, self._columns]
        return th.stack(
            [th.nn.functional.pad(part, (0, self.width - part.shape[1]), value=fill) for part in flat.split(self.sizes, 1)], 1
        )

    def join[Array: (np.ndarray, th.Tensor)](self, parts: Array) -> Array:
        """The inverse of :meth:`split`."""
        if self._even:
            return parts.reshape(-1, self.n)
        if isinstance(parts, np.ndarray):
            return parts[:, self._real]
        return th.cat([parts[:, index, :size] for index, size in enumerate(self.sizes)], dim=1)

    def best[Array: (np.ndarray, th.Tensor)](self, values: Array, legal: Any = None) -> Array:
        """The indices of each part's legal choice of highest value."""
        return self.split(forbid(values, legal)).argmax(-1)

    def columns[Array: (np.ndarray, th.Tensor)](self, indices: Array) -> Array:
        """Where these choices are in a flat array."""
        return indices if self.n_parts == 1 else indices + _like(self.offsets, indices)

    def mark(self, indices: np.ndarray) -> np.ndarray:
        """The flat mask of these choices."""
        return self.join(indices[..., None] == np.arange(self.width))

    def actions[Array: (np.ndarray, th.Tensor)](self, indices: Array) -> Array:
        """As the env takes them."""
        actions: Any = (indices + _like(self._starts, indices)).reshape(-1, *self.shape)
        return actions.astype(self.dtype, copy=False) if isinstance(indices, np.ndarray) else actions

    def indices[Array: (np.ndarray, th.Tensor)](self, actions: Array) -> Array:
        """The inverse of :meth:`actions`."""
        return actions.reshape(-1, self.n_parts) - _like(self._starts, actions)


_shared = cache(Choices)
