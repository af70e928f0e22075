"""How the policy alone compares with the rule."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from sb3_guided.heuristics.check import readable


@dataclass
class Likeness:
    """How often the copy, and the policy, differed from the advice of late, on steps that they had not trained on."""

    #: A ``Box`` action differs if it is further from the advice than this share of the advice's deviation.
    TOLERANCE: ClassVar[float] = 0.5
    #: About how many advised steps "of late" covers.
    MEMORY: ClassVar[int] = 1000

    n_steps: int = 0
    n_advised: float = 0.0
    n_missed: float = 0.0
    n_overruled: float = 0.0

    def add(self, n_advised: int, n_missed: int, n_overruled: int) -> None:
        kept = math.exp(-n_advised / self.MEMORY)
        self.n_advised = kept * self.n_advised + n_advised
        self.n_missed = kept * self.n_missed + n_missed
        self.n_overruled = kept * self.n_overruled + n_overruled

    @property
    def miss_rate(self) -> float | None:
        return self.n_missed / self.n_advised if self.n_advised else None

    @property
    def overrule_rate(self) -> float | None:
        return self.n_overruled / self.n_advised if self.n_advised else None


@dataclass(frozen=True)
class Score:
    """The returns of some episodes."""

    returns: tuple[float, ...]

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns)) if self.returns else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95% interval for the mean."""
        from scipy import stats  # it takes a second to import

        n = len(self.returns)
        reach = float(stats.t.ppf(0.975, n - 1) * stats.sem(self.returns)) if n > 1 else math.inf
        return self.mean - reach, self.mean + reach

    def describe(self, stint: str) -> str:
        if not (n := len(self.returns)):
            return f"no {stint}s yet"
        interval = " (95% interval {} to {})".format(*map(readable, self.interval)) if n >= Verdict.MIN_EPISODES else ""
        return f"{readable(self.mean)}{interval}, over {n} {stint}{'s' * (n > 1)}"


@dataclass(frozen=True)
class Verdict:
    """What ``model.verdict()`` found. Print it for a summary.

    :param policy: The episodes that the policy played as ``predict`` does, with no exploration and no advice
    :param rule: Those that the rule played alone, at random where it had no advice
    :param overrule_rate: The share of recent advised steps on which the policy would not have followed the advice
    :param miss_rate: The share on which the policy's copy of the rule was wrong
    :param per_step: Whether episodes are too long to wait for, so that each figure is the mean reward per step of a stint
    :param paired: Whether both played the same episodes just now. If not, these are their latest ones in training
    """

    #: With fewer episodes on either side, the evidence is too thin. A copy that misses more often than that has failed.
    MIN_EPISODES: ClassVar[int] = 3
    MAX_MISS_RATE: ClassVar[float] = 0.2

    policy: Score
    rule: Score
    overrule_rate: float | None = None
    miss_rate: float | None = None
    per_step: bool = False
    paired: bool = False

    @classmethod
    def of(cls, policy: Iterable[float], rule: Iterable[float], likeness: Likeness, per_step: bool) -> Verdict:
        miss_rate = likeness.miss_rate if likeness.n_steps >= 2000 else None
        return cls(Score(tuple(policy)), Score(tuple(rule)), likeness.overrule_rate, miss_rate, per_step)

    @property
    def lead(self) -> Score | None:
        """By how much the policy beat the rule in each episode, if they are paired."""
        return Score(tuple(np.subtract(self.policy.returns, self.rule.returns).tolist())) if self.paired else None

    @property
    def outcome(self) -> Literal["better", "worse", "level", "too early"]:
        """By a two-sided t-test at 5%: the paired one, or Welch's."""
        from scipy import stats

        sides = self.policy.returns, self.rule.returns
        if min(map(len, sides)) < self.MIN_EPISODES:
            return "too early"
        if self.lead:
            low, high = self.lead.interval
            return "better" if low > 0 else "worse" if high < 0 else "level"
        lead = self.policy.mean - self.rule.mean
        variances = np.array([np.var(side, ddof=1) / len(side) for side in sides])
        freedom = variances.sum() ** 2 / (variances**2 / [len(side) - 1 for side in sides]).sum() if variances.any() else 1
        if abs(lead) <= stats.t.ppf(0.975, freedom) * math.sqrt(variances.sum()):
            return "level"
        return "better" if lead > 0 else "worse"

    @property
    def copyable(self) -> bool:
        return self.miss_rate is None or self.miss_rate <= self.MAX_MISS_RATE

    def __str__(self) -> str:
        stint, unit = ("stint", ", per step") if self.per_step else ("episode", "")
        lines = [
            {
                "better": "The policy alone beats the rule.",
                "worse": "The policy alone is still below the rule.",
                "level": f"These {stint}s do not tell the policy alone from the rule.",
                "too early": "The evidence is too thin to compare the policy with the rule.",
            }[self.outcome],
            f"  Policy alone{unit}: {self.policy.describe(stint)}",
            f"  Rule alone{unit}:   {self.rule.describe(stint)}",
        ]
        if self.lead:
            lines.append(f"  Policy's lead: {self.lead.describe(stint)} that both played")
        elif self.outcome in ("level", "too early"):
            lines.append("  With a rule, model.verdict(env) plays both on the same episodes, and tells smaller differences.")
        if self.overrule_rate is not None:
            lines.append(f"  It overrules the rule on {self.overrule_rate:.0%} of the steps with advice.")
        if not self.copyable:
            lines.append(
                f"  The rule cannot be copied from what the policy sees: the copy misses {self.miss_rate:.0%} of the advice. "
                "If the rule uses memory or info, add that to the observation."
            )
        return "\n".join(lines)
