"""Connects an SB3 algorithm to a heuristic."""

import base64
import contextlib
import io
from typing import Any

import cloudpickle
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_guided.common.raw_observations import raw_observations
from sb3_guided.heuristics import Advisor, Heuristic, HeuristicError

#: A heuristic that pickles to more is left out of checkpoints.
MAX_HEURISTIC_BYTES = 1_000_000


class GuidanceMixin(BaseAlgorithm):
    """Asks the heuristic about raw observations, tracks episode starts, and keeps it out of ``load``'s way.

    A checkpoint holds the heuristic as an opaque string that is opened only when training goes on,
    so it loads and predicts where the heuristic's code is missing.
    """

    heuristic: Heuristic | None = None
    heuristic_kwargs: dict[str, Any] | None = None
    _saved_heuristic: str | None = None
    _advisor: Advisor | None = None
    _latest_infos: list[dict[str, Any]]

    def _make_advisor(self) -> Advisor:
        if self.heuristic is None and self._saved_heuristic is not None:
            try:
                self.heuristic, saved_kwargs = cloudpickle.loads(base64.b64decode(self._saved_heuristic))
            except Exception as error:
                raise HeuristicError(
                    f"The checkpoint's heuristic cannot be restored here ({error!r}). To train on, pass heuristic= to load()."
                ) from error
            if self.heuristic_kwargs is None:
                self.heuristic_kwargs = saved_kwargs
        if self.heuristic is None:
            raise HeuristicError(
                f"{type(self).__name__} needs a heuristic to train. Pass heuristic= to the constructor or to load(), "
                "or to the Zoo: -params heuristic:\"'my_module.my_rule'\"."
            )
        return Advisor(self.heuristic, self.action_space, self.n_envs, self.heuristic_kwargs)

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        if self._advisor is None or self._advisor.heuristic is not self.heuristic:
            self._last_obs = None  # a heuristic that is new here may have state, so it cannot join an episode halfway
        previous_obs, fresh = self._last_obs, self._make_advisor()
        result = super()._setup_learn(*args, **kwargs)
        if self._last_obs is not previous_obs:
            assert self.env is not None
            self._advisor = fresh
            fresh.reset(range(self.n_envs))
            self._latest_infos = list(self.env.unwrapped.reset_infos)
        return result

    def _ask_heuristic(self) -> np.ndarray:
        """Advice for the envs' current observations. Call it once per step."""
        assert self._advisor is not None and self.env is not None
        return self._advisor.advise(raw_observations(self.env, self._last_obs), self._latest_infos)

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        # SB3 calls this after every env step, in on-policy and off-policy algorithms alike.
        super()._update_info_buffer(infos, dones)
        assert self._advisor is not None and self.env is not None and dones is not None
        self._latest_infos = list(infos)
        for index in dones.nonzero()[0].tolist():
            self._latest_infos[index] = self.env.unwrapped.reset_infos[index]
            self._advisor.reset([index])

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "heuristic", "heuristic_kwargs", "_advisor", "_latest_infos"]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.heuristic is not None:
            self._saved_heuristic = _pickle_small((self.heuristic, self.heuristic_kwargs))
        super().save(*args, **kwargs)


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
