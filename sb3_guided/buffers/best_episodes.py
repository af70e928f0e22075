"""Remembers where a replay buffer holds its best episodes."""

import numpy as np

from sb3_guided.buffers.ages import from_oldest


class BestEpisodes:
    """The slots of the latest episodes that returned more than the recent average.

    Under a sparse reward these are the successes, and later the quicker successes. A slot that the buffer
    has since overwritten is still a valid transition, so nothing needs to be struck off.

    :param capacity: How many slots to remember
    """

    #: Roughly how many episodes "recent" covers.
    MEMORY = 100

    def __init__(self, capacity: int):
        self.slots = np.zeros(capacity, dtype=np.int64)
        self.n_written = 0
        self.n_episodes = 0
        self.average_return = 0.0

    def __len__(self) -> int:
        return min(self.n_written, len(self.slots))

    def pick(self, shares: np.ndarray) -> np.ndarray:
        """The slots that lie these shares of the way from the oldest to the newest."""
        return self.slots[from_oldest(shares, len(self), self.n_written)]

    def offer(self, slots: np.ndarray, episode_return: float) -> None:
        """Consider a finished episode."""
        self.n_episodes += 1
        self.average_return += (episode_return - self.average_return) / min(self.n_episodes, self.MEMORY)
        if episode_return > self.average_return:
            self.slots[(self.n_written + np.arange(len(slots))) % len(self.slots)] = slots
            self.n_written += len(slots)
