"""Listens in on an env's methods, for what the ``VecEnv`` interface does not show. The env's wrappers stay as they are."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv


class Tap:
    """Takes the place of one object's method, and counts its calls."""

    def __init__(self, owner: Any, method: Callable[..., Any]):
        self.owner, self.__wrapped__, self.count = owner, method, 0

    @classmethod
    def on(cls, owner: Any, name: str) -> Self:
        if not isinstance(method := getattr(owner, name), cls):
            setattr(owner, name, method := cls(owner, method))
        return method

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.count += 1
        return self.__wrapped__(*args, **kwargs)


class _EnvMethodResets(Tap):
    def __call__(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        self.count += method_name == "reset"
        return self.__wrapped__(method_name, *args, **kwargs)


class _ResetsWithinSteps(Tap):
    """For ``DummyVecEnv.step_wait``. It counts the resets of the Gymnasium envs that a step itself makes."""

    def total(self) -> int:
        return sum([tap.count for tap in self.resets])

    def watch(self) -> None:
        self.resets = [Tap.on(env.unwrapped, "reset") for env in self.owner.envs]

    def __call__(self) -> Any:
        before, result = self.total(), self.__wrapped__()
        self.count += self.total() - before
        return result


class Resets:
    """Notices resets other than those at an episode's end: of the ``VecEnv``, or of a Gymnasium env within reach."""

    def __init__(self, env: VecEnv):
        inner = env.unwrapped
        self._taps = Tap.on(inner, "reset"), _EnvMethodResets.on(inner, "env_method")
        self._steps = _ResetsWithinSteps.on(inner, "step_wait") if isinstance(inner, DummyVecEnv) else None
        if self._steps:
            self._steps.watch()
        self._at_start = self._count()

    def _count(self) -> int:
        return self._taps[0].count + self._taps[1].count + (self._steps.total() - self._steps.count if self._steps else 0)

    @property
    def happened(self) -> bool:
        return self._count() != self._at_start


class FinalMasks(Tap):
    """For a Gymnasium env's ``step``. It keeps the masks of a state in which time ran out, before a ``VecEnv`` resets it."""

    def __call__(self, action: Any) -> Any:
        obs, reward, terminated, truncated, info = self.__wrapped__(action)
        if truncated and not terminated:
            info = info | {"final_action_masks": np.array(self.owner.get_wrapper_attr("action_masks")(), dtype=bool).ravel()}
        return obs, reward, terminated, truncated, info
