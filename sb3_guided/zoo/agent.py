"""A Zoo checkpoint as an agent that takes raw observations."""

import io
import pickle
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
import yaml
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import StackedObservations, VecFrameStack, VecNormalize

from sb3_guided.common.bytecode import NO_SCHEDULES, stand_ins


class ZooAgent:
    """A model, behind the normalisation and frame stacking that it was trained with.

    :param observation_space: That of one raw observation
    """

    def __init__(self, model: BaseAlgorithm, observation_space: Any, normalizer: VecNormalize | None, n_stack: int):
        self.model = model
        self.observation_space = observation_space
        self.normalizer = normalizer
        self.n_stack = n_stack

    def predict(
        self, observation: Any, state: Any = None, episode_start: np.ndarray | None = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """SB3's ``predict``. A stack of frames lives in the state, so pass that back in as for a recurrent policy."""
        if self.normalizer is not None:
            observation = self.normalizer.normalize_obs(observation)
        if not self.n_stack:
            return self.model.predict(observation, state, episode_start, deterministic)

        frames, is_batch = _as_batch(observation, self.observation_space)
        n_envs = len(next(iter(frames.values())) if isinstance(frames, dict) else frames)
        stack, model_state = state or (StackedObservations(n_envs, self.n_stack, self.observation_space), None)
        starts = np.zeros(n_envs, dtype=bool) if episode_start is None else episode_start
        # On a start, SB3 also stacks the last episode's final frame, for which any frame will do here.
        infos = [{"terminal_observation": _first(frames)} for _ in range(n_envs)]
        actions, model_state = self.model.predict(stack.update(frames, starts, infos)[0], model_state, starts, deterministic)
        return actions if is_batch else actions[0], (stack, model_state)


def _as_batch(observation: Any, space: Any) -> tuple[Any, bool]:
    if isinstance(space, spaces.Dict):
        parts = {key: _as_batch(value, space[key]) for key, value in observation.items()}
        return {key: part[0] for key, part in parts.items()}, any(part[1] for part in parts.values())
    return np.reshape(observation, (-1, *space.shape)), np.ndim(observation) > len(space.shape)


def _first(frames: Any) -> Any:
    return {key: value[0] for key, value in frames.items()} if isinstance(frames, dict) else frames[0]


class _Ignored:
    def __init__(self, *args: Any):
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _StatisticsUnpickler(pickle.Unpickler):
    """Skips the spaces and random generators of old ``gym`` and NumPy versions, which normalising does not need."""

    def find_class(self, module: str, name: str) -> Any:
        return _Ignored if module.startswith(("gym.", "numpy.random.")) else super().find_class(module, name)


def load_normalizer(path: Path) -> VecNormalize:
    with path.open("rb") as file:
        return _StatisticsUnpickler(file).load()


def load_zoo_agent(
    folder: str | Path, algo: str, env_id: str, *, exp_id: int = 0, load_best: bool = False, **settings: Any
) -> ZooAgent:
    """Load what ``rl_zoo3 enjoy -f folder --algo algo --env env_id`` would, on the CPU. It can serve as a heuristic.

    :param exp_id: The number at the end of the run's folder; 0 is the latest
    :param load_best: Load ``best_model.zip`` instead of the final model
    :param settings: Values to use in place of the saved ones, such as ``policy_kwargs``
    """
    from rl_zoo3 import ALGOS, create_test_env, get_saved_hyperparams
    from rl_zoo3.exp_manager import EnvironmentName  # importing this module also registers the Zoo's envs
    from rl_zoo3.utils import get_model_path

    if algo not in ALGOS:
        raise ValueError(f"Unknown algorithm {algo!r}. The Zoo knows {', '.join(ALGOS)}.")
    name = EnvironmentName(env_id)
    try:
        _, model_path, run_folder = get_model_path(exp_id, str(folder), algo, name, load_best)
    except (AssertionError, ValueError) as error:
        raise FileNotFoundError(f"{error}. Give the folder that holds {algo}/{name}_<number>/.") from None
    hyperparams, _ = get_saved_hyperparams(str(Path(run_folder, name)))
    n_stack = hyperparams.get("frame_stack") or 0
    normalizer = load_normalizer(Path(run_folder, name, "vecnormalize.pkl")) if hyperparams.get("normalize") else None

    env_kwargs = _saved_env_kwargs(Path(run_folder, name, "args.yml")) or hyperparams.get("env_kwargs")
    with closing(create_test_env(env_id, should_render=False, hyperparams=hyperparams, env_kwargs=env_kwargs)) as raw_env:
        env = BaseAlgorithm._wrap_env(VecFrameStack(raw_env, n_stack) if n_stack else raw_env)
        # Old checkpoints hold gym's spaces.
        replaced: dict[str, Any] = {"observation_space": env.observation_space, "action_space": env.action_space}
        replaced |= NO_SCHEDULES
        replaced |= {"buffer_size": 1, "replay_buffer_class": None, "replay_buffer_kwargs": {}, "optimize_memory_usage": False}
        # The saved seed would reseed the caller's random generators.
        replaced |= {"seed": None, "train_freq": 1} | settings
        stand_ins(model_path, replaced)  # which refuses any other foreign bytecode
        model = ALGOS[algo].load(_in_todays_format(model_path), device="cpu", custom_objects=replaced)
    return ZooAgent(model, raw_env.observation_space, normalizer, n_stack)


def _in_todays_format(path: str) -> io.BytesIO:
    """A copy of a checkpoint. Many published ones hold tensors in the format of torch 1.5, which SB3 can no longer read."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            with new.open(name, "w", force_zip64=True) as part:
                if name.endswith(".pth") and not zipfile.is_zipfile(io.BytesIO(content)):
                    # This trusts the file no more than SB3 does, which unpickles its other parts.
                    th.save(th.load(io.BytesIO(content), map_location="cpu", weights_only=False), part)
                else:
                    part.write(content)
    return copy


def _saved_env_kwargs(args_file: Path) -> dict[str, Any] | None:
    return yaml.unsafe_load(args_file.read_bytes()).get("env_kwargs") if args_file.is_file() else None
