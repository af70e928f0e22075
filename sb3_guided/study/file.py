"""Reads a study file and checks its form."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sb3_guided.study.model import StudyError, Task, unknown
from sb3_guided.zoo.config import read_numbers

#: Keys of the whole study that an env's entry can override.
TASK_KEYS = ("n_timesteps", "n_episodes", "threshold", "n_evaluations", "eval_episodes", "final_episodes")
MAY_BE_EMPTY = ("hyperparams", "env_kwargs", "gym_packages", "threshold")
MAX_SEEDS = 1000


@dataclass(frozen=True)
class Method:
    name: str
    algo: str
    conf_file: str | None
    hyperparams: dict[str, Any]
    envs: list[str]


@dataclass(frozen=True)
class StudyFile:
    tasks: list[Task]
    methods: list[Method]
    seeds: list[int]
    gym_packages: tuple[str, ...]


class _Loader(yaml.SafeLoader):
    """Refuses a key that is typed twice, and keeps method names as typed, so that one can be ``no`` or ``0.10``."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not hasattr(node, "checked"):
            node.checked = True  # type: ignore[attr-defined]
            seen = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    if key.value in seen:
                        raise StudyError(
                            f"Line {key.start_mark.line + 1}: {key.value!r} is given twice. Rename or remove one."
                        )
                    seen.add(key.value)
                if key.value == "methods" and isinstance(value, yaml.MappingNode):
                    for name, _ in value.value:
                        name.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where in the file an error arose."""
    try:
        yield
    except StudyError as error:
        raise StudyError(f"{place}: {error}") from None


def read_study_file(path: Path) -> StudyFile:
    try:
        content = read_numbers(yaml.load(path.read_bytes(), _Loader))
    except OSError as error:
        raise StudyError(f"Cannot read the study file: {error}") from None
    except yaml.YAMLError as error:
        raise StudyError(f"This is not valid YAML. Save it as UTF-8, and indent with spaces.\n{error}") from None
    study = _mapping(content, ("envs", "methods"), ("seeds", "gym_packages", *TASK_KEYS))
    shared = {key: study[key] for key in TASK_KEYS if key in study}
    tasks = [_task(entry, shared) for entry in _list(study["envs"], "envs")]
    names = [task.name for task in tasks]
    if len(set(names)) < len(names):
        raise StudyError(f"envs: {max(names, key=names.count)!r} is listed twice. Give each variant a name of its own.")
    if not isinstance(study["methods"], dict) or not study["methods"]:
        raise StudyError("methods must map names to settings, such as 'guided: {algo: hc51}'.")
    methods = [_method(name, entry, names) for name, entry in study["methods"].items()]
    packages = tuple(map(str, _list(study["gym_packages"], "gym_packages"))) if study.get("gym_packages") else ()
    return StudyFile(tasks, methods, _seeds(study.get("seeds", 3)), packages)


def _mapping(value: Any, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    """``value`` with its keys checked, less those that may stand empty and do."""
    if not isinstance(value, dict):
        raise StudyError(f"Expected 'key: value' pairs with {' and '.join(required)}, not {value!r}.")
    for key in value:
        if key not in required + optional:
            raise unknown("key", key, required + optional)
        if value[key] is None and key not in MAY_BE_EMPTY:
            raise StudyError(f"The key {key!r} has no value. Give it one, or remove the line.")
    for key in required:
        if key not in value:
            raise StudyError(f"The key {key!r} is missing.")
    return {key: item for key, item in value.items() if item is not None}


def _list(value: Any, key: str) -> list[Any]:
    if value == []:
        raise StudyError(f"{key} is empty. List at least one.")
    return value if isinstance(value, list) else [value]


def optional_dict(entry: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := entry.get(key) or {}, dict):
        raise StudyError(f"{key} must be 'key: value' pairs, not {value!r}.")
    return value


def _number(value: Any) -> float:
    """NaN for anything but a number, which may be in quotes."""
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def _whole(value: Any, key: str, least: int = 1, most: float = 10**12) -> int:
    if not least <= (number := _number(value)) <= most or number % 1:
        raise StudyError(f"{key} must be a whole number from {least} to {most:_}, not {value!r}.")
    return int(number)


def _seeds(value: Any) -> list[int]:
    if not isinstance(value, list):
        return list(range(_whole(value, "seeds, unless it is a list,", most=MAX_SEEDS)))
    seeds = [_whole(seed, "A seed", 0, 2**31 - 1) for seed in _list(value, "seeds")]
    if len(set(seeds)) < len(seeds):
        raise StudyError(f"seeds repeats a seed, which would count one run twice: {seeds}.")
    return seeds


def _task(value: Any, shared: dict[str, Any]) -> Task:
    with within(f"envs: {value!r}"):
        entry = shared | _mapping(
            {"id": value} if isinstance(value, str) else value, ("id",), ("name", "env_kwargs", *TASK_KEYS)
        )
        if "n_timesteps" not in entry:
            raise StudyError("The key 'n_timesteps' is missing. Set it for the study or for this env.")
        counts = {key: _whole(entry[key], key) for key in TASK_KEYS if key in entry and key != "threshold"}
        threshold = _number(entry["threshold"]) if "threshold" in entry else None
        if threshold is not None and not math.isfinite(threshold):
            raise StudyError(f"threshold must be a number such as 0.9, not {entry['threshold']!r}.")
        env_id = str(entry["id"])
        task = Task(
            str(entry.get("name", env_id)),
            env_id,
            env_kwargs=optional_dict(entry, "env_kwargs"),
            threshold=threshold,
            **counts,
        )
        _whole(task.n_evaluations, "n_evaluations", most=min(task.budget, 10_000))
        return task


def _method(name: str, value: Any, task_names: list[str]) -> Method:
    with within(f"methods: {name}"):
        entry = _mapping(value, ("algo",), ("conf_file", "hyperparams", "envs"))
        envs = [str(env) for env in _list(entry.get("envs", task_names), "envs")]
        for env in envs:
            if env not in task_names:
                raise unknown("env of this study", env, task_names)
        conf_file = str(entry["conf_file"]).replace("\\", "/") if "conf_file" in entry else None
        return Method(name, str(entry["algo"]), conf_file, optional_dict(entry, "hyperparams"), envs)
