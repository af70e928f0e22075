"""Fills an off-policy model's replay buffer from a heuristic, or from a log."""

from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import DictReplayBuffer, NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_guided.buffers import GuidedReplayBuffer
from sb3_guided.buffers.episodes import EpisodeReplayBuffer
from sb3_guided.buffers.interruption import interrupt_episodes
from sb3_guided.common.checks import check_numbers
from sb3_guided.common.clock import ClockMixin
from sb3_guided.common.scaling import ScalingMixin
from sb3_guided.common.watch import EnvWatch, reset_envs
from sb3_guided.guidance.consultation import Consultation
from sb3_guided.guidance.demonstrations import as_buffer, fit_normalizer, read_for
from sb3_guided.guidance.mixin import GuidedAlgorithm
from sb3_guided.heuristics import Advisor, Heuristic
from sb3_guided.heuristics.advice import act_on, storable


def prefill[Model: OffPolicyAlgorithm](
    model: Model,
    heuristic: Heuristic | None = None,
    *,
    n_steps: int | None = None,
    n_episodes: int | None = None,
    heuristic_kwargs: dict[str, Any] | None = None,
    demonstrations: Any = None,
    demonstration_columns: dict[str, Any] | None = None,
) -> Model:
    """Let a heuristic play in the model's envs, and store what happens, in place of the random warm-up.

    The steps count in ``model.num_timesteps``, and the next ``learn(n)`` adds its ``n`` to them. ``learning_starts``
    becomes 0. Where the heuristic has no advice, the action is random.

    :param model: Any off-policy model, with its env
    :param n_steps: How many steps to play over all envs, rounded up to a multiple of their number. With guidance
        rewards, play goes on until that many are in finished episodes
    :param n_episodes: Or how many episodes to finish, over all envs
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param demonstrations: Logged steps with their rewards, in place of a heuristic or beside one, as a guided algorithm takes
        them. They make up a quarter of each batch, are never overwritten, and are no env steps
    :param demonstration_columns: Their columns' names, if those are not ``obs_0``, ``action_0``, ``reward`` and so on
    :return: The model
    """
    if not isinstance(model, OffPolicyAlgorithm):
        raise TypeError(f"prefill needs a model with a replay buffer, such as SAC, TD3 or DQN, not {type(model).__name__}.")
    if model.env is None:
        raise ValueError("prefill needs an env to play in. Pass env= to load(), or call set_env().")
    if heuristic is None and (demonstrations is None or n_steps is not None or n_episodes is not None):
        raise ValueError("Give prefill a heuristic with n_steps or n_episodes, or demonstrations, which it takes whole.")
    if heuristic is None:
        return add_log(model, demonstrations, demonstration_columns)
    if (n_steps is None) == (n_episodes is None):
        raise ValueError("Say how much to prefill: pass either n_steps or n_episodes.")
    check_numbers(SimpleNamespace(n_steps=n_steps, n_episodes=n_episodes), "n_steps n_episodes", 0, whole=True, optional=True)
    advisor = Advisor(heuristic, model.action_space, model.n_envs, heuristic_kwargs)
    if demonstrations is not None:
        add_log(model, demonstrations, demonstration_columns)
    play(model, advisor, n_steps or 0, n_episodes or 0)
    if not hasattr(model, "_class_before_prefill"):
        model.__class__ = _counting_on(type(model))
    return model


def add_log[Model: OffPolicyAlgorithm](model: Model, source: Any, columns: dict[str, Any] | None) -> Model:
    """A stock buffer makes way for one of ours, which can keep a log apart."""
    env, buffer = model.env, model.replay_buffer
    assert env is not None and buffer is not None
    if isinstance(model, GuidedAlgorithm) and model.earn_trust:
        model.take_demonstrations(source, columns)
        return model
    if type(buffer) in (ReplayBuffer, DictReplayBuffer, NStepReplayBuffer):
        buffer = GuidedReplayBuffer.from_stock(buffer, model.gamma)
    if not isinstance(buffer, GuidedReplayBuffer) or isinstance(buffer, EpisodeReplayBuffer):
        raise ValueError(f"A {type(buffer).__name__} cannot replay a log. Leave replay_buffer_class out.")
    log = read_for(env, source, columns)
    if (transitions := as_buffer(log, buffer)) is None:
        raise ValueError(
            f"{type(model).__name__} learns from a log's rewards, and this one has none. Add a column reward, or pass the log "
            "to a guided algorithm, which copies its actions."
        )
    buffer.log, model.replay_buffer, model.learning_starts = transitions, buffer, 0
    if model._n_updates == 0:
        fit_normalizer(env, log)
        if isinstance(model, ScalingMixin):
            model.policy.observe(log.obs)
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
    interrupt_episodes(buffer)
    reset_envs(model)
    consultation, watch = Consultation(advisor, env), EnvWatch(env, model._last_obs)
    try:
        while n_usable < n_steps or n_ended < n_episodes:
            if model.num_timesteps - start >= capacity:
                raise ValueError(
                    f"Only {n_ended} episodes had ended when the replay buffer was full. "
                    "Prefill less, raise buffer_size, or give the env a time limit."
                )
            advice = consultation.ask(model._last_obs, watch.legal)
            actions, stored_advice = (
                act_on(advice, advisor.action_space, rng, watch.legal),
                storable(advice, advisor.action_space),
            )
            if isinstance(model, ScalingMixin):
                model._note_observations(model._last_obs)
            if isinstance(model, GuidedAlgorithm) and model.guide.racing:
                model.guide.teach(env, model._last_obs, stored_advice, np.ones(env.num_envs, dtype=bool), watch.legal)
            new_obs, rewards, dones, infos = env.step(actions)
            watch.check(new_obs, rewards, dones, infos)
            consultation.note_step(dones, infos)
            stored = model.policy.scale_action(actions) if isinstance(model.action_space, spaces.Box) else actions
            # Not the model's own method: a guided one would attach the advice of its own heuristic.
            OffPolicyAlgorithm._store_transition(model, buffer, stored, new_obs, rewards, dones, infos)  # type: ignore[arg-type]
            if isinstance(buffer, GuidedReplayBuffer):
                buffer.prefilled = True
                buffer.attach_advice(stored_advice)
                if watch.masks:
                    buffer.attach_masks(watch.masks.before, watch.masks.after)
            model.num_timesteps += env.num_envs
            lengths = (lengths + 1) * ~dones
            # Such a buffer never samples an episode that was cut off.
            n_usable = model.num_timesteps - start - (lengths.sum() if isinstance(buffer, EpisodeReplayBuffer) else 0)
            n_ended += int(dones.sum())
    finally:
        model._last_obs = None
        interrupt_episodes(buffer)
    reset_envs(model)
    model._episode_num += n_ended
    model.learning_starts = 0
    if isinstance(model, ClockMixin):
        model.clock.prefilled += model.num_timesteps - start


@cache
def _counting_on[Model: OffPolicyAlgorithm](cls: type[Model]) -> type[Model]:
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
