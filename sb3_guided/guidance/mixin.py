"""Connects an SB3 algorithm to a heuristic that it asks at every step."""

import warnings
from collections import deque
from typing import Any

import numpy as np

from sb3_guided.common.clock import ClockMixin
from sb3_guided.guidance.consultation import Consultation
from sb3_guided.guidance.saved_heuristic import HeuristicMixin
from sb3_guided.guidance.trust import Trust
from sb3_guided.heuristics.advice import storable


class GuidanceMixin(HeuristicMixin, ClockMixin):
    """Keeps a :class:`Consultation` in step with the algorithm's envs."""

    #: What the schedule allows. Trust decides in which episodes advice acts, and whether it is imitated.
    guidance_weight = 1.0
    #: The advice for the current step, as a replay buffer holds it.
    _advice: np.ndarray
    _consultation: Consultation | None = None

    @property
    def _imitation_weight(self) -> float:
        return self.guidance_weight if self.trust is None or self.trust.earned else 0.0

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
        if not self.earn_trust:
            self.trust = None
        elif self.trust is None or self.clock.steps == 0:
            self.trust, self._consultation = Trust(), None
        consultation = self._consultation
        if consultation is None or consultation.advisor.heuristic is not self.heuristic or consultation.missed_a_step:
            self._last_obs = None  # a heuristic may have state, so it cannot join an episode halfway
        previous_obs, advisor = self._last_obs, self._make_advisor()
        total_timesteps, self._callback = super()._setup_learn(*args, **kwargs)
        if self._last_obs is not previous_obs:
            assert self.env is not None
            self._consultation = Consultation(advisor, self.env, self.trust)
        return total_timesteps, self._callback

    def _ask_heuristic(self) -> np.ndarray:
        """Set ``_advice`` for the envs' current observations, and return the part of it to act on. Call it once per step."""
        assert self._consultation is not None
        trial = self._consultation.trial
        if trial and not self.guidance_weight:
            trial.close()
        self._advice = self._to_store(self._consultation.ask(self._last_obs))
        self._recent_advice.append(self._advice)
        return self._advice * trial.guided[:, None] if trial else self._advice

    def _to_store(self, advice: np.ndarray) -> np.ndarray:
        """What an update needs of the advice: a row per env, in which zeros mean none."""
        return storable(advice, self.action_space)  # type: ignore[arg-type]

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        assert self._consultation is not None and dones is not None
        regions = self.trust.bad_regions if self.trust else []
        n_known = len(regions)
        # SB3 shows the rewards to the callback, and to no hook that on-policy and off-policy algorithms share.
        self._consultation.note_step(self._callback.locals["rewards"], dones, infos)
        if len(regions) > n_known:
            self._advice = np.zeros_like(self._advice)
            self._forget_advice()
        super()._update_info_buffer(infos, dones)

    def restart_schedules(self) -> None:
        super().restart_schedules()
        self._forget_advice()

    def _forget_advice(self) -> None:
        """Make sure that no advice from before now is imitated."""
        if hasattr(buffer := getattr(self, "replay_buffer", None), "advice"):
            buffer.advice = None  # type: ignore[union-attr]

    def dump_logs(self, *args: Any) -> None:
        self.logger.record("guidance/weight", self.guidance_weight)
        if self.trust:
            self.trust.record(self.logger)
        if self._recent_advice:
            self.logger.record("guidance/advice_rate", float(np.concatenate(self._recent_advice).any(axis=1).mean()))
        super().dump_logs(*args)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_consultation", "_callback", "_advice", "_recent_advice"]
