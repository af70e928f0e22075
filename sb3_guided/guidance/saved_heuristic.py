"""Saves a heuristic with its model."""

import base64
import contextlib
import io
from typing import Any, ClassVar

import cloudpickle
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.vec_env import VecEnv

from sb3_guided.guidance.trust import Trust
from sb3_guided.heuristics import Advisor, Heuristic, HeuristicError
from sb3_guided.heuristics.forms import import_path

#: A heuristic that pickles to more is left out of checkpoints.
MAX_HEURISTIC_BYTES = 1_000_000


class HeuristicMixin(BaseAlgorithm):
    """Holds a model's heuristic, and keeps it out of ``load``'s way.

    A checkpoint holds the heuristic as an opaque string that is opened only when training goes on,
    so it loads and predicts where the heuristic's code is missing.
    """

    action_kind: ClassVar[type] = spaces.Discrete
    heuristic: Heuristic | None = None
    heuristic_kwargs: dict[str, Any] | None = None
    earn_trust = True
    #: The evidence on the heuristic, once training has begun with ``earn_trust``.
    trust: Trust | None = None
    _saved_heuristic: str | None = None

    @classmethod
    def _wrap_env(cls, env: GymEnv, verbose: int = 0, monitor_wrapper: bool = True) -> VecEnv:
        # SB3 calls this just before its own check of the action space, which names no remedy.
        wrapped = super()._wrap_env(env, verbose, monitor_wrapper)
        space = wrapped.action_space
        if not isinstance(space, cls.action_kind):
            raise ValueError(
                f"{cls.__name__} needs {cls.action_kind.__name__} actions, not {space}. For Discrete ones use HC51, DTPPO or "
                "DTDQN, and for a Box use HDSAC or DTSAC. Wrap any other kind into one of these."
            )
        return wrapped

    def _make_advisor(self, n_envs: int | None = None) -> Advisor:
        if self._saved_heuristic is not None:
            self._restore_heuristic(self._saved_heuristic)
        if self.heuristic is None:
            raise HeuristicError(
                f"{type(self).__name__} needs a heuristic. Pass heuristic= to the constructor or to load(), "
                "or to the Zoo: -params heuristic:\"'my_module.my_rule'\"."
            )
        return Advisor(self.heuristic, self.action_space, n_envs or self.n_envs, self.heuristic_kwargs)

    def _restore_heuristic(self, pickled: str) -> None:
        """Fill in what ``load`` was not given."""
        try:
            saved, saved_kwargs = cloudpickle.loads(base64.b64decode(pickled))
            if isinstance(saved, str):
                import_path(saved)
        except Exception as error:
            if self.heuristic is None:
                raise HeuristicError(
                    f"The checkpoint's heuristic cannot be restored here ({error!r}). Pass heuristic= to load(), "
                    "with any heuristic_kwargs=."
                ) from error
        else:
            if self.heuristic is None:
                self.heuristic = saved
            if self.heuristic_kwargs is None and _name(self.heuristic) == _name(saved):
                self.heuristic_kwargs = saved_kwargs
        self._saved_heuristic = None

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "heuristic", "heuristic_kwargs"]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.heuristic is not None:
            self._saved_heuristic = _pickle_small((self.heuristic, self.heuristic_kwargs))
        super().save(*args, **kwargs)


def _name(heuristic: Any) -> str:
    """The same for an import path and for what it names, also where that was pickled by value."""
    return heuristic.rpartition(".")[2] if isinstance(heuristic, str) else getattr(heuristic, "__name__", str(id(heuristic)))


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_HEURISTIC_BYTES:
            raise OverflowError
        return super().write(data)


def _pickle_small(value: Any) -> str | None:
    """``None`` for a heuristic that holds a lock, say, or a replay buffer. That must not cost the user their model."""
    with contextlib.suppress(Exception), _SmallFile() as file:
        cloudpickle.dump(value, file)
        return base64.b64encode(file.getvalue()).decode()
    return None
