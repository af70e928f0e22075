"""Count-based exploration, for tasks whose observations repeat exactly."""

import zlib

import numpy as np


class Novelty:
    """Counts how often each action has been tried on each observation, by a hash of their bytes.

    :param n_slots: The size of the replay buffer
    """

    TABLE_SIZE = 1 << 20

    def __init__(self, n_slots: int):
        self.counts = np.zeros(self.TABLE_SIZE, dtype=np.float32)
        self.keys = np.zeros(n_slots, dtype=np.int32)

    def record(self, first_slot: int, observations: np.ndarray | dict[str, np.ndarray], actions: np.ndarray) -> None:
        parts = [*observations.values(), actions] if isinstance(observations, dict) else [observations, actions]
        for env_index in range(len(actions)):
            key = zlib.crc32(b"".join([part[env_index].tobytes() for part in parts])) % self.TABLE_SIZE
            self.keys[first_slot + env_index] = key
            self.counts[key] += 1

    def rarity(self, slots: np.ndarray) -> np.ndarray:
        """One over today's count for each slot, so that a bonus made from it never goes stale."""
        return 1 / np.maximum(self.counts.take(self.keys.take(slots)), 1)

    def favour_rare(self, candidates: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Pick one slot for each uniform draw, in proportion to rarity.

        Sampled evenly, the few transitions at the edge of what is known would hardly be learned from.
        """
        cumulative = self.rarity(candidates).cumsum(dtype=float)
        return candidates[cumulative.searchsorted(draws * cumulative[-1])]
