"""Follows which actions a ``VecEnv`` allows, and lets stock evaluation loops pass that on to ``predict``."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper

from sb3_guided.common.taps import FinalMasks
from sb3_guided.heuristics.masks import legal_actions


class Masks:
    """The envs must have just been reset. Each attribute is ``(n_envs, n_choices)``."""

    def __init__(self, env: VecEnv):
        self.env, inner = env, env.unwrapped
        for each in inner.envs if isinstance(inner, DummyVecEnv) else ():
            FinalMasks.on(each, "step")
        #: What is legal now; and what was before the last step, and after it. That is nothing where it is not known.
        self.legal = self.before = self.after = legal_actions(env)

    def note_step(self, dones: np.ndarray, infos: list[dict[str, Any]], was_reset: bool = False) -> None:
        """:param was_reset: Whether someone has reset the envs since they took this step"""
        self.before, self.legal = self.legal, legal_actions(self.env)
        self.after = self.legal & (not was_reset)
        for index in dones.nonzero()[0]:
            self.after[index] = infos[index].get("final_action_masks", False)


class _MaskedArray(np.ndarray):
    pass


class _MaskedDict(dict[str, np.ndarray]):
    pass


class VecShowMasks(VecEnvWrapper):
    """Its observations carry their ``action_masks``, which this package's ``predict`` then honours.

    Put it outermost, for loops that know nothing of masks, such as SB3's ``evaluate_policy``.

    :param show: If not, it changes nothing. SB3 wants a training env to be wrapped as its evaluation env is
    """

    def __init__(self, venv: VecEnv, show: bool = True):
        super().__init__(venv)
        self.show = show

    def reset(self) -> Any:
        return self._with_masks(self.venv.reset())

    def step_wait(self) -> Any:
        obs, *rest = self.venv.step_wait()
        return self._with_masks(obs), *rest

    def _with_masks(self, obs: Any) -> Any:
        if self.show:
            obs = _MaskedDict(obs) if isinstance(obs, dict) else obs.view(_MaskedArray)
            obs.action_masks = legal_actions(self.venv)
        return obs
