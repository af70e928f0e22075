"""Plays a model's policy and its rule on the same episodes."""

from typing import Any

import gymnasium as gym
from stable_baselines3.common.preprocessing import get_obs_shape

from sb3_guided.guidance.verdict import Score
from sb3_guided.heuristics import check_heuristic
from sb3_guided.heuristics.masks import has_masks, legal_actions


def play_match(model: Any, env: gym.Env[Any, Any] | str, **episodes: Any) -> tuple[Score, Score]:
    """The returns of the policy and of the rule, episode by episode.

    :param episodes: Which to play, as :func:`check_heuristic` takes that
    """
    if isinstance(env, str):
        with gym.make(env) as made:
            return play_match(model, made, **episodes)
    if not isinstance(env, gym.Env):
        raise TypeError(f"verdict needs one Gymnasium env or its id, not a {type(env).__name__}.")
    if (env.action_space, _sides(env.observation_space)) != (model.action_space, _sides(model.observation_space)):
        raise ValueError(
            f"This env has {env.observation_space} and {env.action_space}, and the model has {model.observation_space} and "
            f"{model.action_space}. Wrap it as for training. Behind VecFrameStack, use `sb3-guided compare` instead."
        )
    normalizer, masked = model.get_vec_normalize_env(), has_masks(env)

    def policy(obs: Any) -> Any:
        masks = {"action_masks": legal_actions(env)} if masked else {}
        return model.predict(normalizer.normalize_obs(obs) if normalizer else obs, deterministic=True, **masks)[0]

    rules = check_heuristic(model.heuristic, env, heuristic_kwargs=model.heuristic_kwargs, **episodes)
    own = check_heuristic(policy, env, **episodes)
    if own.cut_off or rules.cut_off:
        raise ValueError("An episode of this env did not end. Pass max_episode_steps.")
    return Score(own.returns), Score(rules.returns)


def _sides(space: gym.Space[Any]) -> Any:
    """An observation's shape in any order, since a model has an image's channels first."""
    shape = get_obs_shape(space)
    return {key: sorted(one) for key, one in shape.items()} if isinstance(shape, dict) else sorted(shape)
