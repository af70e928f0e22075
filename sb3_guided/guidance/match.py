"""Plays a model's policy and its rule on the same episodes."""

from typing import Any

import gymnasium as gym
from stable_baselines3.common.preprocessing import get_obs_shape

from sb3_guided.guidance.verdict import Score
from sb3_guided.heuristics import check_heuristic
from sb3_guided.heuristics.forms import held_envs, resolve
from sb3_guided.heuristics.masks import has_masks, legal_actions


def play_match(model: Any, env: Any, **episodes: Any) -> tuple[Score, Score]:
    """The returns of the policy and of the rule, episode by episode.

    :param env: One Gymnasium env, or its id
    :param episodes: Which to play, as :func:`check_heuristic` takes that
    """
    if isinstance(env, str):
        with gym.make(env) as made:
            return play_match(model, made, **episodes)
    _check_match(model, env)
    normalizer, masked = model.get_vec_normalize_env(), has_masks(env)

    def policy(obs: Any) -> Any:
        masks = {"action_masks": legal_actions(env)} if masked else {}
        return model.predict(normalizer.normalize_obs(obs) if normalizer else obs, deterministic=True, **masks)[0]

    def play(player: Any, kwargs: dict[str, Any] | None = None) -> Score:
        report = check_heuristic(player, env, heuristic_kwargs=kwargs, **episodes)
        if report.cut_off:
            raise ValueError("An episode of this env did not end. Pass max_episode_steps.")
        return Score(report.returns)

    generator = env.np_random  # else, if it is the env to train on, each verdict would be followed by the same episodes
    try:
        rules = play(model.heuristic, model.heuristic_kwargs)
        return play(policy), rules
    finally:
        env.np_random = generator
        if _is_part_of(env, model.env):
            model.env.reset()


def _check_match(model: Any, env: Any) -> None:
    if not isinstance(env, gym.Env):
        raise TypeError(f"verdict needs one Gymnasium env or its id, not a {type(env).__name__}.")
    if (env.action_space, _sides(env.observation_space)) != (model.action_space, _sides(model.observation_space)):
        raise ValueError(
            f"This env has {env.observation_space} and {env.action_space}, and the model has {model.observation_space} and "
            f"{model.action_space}. Wrap it as for training."
        )
    if getattr(model, "observations_were_normalized", False) and model.get_vec_normalize_env() is None:
        raise ValueError("This model trained under VecNormalize. Load it with env=VecNormalize.load(path, env).")
    held = held_envs(resolve(model.heuristic, model.heuristic_kwargs))
    if held and not any(_is_part_of(env, each) for each in held):
        raise ValueError(
            "The rule holds another env than this one, and would advise on that. Pass the env that it holds. "
            "For a loaded model, build the rule on this env, and pass it to load() as heuristic=."
        )


def _is_part_of(env: gym.Env[Any, Any], whole: Any) -> bool:
    """:param whole: An env, a ``VecEnv``, or ``None``"""
    return whole is not None and any(each.unwrapped is env.unwrapped for each in getattr(whole.unwrapped, "envs", [whole]))


def _sides(space: gym.Space[Any]) -> Any:
    """An observation's shape in any order, since a model has an image's channels first."""
    shape = get_obs_shape(space)
    return {key: sorted(one) for key, one in shape.items()} if isinstance(shape, dict) else sorted(shape)
