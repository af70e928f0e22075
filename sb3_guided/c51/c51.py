"""Categorical DQN."""

from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import obs_as_tensor

from sb3_guided.buffers import GuidedReplayMixin
from sb3_guided.c51.policies import C51Policy, CategoricalQNetwork, CnnPolicy, MlpPolicy, MultiInputPolicy
from sb3_guided.c51.support import Support
from sb3_guided.common.checks import check_numbers, refuse_raw_minigrid
from sb3_guided.common.q_learning import QLearner
from sb3_guided.common.updates import CompileMode
from sb3_guided.functional.categorical import (
    advantage_terms,
    cross_entropy,
    expectation,
    mean_error_loss,
    of_choices,
    project,
    relative_boltzmann,
)
from sb3_guided.functional.choices import CHOICE_SPACES, forbid


class C51(GuidedReplayMixin, QLearner):
    """Categorical DQN (Bellemare, Dabney and Munos, 2017). Parameters not listed here are those of SB3's ``DQN``.

    :param gradient_steps: By default one for each env; or 1, with another ``train_freq``
    :param n_steps: By default 5, or 1 with a buffer that is not one of this package's
    :param v_min: The lowest return that the distributions cover. ``None`` fits it to the task
    :param v_max: The highest, likewise
    :param action_gap: Each target is lowered by this share of how far its action falls short of the best one
        (advantage learning). The best action keeps its value, and stands out from the others. By default 0.7,
        or 0 with HER, which it slows down
    :param mean_loss: The weight of half the squared error of the distribution's mean, as a share of the support's width.
        Cross-entropy alone does not see how far off a prediction is. By default 1000 while all rewards are costs, or
        where an action has several parts; and else 0
    :param best_fraction: The share of each batch that comes from better-than-average episodes
    :param recency: How much replay favours newer transitions; 0 is not at all. See :class:`GuidedReplayBuffer`
    :param novelty_bonus: A training reward for rarely tried actions, for tasks whose observations repeat exactly
    :param exploration_spread: With several envs, the first explores at the rate epsilon and the last at
        ``epsilon ** (1 + exploration_spread)``, so that some of them show what the greedy policy gets wrong
    :param exploration_temperature: If set, exploring steps shun actions that are worth far less than the best one,
        such as fatal ones. An action worth nothing is ``exp(1 / temperature)`` times rarer than the best
    :param average_q_net: Have ``predict`` use a running average of the network's weights, which varies less
    :param leave_loops: Where steps cost and episodes can be ended, an env that goes round in a circle is led to the nearest
        exit or untried action. It needs observations that repeat exactly
    :param schedule_timesteps: The run length that ``exploration_fraction`` is a share of. By default that of the first
        ``learn`` call; set it when you train in several calls
    :param compile_updates: Whether to compile the update. ``"auto"`` does where the run is long enough to repay it
    :param normalize_observations: Standardise ``Box`` observations inside the policy, by statistics that are saved with it
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": MlpPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }
    action_kind = CHOICE_SPACES
    policy: C51Policy
    q_net: CategoricalQNetwork
    q_net_target: CategoricalQNetwork

    def __init__(
        self,
        policy: str | type[C51Policy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 200_000,
        learning_starts: int = 100,
        batch_size: int = 64,
        tau: float = 1.0,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 4,
        gradient_steps: int | None = None,
        replay_buffer_class: type[ReplayBuffer] | None = None,
        replay_buffer_kwargs: dict[str, Any] | None = None,
        optimize_memory_usage: bool = False,
        n_steps: int | None = None,
        target_update_interval: int = 80,
        exploration_fraction: float = 0.2,
        exploration_initial_eps: float = 1.0,
        exploration_final_eps: float = 0.02,
        max_grad_norm: float | None = None,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
        *,
        v_min: float | None = None,
        v_max: float | None = None,
        action_gap: float | None = None,
        mean_loss: float | None = None,
        best_fraction: float = 0.25,
        recency: float = 4.0,
        novelty_bonus: float = 0.0,
        exploration_spread: float = 4.0,
        exploration_temperature: float | None = None,
        leave_loops: bool = True,
        average_q_net: bool = True,
        schedule_timesteps: int | None = None,
        compile_updates: CompileMode = "auto",
        normalize_observations: bool = True,
    ):
        refuse_raw_minigrid(env)
        self.v_min = v_min
        self.v_max = v_max
        self.action_gap = self._default_action_gap(0.7, replay_buffer_class) if action_gap is None else action_gap
        self.mean_loss = mean_loss
        self.best_fraction = best_fraction
        self.recency = recency
        self.novelty_bonus = novelty_bonus
        self.exploration_spread = exploration_spread
        self.exploration_temperature = exploration_temperature
        self.support: Support | None = None
        super().__init__(
            policy,
            env,
            learning_rate=learning_rate,
            buffer_size=buffer_size,
            learning_starts=learning_starts,
            batch_size=batch_size,
            tau=tau,
            gamma=gamma,
            train_freq=train_freq,
            gradient_steps=1 if gradient_steps is None else gradient_steps,
            replay_buffer_class=replay_buffer_class,
            replay_buffer_kwargs=replay_buffer_kwargs,
            optimize_memory_usage=optimize_memory_usage,
            n_steps=self._default_n_steps(n_steps, 5, replay_buffer_class),
            target_update_interval=target_update_interval,
            exploration_fraction=exploration_fraction,
            exploration_initial_eps=exploration_initial_eps,
            exploration_final_eps=exploration_final_eps,
            max_grad_norm=max_grad_norm,
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            policy_kwargs=policy_kwargs,
            verbose=verbose,
            seed=seed,
            device=device,
            _init_setup_model=_init_setup_model,
            leave_loops=leave_loops,
            average_q_net=average_q_net,
            schedule_timesteps=schedule_timesteps,
            compile_updates=compile_updates,
            normalize_observations=normalize_observations,
        )
        self._keep_pace_with_envs(gradient_steps, train_freq == 4)

    def _check_settings(self) -> None:
        """Called from ``_setup_model``, because ``load(**kwargs)`` bypasses ``__init__``."""
        check_numbers(self, "buffer_size batch_size n_steps", 1, whole=True)
        check_numbers(self, "gradient_steps", -1, whole=True)
        check_numbers(self, "gamma tau action_gap best_fraction exploration_initial_eps exploration_final_eps", 0, 1)
        check_numbers(self, "learning_starts target_update_interval exploration_fraction exploration_spread", 0)
        check_numbers(self, "recency novelty_bonus", 0)
        check_numbers(self, "mean_loss", 0, optional=True)
        check_numbers(self, "max_grad_norm exploration_temperature schedule_timesteps", 1e-9, optional=True)
        check_numbers(self, "v_min v_max", optional=True)
        if self.v_min is not None and self.v_max is not None and self.v_min >= self.v_max:
            raise ValueError(f"v_min={self.v_min} must be below v_max={self.v_max}. Leave both out to have them fitted.")

    def _setup_model(self) -> None:
        self._check_settings()
        super()._setup_model()
        if self.support is None or (self.support.v_min, self.support.v_max) != (self.v_min, self.v_max):
            self.support = Support(self.v_min, self.v_max)
        self.support.to(self.device)
        self._unit_atoms = th.linspace(0, 1, self.q_net.n_atoms, device=self.device)
        self._place_atoms()
        self.q_net_target.atoms.copy_(self.q_net.atoms)
        self._exploration_powers = 1 + self.exploration_spread * np.linspace(0, 1, self.n_envs)[:, None]

    def _encoded_space(self) -> spaces.Space[Any]:
        space = self.observation_space
        return spaces.Discrete(space.n) if isinstance(space, spaces.Discrete) else space  # the network subtracts its start

    def _place_atoms(self) -> None:
        """Stretch the online network's atoms over the support, which leaves its greedy actions as they are.

        The target network keeps its own until it is next updated, so the targets do not move with them.
        """
        assert self.support is not None
        self.q_net.atoms.copy_(self.support.atoms(self._unit_atoms))

    def return_distribution(self, observation: np.ndarray | dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The predicted distribution of the discounted return, for each action.

        :param observation: One observation or a batch, as for ``predict``
        :return: The atoms, ``(n_atoms,)``, and their probabilities, ``([batch,] n_actions, n_atoms)``. Where an action has
            several parts, there is a row for each choice of each
        """
        self.policy.set_training_mode(False)
        obs, is_batch = self.policy.obs_to_tensor(observation)
        with th.no_grad():
            probs = self.policy.deployed_q_net.probabilities(obs).cpu().numpy()
        return self.q_net.atoms.cpu().numpy().copy(), probs if is_batch else probs[0]

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        assert self.support is not None
        self.support.cover(self.q_net.atoms)  # weights from set_parameters bring their own atoms
        self._place_atoms()
        return super()._setup_learn(*args, **kwargs)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.support is not None
        if (self.v_min is None or self.v_max is None) and self._rewards_have_shrunk():
            self.support.start_over()
            self._place_atoms()
            self.q_net_target.atoms.copy_(self.q_net.atoms)
        super().train(gradient_steps, batch_size)
        self.policy.deployed_q_net.atoms.copy_(self.q_net.atoms)

    def _update_target(self) -> None:
        assert self.support is not None
        super()._update_target()
        self.q_net_target.atoms.lerp_(self.q_net.atoms, self.tau)
        self.support.warn_of_clipping()

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        indices = self._choose(1.0 if self.clock.steps < learning_starts else self.exploration_rate)
        actions = self.choices.actions(self._out_of_loops(indices) if self.exploration_temperature is None else indices)
        return actions, actions

    def _choose(self, epsilon: float) -> np.ndarray:
        """The index of each env's choice for each part of its action. Each part explores by itself."""
        exploring = np.random.random((self.n_envs, self.choices.n_parts)) < self._exploration_rates(epsilon)
        n_exploring = np.count_nonzero(exploring)
        probs = None
        if n_exploring < exploring.size or self.exploration_temperature is not None:
            obs = obs_as_tensor(self._last_obs, self.device)  # type: ignore[arg-type]
            probs = self.updates.act(self.q_net.probabilities, self.q_net, obs)
        indices = np.zeros(exploring.shape, dtype=np.int64) if probs is None else self._exploit(probs)
        if not n_exploring:
            return indices
        weights = self._exploration_weights(probs)
        # A race of exponential clocks: each action comes first in proportion to its weight.
        return np.where(
            exploring, self.choices.best(weights / np.random.standard_exponential(weights.shape), self._legal), indices
        )

    def _exploration_rates(self, epsilon: float) -> np.ndarray:
        """Each env's chance of an exploring step, ``(n_envs, 1)``; or each of its parts'."""
        return epsilon**self._exploration_powers

    def _exploration_weights(self, probs: th.Tensor | None) -> np.ndarray:
        """How likely each choice is on an exploring step, up to a factor, ``(n_envs, n_choices)``."""
        if probs is None or self.exploration_temperature is None:
            return np.ones((self.n_envs, self.choices.n))
        return relative_boltzmann(probs, self.exploration_temperature).cpu().numpy()

    def _exploit(self, probs: th.Tensor) -> np.ndarray:
        """The indices of each env's best legal choices, given their return distributions."""
        return self.choices.best(probs.cpu().numpy() @ np.arange(probs.shape[-1]), self._legal)

    def _loss_weights(self) -> dict[str, Any]:
        """``mean`` is the share of :meth:`_mean_weight` that applies."""
        return {"mean": 1.0}

    def _mean_weight(self, support: Support) -> th.Tensor | float:
        """By default the loss on the mean is for actions of several parts, and for rewards that are all costs."""
        if self.mean_loss is not None:
            return self.mean_loss
        return 1000.0 if self.choices.n_parts > 1 else 1000.0 * support.only_costs

    def _outputs(self, obs: Any) -> th.Tensor:
        return self.q_net.logits(obs)

    def _loss(self, batch: Any, logits: th.Tensor, weights: dict[str, Any]) -> th.Tensor:
        assert self.support is not None
        mean_weight = weights["mean"] * self._mean_weight(self.support)
        columns = self.choices.columns(self.choices.indices(batch.actions.long()))
        target, taken = self._target(batch, logits, columns), of_choices(logits, columns)
        loss = cross_entropy(taken, target)
        if self.mean_loss != 0 and self.updates.might(mean_weight):
            loss = loss + mean_weight * mean_error_loss(taken.softmax(dim=-1), target, self._unit_atoms)
        return loss.mean(dim=1)

    @th.no_grad()
    def _target(self, batch: Any, logits: th.Tensor, columns: th.Tensor) -> th.Tensor:
        """Each part's distributional Bellman target on the online network's atoms, which it first fits to the batch."""
        assert self.support is not None
        choices, discounts = self.choices, self._discounts(batch)
        legal, next_legal = getattr(batch, "legal", None), getattr(batch, "next_legal", None)
        next_probs, next_atoms = self.q_net_target.probabilities(batch.next_observations), self.q_net_target.atoms
        next_values, next_choices = choices.split(forbid(expectation(next_probs, next_atoms), next_legal)).max(dim=-1)
        next_probs = of_choices(next_probs, choices.columns(next_choices)).mean(dim=1, keepdim=True)
        returns = th.addcmul(batch.rewards, discounts, next_atoms).unsqueeze(1)
        if self.action_gap or choices.n_parts > 1:
            values = expectation(logits.softmax(dim=-1), self.q_net.atoms)
            shortfalls = choices.split(forbid(values, legal)).amax(dim=-1) - values.gather(1, columns)
            returns = returns + advantage_terms(shortfalls, self.action_gap).unsqueeze(-1)
        self.support.fit(batch.rewards, discounts, next_values)
        self._place_atoms()
        return project(next_probs, returns, self.q_net.atoms)

    def dump_logs(self, *args: Any) -> None:
        assert self.support is not None
        self.support.warn_of_clipping()
        self.logger.record("train/v_min", self.support.low)
        self.logger.record("train/v_max", self.support.high)
        super().dump_logs()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_unit_atoms", "_exploration_powers"]
