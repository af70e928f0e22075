"""The time that exploration and guidance fade by."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import MaybeCallback

from sb3_guided.nn.hardware import threads_for


@dataclass
class Clock:
    """Counts env steps against the length of the run that started it.

    SB3 measures progress within one ``learn()`` call, so its schedules jump back when training is continued.
    A clock is saved with the model, and goes on from where it was.
    """

    steps: int = 0
    length: int = 0
    #: Steps that ``prefill`` played, and that the next run counts as its first.
    prefilled: int = 0

    @property
    def progress(self) -> float:
        """From 0 at the start of the run to 1 at its planned end, and beyond."""
        return self.steps / max(self.length, 1)

    def fade(self, start: float, end: float, fraction: float) -> float:
        """A value that goes linearly from ``start`` to ``end`` over the first ``fraction`` of the run."""
        return end if self.progress >= fraction else start + (end - start) * self.progress / fraction


class ClockMixin(BaseAlgorithm):
    """Runs a :class:`Clock` while an algorithm learns, and keeps its schedules up to date."""

    batch_size: int
    _has_learned = False

    def __init__(self, *args: Any, schedule_timesteps: int | None = None, **kwargs: Any):
        self.schedule_timesteps = schedule_timesteps
        self.clock = Clock()
        super().__init__(*args, **kwargs)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 4,
        tb_log_name: str = "",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train. Schedules go on from where they were after ``load``, and with ``reset_num_timesteps=False``."""
        prefilled, self.clock.prefilled = self.clock.prefilled, 0
        # With schedule_timesteps the user has said how long the run is, however many calls it takes.
        if self.clock.steps == 0 or (reset_num_timesteps and self._has_learned and self.schedule_timesteps is None):
            self.clock = Clock(length=prefilled + total_timesteps)
        self.clock.steps += prefilled
        self.clock.length = self.schedule_timesteps or self.clock.length
        self._has_learned = True
        self._update_schedules()
        name = tb_log_name or type(self).__name__
        with threads_for(self.policy, self.batch_size):
            return super().learn(total_timesteps, callback, log_interval, name, reset_num_timesteps, progress_bar)  # type: ignore[safe-super]

    def restart_schedules(self) -> None:
        """Let the next ``learn`` explore and be guided from the start, as for a new task or a new heuristic."""
        self.clock = Clock()

    def _update_schedules(self) -> None:
        """Set whatever follows the clock."""

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        # SB3 calls this after every env step, in on-policy and off-policy algorithms alike.
        super()._update_info_buffer(infos, dones)
        self.clock.steps += self.n_envs
        self._update_schedules()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_has_learned"]
