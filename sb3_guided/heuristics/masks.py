"""An env's ``action_masks()``, by sb3-contrib's convention: a bool for each choice, which is true if that is legal."""

import reprlib
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sb3_guided.functional.choices import CHOICE_SPACES, Choices


def has_masks(env: gym.Env[Any, Any] | VecEnv) -> bool:
    if not isinstance(env.action_space, CHOICE_SPACES):
        return False
    if not (env.has_attr("action_masks") if isinstance(env, VecEnv) else env.has_wrapper_attr("action_masks")):
        return False
    reachable = [env] if isinstance(env, gym.Env) else getattr(env.unwrapped, "envs", [])
    if not all(callable(each.get_wrapper_attr("action_masks")) for each in reachable):
        raise ValueError("The env's action_masks is no method. Make it one that returns the current masks, or rename it.")
    return True


def legal_actions(env: gym.Env[Any, Any] | VecEnv) -> np.ndarray:
    """What each env allows now, ``(n_envs, n_choices)``."""
    if isinstance(env, VecEnv):
        return read_masks(env.env_method("action_masks"), env.action_space, env.num_envs)
    return read_masks(env.get_wrapper_attr("action_masks")(), env.action_space, 1)


def read_masks(masks: Any, space: gym.Space[Any], n_rows: int) -> np.ndarray:
    """Validate the masks of this many observations, and stack them."""
    if not isinstance(space, CHOICE_SPACES):
        raise ValueError(f"action_masks choose among discrete actions, and these are {space}. Leave them out.")
    choices = Choices.of(space)
    try:
        given = np.asarray(masks).reshape(n_rows, choices.n)
    except ValueError:
        raise ValueError(
            f"action_masks must hold {choices.n} bools for each of {n_rows} observations, not {reprlib.repr(masks)}. "
            "Give one for each action; where an action has several parts, one part's after another's, and two for each bit."
        ) from None
    legal = given.astype(bool)
    if given.dtype != bool and (given.dtype.kind not in "iuf" or (given != legal).any()):
        raise ValueError(f"action_masks must be bools, or ones and zeros, not {reprlib.repr(masks)}. True means legal.")
    if not (possible := choices.split(legal, False).any(axis=-1)).all():
        row, part = np.argwhere(~possible)[0]
        raise ValueError(
            f"action_masks leave no legal action{f' for part {part}' * (choices.n_parts > 1)} in env {row}. "
            "End the episode in such a state, or allow an action that does nothing."
        )
    return legal
