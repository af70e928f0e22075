"""Recovers the observations that the Gymnasium envs returned from what an SB3 agent sees."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize, VecTransposeImage


def raw_observations(env: VecEnv, latest: Any) -> Any:
    """Undo normalisation, transposing and frame stacking, in whichever order they were applied.

    :param latest: What ``env`` returned last
    """
    while isinstance(env, VecEnvWrapper):
        if isinstance(env, VecNormalize):
            latest = env.old_obs
        elif isinstance(env, VecTransposeImage) and not env.skip:
            if isinstance(latest, dict):
                latest = latest | {key: latest[key].transpose(0, 2, 3, 1) for key in env.image_space_keys}
            else:
                latest = latest.transpose(0, 2, 3, 1)
        elif isinstance(env, VecFrameStack):
            latest = _newest_frame(latest, env.stacked_obs)
        env = env.venv
    return latest


def hides_raw_observations(env: VecEnv) -> bool:
    """Whether :func:`raw_observations` has anything to undo."""
    if not isinstance(env, VecEnvWrapper):
        return False
    normalises = isinstance(env, VecNormalize) and env.norm_obs
    return normalises or isinstance(env, (VecFrameStack, VecTransposeImage)) or hides_raw_observations(env.venv)


def _newest_frame(frames: Any, stacker: Any) -> Any:
    if isinstance(frames, dict):
        return {key: _newest_frame(value, stacker.sub_stacked_observations[key]) for key, value in frames.items()}
    return np.split(frames, stacker.n_stack, axis=stacker.stack_dimension)[-1]
