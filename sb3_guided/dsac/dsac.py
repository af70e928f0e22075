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
from stable_baselines3.common.utils import obs_as_tensor

from sb3_guided.buffers import GuidedReplayMixin
from sb3_guided.common.checks import check_numbers
from sb3_guided.common.clock import ClockMixin
from sb3_guided.common.scaling import ScalingMixin
from sb3_guided.common.updates import CompileMode, UpdateMixin
from sb3_guided.dsac.networks import GaussianActor, GaussianCritic
from sb3_guided.dsac.policies import CnnPolicy, DSACPolicy, MlpPolicy, MultiInputPolicy
from sb3_guided.functional.gaussian import actor_loss, critic_loss, squashed_sample, temperature_loss, twin_target
from sb3_guided.guidance.race import FREE
from sb3_guided.nn.optimizer import FusedAdam, follow


class DSAC(UpdateMixin, ClockMixin, ScalingMixin, GuidedReplayMixin, SAC):
    """DSAC-T (Duan et al., 2025). It takes every parameter of SB3's ``SAC``; those in the signature have other defaults.

    :param gradient_steps: By default one for each env; or 1, with another ``train_freq``
    :param n_steps: By default 3, or 1 with a buffer that is not one of this package's
    :param ent_coef: As in SAC. A number is in the reward's units; the start of ``"auto_0.1"`` is in typical rewards
    :param target_update_interval: The number of updates between two moves of the target networks
    :param policy_delay: The number of updates of the critics for each one of the actor and of ``ent_coef``
    :param ent_coef_learning_rate: The step size for the logarithm of ``ent_coef``
    :param fit_reward_scale: Learn in multiples of the typical reward, so that the reward's units do not matter
    :param best_fraction: The share of each batch that comes from better-than-average episodes
    :param recency: How much replay favours newer transitions; 0 is not at all. See :class:`GuidedReplayBuffer`
    :param even_fraction: The share of each batch that ignores ``recency``, so that early failures are not forgotten
    :param average_actor: Have ``predict`` use a running average of the actor's weights, which varies less. Not with gSDE
    :param compile_updates: Whether to compile the update. ``"auto"`` does where the run is long enough to repay it
    :param normalize_observations: Standardise ``Box`` observations inside the policy, by statistics that are saved with it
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

    def __init__(
        self,
        policy: str | type[DSACPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 128,
        *args: Any,
        tau: float = 0.05,
        n_steps: int | None = None,
        ent_coef: str | float = "auto_0.1",
        target_update_interval: int = 2,
        policy_delay: int = 2,
        ent_coef_learning_rate: float = 3e-3,
        fit_reward_scale: bool = True,
        best_fraction: float = 0.0,
        recency: float = 5.0,
        even_fraction: float = 0.33,
        average_actor: bool = True,
        compile_updates: CompileMode = "auto",
        normalize_observations: bool = True,
        **kwargs: Any,
    ):
        self.policy_delay = policy_delay
        self.ent_coef_learning_rate = ent_coef_learning_rate
        self.fit_reward_scale = fit_reward_scale
        self.best_fraction = best_fraction
        self.recency = recency
        self.even_fraction = even_fraction
        self.average_actor = average_actor
        self._mean_square_reward = 0.0
        n_steps = self._default_n_steps(n_steps, 3, kwargs.get("replay_buffer_class"))
        kwargs.update(tau=tau, n_steps=n_steps, ent_coef=ent_coef, target_update_interval=target_update_interval)
        kwargs.update(compile_updates=compile_updates, normalize_observations=normalize_observations)
        super().__init__(policy, env, learning_rate, buffer_size, learning_starts, batch_size, *args, **kwargs)
        self._keep_pace_with_envs(kwargs.get("gradient_steps"), kwargs.get("train_freq", 1) == 1 and len(args) < 3)

    def _check_settings(self) -> None:
        """Called from ``_setup_model``, because ``load(**kwargs)`` bypasses ``__init__``."""
        check_numbers(self, "buffer_size batch_size n_steps policy_delay target_update_interval", 1, whole=True)
        check_numbers(self, "gradient_steps", -1, whole=True)
        check_numbers(self, "gamma tau best_fraction even_fraction", 0, 1)
        check_numbers(self, "learning_starts ent_coef_learning_rate recency", 0)

    def _setup_model(self) -> None:
        self._check_settings()
        super()._setup_model()
        if self.ent_coef_optimizer is not None:
            self.ent_coef_optimizer = FusedAdam([self.log_ent_coef], lr=self.ent_coef_learning_rate)
        self._reward_power = th.tensor(self._mean_square_reward, device=self.device)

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
            means, sigmas = self.critic.distribution(
                obs, self._for_critics(th.as_tensor(scaled, device=self.device).float().flatten(1))
            )
        mean, lowest = (self.critic.unit * means).cpu().min(dim=0)
        sigma = (self.critic.unit * sigmas).cpu().gather(0, lowest[None])[0]
        return (mean.numpy(), sigma.numpy()) if is_batch else (mean.numpy()[0], sigma.numpy()[0])

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        with th.no_grad():
            scaled = self._explore(self.clock.steps < learning_starts).reshape(n_envs, *self.action_space.shape)
        if action_noise is not None:
            scaled = np.clip(scaled + action_noise(), -1, 1)
        return self._steer(scaled)

    def _steer(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actions for the env and for the buffer, given the actor's. A policy that was guided may have a window."""
        if (copy := self.policy.rule_copy) is not None:
            copy.dial.rung = FREE
            own = copy.out_of_window(th.as_tensor(own, device=self.device).flatten(1)).cpu().numpy().reshape(own.shape)
        return self.policy.unscale_action(own), own

    def _for_critics(self, actions: th.Tensor) -> th.Tensor:
        """Actions that were taken, as the actor would have given them."""
        return actions if self.policy.rule_copy is None else self.policy.rule_copy.into_window(actions)

    def _explore(self, warming_up: bool) -> np.ndarray:
        """Each env's next action, flat and in [-1, 1]."""
        if warming_up and not (self.use_sde and self.use_sde_at_warmup):
            return np.random.uniform(-1, 1, (self.n_envs, math.prod(self.action_space.shape))).astype(np.float32)
        obs = obs_as_tensor(self._last_obs, self.device)  # type: ignore[arg-type]
        if self.use_sde:
            return self.actor(obs).cpu().numpy()
        return self.updates.act(self._act, self.actor, obs, self._noise(self.n_envs), self._acting_guidance()).cpu().numpy()

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        coefficient = self.ent_coef_tensor if self.log_ent_coef is None else self.log_ent_coef
        coefficient.data = coefficient.data.to(self.device)  # load() puts it on a GPU even where "auto" then chose the CPU
        return super()._setup_learn(*args, **kwargs)

    def _noise(self, n_rows: int) -> th.Tensor:
        """Drawn outside what is compiled, so that a seed gives the same numbers either way."""
        return th.randn(n_rows, math.prod(self.action_space.shape), device=self.device)

    def _acting_guidance(self) -> Any:
        """What a guided subclass needs in :meth:`_acting_mean`."""

    def _act(self, obs: Any, noise: th.Tensor, guidance: Any) -> th.Tensor:
        mean, log_std = self.actor.gaussian(obs)
        return th.addcmul(self._acting_mean(mean, guidance), noise, log_std.exp()).tanh()

    def _acting_mean(self, mean: th.Tensor, guidance: Any) -> th.Tensor:
        return mean

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        assert self.replay_buffer is not None
        self._update_learning_rate([self.actor.optimizer, self.critic.optimizer])
        if self.ent_coef_optimizer is not None:
            self.ent_coef_optimizer.param_groups[0]["lr"] = self.ent_coef_learning_rate
        if self.fit_reward_scale and self._rewards_have_shrunk():
            # The values shrink along with the unit. To keep them would take weights too large to train.
            for scale in (self._reward_power, self.critic.reward_scale, self.critic_target.reward_scale):
                scale.zero_()
        self.actor.set_averaging(self.average_actor and not self.use_sde)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            self._n_updates += 1
            noises = self._noise(batch_size), th.randn(batch_size, device=self.device)
            self.updates.update(self._update_critics, batch, noises, 1 / min(self._n_updates, 100))
            if self._n_updates % self.policy_delay == 0:
                self.updates.update(self._update_actor, batch, self._noise(batch_size), self._loss_weights())
            if self._n_updates % self.target_update_interval == 0:
                self.updates.update(self._update_targets)
            self.actor.update_average(self._n_updates)
        self._finish_training()

    @property
    def _alpha(self) -> th.Tensor:
        """The entropy coefficient, in the critics' unit."""
        return self.ent_coef_tensor / self.critic.unit if self.log_ent_coef is None else self.log_ent_coef.detach().exp()[0]

    def _update_critics(self, batch: Any, noises: tuple[th.Tensor, th.Tensor], averaging_rate: Any) -> None:
        if self.fit_reward_scale:
            self._fit_unit(batch.rewards, averaging_rate)
        self.updates.descend(self.critic.optimizer, self.updates.note("train/critic_loss", self._critic_loss(batch, *noises)))

    def _fit_unit(self, rewards: th.Tensor, averaging_rate: Any) -> None:
        """Follow the root mean square of the rewards upwards, in steps of at least a factor of two."""
        typical = self._reward_power.lerp_(rewards.square().mean(), averaging_rate).sqrt()
        if self.updates.might(grown := typical > 2 * self.critic.reward_scale):
            reward_scale = typical.where(grown, self.critic.reward_scale)
            self.critic.rescale(reward_scale)
            self.critic_target.rescale(reward_scale)

    def _critic_loss(self, batch: Any, action_noise: th.Tensor, return_noise: th.Tensor) -> th.Tensor:
        with th.no_grad():
            actions, log_prob = squashed_sample(*self.policy.actor_target.gaussian(batch.next_observations), action_noise)
            next_returns = th.stack(
                twin_target(*self.critic_target.distribution(batch.next_observations, actions), return_noise)
            )
            discounts = self._discounts(batch)
            target, drawn_target = batch.rewards.T / self.critic.unit + discounts.T * (next_returns - self._alpha * log_prob)
        means, sigmas = self.critic.distribution(batch.observations, self._for_critics(batch.actions))
        mean_sigma = self.critic.mean_sigma
        mean_sigma.lerp_(sigmas.detach().mean(dim=1, keepdim=True), th.where(mean_sigma > 0, self.tau, 1.0))
        return critic_loss(means, sigmas, target, drawn_target, mean_sigma).sum() / len(target)

    def _update_actor(self, batch: Any, noise: th.Tensor, weights: dict[str, Any]) -> None:
        loss, log_prob = self._actor_loss(batch, *self.actor.gaussian(batch.observations), noise, weights)
        self.updates.descend(self.actor.optimizer, self.updates.note("train/actor_loss", loss))
        if self.ent_coef_optimizer is not None and self.log_ent_coef is not None:
            loss = temperature_loss(self.log_ent_coef, log_prob, float(self.target_entropy))
            self.updates.descend(self.ent_coef_optimizer, loss)

    def _actor_loss(
        self, batch: Any, mean: th.Tensor, log_std: th.Tensor, noise: th.Tensor, weights: dict[str, Any]
    ) -> tuple[th.Tensor, th.Tensor]:
        """The loss, given the actor's Gaussians on the batch; and the log-probabilities of the actions that it drew."""
        actions, log_prob = squashed_sample(mean, log_std, noise)
        values, _ = self.critic.distribution(batch.observations, actions)
        return actor_loss(values, log_prob, self._alpha).mean(), log_prob

    def _update_targets(self) -> None:
        follow(self.policy.actor_target, self.actor, self.tau)
        follow(self.critic_target, self.critic, self.tau)

    def dump_logs(self, *args: Any) -> None:
        unit = self.critic.unit
        self.logger.record("train/ent_coef", float(self._alpha * unit))
        self.logger.record("train/return_std", float(self.critic.mean_sigma.mean() * unit))
        self.logger.record("train/reward_scale", float(unit))
        super().dump_logs()

    def set_parameters(self, *args: Any, **kwargs: Any) -> None:
        super().set_parameters(*args, **kwargs)
        if not self.average_actor:
            self.actor.set_averaging(False)

    def save(self, *args: Any, **kwargs: Any) -> None:
        self._mean_square_reward = self._reward_power.item()  # a checkpoint's plain data must not name a device
        super().save(*args, **kwargs)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_reward_power"]
