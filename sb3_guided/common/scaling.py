"""Keeps a policy's observation statistics up to date while it learns."""

from functools import cache
from typing import Any

import numpy as np

from sb3_guided.common.watch import WatchMixin
from sb3_guided.functional.observations import each
from sb3_guided.nn.scaling import ScalingPolicy


@cache
def _with_mixin(mixin: type, cls: type) -> type:
    return type(cls.__name__, (mixin, cls), {"__reduce_ex__": lambda self, _: (_new, (mixin, cls), self.__getstate__())})


def _new(mixin: type, cls: type) -> Any:
    return object.__new__(_with_mixin(mixin, cls))


class ScalingMixin(WatchMixin):
    """Gives an algorithm ``normalize_observations``, whatever its policy's class."""

    #: What the policy has to be. One of another class, such as a stock one, is given this as a further base.
    policy_mixin: type = ScalingPolicy
    #: Whether the statistics follow each few steps. If not, the algorithm calls :meth:`_update_scaling` itself.
    scales_as_it_goes = True
    policy: Any

    def __init__(self, *args: Any, normalize_observations: bool = True, **kwargs: Any):
        self.normalize_observations = normalize_observations
        self._unscaled: list[Any] = []
        self._scaling_due = 1
        super().__init__(*args, **kwargs)

    def _setup_model(self) -> None:
        super()._setup_model()  # type: ignore[safe-super]
        if not isinstance(self.policy, self.policy_mixin):
            self.policy.__class__ = _with_mixin(self.policy_mixin, self.policy.__class__)
        normalizer = self._vec_normalize_env
        self.policy.set_scaling(self.normalize_observations and not (normalizer and normalizer.norm_obs))

    def set_parameters(self, *args: Any, **kwargs: Any) -> None:
        scaled = bool(self.policy.scalers())
        super().set_parameters(*args, **kwargs)
        if scaled and not self.policy.scalers():  # these weights were trained on raw observations
            self.normalize_observations = False

    def _on_env_step(self, *args: Any) -> None:
        super()._on_env_step(*args)
        self._note_observations(self._last_obs)

    def _note_observations(self, obs: Any) -> None:
        if self.normalize_observations and self._scaling_due:
            self._unscaled.append(each(np.ndarray.copy, obs))
            if self.scales_as_it_goes and len(self._unscaled) >= self._scaling_due:
                self._update_scaling()

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        self._scaling_due = self._scaling_due or 1  # the policy may have got scalers since
        return super()._setup_learn(*args, **kwargs)

    def _update_scaling(self) -> None:
        seen, self._unscaled, scalers = self._unscaled, [], self.policy.scalers()
        if seen and scalers:
            self.policy.observe(each(lambda *parts: np.concatenate(parts), *seen))
        self._scaling_due = min(self._scaling_due + 1, max(256 // self.n_envs, 8)) if scalers else 0

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_unscaled", "_scaling_due"]
