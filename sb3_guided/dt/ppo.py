"""PPO whose actions a subclass steers, with its update written as one loss."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import explained_variance, obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv

from sb3_guided.common.choosing import ChoosingMixin
from sb3_guided.common.updates import UpdateMixin
from sb3_guided.common.watch import WatchMixin
from sb3_guided.dt.distributions import simplify_distribution
from sb3_guided.dt.policies import CnnDTPPOPolicy, DTPPOPolicy, MultiInputDTPPOPolicy
from sb3_guided.functional.choices import CHOICE_SPACES, forbid
from sb3_guided.functional.observations import each
from sb3_guided.functional.ppo import approximate_kl, clipped_loss


class BiasedPPO(UpdateMixin, WatchMixin, ChoosingMixin, PPO):
    """SB3's ``PPO``. For discrete actions, each step's :meth:`_bias` joins its logits, in acting and in updates.

    ``Box`` actions are drawn for bounds of [-1, 1], and then pass through :meth:`_steer`. There a step's bias is 1 if the
    draw had a bearing on what the env was sent, and else 0.
    """

    action_kind = (*CHOICE_SPACES, spaces.Box)
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": DTPPOPolicy,
        "CnnPolicy": CnnDTPPOPolicy,
        "MultiInputPolicy": MultiInputDTPPOPolicy,
    }
    policy: Any

    def _setup_model(self) -> None:
        if self.use_sde and isinstance(self.action_space, spaces.Box):
            raise ValueError(f"{type(self).__name__} draws each action's noise by itself. Set use_sde=False.")
        super()._setup_model()
        simplify_distribution(self.policy)  # it may be a stock one
        self.rollout_buffer._get_samples = partial(self._minibatch, self.rollout_buffer._get_samples)  # type: ignore[method-assign]

    def _minibatch(self, get_samples: Callable[..., Any], indices: np.ndarray, *args: Any) -> Any:
        """No rollout buffer of SB3's says which steps it drew, and their biases are needed."""
        self._drawn = indices
        return get_samples(indices, *args)

    def _bias(self, logits: np.ndarray) -> np.ndarray:
        """``(n_envs, n_choices)``, for the envs' current observations. It is called once per step."""
        raise NotImplementedError

    def _steer(self, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In its place for ``Box`` actions: those for the envs, and whether each draw had a bearing on them."""
        raise NotImplementedError

    def _act(self, obs: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The actions to learn from, those for the envs, and the biases."""
        if isinstance(self.action_space, spaces.Box):
            noise = th.randn(self.n_envs, self.policy.action_dist.action_dim, device=self.device)
            drawn = self.updates.act(self._draw, self.policy, obs, noise).cpu().numpy()
            actions, counted = self._steer(drawn.clip(-1, 1).reshape(-1, *self.action_space.shape))
            return drawn, actions, counted[:, None]
        logits = self.updates.act(self.policy.action_values, self.policy, obs).cpu().numpy()
        bias = forbid(self._bias(logits), self._legal)
        # A race of exponential clocks, with the draws that torch.multinomial would make.
        indices = self.choices.best(logits + bias - np.log(th.empty(logits.shape).exponential_().numpy()))
        return indices, self.choices.actions(indices), bias

    def _draw(self, obs: Any, noise: th.Tensor) -> th.Tensor:
        gaussian = self.policy.get_distribution(obs)
        return th.addcmul(gaussian.mean, noise, gaussian.log_std.exp())

    def _count_updates(self, n_timesteps: int) -> float:
        return n_timesteps * self.n_epochs / self.batch_size

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> bool:
        return self._watching(partial(self._collect, *args, **kwargs))

    def _collect(self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int) -> bool:
        """As in SB3, but values and log-probabilities are worked out afterwards, for many steps at once."""
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        biases, unknown = [], th.zeros(self.n_envs)
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):  # noqa: B007  # callbacks read it
            obs_tensor = obs_as_tensor(self._last_obs, self.device)  # type: ignore[arg-type]
            actions, clipped_actions, bias = self._act(obs_tensor)
            biases.append(bias)
            new_obs, rewards, dones, infos = env.step(clipped_actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)
            cut_off = self._lost_track
            for index in dones.nonzero()[0]:
                if infos[index].get("TimeLimit.truncated") and (last := infos[index].get("terminal_observation")) is not None:
                    rewards[index] += self.gamma * self._values(self.policy.obs_to_tensor(last)[0]).item()
            if cut_off:
                rewards += self.gamma * ~dones * self._values(obs_as_tensor(new_obs, self.device)).cpu().numpy()[:, 0]  # type: ignore[arg-type]
            rollout_buffer.add(self._last_obs, actions, rewards, self._last_episode_starts, unknown, unknown)  # type: ignore[arg-type]
            self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
            if cut_off:
                self._reset_envs()
        self._evaluate_rollout(rollout_buffer, np.array(biases, dtype=np.float32))
        values = self._values(obs_as_tensor(self._last_obs, self.device))  # type: ignore[arg-type]
        rollout_buffer.compute_returns_and_advantage(last_values=values, dones=self._last_episode_starts)  # type: ignore[arg-type]
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    @th.no_grad()
    def _values(self, obs: Any) -> th.Tensor:
        return self.policy.predict_values(obs)

    @th.no_grad()
    def _evaluate_rollout(self, buffer: RolloutBuffer, biases: np.ndarray) -> None:
        def rows(array: Any) -> Any:
            return each(lambda part: th.as_tensor(part[steps], device=self.device).flatten(0, 1), array)

        length = max(256 // self.n_envs, 1)
        for steps in (slice(start, start + length) for start in range(0, len(biases), length)):
            values, log_probs, _ = self._evaluate_actions(rows(buffer.observations), rows(buffer.actions), rows(biases))
            buffer.values[steps], buffer.log_probs[steps] = (
                one.view(-1, self.n_envs).cpu().numpy() for one in (values, log_probs)
            )
        self._biases = buffer.swap_and_flatten(biases)

    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        schedules: Any = {"clip_range": self.clip_range, "clip_range_vf": self.clip_range_vf}
        ranges = {name: schedule(self._current_progress_remaining) for name, schedule in schedules.items() if schedule}
        for _ in range(self.n_epochs):
            self._n_updates += 1
            if not self._train_epoch(ranges | self._loss_weights()):
                break
        for name, value in ranges.items():
            self.logger.record(f"train/{name}", value)
        buffer = self.rollout_buffer
        self.logger.record("train/explained_variance", explained_variance(buffer.values.flatten(), buffer.returns.flatten()))
        self.policy.set_training_mode(False)
        self._finish_training()

    def _loss_weights(self) -> dict[str, Any]:
        return {"ent_coef": self.ent_coef}

    def _train_epoch(self, settings: dict[str, Any]) -> bool:
        """Whether it ran to its end. Only ``target_kl`` makes the host wait for the device."""
        for batch in self.rollout_buffer.get(self.batch_size):
            bias = th.as_tensor(self._biases[self._drawn], device=self.device)
            if self.target_kl is not None and self.updates.act(self._kl, self.policy, batch, bias) > 1.5 * self.target_kl:
                return False
            self.updates.update(self._update, batch, bias, settings)
        return True

    def _evaluate_actions(self, obs: Any, actions: th.Tensor, bias: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        if isinstance(self.action_space, spaces.Box):
            values, log_probs, entropies = self.policy.evaluate_actions(obs, actions)
            return values, log_probs * bias[:, 0], entropies
        self.policy.action_dist.bias = bias
        return self.policy.evaluate_actions(obs, actions)

    def _evaluate(self, batch: Any, bias: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        """The values, the logarithms of the probability ratios, and the entropies."""
        values, log_probs, entropies = self._evaluate_actions(batch.observations, batch.actions, bias)
        return values.flatten(), log_probs - batch.old_log_prob, entropies

    def _kl(self, batch: Any, bias: th.Tensor) -> th.Tensor:
        self.policy.set_training_mode(False)
        return approximate_kl(self._evaluate(batch, bias)[1])

    def _update(self, batch: Any, bias: th.Tensor, settings: dict[str, Any]) -> None:
        loss = self.updates.note("train/loss", self._loss(batch, bias, settings))
        self.updates.descend(self.policy.optimizer, loss, self.max_grad_norm)

    def _loss(self, batch: Any, bias: th.Tensor, settings: dict[str, Any]) -> th.Tensor:
        note, advantages = self.updates.note, batch.advantages
        values, log_ratios, entropies = self._evaluate(batch, bias)
        ratios = log_ratios.exp()
        if self.normalize_advantage and len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        if (limit := settings.get("clip_range_vf")) is not None:
            values = batch.old_values + (values - batch.old_values).clamp(-limit, limit)
        policy_loss = note("train/policy_gradient_loss", clipped_loss(ratios, advantages, settings["clip_range"]).mean())
        value_loss = note("train/value_loss", th.nn.functional.mse_loss(values, batch.returns))
        entropy_loss = note("train/entropy_loss", -entropies.mean())
        note("train/approx_kl", approximate_kl(log_ratios.detach()))
        note("train/clip_fraction", ((ratios.detach() - 1).abs() > settings["clip_range"]).float().mean())
        return policy_loss + settings["ent_coef"] * entropy_loss + self.vf_coef * value_loss

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_biases", "_drawn"]
