"""Scores the policy alone, on the true reward, on held-out episodes."""

import time
from collections import deque
from copy import copy
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import unwrap_wrapper
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import sync_envs_normalization

from sb3_guided.functional.choices import Choices
from sb3_guided.heuristics.masks import has_masks
from sb3_guided.study.model import Result, Task

#: Held-out episode ``i`` starts from ``reset(seed=HELD_OUT_SEED + i)``. Training seeds end far below.
HELD_OUT_SEED = 3_000_000_000
#: How many episodes share each call of ``predict``.
N_ENVS = 16
#: Above Atari's half hour of frames, the longest limit in common use.
MAX_EPISODE_STEPS = 110_000


class _HeldOutEnv(gym.Wrapper[Any, Any, Any, Any]):
    """Plays the evaluator's waiting episodes, and then idles at no cost while the other envs finish."""

    def __init__(self, env: gym.Env[Any, Any], evaluator: Evaluator):
        super().__init__(env)
        self.evaluator = evaluator
        monitor = unwrap_wrapper(env, Monitor)  # it sits inside any reward wrapper
        assert isinstance(monitor, Monitor)
        self.monitor = monitor
        self.episode: int | None = None
        self.idle_obs: Any = None
        if has_masks(env):  # the last state of an episode need not have a legal action
            anything, own = np.ones(Choices.of(env.action_space).n, dtype=bool), env.get_wrapper_attr("action_masks")
            self.action_masks = lambda: anything if self.episode is None else np.ravel(own())

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if self.episode is not None:  # Atari resets after each life, in the middle of an episode
            return self.env.reset()
        if self.evaluator.waiting:
            self.episode = self.evaluator.waiting.popleft()
        elif self.idle_obs is not None:
            return self.idle_obs, {}
        self.idle_obs, info = self.env.reset(seed=HELD_OUT_SEED + (self.episode or 0))
        return self.idle_obs, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self.episode is None:
            return self.idle_obs, 0.0, False, False, {}
        obs, reward, terminated, truncated, info = self.env.step(action)
        lost_a_life = terminated and "lives" in info and "episode" not in info
        if (terminated or truncated) and not lost_a_life:
            self.evaluator.finished[self.episode] = (float(sum(self.monitor.rewards)), len(self.monitor.rewards))
            self.episode = None
        elif len(self.monitor.rewards) > MAX_EPISODE_STEPS:
            raise RuntimeError(
                f"A held-out episode did not end within {MAX_EPISODE_STEPS:,} steps. Give the env a time limit in the "
                "study file, such as envs: [{id: ..., env_kwargs: {max_episode_steps: 500}}]"
            )
        return obs, reward, terminated, truncated, info


class Evaluator:
    """Plays held-out episodes in envs that a Zoo experiment manager builds as it does for training."""

    def __init__(self, manager: Any, env_kwargs: dict[str, Any]):
        self.waiting: deque[int] = deque()
        self.finished: dict[int, tuple[float, int]] = {}
        wrap = manager.env_wrapper or (lambda env: env)
        manager = copy(manager)
        manager.eval_env_kwargs = env_kwargs
        manager.env_wrapper = lambda env: _HeldOutEnv(wrap(env), self)
        self.env = manager.create_envs(N_ENVS, eval_env=True)

    def play(self, model: BaseAlgorithm, n_episodes: int) -> np.ndarray:
        """The return and the length of each of the first ``n_episodes`` episodes, ``(n_episodes, 2)``."""
        if model.get_vec_normalize_env() is not None:
            assert model.env is not None
            sync_envs_normalization(model.env, self.env)
        self.waiting, self.finished = deque(range(n_episodes)), {}
        obs, state, starts = self.env.reset(), None, np.ones(N_ENVS, dtype=bool)
        while len(self.finished) < n_episodes:
            actions, state = model.predict(obs, state, starts, deterministic=True)
            obs, _, starts, _ = self.env.step(actions)
        return np.array([self.finished[episode] for episode in range(n_episodes)])


class CurveCallback(BaseCallback):
    """Scores the policy at each checkpoint of a task, and holds every algorithm to its budget."""

    def __init__(self, task: Task, evaluator: Evaluator):
        super().__init__()
        self.task = task
        self.evaluator = evaluator
        self.result = Result([], [], [])
        #: What :meth:`Evaluator.play` gave at each checkpoint.
        self.episodes: list[np.ndarray] = []
        #: The step count at each checkpoint.
        self.timesteps: list[int] = []
        self._pending = deque(task.checkpoints[:-1])
        self._training_returns: list[float] = []
        self._clock_start = time.perf_counter()

    def _on_training_start(self) -> None:
        self._record_up_to(self.model._episode_num if self.task.n_episodes else self.model.num_timesteps)
        self._n_episodes = self.model._episode_num

    def _on_step(self) -> bool:
        # The policy has yet to learn from the step that was just taken.
        learned_from = self.num_timesteps - self.model.n_envs
        progress = self._n_episodes if self.task.n_episodes else learned_from
        self._record_up_to(progress)
        returns = [info["episode"]["r"] for info in self.locals["infos"] if "episode" in info]
        self._training_returns += returns
        self._n_episodes += len(returns)
        return progress < self.task.budget and learned_from < self.task.n_timesteps

    def finish(self) -> Result:
        """Score the final policy. It also stands for the checkpoints that an early stop skipped."""
        self._record_up_to(self.task.budget)
        self._record(self.task.final_episodes)
        return self.result

    def _record_up_to(self, progress: int) -> None:
        while self._pending and self._pending[0] <= progress:
            self._pending.popleft()
            self._record(self.task.eval_episodes)

    def _record(self, n_episodes: int) -> None:
        paused = time.perf_counter()
        self.episodes.append(self.evaluator.play(self.model, n_episodes))
        self.timesteps.append(self.model.num_timesteps)
        self.result.scores.append(float(self.episodes[-1][:, 0].mean()))
        self.result.seconds.append(paused - self._clock_start)
        self.result.training_returns.append(float(np.mean(self._training_returns)) if self._training_returns else None)
        self._training_returns = []
        self._clock_start += time.perf_counter() - paused
