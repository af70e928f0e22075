"""The "reward machine" baseline: advice reaches the agent through its reward."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.monitor import Monitor

from sb3_guided.heuristics import Advisor, Heuristic, best_actions


class HeuristicReward(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds a bonus for following the heuristic, and takes off a penalty for ignoring it.

    Steps without advice keep their reward. The returns that SB3 logs and evaluates stay the true ones,
    because a ``Monitor`` sits inside this wrapper. So give it to ``make_vec_env`` as ``wrapper_class``, not within the env.

    :param bonus: Paid for a suggested action (the paper's form). ``Discrete`` actions only
    :param penalty: Charged for any other action (the form of the authors' code). For ``Box`` actions it
        multiplies the squared distance to the suggested action. It is 0.01 if neither amount is given
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        heuristic: Heuristic,
        bonus: float = 0.0,
        penalty: float | None = None,
        heuristic_kwargs: dict[str, Any] | None = None,
    ):
        gym.utils.RecordConstructorArgs.__init__(
            self, heuristic=heuristic, bonus=bonus, penalty=penalty, heuristic_kwargs=heuristic_kwargs, _disable_deepcopy=True
        )
        super().__init__(env if is_wrapped(env, Monitor) else Monitor(env))
        self.bonus = bonus
        self.penalty = penalty if penalty is not None else 0.0 if bonus else 0.01
        if not (self.bonus >= 0 and self.penalty >= 0):
            raise ValueError(f"bonus and penalty are amounts, so neither can be negative: got {bonus} and {penalty}.")
        if bonus and isinstance(env.action_space, spaces.Box):
            raise ValueError("A continuous action never equals the suggested one, so it earns no bonus. Use penalty.")
        if not isinstance(env.action_space, (spaces.Discrete, spaces.Box)):
            raise ValueError(f"HeuristicReward needs Discrete or Box actions, not {env.action_space}. Use HC51 or DTPPO.")
        self._advisor = Advisor(heuristic, env.action_space, heuristic_kwargs=heuristic_kwargs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._latest = self.env.reset(seed=seed, options=options)
        self._advisor.reset([0])
        return self._latest

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        extra = self._extra_reward(self._advisor.advise_one(*self._latest), action)
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._latest = obs, info
        return obs, float(reward) + extra, terminated, truncated, info

    def _extra_reward(self, advice: np.ndarray, action: Any) -> float:
        space: Any = self._advisor.action_space
        if isinstance(space, spaces.Box):
            return -self.penalty * float(np.nansum((action - advice) ** 2))
        suggested = best_actions(advice)
        if suggested[action - space.start]:
            return self.bonus
        return -self.penalty if suggested.any() else 0.0
