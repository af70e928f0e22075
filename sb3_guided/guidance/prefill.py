"""Fills an off-policy model's replay buffer from a heuristic."""

from functools import cache
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_guided.buffers import GuidedReplayBuffer
from sb3_guided.buffers.episodes import EpisodeReplayBuffer
from sb3_guided.buffers.interruption import interrupt_episodes
from sb3_guided.common.checks import check_numbers
from sb3_guided.common.clock import ClockMixin
from sb3_guided.common.scaling import ScalingMixin
from sb3_guided.common.watch import EnvWatch
from sb3_guided.guidance.consultation import Consultation
from sb3_guided.guidance.mixin import GuidedAlgorithm
from sb3_guided.heuristics import Advisor, Heuristic
from sb3_guided.heuristics.advice import follow, storable

Model = TypeVar("Model", bound=OffPolicyAlgorithm)


def prefill(
    model: Model,
    heuristic: Heuristic,
    *,
    n_steps: int | None = None,
    n_episodes: int | None = None,
    heuristic_kwargs: dict[str, Any] | None = None,
) -> Model:
    """Let a heuristic play in the model's envs, and store what happens, in place of the random warm-up.

    The steps count in ``model.num_timesteps``, and the next ``learn(n)`` adds its ``n`` to them. ``learning_starts``
    becomes 0. Where the heuristic has no advice, the action is random.

    :param model: Any off-policy model, with its env
    :param n_steps: How many steps to play over all envs, rounded up to a multiple of their number. With guidance
        rewards, play goes on until that many are in finished episodes
    :param n_episodes: Or how many episodes to finish, over all envs
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :return: The model
    """
    if not isinstance(model, OffPolicyAlgorithm):
        raise TypeError(f"prefill needs a model with a replay buffer, such as SAC, TD3 or DQN, not {type(model).__name__}.")
    if model.env is None:
        raise ValueError("prefill needs an env to play in. Pass env= to load(), or call set_env().")
    if (n_steps is None) == (n_episodes is None):
        raise ValueError("Say how much to prefill: pass either n_steps or n_episodes.")
    check_numbers(SimpleNamespace(n_steps=n_steps, n_episodes=n_episodes), "n_steps n_episodes", 0, whole=True, optional=True)
    play(model, Advisor(heuristic, model.action_space, model.n_envs, heuristic_kwargs), n_steps or 0, n_episodes or 0)
    if not hasattr(model, "_class_before_prefill"):
        model.__class__ = _counting_on(type(model))
    return model


def play(model: OffPolicyAlgorithm, advisor: Advisor, n_steps: int, n_episodes: int) -> None:
    """Play until both counts are reached, and leave the envs reset."""
    env, buffer = model.env, model.replay_buffer
    assert env is not None and buffer is not None
    capacity = buffer.buffer_size * buffer.n_envs
    if max(n_steps, n_episodes) > capacity:
        raise ValueError(f"The replay buffer holds {capacity:,} steps. Prefill less than that, or raise buffer_size.")
    rng = np.random.default_rng(np.random.randint(2**31))
    start, n_ended = model.num_timesteps, 0
    n_usable, lengths = 0, np.zeros(env.num_envs, dtype=int)
    if isinstance(model, GuidedAlgorithm) and model.heuristic is not None:
        model.prepare_guide()
        model.guide.consultation = None
    _restart(model)
    consultation, watch = Consultation(advisor, env), EnvWatch(env, model._last_obs)
    try:
        while n_usable < n_steps or n_ended < n_episodes:
            if model.num_timesteps - start >= capacity:
                raise ValueError(
                    f"Only {n_ended} episodes had ended when the replay buffer was full. "
                    "Prefill less, raise buffer_size, or give the env a time limit."
                )
            advice = consultation.ask(model._last_obs)
            actions = np.array([follow(row, advisor.action_space, rng) for row in advice])
            if isinstance(model, ScalingMixin):
                model._note_observations(model._last_obs)
            if isinstance(model, GuidedAlgorithm) and model.guide.racing:
                model.guide.teach(
                    env, model._last_obs, storable(advice, advisor.action_space), np.ones(env.num_envs, dtype=bool)
                )
            new_obs, rewards, dones, infos = env.step(actions)
            watch.check(new_obs, rewards, dones, infos)
            consultation.note_step(dones, infos)
            stored = model.policy.scale_action(actions) if isinstance(model.action_space, spaces.Box) else actions
            # Not the model's own method: a guided one would attach the advice of its own heuristic.
            OffPolicyAlgorithm._store_transition(model, buffer, stored, new_obs, rewards, dones, infos)  # type: ignore[arg-type]
            if isinstance(buffer, GuidedReplayBuffer):
                buffer.attach_advice(storable(advice, advisor.action_space))
            model.num_timesteps += env.num_envs
            lengths = (lengths + 1) * ~dones
            # Such a buffer never samples an episode that was cut off.
            n_usable = model.num_timesteps - start - (lengths.sum() if isinstance(buffer, EpisodeReplayBuffer) else 0)
            n_ended += int(dones.sum())
    finally:
        model._last_obs = None
        interrupt_episodes(buffer)
    _restart(model)
    model._episode_num += n_ended
    model.learning_starts = 0
    if isinstance(model, ClockMixin):
        model.clock.prefilled += model.num_timesteps - start


def _restart(model: OffPolicyAlgorithm) -> None:
    assert model.env is not None
    interrupt_episodes(model.replay_buffer)
    model._last_obs = model.env.reset()  # type: ignore[assignment]
    if model._vec_normalize_env is not None:
        model._last_original_obs = model._vec_normalize_env.get_original_obs()


@cache
def _counting_on(cls: type[Model]) -> type[Model]:
    """The class that a model has from ``prefill`` until its next ``learn``, which would set the step count to 0.

    A hook on the instance would end up in checkpoints.
    """

    def setup_learn(
        self: Any, total_timesteps: int, callback: Any = None, reset_num_timesteps: bool = True, *args: Any
    ) -> Any:
        self.__class__ = cls
        steps, episodes = self.num_timesteps, self._episode_num
        result = self._setup_learn(total_timesteps + steps * reset_num_timesteps, callback, reset_num_timesteps, *args)
        self.num_timesteps, self._num_timesteps_at_start, self._episode_num = steps, steps, episodes
        return result

    def reduce(self: Any, protocol: int) -> Any:
        return _new_prefilled, (cls,), vars(self)

    return type(cls.__name__, (cls,), {"_setup_learn": setup_learn, "_class_before_prefill": cls, "__reduce_ex__": reduce})


def _new_prefilled(cls: type) -> Any:
    return object.__new__(_counting_on(cls))
