"""Finds the part of the observations in which a heuristic does harm."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

#: A state is judged by the rewards of this many steps from it.
HORIZON = 50
#: Only an episode's first steps are kept for that.
MAX_STEPS = 200
#: Larger observations, such as images, are not searched.
MAX_FEATURES = 512
#: A region is bad if guided episodes trail by this many standard errors there. It is high because many are tried.
THRESHOLD = 3.0
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


class Region(NamedTuple):
    """The observations whose ``feature``-th number is above ``threshold``, or those where it is not."""

    feature: int
    threshold: float
    above: bool

    def contains(self, features: np.ndarray) -> np.ndarray:
        return (features[:, self.feature] > self.threshold) == self.above

    def __str__(self) -> str:
        return f"obs[{self.feature}] {'>' if self.above else '<='} {self.threshold:.3g}"


class Episode(NamedTuple):
    """Its return, length and place in the run; and for its first steps, the flat observation and :func:`outcomes`."""

    total: float
    length: int
    number: int = 0
    features: np.ndarray | None = None
    outcomes: np.ndarray | None = None


def outcomes(rewards: Sequence[float], terminated: bool) -> np.ndarray:
    """The sum of the next ``HORIZON`` rewards from each step, for as long as no time limit cuts that short."""
    sums = np.concatenate([[0], np.cumsum([*rewards, *[0.0] * (HORIZON - 1 if terminated else 0)])])
    return (sums[HORIZON:] - sums[:-HORIZON])[:MAX_STEPS]


def worst_region(guided: Iterable[Episode], controls: Iterable[Episode], dropped: Iterable[Region]) -> Region | None:
    """The region from whose first state guided episodes do worse than controls most clearly, by a rank test.

    It is ``None`` unless they also do better outside it.

    :param dropped: States in these regions get no advice, and are left out
    """
    kinds = [[steps for episode in kind if (steps := _advised_steps(episode, dropped))] for kind in (guided, controls)]
    if not all(kinds):
        return None
    features, thresholds = _candidates(np.concatenate([features for features, _ in kinds[0] + kinds[1]]))
    with_advice, without = (np.array([_on_entry(*steps, features, thresholds) for steps in kind]) for kind in kinds)
    n, m = (np.isfinite(kind).sum(axis=0) for kind in (with_advice, without))
    losses = (with_advice[:, None] < without).sum(axis=(0, 1)) - (with_advice[:, None] > without).sum(axis=(0, 1))
    scores = losses / np.sqrt(np.maximum(n * m, 1) * (n + m + 1) / 3)
    scores[np.roll(scores, len(features)) > -1] = 0
    if not scores.size or scores.max() < THRESHOLD:
        return None
    above, index = divmod(int(scores.argmax()), len(features))
    return Region(int(features[index]), float(thresholds[index]), bool(above))


def _advised_steps(episode: Episode, dropped: Iterable[Region]) -> tuple[np.ndarray, np.ndarray] | None:
    if episode.features is None or episode.outcomes is None:
        return None
    advised = np.ones(len(episode.outcomes), dtype=bool)
    for region in dropped:
        advised &= ~region.contains(episode.features)
    return (episode.features[advised], episode.outcomes[advised]) if advised.any() else None


def _candidates(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's index with each of its distinct quantiles, as long as some observation is above that."""
    ordered = np.sort(seen[:: 1 + len(seen) // 500], axis=0)
    thresholds = ordered[(np.array(QUANTILES) * len(ordered)).astype(int)]
    useful = thresholds < ordered[-1]
    useful[1:] &= thresholds[1:] > thresholds[:-1]
    return useful.nonzero()[1], thresholds[useful]


def _on_entry(seen: np.ndarray, results: np.ndarray, features: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The outcome from an episode's first state in each candidate region, or NaN: all lower sides, then all upper ones."""
    above = seen[:, features] > thresholds
    inside = np.concatenate([~above, above], axis=1)
    return np.where(inside.any(axis=0), results[inside.argmax(axis=0)], np.nan)
