"""Keeps a learner's exploration to the scale of the advice, where the action bounds are far wider than that."""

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
    #: It is fitted to this many steps of advice.
    N_FITTED = 200
    #: The learner is watched for this many steps, before it counts as pressing against an edge.
    N_WATCHED = 300

    def __init__(self) -> None:
        self._advised: list[np.ndarray] | None = []
        self._n_steps = self._n_at_edge = self._n_level = self._n_stints = 0

    def fit(self, copy: BoxCopy, advice: np.ndarray) -> None:
        """Take in a step's advice, as a replay buffer stores it. Only the first steps count."""
        if self._advised is None:
            return
        self._advised.append(advice)
        seen = np.concatenate(self._advised)
        if len(advised := seen[seen[:, -1] > 0, :-1]) >= len(seen) / 2:
            self._place(copy, advised.mean(axis=0), np.maximum(self.DEVIATIONS * advised.std(axis=0), self.LEAST_RADIUS))
        else:  # a rule that mostly says nothing tells little of the scale
            self._place(copy, np.zeros(advised.shape[1]), np.ones(advised.shape[1]))
        if len(seen) >= self.N_FITTED:
            self._advised = None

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
        if self._advised is None and (idle or pressing):
            self._place(copy, copy.window_centre.cpu().numpy(), self.GROWTH * copy.window_radius.cpu().numpy())
            self._n_stints = self._n_level = 0

    def _place(self, copy: BoxCopy, centre: np.ndarray, radius: np.ndarray) -> None:
        radius = np.where(radius < self.WHOLE, radius, 2)
        low, high = np.maximum(centre - radius, -1), np.minimum(centre + radius, 1)
        copy.window_centre.copy_(th.as_tensor((low + high) / 2))
        copy.window_radius.copy_(th.as_tensor((high - low) / 2))
