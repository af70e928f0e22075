"""Weighs a heuristic by the returns of episodes that were played with it and without it."""

import math
from collections import deque
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger

from sb3_guided.guidance.regions import Episode, Region, worst_region


class Trust:
    """A running trial of a heuristic. Each episode is either guided, or a control in which the advice is withheld.

    Advice is imitated only once guided episodes have clearly done better. Until then the evidence sets their share of the
    steps, and a search looks for regions of the observations where guided episodes do worse, to drop the advice there.
    """

    #: How many of each kind's latest episodes count as evidence, at most and at least.
    WINDOW, MIN_EPISODES = 100, 10
    #: A heuristic starts with a credit of this many standard errors. That shrinks by 1 for each ``PATIENCE`` guided
    #: episodes, down to -1, so that advice which never pays loses its share.
    CREDIT, PATIENCE = 0.5, 20
    #: Trust is earned when the lead and the credit add up to this, and lost again when the lead is below that.
    EARNED, LOST = 3.0, 1.0
    #: The guided share of the steps stays within these while the trial is open.
    MIN_LEVEL, MAX_LEVEL = 0.05, 0.7
    #: The search for regions runs once per this many episodes, and finds at most that many.
    SEARCH_EVERY, MAX_REGIONS = 10, 4

    def __init__(self) -> None:
        self.earned = False
        #: Where the advice is dropped.
        self.bad_regions: list[Region] = []
        self._guided: deque[Episode] = deque(maxlen=self.WINDOW)
        self._controls: deque[Episode] = deque(maxlen=self.WINDOW)
        self._n_guided = self._n_episodes = 0
        #: The fraction of a control episode that is owed. Counting, unlike a coin, uses up no random numbers.
        self._owed = 0.5

    @property
    def lead(self) -> float:
        """By how many standard errors guided episodes return more than controls."""
        if not self._guided or len(self._controls) < 3:
            return 0.0
        guided, controls = ([episode.total for episode in kind] for kind in (self._guided, self._controls))
        # If advice made no difference, both would vary as the controls do. Under a sparse reward those may not vary at all.
        spread = max(float(np.std(controls, ddof=1)), float(np.std(guided + controls)) / 2)
        error = spread * math.sqrt(1 / len(guided) + 1 / len(controls))
        return (fmean(guided) - fmean(controls)) / error if error > 1e-9 * abs(guided[0]) else 0.0

    @property
    def _standing(self) -> float:
        return self.lead + max(self.CREDIT - self._n_guided / self.PATIENCE, -1.0)

    @property
    def level(self) -> float:
        """The share of the steps that are guided. It is 1 once trust is earned."""
        return 1.0 if self.earned else min(max(NormalDist().cdf(self._standing), self.MIN_LEVEL), self.MAX_LEVEL)

    @property
    def failed(self) -> bool:
        return self.level < 0.2

    def guide_next_episode(self) -> bool:
        if self.earned:
            return True
        kinds, level = (self._guided, self._controls), self.level
        guided_length, control_length = (fmean(episode.length for episode in kind) for kind in kinds) if all(kinds) else (1, 1)
        self._owed += (1 - level) * guided_length / ((1 - level) * guided_length + level * control_length)
        control = self._owed >= 1 or (bool(self._guided) and not self._controls)
        self._owed = max(self._owed - control, 0)
        return not control

    def add(self, episode: Episode, guided: bool) -> None:
        own, other = (self._guided, self._controls) if guided else (self._controls, self._guided)
        own.append(episode._replace(number=self._n_episodes))
        # The agent improves, so both kinds must be from the same time.
        while not self.earned and len(other) > self.MIN_EPISODES and other[0].number < own[0].number - self.MIN_EPISODES:
            other.popleft()
        self._n_guided += guided
        self._n_episodes += 1
        searching = self._n_episodes % self.SEARCH_EVERY == 0 and len(self.bad_regions) < self.MAX_REGIONS
        if searching and (region := worst_region(list(self._guided)[-40:], list(self._controls)[-40:], self.bad_regions)):
            self.bad_regions.append(region)
            self._guided.clear()  # what is left of the heuristic gets a new trial
            self._controls.clear()
            self._n_guided = 0
        self.earned = self.lead >= self.LOST if self.earned else self._standing >= self.EARNED

    def record(self, logger: Logger) -> None:
        logger.record("guidance/trust", self.level)
        if self.bad_regions:
            logger.record("guidance/dropped_where", " or ".join(map(str, self.bad_regions)), exclude="tensorboard")

    def __getstate__(self) -> dict[str, Any]:
        """Checkpoints hold the episodes' returns, and not their observations."""
        kinds = ("_guided", "_controls")
        return vars(self) | {
            kind: deque((Episode(*episode[:3]) for episode in vars(self)[kind]), self.WINDOW) for kind in kinds
        }
