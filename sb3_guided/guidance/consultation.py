"""Follows a ``VecEnv`` on a heuristic's behalf."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sb3_guided.guidance.raw_observations import raw_observations
from sb3_guided.heuristics import Advisor


class Consultation:
    """Gives a heuristic raw observations and the latest infos, and resets it with each episode.

    :param env: Envs that were just reset
    """

    def __init__(self, advisor: Advisor, env: VecEnv):
        self.advisor = advisor
        self.env = env
        self.infos = list(env.unwrapped.reset_infos)
        advisor.reset(range(env.num_envs))

    def ask(self, observations: Any, legal: np.ndarray | None = None) -> np.ndarray:
        """Advice on what ``env`` returned last. Call it once per step."""
        return self.advisor.advise(raw_observations(self.env, observations), self.infos, legal)

    def note_step(self, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        """Take in what ``env.step`` returned."""
        self.infos = list(infos)
        for index in dones.nonzero()[0].tolist():
            self.infos[index] = self.env.unwrapped.reset_infos[index]
            self.advisor.reset([index])
