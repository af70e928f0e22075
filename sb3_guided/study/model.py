"""The things that a study is made of."""

import difflib
import hashlib
import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sb3_guided.zoo.config import evaluation_env_kwargs

#: As the value of an env argument, this stands for the run's seed.
SEED = "$seed"


class StudyError(Exception):
    """The study file, or the command around it, needs a correction."""


def unknown(kind: str, name: Any, known: Iterable[str]) -> StudyError:
    """An error that offers the nearest known name."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)
    return StudyError(f"Unknown {kind} {name!r}. Did you mean {by_lower_case[nearest[0]]!r}?")


@dataclass(frozen=True)
class Task:
    """An env, and how long and how closely methods are watched on it."""

    name: str
    env_id: str
    n_timesteps: int
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    threshold: float | None = None
    n_evaluations: int = 10
    eval_episodes: int = 20
    final_episodes: int = 100
    #: If set, progress is counted in training episodes, and a run ends at this count or at ``n_timesteps``.
    n_episodes: int | None = None

    @property
    def unit(self) -> str:
        return "episodes" if self.n_episodes else "steps"

    @property
    def budget(self) -> int:
        return self.n_episodes or self.n_timesteps

    @property
    def checkpoints(self) -> list[int]:
        """The counts of steps or episodes at which the policy is scored, from 0 to the budget."""
        return [round(self.budget * index / self.n_evaluations) for index in range(self.n_evaluations + 1)]


@dataclass(frozen=True)
class Run:
    """One unit of work. It holds all that a worker needs, so that workers read no file of the study.

    :param algo: ``None`` for a heuristic that acts alone
    :param hyperparams: A complete entry of a Zoo YAML file
    :param code: A digest of the user's own modules, if the run uses any
    """

    task: Task
    method: str
    algo: str | None
    hyperparams: dict[str, Any]
    seed: int
    gym_packages: tuple[str, ...] = ()
    code: str = ""

    def __str__(self) -> str:
        return f"{self.method} on {self.task.name}" + (f", seed {self.seed}" if self.algo else "")

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return self._seeded(self.hyperparams.get("env_kwargs", {}))

    @property
    def eval_env_kwargs(self) -> dict[str, Any]:
        return self._seeded(evaluation_env_kwargs(self.hyperparams) | self.task.env_kwargs)

    def _seeded(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        return {key: self.seed if value == SEED else deepcopy(value) for key, value in kwargs.items()}

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change the scores. The threshold only changes the report."""
        settings = asdict(self)
        del settings["task"]["threshold"]
        if self.task.n_episodes is None:
            del settings["task"]["n_episodes"]
        return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Study:
    """A checked study file.

    :param sources: The user's own modules that the runs import, by their path from the import root
    """

    title: str
    tasks: list[Task]
    runs: list[Run]
    sources: dict[str, Path]


@dataclass(frozen=True)
class Result:
    """What a run measured. The lists hold one value per checkpoint of its task.

    :param scores: The mean true return of the policy alone, on the held-out episodes
    :param seconds: Training time so far, without evaluation
    :param training_returns: The mean true return of the training episodes since the last checkpoint, which had the
        help of the heuristic and the noise of exploration; ``None`` if none ended
    """

    scores: list[float]
    seconds: list[float]
    training_returns: list[float | None]
