"""How old the transitions in a batch are."""

import numpy as np


def favour_newer(draws: np.ndarray, recency: float, even_fraction: float) -> np.ndarray:
    """Uniform draws, turned into shares of the way from the oldest entry to the newest.

    The first ``even_fraction`` of them stay uniform. The others get a density that grows with the power ``recency``.
    """
    n_even = round(even_fraction * len(draws))
    return np.concatenate([draws[:n_even], draws[n_even:] ** (1 / (1 + recency))])


def from_oldest(shares: np.ndarray, n_stored: int, next_index: int) -> np.ndarray:
    """The indices that lie these shares of the way from a ring's oldest entry to its newest."""
    return ((shares * n_stored).astype(np.int64) + next_index) % n_stored
