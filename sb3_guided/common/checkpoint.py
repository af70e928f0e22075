"""Checkpoints that carry a format version, and that a kill cannot tear."""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_guided.common.bytecode import stand_ins
from sb3_guided.common.checks import check_spaces, check_switches, refuse_misspellings

#: Goes up when a checkpoint changes so that earlier releases would misread it.
CHECKPOINT_FORMAT = 4


@contextmanager
def replacing(path: str | Path | io.BufferedIOBase, suffix: str) -> Iterator[Any]:
    """A file that takes the place of ``path`` once it is whole. As in SB3, a path without a suffix gets one."""
    if not isinstance(path, (str, Path)):
        yield path
        return
    target = Path(path if Path(path).suffix else f"{Path(path)}.{suffix}").resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


class CheckpointMixin(BaseAlgorithm):
    """Makes ``save`` leave the previous file whole until the new one is, and ``load`` check what it is given."""

    checkpoint_format = CHECKPOINT_FORMAT

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        refuse_misspellings(cls, kwargs)
        return super().__new__(cls)

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: Any = "auto",
        custom_objects: dict[str, Any] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Self:
        refuse_misspellings(cls, kwargs)  # SB3 would store any name, and use none but the right one
        custom_objects = custom_objects or {}
        custom_objects = stand_ins(path, custom_objects | kwargs) | custom_objects
        return super().load(path, env, device, custom_objects, *args, **kwargs)

    def _setup_model(self) -> None:
        if self.checkpoint_format > CHECKPOINT_FORMAT:
            raise ValueError(
                f"This checkpoint has format {self.checkpoint_format}, and this sb3-guided reads up to {CHECKPOINT_FORMAT}. "
                "Upgrade sb3-guided."
            )
        self.checkpoint_format = CHECKPOINT_FORMAT
        check_switches(self)
        check_spaces(self._encoded_space(), self.action_space)
        seed = self.seed
        if seed is not None and self.num_timesteps:  # else each load would replay the run's first episodes
            self.seed = int(np.random.SeedSequence([seed, self.num_timesteps, self._n_updates]).generate_state(1)[0] >> 1)
        super()._setup_model()  # type: ignore[safe-super]
        self.seed = seed

    def _encoded_space(self) -> spaces.Space[Any]:
        """The observations as they reach SB3's encoding."""
        return self.observation_space

    def save(self, path: str | Path | io.BufferedIOBase, *args: Any, **kwargs: Any) -> None:
        with replacing(path, "zip") as file:
            super().save(file, *args, **kwargs)


class ReplayCheckpointMixin(CheckpointMixin, OffPolicyAlgorithm):
    """Does the same for ``save_replay_buffer``."""

    def save_replay_buffer(self, path: str | Path | io.BufferedIOBase) -> None:
        with replacing(path, "pkl") as file:
            super().save_replay_buffer(file)
