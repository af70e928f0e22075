"""Gives an algorithm whose update is ours an :class:`UpdateRunner`."""

import math
from typing import Any, Literal, Self

import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import TrainFrequencyUnit
from torch import nn

from sb3_guided.common.checks import parameter_names
from sb3_guided.nn.hardware import suits_the_cpu, work
from sb3_guided.nn.runner import UpdateRunner

type CompileMode = bool | Literal["auto"]
#: What compiling takes, and what it saves for each update and for each of the policy's multiplications in one, in seconds.
COMPILE_COST, SAVED_PER_UPDATE, SAVED_PER_MULTIPLICATION = 25.0, 6e-4, 1.5e-11


class UpdateMixin(BaseAlgorithm):
    """Decides where updates run and whether they are compiled, and logs what they note."""

    batch_size: int

    def __init__(self, *args: Any, compile_updates: CompileMode = "auto", **kwargs: Any):
        self.compile_updates = compile_updates
        self._device_is_auto = kwargs.get("device", "auto") == "auto"
        self._statistics: dict[tuple[str, ...], th.Tensor] = {}
        super().__init__(*args, **kwargs)

    def _setup_model(self) -> None:
        if not (isinstance(self.compile_updates, bool) or self.compile_updates == "auto"):
            raise ValueError(f"compile_updates must be 'auto', True or False, not {self.compile_updates!r}.")
        if (
            self._device_is_auto
            and self.device.type != "cpu"
            and suits_the_cpu(self.observation_space, self.policy_kwargs, self.batch_size)
        ):
            self.device = th.device("cpu")
        super()._setup_model()  # type: ignore[safe-super]
        parts = [name for name, value in vars(self).items() if isinstance(value, (nn.Module, th.optim.Optimizer, th.Tensor))]
        self.updates = UpdateRunner(self, parameter_names(type(self)) - {"env", "learning_rate", "ent_coef"} | {*parts})

    def _setup_learn(self, total_timesteps: int, *args: Any, **kwargs: Any) -> Any:
        if self.compile_updates != "auto":
            self.updates.compiling = bool(self.compile_updates)
        elif not self.updates.compiling:
            planned = max(total_timesteps, getattr(self, "schedule_timesteps", None) or 0)
            saved = SAVED_PER_UPDATE + SAVED_PER_MULTIPLICATION * work(self.policy, self.batch_size)
            self.updates.compiling = self._count_updates(planned) * saved > COMPILE_COST
        return super()._setup_learn(total_timesteps, *args, **kwargs)

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        super().learn(*args, **kwargs)  # type: ignore[safe-super]
        self._record_statistics()
        return self

    def _count_updates(self: Any, n_timesteps: int) -> float:
        """How many gradient steps an off-policy run of this length takes. An episode is taken to last 100 steps."""
        n_steps = self.train_freq.frequency * (1 if self.train_freq.unit == TrainFrequencyUnit.STEP else 100) * self.n_envs
        return (n_timesteps - self.learning_starts) * (self.gradient_steps / n_steps if self.gradient_steps >= 0 else 1)

    def _loss_weights(self) -> dict[str, Any]:
        """The weights of a loss's terms. They may change during a run, so they are an update's arguments."""
        return {}

    def _discounts(self: Any, batch: Any) -> th.Tensor:
        """What each transition's next value is multiplied by."""
        return (1 - batch.dones) * (self.gamma if batch.discounts is None else batch.discounts)

    def _finish_training(self) -> None:
        """Call it at the end of ``train``. On a GPU the statistics wait for ``dump_logs``, as reading them would stall it."""
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self._statistics |= self.updates.take_statistics()
        if self.device.type == "cpu":
            self._record_statistics()

    def _record_statistics(self) -> None:
        while self._statistics:
            keys, values = self._statistics.popitem()
            for key, value in zip(keys, values.tolist(), strict=True):
                if not math.isfinite(value) and key.endswith("loss"):
                    raise ValueError(
                        f"{key} is {value}. Lower learning_rate, or scale rewards and observations that are huge."
                    )
                self.logger.record(key, value)

    def dump_logs(self, *args: Any) -> None:
        self._record_statistics()
        super().dump_logs(*args)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "updates", "_statistics", "_device_is_auto"]
