"""Connects an SB3 algorithm to a heuristic that it asks at every step."""

import warnings
from collections import deque
from typing import Any

import numpy as np

from sb3_guided.common.clock import ClockMixin
from sb3_guided.common.consultation import Consultation
from sb3_guided.common.saved_heuristic import HeuristicMixin
from sb3_guided.heuristics.advice import storable


class GuidanceMixin(HeuristicMixin, ClockMixin):
    """Keeps a :class:`Consultation` in step with the algorithm's envs."""

    guidance_weight: float
    #: The advice for the current step, as a replay buffer holds it.
    _advice: np.ndarray
    _consultation: Consultation | None = None

    def _setup_model(self) -> None:
        super()._setup_model()  # type: ignore[safe-super]
        self._recent_advice: deque[np.ndarray] = deque(maxlen=max(1000 // self.n_envs, 1))

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        just_ran_out = self.clock.length <= self.clock.steps < 2 * self.clock.length
        if just_ran_out and self.guidance_weight == 0 and self.schedule_timesteps is None:
            warnings.warn(
                f"Guidance faded within the first {self.clock.length:,} steps, and stays off. To train in pieces, set "
                "schedule_timesteps to their total. To be guided anew, call restart_schedules().",
                stacklevel=5,
            )
        if self._consultation is None or self._consultation.advisor.heuristic is not self.heuristic:
            self._last_obs = None  # a heuristic that is new here may have state, so it cannot join an episode halfway
        previous_obs, advisor = self._last_obs, self._make_advisor()
        result = super()._setup_learn(*args, **kwargs)
        if self._last_obs is not previous_obs:
            assert self.env is not None
            self._consultation = Consultation(advisor, self.env)
        return result

    def _ask_heuristic(self) -> np.ndarray:
        """Advice for the envs' current observations. Call it once per step."""
        assert self._consultation is not None
        advice = self._consultation.ask(self._last_obs)
        self._advice = storable(advice, self._consultation.advisor.action_space)
        self._recent_advice.append(self._advice)
        return advice

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        super()._update_info_buffer(infos, dones)
        assert self._consultation is not None and dones is not None
        self._consultation.note_step(infos, dones)

    def dump_logs(self, *args: Any) -> None:
        self.logger.record("guidance/weight", self.guidance_weight)
        if self._recent_advice:
            self.logger.record("guidance/advice_rate", float(np.concatenate(self._recent_advice).any(axis=1).mean()))
        super().dump_logs(*args)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_consultation", "_advice", "_recent_advice"]
