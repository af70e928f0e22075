"""Fits the range of the atoms to the returns of the task."""

import warnings

import numpy as np


class Support:
    """The interval that the atoms span. Ends that the user left open move outwards as the targets near them.

    It learns from the sampled batches, so it follows whatever rewards the agent trains on: normalised, shaped
    or relabelled. It never passes the returns that those rewards could add up to.

    :param v_min: The lower end, or ``None`` to fit it
    :param v_max: The upper end, or ``None`` to fit it
    """

    #: The width before any reward is seen. Any real reward dwarfs it, so no scale is favoured.
    INITIAL_WIDTH = 1e-12
    #: An open end moves once a target comes within this share of the width.
    MARGIN = 0.1

    def __init__(self, v_min: float | None, v_max: float | None):
        self.v_min, self.v_max = v_min, v_max
        self.low = min(v_max or 0.0, 0.0) if v_min is None else v_min
        self.high = max(self.low, 0.0) if v_max is None else v_max
        if self.low == self.high:
            width = max(self.INITIAL_WIDTH, abs(self.low))
            self.low, self.high = (self.low, self.high + width) if v_max is None else (self.low - width, self.high)
        #: The lowest and highest return that the rewards seen so far could add up to.
        self.floor, self.ceiling = 0.0, 0.0
        self.warned = False

    def cover(self, low: float, high: float) -> None:
        """Move the open ends out to at least this interval."""
        self.low = min(self.low, low) if self.v_min is None else self.low
        self.high = max(self.high, high) if self.v_max is None else self.high

    def fit(self, rewards: np.ndarray, discounts: np.ndarray, next_values: np.ndarray) -> bool:
        """Take in a batch, and say whether the interval changed.

        :param discounts: What each next state's value is multiplied by; 0 after a terminal state
        """
        targets = rewards + discounts * next_values
        lowest, highest = float(targets.min()), float(targets.max())
        if not np.isfinite(lowest + highest):
            raise ValueError(
                "A training target is NaN or infinite. Wrap the env in VecCheckNan to find the reward or observation."
            )
        # The return of receiving the same reward for ever. Every return lies between the extremes of these.
        repeated = rewards / np.maximum(1 - discounts, 1e-6)
        self.floor = min(self.floor, float(repeated.min()))
        self.ceiling = max(self.ceiling, float(repeated.max()))

        before = (self.low, self.high)
        margin = self.MARGIN * (self.high - self.low)
        room = max(highest, self.high) - min(lowest, self.low)
        self.cover(
            max(self.floor, lowest - room) if lowest < self.low + margin else self.low,
            min(self.ceiling, highest + room) if highest > self.high - margin else self.high,
        )
        self._warn_of_clipping(lowest, highest)
        return (self.low, self.high) != before

    def _warn_of_clipping(self, lowest: float, highest: float) -> None:
        tolerance = 0.01 * (self.high - self.low)
        clipped_below = self.v_min is not None and max(lowest, self.floor) < self.low - tolerance
        clipped_above = self.v_max is not None and min(highest, self.ceiling) > self.high + tolerance
        if (clipped_below or clipped_above) and not self.warned:
            self.warned = True
            warnings.warn(
                f"Returns are being clipped to the support [{self.low:.4g}, {self.high:.4g}], which hides differences "
                f"between actions. The rewards so far fit v_min={self.floor:.4g}, v_max={self.ceiling:.4g}. "
                "Leave both out to have the support fitted to the task.",
                stacklevel=2,
            )
