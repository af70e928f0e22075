"""The additions to the Zoo's tables and to its experiment manager. Stock algorithms pass through untouched."""

import functools
import io
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.c51 import C51, HC51
from sb3_guided.common.masks import VecShowMasks
from sb3_guided.dsac import DSAC, HDSAC
from sb3_guided.dt import DTDQN, DTPPO, DTSAC
from sb3_guided.heuristics.masks import has_masks
from sb3_guided.heuristics.signatures import signature
from sb3_guided.ircr import IRCRSAC, IRCRTD3, CategoricalTD3
from sb3_guided.zoo import search
from sb3_guided.zoo.config import (
    SHIPPED,
    allow_local_imports,
    evaluation_env_kwargs,
    find_conf_file,
    needed_wrapper,
    read_conf_file,
    read_numbers,
    read_schedules,
)

ALGOS: dict[str, type[BaseAlgorithm]] = {
    "c51": C51,
    "hc51": HC51,
    "dsac": DSAC,
    "hdsac": HDSAC,
    "dt_ppo": DTPPO,
    "dt_dqn": DTDQN,
    "dt_sac": DTSAC,
    "ircr_sac": IRCRSAC,
    "ircr_td3": IRCRTD3,
    "ircr_c51": CategoricalTD3,
}


def register_algorithms() -> None:
    """Add our algorithms to ``rl_zoo3.ALGOS``."""
    utils: Any = import_module("rl_zoo3.utils")
    utils.ALGOS.update(ALGOS)
    utils.sb3_guided = sys.modules["sb3_guided"]  # for the strings that the Zoo evaluates
    if _command_is_ours() and not hasattr(utils.create_test_env, "__wrapped__"):
        stock = utils.create_test_env  # enjoy and record_video make their envs by it
        utils.create_test_env = functools.wraps(stock)(lambda *args, **kwargs: _showing_masks(stock(*args, **kwargs)))
        vars(sys.modules["rl_zoo3"])["create_test_env"] = utils.create_test_env


def _command_is_ours() -> bool:
    return not ALGOS.keys().isdisjoint(argument.removeprefix("--algo=") for argument in sys.argv)


def _showing_masks(env: Any, show: bool = True) -> Any:
    return VecShowMasks(env, show) if has_masks(env) else env


def _evaluate_with_masks(cls: Any) -> None:
    stock = cls.create_envs

    @functools.wraps(stock)
    def create_envs(self: Any, n_envs: int, eval_env: bool = False, no_log: bool = False) -> Any:
        env = stock(self, n_envs, eval_env, no_log)
        predict = import_module("rl_zoo3").ALGOS[self.algo].predict
        return _showing_masks(env, eval_env) if "action_masks" in signature(predict).parameters else env

    cls.create_envs = create_envs


def register() -> None:
    """Register everything with RL Zoo. It is safe to call twice.

    An installed package does this by itself when the Zoo is imported. Call it where ``.pth`` files are
    not run: under ``python -S``, or from a checkout on ``PYTHONPATH``.
    """
    register_algorithms()
    manager: Any = import_module("rl_zoo3.exp_manager")
    if hasattr(manager, "sb3_guided"):
        return
    manager.sb3_guided = sys.modules["sb3_guided"]
    manager.HYPERPARAMS_SAMPLER.update(search.SAMPLERS)
    manager.HYPERPARAMS_CONVERTER.update(dict.fromkeys(search.SAMPLERS, search.convert))
    _extend_manager(manager.ExperimentManager)
    _keep_normalisation(manager.ExperimentManager)
    _evaluate_with_masks(manager.ExperimentManager)
    if _command_is_ours():
        allow_local_imports(".")  # so that each Zoo command finds the user's heuristic, wrappers and --gym-packages


@contextmanager
def _resolved(manager: Any) -> Iterator[None]:
    """Show the Zoo's reader a YAML file as ours reads it, which knows ``extends`` and names what is wrong."""
    given = manager.config
    with tempfile.TemporaryDirectory() as folder:
        if Path(given).suffix.lower() in (".yml", ".yaml"):
            resolved = Path(folder, f"{Path(given).stem}.yml")
            resolved.write_text(yaml.safe_dump(read_conf_file(given), sort_keys=False))
            manager.config = str(resolved)
        try:
            with redirect_stdout(printed := io.StringIO()):
                yield
        finally:
            print(printed.getvalue().replace(manager.config, given), end="")
            manager.config = given


def _extend_manager(cls: Any) -> None:
    stock_init, stock_read = cls.__init__, cls.read_hyperparameters

    @functools.wraps(stock_init)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        stock_init(self, *args, **kwargs)
        if self.algo in ALGOS:
            # The Zoo evaluates MiniGrid with random actions, which its own policies need to get out of loops.
            self.deterministic_eval = not self._is_atari
            zoo_default = self.config.endswith(f"{self.algo}.yml") and self.config not in (*args, *kwargs.values())
            self.config = str(SHIPPED / f"{self.algo}.yml") if zoo_default else find_conf_file(self.config)

    @functools.wraps(stock_read)
    def read_hyperparameters(self: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.algo not in ALGOS:
            return stock_read(self)
        with _resolved(self):
            hyperparams, saved = stock_read(self)
        for settings in (hyperparams, saved):
            settings.update(read_numbers(settings))
            settings.update(read_schedules(settings))
            settings.update(needed_wrapper(self.env_name.gym_id) | settings)
        # The Zoo would evaluate on the env's default arguments: on another map, say.
        self.eval_env_kwargs = self.eval_env_kwargs or evaluation_env_kwargs(hyperparams)
        return hyperparams, saved

    cls.__init__, cls.read_hyperparameters = init, read_hyperparameters


def _keep_normalisation(cls: Any) -> None:
    """Have each checkpoint's statistics saved with it, and used when a run goes on from it."""
    stock_callbacks, stock_normalize = cls.create_callbacks, cls._maybe_normalize

    @functools.wraps(stock_callbacks)
    def create_callbacks(self: Any) -> None:
        stock_callbacks(self)
        for callback in self.callbacks:
            if self.algo in ALGOS and isinstance(callback, CheckpointCallback):
                callback.save_vecnormalize = True

    @functools.wraps(stock_normalize)
    def maybe_normalize(self: Any, env: Any, eval_env: bool) -> Any:
        env = stock_normalize(self, env, eval_env)
        if self.algo in ALGOS and self.trained_agent and isinstance(env, VecNormalize):
            _resume_normalisation(env, Path(self.trained_agent), self.env_name)
        return env

    cls.create_callbacks, cls._maybe_normalize = create_callbacks, maybe_normalize


def statistics_of(checkpoint: Path) -> Path:
    """Where ``--save-freq`` puts the ``VecNormalize`` of a checkpoint."""
    return checkpoint.with_name(f"rl_model_vecnormalize_{checkpoint.stem.removeprefix('rl_model_')}.pkl")


def _resume_normalisation(env: VecNormalize, checkpoint: Path, env_name: str) -> None:
    """The Zoo knows only the statistics of a run's end or of its best model, and starts afresh without those."""
    own = statistics_of(checkpoint)
    if own.is_file():
        saved = VecNormalize.load(str(own), env.venv)
        vars(env).update({name: value for name, value in vars(saved).items() if name in ("obs_rms", "ret_rms")})
    elif not (checkpoint.parent / env_name / "vecnormalize.pkl").is_file():
        raise ValueError(
            f"The normalisation of {checkpoint} was not saved, so it cannot go on with the same statistics. "
            f"Put them in {own.name} beside it; or, if it trained without any, pass -params normalize:False."
        )
