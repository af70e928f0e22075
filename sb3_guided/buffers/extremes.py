"""Keeps one freak reward from setting the scale that an agent learns in."""

import math
from itertools import pairwise
from typing import Any

import numpy as np


class Extremes:
    """The sizes of the three largest rewards, or returns.

    One that dwarfs all others is capped until it has occurred three times, and counts in full from then on.
    """

    N_KEPT = 3

    def __init__(self, rewards: Any = ()):
        sizes = np.abs(rewards).ravel()
        self.count = len(sizes)
        #: From the smallest up.
        self.sizes: list[float] = np.sort(np.partition(np.pad(sizes, (self.N_KEPT, 0)), -self.N_KEPT)[-self.N_KEPT :]).tolist()

    def add(self, rewards: Any) -> None:
        for size in map(abs, np.ravel(rewards).tolist()):
            self.count += 1
            if size > self.sizes[0]:
                self.sizes = sorted([size, *self.sizes[1:]])

    @property
    def _usual(self) -> float:
        return next((size for size in self.sizes if size), math.inf)

    def cap(self, gamma: float) -> float:
        """For rewards: twice what the others could add up to, so that a capped jackpot or crash still outweighs all else."""
        return 2 * self._usual / max(1 - gamma, 1e-3)

    @property
    def bound(self) -> float:
        """For returns, from the tenth on: where one or two are over twenty times the size of the next, twice that size."""
        bounds = (2 * size for size, larger in pairwise(self.sizes) if 0 < 20 * size < larger)
        return next(bounds, math.inf) if self.count >= 10 else math.inf

    def tame(self, returns: Any) -> Any:
        return np.clip(returns, -self.bound, self.bound)

    def peak(self, gamma: float) -> float:
        """The size of the largest reward that is learned from."""
        return min(self.sizes[-1], self.cap(gamma))
