"""How old the transitions in a batch are."""

import numpy as np


def favour_newer(draws: np.ndarray, recency: float) -> np.ndarray:
    """Uniform draws as shares of the way from the oldest entry to the newest, with a density of that power."""
    return draws ** (1 / (1 + recency))


def from_oldest(shares: np.ndarray, n_stored: int, next_index: int) -> np.ndarray:
    """The indices that lie these shares of the way from a ring's oldest entry to its newest."""
    return ((shares * n_stored).astype(np.int64) + next_index) % n_stored
