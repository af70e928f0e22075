"""The time that exploration and guidance fade by."""

from dataclasses import dataclass


@dataclass
class Clock:
    """Counts env steps against the length of the run that started it.

    SB3 measures progress within one ``learn()`` call, so its schedules jump back when training is continued.
    A clock is saved with the model, and goes on from where it was.
    """

    steps: int = 0
    length: int = 0

    @property
    def progress(self) -> float:
        """From 0 at the start of the run to 1 at its planned end, and beyond."""
        return self.steps / max(self.length, 1)

    def fade(self, start: float, end: float, fraction: float) -> float:
        """A value that goes linearly from ``start`` to ``end`` over the first ``fraction`` of the run."""
        return end if self.progress >= fraction else start + (end - start) * self.progress / fraction
