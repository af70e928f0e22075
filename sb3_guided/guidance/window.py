"""Keeps a learner's exploration to the scale of the advice, where the action bounds are far wider than that."""

from typing import Any

import numpy as np
import torch as th

from sb3_guided.guidance.copies import BoxCopy


class Window:
    """Sizes the part of the bounds that the learner acts in, and widens it while that part is too small.

    Actions here are scaled to [-1, 1].
    """

    #: It first reaches this many deviations of the advice from their mean, and at least that far.
    DEVIATIONS, LEAST_RADIUS = 4.0, 0.01
    #: From this radius on, it is the whole range.
    WHOLE = 0.25
    GROWTH = 2.0
    #: Over this many steps it follows the advice closely. After that it only grows.
    N_FITTED = 200
    #: The learner is watched for this many steps, before it counts as pressing against an edge.
    N_WATCHED = 300

    def __init__(self, is_new: bool = True):
        """:param is_new: If not, the learner is used to the window that it has"""
        self._n_seen = 0 if is_new else self.N_FITTED
        self._sums: Any = 0.0
        self._n_steps = self._n_at_edge = self._n_level = self._n_stints = 0

    def fit(self, copy: BoxCopy, advice: np.ndarray) -> None:
        """Take in a step's advice, as a replay buffer stores it."""
        advised, given = advice[:, :-1].astype(float), np.broadcast_to(advice[:, -1:], advice[:, :-1].shape)
        self._sums = self._sums + np.stack([np.ones_like(advised), given, advised, advised**2]).sum(axis=1)
        self._n_seen += len(advice)
        if self._n_seen > self.N_FITTED and self._n_seen % 64 >= len(advice):
            return
        n_rows, n_given, total, squares = self._sums
        mean = total / np.maximum(n_given, 1)
        reach = self.DEVIATIONS * np.sqrt(np.maximum(squares / np.maximum(n_given, 1) - mean**2, 0))
        reach = np.where(n_given < n_rows / 2, 2, np.maximum(reach, self.LEAST_RADIUS))  # a silent rule tells nothing of scale
        if self._n_seen - len(advice) >= self.N_FITTED:
            centre, radius = copy.window_centre.cpu().numpy(), copy.window_radius.cpu().numpy()
            low, high = (
                np.minimum(centre - radius, (mean - reach).clip(-1)),
                np.maximum(centre + radius, (mean + reach).clip(max=1)),
            )
            outgrown = high - low > 1.5 * 2 * radius  # each change unsettles the learner, so they are few and large
            mean, reach = np.where(outgrown, (low + high) / 2, centre), np.where(outgrown, (high - low) / 2, radius)
        self._place(copy, mean, reach)

    def note_actions(self, own: np.ndarray, copy: BoxCopy) -> None:
        """Count how often the learner presses against an edge that is not one of the bounds."""
        centre, radius = copy.window_centre.cpu().numpy(), copy.window_radius.cpu().numpy()
        self._n_steps += 1
        self._n_at_edge += ((np.abs(own) > 0.9) & (np.abs(centre + radius * np.sign(own)) < 0.999)).mean(axis=0).max()

    def note_stint(self, copy: BoxCopy, against_the_rule: int) -> None:
        """Take in a stint of the learner's alone. The window is too small if nothing within it makes a difference to the
        return; or if the learner does no worse than the rule, and presses against an edge.
        """
        self._n_stints += 1
        self._n_level += against_the_rule == 0
        idle = self._n_level >= 2 and self._n_level > 0.7 * self._n_stints
        pressing = False
        if self._n_steps >= self.N_WATCHED:
            pressing = against_the_rule >= 0 and self._n_at_edge > 0.3 * self._n_steps
            self._n_steps = self._n_at_edge = 0
        if idle or pressing:
            self._place(copy, copy.window_centre.cpu().numpy(), self.GROWTH * copy.window_radius.cpu().numpy())
            self._n_stints = self._n_level = 0

    def _place(self, copy: BoxCopy, centre: np.ndarray, radius: np.ndarray) -> None:
        radius = np.where(radius < self.WHOLE, radius, 2)
        low, high = np.maximum(centre - radius, -1), np.minimum(centre + radius, 1)
        copy.window_centre.copy_(th.as_tensor((low + high) / 2))
        copy.window_radius.copy_(th.as_tensor((high - low) / 2))
