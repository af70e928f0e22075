"""Turns a study file into runs, and makes sure that each can start."""

import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym
import rl_zoo3

from sb3_guided.common.checks import parameter_names
from sb3_guided.study.experiment import make_manager, quiet
from sb3_guided.study.file import Method, optional_dict, read_study_file, within
from sb3_guided.study.model import SEED, Run, Study, StudyError, Task, unknown
from sb3_guided.study.sources import digest, digest_of_logs, own_modules
from sb3_guided.zoo import ALGOS
from sb3_guided.zoo.config import SHIPPED, allow_local_imports, check_entry, find_conf_file, needed_wrapper, read_entry

#: Keys of an entry that the Zoo handles, and does not pass to the algorithm.
ZOO_KEYS = {"n_envs", "normalize", "frame_stack", "env_wrapper", "vec_env_wrapper", "callback", "monitor_kwargs"}
ZOO_KEYS |= {"env_kwargs", "noise_type", "noise_std"}
#: What a heuristic needs of an entry to act alone.
HEURISTIC_KEYS = ("heuristic", "heuristic_kwargs", "env_kwargs", "env_wrapper")
#: Constructor arguments that the study and the Zoo set.
RESERVED = {"self", "env", "seed", "verbose", "device", "tensorboard_log", "_init_setup_model"}


def plan_study(path: Path) -> Study:
    """Read and check a study. It builds each method once on each env, and trains nothing."""
    with within(str(path)):
        file = read_study_file(path)
        roots = [path.resolve().parent, Path.cwd()]
        for root in roots:
            allow_local_imports(root)
        _check_envs(file.tasks, file.gym_packages)
        templates = []
        for task in file.tasks:
            methods = [_template(task, m, path.parent, file.gym_packages) for m in file.methods if task.name in m.envs]
            _check_same_task(methods)
            templates += methods + _heuristics_alone(methods)
    sources = own_modules(roots)
    codes = [digest(str((list(each.hyperparams.values()), each.gym_packages)), sources) for each in templates]
    codes = [
        code + digest_of_logs(each.hyperparams.get("demonstrations")) for code, each in zip(codes, templates, strict=True)
    ]
    runs = [
        replace(template, seed=seed, code=code)
        for template, code in zip(templates, codes, strict=True)
        for seed in (file.seeds if template.algo or SEED in template.task.env_kwargs.values() else [0])
    ]
    return Study(path.stem, file.tasks, runs, sources)


def _check_envs(tasks: list[Task], gym_packages: tuple[str, ...]) -> None:
    for package in gym_packages:
        try:
            import_module(package)
        except Exception as error:
            raise StudyError(f"gym_packages: cannot import {package!r} ({error!r}). Put it beside the study file.") from None
    for task in tasks:
        if task.env_id not in gym.registry:
            raise StudyError(f"{unknown('env', task.env_id, gym.registry)} List your own env's module in gym_packages.")


def _template(task: Task, method: Method, folder: Path, gym_packages: tuple[str, ...]) -> Run:
    """A method's run on a task, but for the seed."""
    with within(f"methods: {method.name}"):
        if method.algo == "heuristic":
            return _heuristic_method(task, method, gym_packages)
        if method.algo not in rl_zoo3.ALGOS:
            raise unknown("algorithm", method.algo, [*rl_zoo3.ALGOS, "heuristic"])
        if "n_timesteps" in method.hyperparams:
            raise StudyError("All methods get the same budget. Set n_timesteps for the study or for an env.")
        hyperparams = _entry(task, method, folder) | method.hyperparams
        hyperparams.pop("n_timesteps", None)
        _check_names(hyperparams, rl_zoo3.ALGOS[method.algo])
        if env_kwargs := optional_dict(hyperparams, "env_kwargs") | task.env_kwargs:
            hyperparams["env_kwargs"] = env_kwargs
        else:
            hyperparams.pop("env_kwargs", None)
        return _startable(Run(task, method.name, method.algo, hyperparams, 0, gym_packages))


def _heuristic_method(task: Task, method: Method, gym_packages: tuple[str, ...]) -> Run:
    """A heuristic that acts alone, as a method in its own right."""
    if "heuristic" not in method.hyperparams:
        raise StudyError("Name the heuristic: hyperparams: {heuristic: my_module.my_rule}.")
    for key in method.hyperparams.keys() - HEURISTIC_KEYS:
        raise unknown("setting of a heuristic", key, HEURISTIC_KEYS)
    return _startable(Run(task, method.name, None, needed_wrapper(task.env_id) | method.hyperparams, 0, gym_packages))


def _startable(run: Run) -> Run:
    try:
        if run.algo:
            _rehearse(run)
        else:
            _try_heuristic(run)
    except Exception as error:
        raise StudyError(f"Cannot start on {run.task.name}: {type(error).__name__}: {error}") from None
    return run


def _try_heuristic(run: Run) -> None:
    check_entry(run.task.env_id, run.eval_env_kwargs, run.hyperparams, n_episodes=1, max_episode_steps=20)


def _entry(task: Task, method: Method, folder: Path) -> dict[str, Any]:
    """The hyperparameters that ``rl_zoo3 train`` would use."""
    zoo_folder = SHIPPED if method.algo in ALGOS else Path(rl_zoo3.__file__).parent / "hyperparams"
    path = find_conf_file(method.conf_file, folder) if method.conf_file else zoo_folder / f"{method.algo}.yml"
    try:
        return read_entry(path, task.env_id)
    except OSError as error:
        raise StudyError(f"Cannot read conf_file, which is looked for beside the study file: {error}") from None
    except ValueError as error:
        raise StudyError(str(error)) from None


def _check_same_task(runs: list[Run]) -> None:
    for run in runs[1:]:
        if run.eval_env_kwargs != runs[0].eval_env_kwargs:
            raise StudyError(
                f"{runs[0].method} and {run.method} would be scored on different envs: {runs[0].eval_env_kwargs} and "
                f"{run.eval_env_kwargs}. Move those env_kwargs to the entry of {run.task.name} under envs."
            )


def _check_names(hyperparams: dict[str, Any], algo: type) -> None:
    known = ZOO_KEYS | parameter_names(algo)
    for key in hyperparams:
        if key in RESERVED:
            raise StudyError(f"The study sets {key!r} itself. Remove it from the hyperparameters.")
        if key not in known:
            raise unknown("hyperparameter", key, known - RESERVED)


def _rehearse(run: Run) -> None:
    with tempfile.TemporaryDirectory() as folder, quiet():
        model, _ = make_manager(run, Path(folder)).setup_experiment()
        model.env.close()
        if "heuristic" in run.hyperparams:
            _try_heuristic(run)
        elif hasattr(model, "heuristic") and model.demonstrations is None:
            raise ValueError("it needs a heuristic. Add hyperparams: {heuristic: my_module.my_rule}.")


def _heuristics_alone(runs: list[Run]) -> list[Run]:
    """One run for each distinct heuristic that guides a method on this task."""
    distinct: dict[str, Run] = {}
    for run in runs:
        if run.algo and "heuristic" in run.hyperparams:
            identity = str([run.hyperparams["heuristic"], run.hyperparams.get("heuristic_kwargs")])
            distinct.setdefault(identity, run)
    return [
        replace(
            run,
            method="heuristic alone" if len(distinct) == 1 else f"heuristic of {run.method}, alone",
            algo=None,
            hyperparams={key: run.hyperparams[key] for key in HEURISTIC_KEYS if key in run.hyperparams},
        )
        for run in distinct.values()
    ]
