"""The DT-guided paper's other ways to speed up PPO. Each is a callback, so that it works with stock PPO in a Zoo file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch as th
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.preprocessing import get_obs_shape
from stable_baselines3.common.utils import obs_as_tensor

from sb3_guided.guidance.consultation import Consultation
from sb3_guided.heuristics import Advisor, Heuristic
from sb3_guided.heuristics.advice import act_on
from sb3_guided.heuristics.forms import import_path


class _EpisodeLimit(BaseCallback):
    def __init__(self, n_episodes: int):
        super().__init__()
        self.left = n_episodes

    def _on_step(self) -> bool:
        self.left -= int(self.locals["dones"].sum())
        return self.left > 0


class Transfer(BaseCallback):
    """Before training starts, trains the policy on an easier env. Those steps are not counted.

    :param env_id: An env with the same actions and, once wrapped, the same shape of observations
    :param wrapper: The import path of a wrapper for it
    """

    model: PPO
    SETTINGS = ("learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef", "policy_kwargs")

    def __init__(
        self, env_id: str, n_episodes: int = 100, wrapper: str | None = None, wrapper_kwargs: dict[str, Any] | None = None
    ):
        super().__init__()
        self.env_id, self.n_episodes = env_id, n_episodes
        self.wrapping: dict[str, Any] = {"wrapper_class": wrapper and import_path(wrapper), "wrapper_kwargs": wrapper_kwargs}

    def _on_training_start(self) -> None:
        env = make_vec_env(self.env_id, self.model.n_envs, self.model.seed, **self.wrapping)
        shapes = [get_obs_shape(each.observation_space) for each in (env, self.model)]
        if shapes[0] != shapes[1]:
            raise ValueError(f"{self.env_id} has observations of shape {shapes[0]}, not {shapes[1]}. Give it a wrapper.")
        settings = {name: getattr(self.model, name) for name in self.SETTINGS}
        source = PPO(self.model.policy_class, env, device=self.model.device, **settings)  # type: ignore[arg-type]
        source.learn(10**12, _EpisodeLimit(self.n_episodes))
        self.model.policy.load_state_dict(source.policy.state_dict())
        env.close()

    def _on_step(self) -> bool:
        return True


class BehaviourCloning(BaseCallback):
    """Before training starts, fits the policy to an expert's episodes in the model's envs. Those steps are not counted.

    :param expert: Any form of heuristic
    :param gradient_steps: How many steps of the policy's own optimiser to take, each on all the episodes
    """

    model: PPO

    def __init__(self, expert: Heuristic, n_episodes: int = 10, gradient_steps: int = 200):
        super().__init__()
        self.expert, self.n_episodes, self.gradient_steps = expert, n_episodes, gradient_steps

    def _on_training_start(self) -> None:
        observations, actions = self._demonstrations()
        policy = self.model.policy
        for _ in range(self.gradient_steps):
            policy.optimizer.zero_grad()
            policy.get_distribution(observations).log_prob(actions).mean().neg().backward()
            policy.optimizer.step()
        self.model._last_obs = self.training_env.reset()  # type: ignore[assignment]

    def _demonstrations(self) -> tuple[Any, th.Tensor]:
        env, obs = self.training_env, self.model._last_obs
        advisor, rng = Advisor(self.expert, env.action_space, env.num_envs), np.random.default_rng(self.model.seed)
        consultation = Consultation(advisor, env)
        seen, taken, n_ended = list[Any](), [], 0
        while n_ended < self.n_episodes:
            seen.append(obs)
            taken.append(act_on(consultation.ask(obs), advisor.action_space, rng))
            obs, _, dones, infos = env.step(taken[-1])  # type: ignore[assignment]
            consultation.note_step(dones, infos)
            n_ended += int(dones.sum())
        stacked = (
            {key: np.concatenate([step[key] for step in seen]) for key in obs}
            if isinstance(obs, dict)
            else np.concatenate(seen)
        )
        return obs_as_tensor(stacked, self.model.device), th.as_tensor(np.concatenate(taken), device=self.model.device)

    def _on_step(self) -> bool:
        return True


class FreshPriorities(BaseCallback):
    """Has PPO draw each minibatch in proportion to ``|TD error| * decay ** times replayed``, the paper's SE PPO."""

    model: PPO

    def __init__(self, decay: float = 0.9):
        super().__init__()
        self.decay = decay

    def _on_rollout_end(self) -> None:
        buffer = self.model.rollout_buffer
        following = np.concatenate([buffer.values[1:], self.locals["values"].cpu().numpy().T])
        goes_on = 1 - np.concatenate([buffer.episode_starts[1:], self.locals["dones"][None]])
        errors = buffer.rewards + buffer.gamma * goes_on * following - buffer.values
        self.priorities = np.abs(errors.T.ravel(), dtype=float) + 1e-8
        buffer.get = self._minibatches  # type: ignore[method-assign, assignment]

    def _minibatches(self, batch_size: int) -> Iterator[Any]:
        buffer = self.model.rollout_buffer
        if not buffer.generator_ready:
            next(type(buffer).get(buffer, 1))  # this flattens its arrays
        for _ in range(0, len(self.priorities), batch_size):
            indices = np.random.choice(len(self.priorities), batch_size, p=self.priorities / self.priorities.sum())
            np.multiply.at(self.priorities, indices, self.decay)
            yield buffer._get_samples(indices)

    def _on_training_end(self) -> None:
        vars(self.model.rollout_buffer).pop("get", None)

    def _on_step(self) -> bool:
        return True
