"""Plays a :class:`Trust`'s episodes in a ``VecEnv``."""

from typing import Any

import numpy as np

from sb3_guided.guidance.regions import HORIZON, MAX_FEATURES, MAX_STEPS, Episode, outcomes
from sb3_guided.guidance.trust import Trust


class Trial:
    """Knows which envs are in a guided episode, and records each episode. The envs must have just been reset."""

    def __init__(self, trust: Trust, n_envs: int):
        self.trust = trust
        #: Whether each env's current episode is guided.
        self.guided = np.array([trust.guide_next_episode() for _ in range(n_envs)])
        self._open = True
        self._totals, self._lengths = np.zeros(n_envs), np.zeros(n_envs, dtype=int)
        self._features: np.ndarray | None = None
        #: The features and the rewards of each episode's first steps.
        self._openings: list[list[tuple[Any, float]]] = [[] for _ in range(n_envs)]

    def close(self) -> None:
        """Gather no more evidence, and go by the verdict."""
        if self._open:
            self._open, self.guided[:] = False, self.trust.earned

    def note_observations(self, observations: Any) -> list[np.ndarray]:
        """Take in the raw observations of a step, and return a mask of the envs that are in each bad region."""
        if not (self._open or self.trust.bad_regions):
            return []
        parts = [observations[key] for key in sorted(observations)] if isinstance(observations, dict) else [observations]
        if sum(part.size for part in parts) > MAX_FEATURES * len(self.guided):
            return []
        self._features = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
        return [region.contains(self._features) for region in self.trust.bad_regions]

    def note_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        if not self._open:
            return
        self._totals += rewards
        self._lengths += 1
        if self._features is not None:
            for opening, features, reward in zip(self._openings, self._features, rewards.tolist(), strict=True):
                if len(opening) < MAX_STEPS + HORIZON:
                    opening.append((features, reward))
        for index in dones.nonzero()[0].tolist():
            episode = Episode(float(self._totals[index]), int(self._lengths[index]))
            if opening := self._openings[index]:
                seen, earned = zip(*opening, strict=True)
                results = outcomes(earned, terminated=not infos[index].get("TimeLimit.truncated"))
                episode = episode._replace(features=np.array(seen)[: len(results)], outcomes=results)
            self.trust.add(episode, bool(self.guided[index]))
            self._totals[index], self._lengths[index], self._openings[index] = 0, 0, []
            self.guided[index] = self.trust.guide_next_episode()
