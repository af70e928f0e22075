"""Brings a log into the forms that the copy and the value learner take."""

from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecFrameStack, VecTransposeImage, unwrap_vec_normalize

from sb3_guided.buffers import GuidedReplayBuffer
from sb3_guided.functional.choices import Choices
from sb3_guided.functional.observations import each
from sb3_guided.guidance.logs import Log, read_log
from sb3_guided.heuristics.advice import storable


def read_for(env: VecEnv, source: Any, columns: dict[str, Any] | None) -> Log:
    """The log, with its observations as a replay buffer of this env would hold them."""
    log, wrapper = read_log(source, env.unwrapped.observation_space, env.action_space, columns), env
    while isinstance(wrapper, VecEnvWrapper):
        if isinstance(wrapper, VecFrameStack):
            raise ValueError(
                "demonstrations hold single frames. Stack frames by gymnasium.wrappers.FrameStackObservation, and log those."
            )
        if isinstance(wrapper, VecTransposeImage):
            log.obs = wrapper.transpose_observations(log.obs)
        wrapper = wrapper.venv
    return log


def fit_normalizer(env: VecEnv, log: Log) -> None:
    """Take a log into the statistics of a ``VecNormalize``, or what is learned from it would be in units that soon change."""
    normalizer = unwrap_vec_normalize(env)
    if normalizer and normalizer.norm_obs and normalizer.training:
        each(lambda moments, rows: moments.update(rows), normalizer.obs_rms, log.obs)


def as_advice(log: Log, space: Any) -> np.ndarray:
    """The logged actions, as a replay buffer stores advice."""
    if isinstance(space, spaces.Box):
        return storable(log.actions, space)
    choices = Choices.of(space)
    return choices.mark(choices.indices(log.actions))


def as_buffer(log: Log, like: GuidedReplayBuffer) -> GuidedReplayBuffer | None:
    """The transitions. An episode's last step is one only if it terminated, as a log has no observation after it."""
    kept = (~log.ends | log.terminated).nonzero()[0]
    if log.rewards is None or not len(kept):
        return None
    space, following = like.action_space, kept + ~log.ends[kept]
    advice = as_advice(log, space)
    buffer = GuidedReplayBuffer(len(kept), like.observation_space, space, like.device, n_steps=like.n_steps, gamma=like.gamma)
    buffer.observation_store.write(0, each(itemgetter(kept), log.obs))
    buffer.next_observation_store.write(0, each(itemgetter(following), log.obs))
    buffer.actions[:, 0] = advice[kept, :-1] if isinstance(space, spaces.Box) else log.actions[kept].reshape(len(kept), -1)
    buffer.rewards[:, 0], buffer.dones[:, 0] = log.rewards[kept], log.terminated[kept]
    buffer.continues[:-1, 0] = (np.diff(kept) == 1) & ~log.ends[kept[:-1]]
    buffer.advice, buffer.full = advice[kept, None], True
    return buffer
