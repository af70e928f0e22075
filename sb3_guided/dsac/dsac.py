"""Distributional soft actor-critic with three refinements."""

import math
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import get_parameters_by_name, obs_as_tensor, polyak_update

from sb3_guided.buffers import GuidedReplayMixin
from sb3_guided.common.checks import check_numbers
from sb3_guided.common.clock import Clock, ClockMixin
from sb3_guided.common.optimizer import FusedAdam, apply_gradients
from sb3_guided.dsac.networks import GaussianActor, GaussianCritic
from sb3_guided.dsac.policies import CnnPolicy, DSACPolicy, MlpPolicy, MultiInputPolicy
from sb3_guided.functional.gaussian import SquashedSample, actor_gradient, critic_gradient, squashed_sample, twin_target


class DSAC(ClockMixin, GuidedReplayMixin, SAC):
    """DSAC-T (Duan et al., 2025). It takes every parameter of SB3's ``SAC``; those in the signature have other defaults.

    :param n_steps: By default 3, or 1 with a buffer that is not one of this package's
    :param ent_coef: As in SAC. A number is in the reward's units; the start of ``"auto_0.1"`` is in typical rewards
    :param target_update_interval: The number of updates between two moves of the target networks
    :param policy_delay: The number of updates of the critics for each one of the actor and of ``ent_coef``
    :param ent_coef_learning_rate: The step size for the logarithm of ``ent_coef``
    :param fit_reward_scale: Learn in multiples of the typical reward, so that the reward's units do not matter
    :param best_fraction: The share of each batch that comes from better-than-average episodes
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": MlpPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }
    action_space: spaces.Box
    policy: DSACPolicy
    actor: GaussianActor
    critic: GaussianCritic
    critic_target: GaussianCritic
    schedule_timesteps: int | None = None

    def __init__(
        self,
        policy: str | type[DSACPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 1e-3,
        *args: Any,
        tau: float = 0.02,
        n_steps: int | None = None,
        ent_coef: str | float = "auto_0.1",
        target_update_interval: int = 2,
        policy_delay: int = 2,
        ent_coef_learning_rate: float = 3e-3,
        fit_reward_scale: bool = True,
        best_fraction: float = 0.0,
        **kwargs: Any,
    ):
        self.policy_delay = policy_delay
        self.ent_coef_learning_rate = ent_coef_learning_rate
        self.fit_reward_scale = fit_reward_scale
        self.best_fraction = best_fraction
        self.clock = Clock()
        self._mean_square_reward = 0.0
        n_steps = self._default_n_steps(n_steps, 3, kwargs.get("replay_buffer_class"))
        kwargs.update(tau=tau, n_steps=n_steps, ent_coef=ent_coef, target_update_interval=target_update_interval)
        super().__init__(policy, env, learning_rate, *args, **kwargs)

    def _check_settings(self) -> None:
        """Called from ``_setup_model``, because ``load(**kwargs)`` bypasses ``__init__``."""
        check_numbers(self, "buffer_size batch_size n_steps policy_delay target_update_interval", 1, whole=True)
        check_numbers(self, "gradient_steps", -1, whole=True)
        check_numbers(self, "gamma tau best_fraction", 0, 1)
        check_numbers(self, "learning_starts ent_coef_learning_rate", 0)

    def _setup_model(self) -> None:
        self._check_settings()
        super()._setup_model()
        if self.ent_coef_optimizer is not None:
            self.ent_coef_optimizer = FusedAdam([self.log_ent_coef], lr=self.ent_coef_learning_rate)
        actor_target = self.policy.actor_target
        self.batch_norm_stats += get_parameters_by_name(self.actor, ["running_"])
        self.batch_norm_stats_target += get_parameters_by_name(actor_target, ["running_"])
        self._online_parameters: list[Any] = [*self.actor.parameters(), *self.critic.parameters()]
        self._target_parameters: list[Any] = [*actor_target.parameters(), *self.critic_target.parameters()]

    def return_distribution(
        self, observation: np.ndarray | dict[str, np.ndarray], action: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the discounted return, entropy bonus included, by the lower critic.

        :param observation: One observation or a batch, as for ``predict``
        :param action: An action in the env's units for each observation
        """
        self.policy.set_training_mode(False)
        obs, is_batch = self.policy.obs_to_tensor(observation)
        scaled = self.policy.scale_action(np.reshape(action, (-1, *self.action_space.shape)))
        with th.no_grad():
            means, sigmas = self.critic.distribution(obs, th.as_tensor(scaled, device=self.device).float().flatten(1))
        mean, lowest = means.cpu().min(dim=0)
        sigma = sigmas.cpu().gather(0, lowest[None])[0]
        return (mean.numpy(), sigma.numpy()) if is_batch else (mean.numpy()[0], sigma.numpy()[0])

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        with th.no_grad():
            scaled = self._explore(self.clock.steps < learning_starts).reshape(n_envs, *self.action_space.shape)
        if action_noise is not None:
            scaled = np.clip(scaled + action_noise(), -1, 1)
        return self.policy.unscale_action(scaled), scaled

    def _explore(self, warming_up: bool) -> np.ndarray:
        """Each env's next action, flat and in [-1, 1]."""
        if warming_up and not (self.use_sde and self.use_sde_at_warmup):
            return np.random.uniform(-1, 1, (self.n_envs, math.prod(self.action_space.shape))).astype(np.float32)
        obs = obs_as_tensor(self._last_obs, self.device)  # type: ignore[arg-type]
        if self.use_sde:
            return self.actor(obs).cpu().numpy()
        mean, log_std, _ = self.actor.trace(obs, exact=True)
        return th.normal(self._acting_mean(mean), log_std.exp()).tanh_().cpu().numpy()

    def _acting_mean(self, mean: th.Tensor) -> th.Tensor:
        return mean

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        assert self.replay_buffer is not None
        self.policy.set_training_mode(True)
        self._update_learning_rate([self.actor.optimizer, self.critic.optimizer])
        with th.no_grad():
            for _ in range(gradient_steps):
                batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
                self._n_updates += 1
                self._fit_unit(batch.rewards)
                self._backpropagate_critic(batch)
                apply_gradients(self.critic.optimizer, None)
                if self._n_updates % self.policy_delay == 0:
                    log_prob = self._backpropagate_actor(batch)
                    apply_gradients(self.actor.optimizer, None)
                    self._update_ent_coef(log_prob)
                if self._n_updates % self.target_update_interval == 0:
                    th._foreach_lerp_(self._target_parameters, self._online_parameters, self.tau)
                    polyak_update(self.batch_norm_stats, self.batch_norm_stats_target, 1.0)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _fit_unit(self, rewards: th.Tensor) -> None:
        """Follow the root mean square of the rewards upwards, in steps of at least a factor of two."""
        size = float(th.linalg.vector_norm(rewards, dtype=th.float64))
        if not math.isfinite(size):
            raise ValueError("The env returned a reward of NaN or inf. Make its rewards finite; the model is unharmed.")
        self._mean_square_reward += (size**2 / len(rewards) - self._mean_square_reward) / min(self._n_updates, 100)
        typical = math.sqrt(self._mean_square_reward)
        if self.fit_reward_scale and typical > 2 * float(self.critic.reward_scale):
            self.critic.rescale(typical)
            self.critic_target.rescale(typical)

    @property
    def _alpha(self) -> float:
        """The entropy coefficient, in the critics' unit."""
        if self.log_ent_coef is None:
            return float(self.ent_coef_tensor) / self.critic.unit
        return math.exp(self.log_ent_coef.item())

    def _backpropagate_critic(self, batch: Any) -> None:
        target, drawn_target = self._targets(batch)
        means, sigmas, backward = self.critic.trace(batch.observations, batch.actions, learn=True)
        mean_sigma = self.critic.mean_sigma
        mean_sigma.lerp_(sigmas.mean(dim=1, keepdim=True), self.tau if mean_sigma.any() else 1.0)
        on_means, on_sigmas = critic_gradient(means, sigmas, target, drawn_target, mean_sigma)
        backward(on_means.div_(len(target)), on_sigmas.div_(len(target)))
        self.logger.record("train/critic_loss", float(th.dist(means, target) * self.critic.unit) ** 2 / means.numel())

    def _targets(self, batch: Any) -> tuple[th.Tensor, th.Tensor]:
        """The soft Bellman target from the next return's mean, and from a draw of it, each ``(batch,)``."""
        mean, log_std, _ = self.policy.actor_target.trace(batch.next_observations)
        sample = squashed_sample(mean, log_std, th.randn_like(mean))
        means, sigmas, _ = self.critic_target.trace(batch.next_observations, sample.actions)
        following = th.stack(twin_target(means, sigmas, th.randn_like(sample.log_prob))).sub_(
            sample.log_prob, alpha=self._alpha
        )
        discounts = (1 - batch.dones) * (self.gamma if batch.discounts is None else batch.discounts)
        target, drawn_target = th.addcmul(batch.rewards.T / self.critic.unit, discounts.T, following)
        return target, drawn_target

    def _backpropagate_actor(self, batch: Any) -> float:
        """Set the gradients of the actor's loss, and return the mean log-probability of its actions."""
        mean, log_std, backward = self.actor.trace(batch.observations, learn=True)
        sample, on_mean, on_log_std = self._policy_gradient(batch, mean, log_std)
        backward(on_mean.div_(len(mean)), on_log_std.div_(len(mean)))
        return float(sample.log_prob.mean())

    def _policy_gradient(self, batch: Any, mean: th.Tensor, log_std: th.Tensor) -> tuple[SquashedSample, th.Tensor, th.Tensor]:
        """Sampled actions, and the gradients of each one's loss on the policy's mean and log standard deviation."""
        sample = squashed_sample(mean, log_std, th.randn_like(mean))
        value, slope = self.critic.value_and_slope(batch.observations, sample.actions)
        alpha = self._alpha
        self.logger.record("train/actor_loss", -float(value.sub_(sample.log_prob, alpha=alpha).mean()) * self.critic.unit)
        return sample, *actor_gradient(sample, slope, alpha)

    def _update_ent_coef(self, log_prob: float) -> None:
        if self.ent_coef_optimizer is not None and self.log_ent_coef is not None:
            self.log_ent_coef.grad = th.full_like(self.log_ent_coef, -log_prob - float(self.target_entropy))
            self.ent_coef_optimizer.param_groups[0]["lr"] = self.ent_coef_learning_rate
            apply_gradients(self.ent_coef_optimizer, None)

    def dump_logs(self) -> None:
        self.logger.record("train/ent_coef", self._alpha * self.critic.unit)
        self.logger.record("train/return_std", float(self.critic.mean_sigma.mean()) * self.critic.unit)
        self.logger.record("train/reward_scale", self.critic.unit)
        super().dump_logs()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_online_parameters", "_target_parameters"]
