"""Follows a ``VecEnv`` on a heuristic's behalf."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from sb3_guided.common.checks import check_rewards
from sb3_guided.guidance.raw_observations import raw_observations
from sb3_guided.guidance.trial import Trial
from sb3_guided.guidance.trust import Trust
from sb3_guided.heuristics import Advisor


class Consultation:
    """Gives a heuristic raw observations and the latest infos, and resets it with each episode.

    :param env: Envs that were just reset
    :param trust: If given, the heuristic is on trial
    """

    def __init__(self, advisor: Advisor, env: VecEnv, trust: Trust | None = None):
        self.advisor = advisor
        self.env = env
        self.trial = Trial(trust, env.num_envs) if trust else None
        self.infos = list(env.unwrapped.reset_infos)
        #: Whether it was asked, and has not heard how that step ended: so it is when training was cut off.
        self.missed_a_step = False
        self.no_advice = np.nan if isinstance(advisor.action_space, spaces.Box) else 0.0
        self._normalizer = unwrap_vec_normalize(env)
        advisor.reset(range(env.num_envs))

    def ask(self, observations: Any) -> np.ndarray:
        """Advice on what ``env`` returned last, less any that was found to do harm there. Call it once per step."""
        self.missed_a_step = True
        raw = raw_observations(self.env, observations)
        advice = self.advisor.advise(raw, self.infos)
        if self.trial:
            for region in self.trial.note_observations(raw):
                advice[region] = self.no_advice
        return advice

    def note_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        """Take in what ``env.step`` returned."""
        rewards = self._normalizer.old_reward if self._normalizer else rewards
        check_rewards(rewards, self._normalizer)
        self.missed_a_step = False
        self.infos = list(infos)
        for index in dones.nonzero()[0].tolist():
            self.infos[index] = self.env.unwrapped.reset_infos[index]
            self.advisor.reset([index])
        if self.trial:
            self.trial.note_step(rewards, dones, infos)
