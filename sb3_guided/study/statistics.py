"""Reduces the runs of a method to figures with intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sb3_guided.study.model import Result, Run, Task

N_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A figure, and its 95% bootstrap interval over seeds."""

    value: Any
    low: Any
    high: Any


def bootstrap(per_seed: Any, statistic: Callable[..., Any] = np.mean) -> Estimate:
    """:param per_seed: One value, or one curve, for each seed"""
    values = np.asarray(per_seed, dtype=float)
    picks = np.random.default_rng(0).integers(len(values), size=(N_RESAMPLES, len(values)))
    # "nearest" never interpolates, which an infinite value would turn into NaN.
    low, high = np.quantile(statistic(values[picks], axis=1), [0.025, 0.975], axis=0, method="nearest")
    return Estimate(statistic(values, axis=0), low, high)


def area_under_curve(steps: list[int], scores: list[float]) -> float:
    """The curve's mean height, by trapezoids."""
    return float(np.average((np.array(scores[1:]) + scores[:-1]) / 2, weights=np.diff(steps)))


def first_reached(costs: list[Any], scores: list[float], threshold: float) -> float:
    """The cost at the first checkpoint that scores ``threshold`` or more. Infinite if none does."""
    return next((cost for cost, score in zip(costs, scores, strict=True) if score >= threshold), math.inf)


@dataclass(frozen=True)
class Row:
    """The finished runs of one method on one task, by seed."""

    task: Task
    method: str
    learns: bool
    results: dict[int, Result]

    @property
    def final_scores(self) -> list[float]:
        return [result.scores[-1] for result in self.results.values()]

    @property
    def steps_to_threshold(self) -> list[float]:
        """Empty without a threshold, and for a heuristic alone."""
        if self.task.threshold is None or not self.learns:
            return []
        return [first_reached(self.task.checkpoints, result.scores, self.task.threshold) for result in self.results.values()]

    @property
    def training_curves(self) -> list[list[float]]:
        """Where no episode ended between two checkpoints, the last known return stands."""
        curves = []
        for result in self.results.values():
            curve = [math.nan]
            for value in result.training_returns:
                curve.append(curve[-1] if value is None else value)
            curves.append(curve[1:])
        return curves

    def estimates(self) -> dict[str, Estimate]:
        """Scores are means. Costs are medians, since a seed that never reaches the threshold has no finite one."""
        results = self.results.values()
        estimates = {
            "final_score": bootstrap(self.final_scores),
            "area_under_curve": bootstrap([area_under_curve(self.task.checkpoints, result.scores) for result in results]),
        }
        if self.learns:
            estimates["training_return"] = bootstrap([curve[-1] for curve in self.training_curves])
        if self.task.threshold is not None and self.learns:
            seconds = [first_reached(result.seconds, result.scores, self.task.threshold) for result in results]
            estimates["steps_to_threshold"] = bootstrap(self.steps_to_threshold, np.median)
            estimates["seconds_to_threshold"] = bootstrap(seconds, np.median)
        return estimates


def group(finished: list[tuple[Run, Result]]) -> list[Row]:
    rows: dict[tuple[str, str, bool], Row] = {}
    for run, result in finished:
        learns = run.algo is not None
        rows.setdefault((run.task.name, run.method, learns), Row(run.task, run.method, learns, {})).results[run.seed] = result
    return list(rows.values())
