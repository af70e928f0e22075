"""Carries out one run through the Zoo's experiment manager. This is what workers execute."""

import argparse
import io
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
import yaml
from rl_zoo3.exp_manager import ExperimentManager
from stable_baselines3.common.utils import set_random_seed

from sb3_guided.study.evaluation import HELD_OUT_SEED, CurveCallback, Evaluator
from sb3_guided.study.model import Result, Run
from sb3_guided.zoo import register
from sb3_guided.zoo.config import check_entry

#: A run's result, and the files of its Zoo folder by relative path.
Outcome = tuple[Result, dict[str, bytes]]
register()


@contextmanager
def quiet() -> Iterator[None]:
    """The Zoo prints at any verbosity."""
    with redirect_stdout(io.StringIO()):
        yield


def make_manager(run: Run, folder: Path) -> Any:
    """The manager that ``rl_zoo3 train`` would make for this run, logging under ``folder``."""
    assert run.algo is not None
    conf_file = folder / "hyperparams.yml"
    entry = (
        run.hyperparams | {"n_timesteps": run.task.n_timesteps} | ({"env_kwargs": run.env_kwargs} if run.env_kwargs else {})
    )
    conf_file.write_text(yaml.safe_dump({run.task.env_id: entry}))
    args = argparse.Namespace(algo=run.algo, env=run.task.env_id, env_kwargs=run.eval_env_kwargs, seed=run.seed)
    return ExperimentManager(
        args,
        run.algo,
        run.task.env_id,
        str(folder),
        env_kwargs=run.env_kwargs,
        eval_freq=-1,
        seed=run.seed,
        log_interval=-2,
        verbose=0,
        config=str(conf_file),
    )


def execute(run: Run) -> Outcome:
    """Train and score on one thread, in a scratch folder."""
    th.set_num_threads(1)
    for package in run.gym_packages:
        import_module(package)
    set_random_seed(run.seed)
    if run.algo is None:
        return _score_heuristic(run), {}
    with tempfile.TemporaryDirectory() as scratch, quiet():
        manager = make_manager(run, Path(scratch))
        model, _ = manager.setup_experiment()
        evaluator = Evaluator(manager, run.eval_env_kwargs)
        with closing(evaluator.env):
            curve = CurveCallback(run.task, evaluator)
            manager.callbacks.append(curve)
            manager.learn(model)
            result = curve.finish()
        manager.save_trained_model(model)
        folder = Path(manager.save_path)
        # The Zoo's plots want the same number of episodes at each checkpoint.
        episodes = np.array([played[: min(run.task.eval_episodes, run.task.final_episodes)] for played in curve.episodes])
        timesteps = curve.timesteps if run.task.n_episodes else run.task.checkpoints
        np.savez(folder / "evaluations.npz", timesteps=timesteps, results=episodes[..., 0], ep_lengths=episodes[..., 1])
        return result, {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def _score_heuristic(run: Run) -> Result:
    report = check_entry(
        run.task.env_id, run.eval_env_kwargs, run.hyperparams, n_episodes=run.task.final_episodes, seed=HELD_OUT_SEED
    )
    count = len(run.task.checkpoints)
    return Result([report.mean_return] * count, [0.0] * count, [None] * count)
