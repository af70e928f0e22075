"""Utility-guided DQN."""

from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from sb3_guided.buffers import GuidedReplayBuffer, GuidedReplayMixin
from sb3_guided.common.checks import check_numbers, refuse_text
from sb3_guided.common.q_learning import QLearner
from sb3_guided.dt.policies import CnnDTDQNPolicy, DTDQNPolicy, MultiInputDTDQNPolicy
from sb3_guided.dt.utility import UtilityMixin
from sb3_guided.functional.choices import forbid
from sb3_guided.functional.prior import prior_loss
from sb3_guided.guidance.q_learning import GuidedQLearning
from sb3_guided.heuristics import Heuristic


class StockOrderReplayBuffer(GuidedReplayBuffer):
    """Draws the transitions that SB3's ``ReplayBuffer`` would, so that a seed means the same to DTDQN and to DQN."""

    def _draw_slots(self, batch_size: int) -> np.ndarray:
        return np.random.randint(self.size(), size=batch_size) * self.n_envs + np.random.randint(self.n_envs, size=batch_size)


class DTDQN(UtilityMixin, GuidedQLearning, GuidedReplayMixin, QLearner):
    """DQN that a heuristic guides while it trains. ``predict`` never uses the heuristic.

    With ``earn_trust=False`` it acts on ``Q + weight * log(prior)``, and explores by ``prior ** weight``.

    It takes the parameters of :class:`DTPPO` for the heuristic, trust, the prior and the weight, and those of SB3's ``DQN``.
    Those in the signature have other defaults.

    :param n_steps: By default 3, or 1 with a buffer that is not one of this package's
    :param action_gap: As for :class:`C51`; but by default 0.5, or 0 with ``earn_trust=False``
    :param fit_reward_scale: Learn large rewards as quickly as those of about 1. By default as ``earn_trust``
    :param average_q_net: As for :class:`C51`; but by default as ``earn_trust``
    :param distillation: The strength of a pull of the Q-values' order towards the prior, relative to the TD error's pull.
        With 0 the prior only affects acting, as in the paper. In a race it lasts only while the rule finds rewards that
        the learner does not
    :param leave_loops: As for :class:`C51`, but only in a race
    """

    #: Distillation sees Q-values through a softmax whose temperature is this share of their typical size.
    TEMPERATURE = 0.05
    #: The typical reward is the root mean square of about this many batches.
    SCALE_MEMORY = 2000

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": DTDQNPolicy,
        "CnnPolicy": CnnDTDQNPolicy,
        "MultiInputPolicy": MultiInputDTDQNPolicy,
    }
    action_kind = spaces.Discrete
    action_space: spaces.Discrete
    default_buffer_class = StockOrderReplayBuffer
    default_exploration_fraction = 0.1
    schedule_defaults: ClassVar[dict[str, Any]] = {
        "temperature": 0.5,
        "prior_floor": 0.01,
        "guidance_fraction": 0.8,
    }

    def __init__(
        self,
        policy: str | type[DQNPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        learning_rate: float | Schedule = 1e-3,
        batch_size: int = 64,
        n_steps: int | None = None,
        target_update_interval: int = 250,
        action_gap: float | None = None,
        fit_reward_scale: bool | None = None,
        average_q_net: bool | None = None,
        guidance_fraction: float = 0.8,
        distillation: float = 10.0,
        **kwargs: Any,
    ):
        self.action_gap = action_gap
        self.fit_reward_scale = fit_reward_scale
        self.distillation = distillation
        kwargs.update(learning_rate=learning_rate, batch_size=batch_size, target_update_interval=target_update_interval)
        kwargs.update(n_steps=self._default_n_steps(n_steps, 3, kwargs.get("replay_buffer_class")))
        super().__init__(policy, env, heuristic, guidance_fraction=guidance_fraction, average_q_net=average_q_net, **kwargs)

    def _setup_model(self) -> None:
        check_numbers(self, "distillation", 0)
        check_numbers(self, "action_gap", 0, 1, optional=True)
        refuse_text(fit_reward_scale=self.fit_reward_scale, average_q_net=self.average_q_net)
        if self.distillation and not self.earn_trust:
            self._require_stored_advice("distillation=0")
        super()._setup_model()
        is_new_race = self.earn_trust and not self._n_updates  # a checkpoint without these settings was trained without them
        if self.action_gap is None:
            self.action_gap = self._default_action_gap(0.5, self.replay_buffer_class) if is_new_race else 0.0
        if self.fit_reward_scale is None:
            self.fit_reward_scale = is_new_race
        if self.average_q_net is None:
            self.average_q_net = is_new_race
        #: Fading sums: of the batches' mean squared rewards, and of a 1 for each batch.
        self._reward_sums = th.zeros(2, device=self.device)

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        self.guide.ask(self._last_obs, self._legal)
        rate = 1.0 if self.clock.steps < learning_starts else self.exploration_rate
        if self.guide.racing:
            actions = self._out_of_loops(self.guide.overrule(lambda: self._explore(rate)))[:, 0]
            return actions, actions
        bias = self._prior_bias()
        if self.clock.steps >= learning_starts and np.random.rand() >= rate:
            actions = self._best_actions(bias)[:, 0]
        elif bias.any() or self._legal is not None:
            actions = self.choices.best(np.random.gumbel(bias), self._legal)[:, 0]
        else:
            actions = np.array([self.action_space.sample() for _ in range(n_envs)])
        return actions, actions

    def _explore(self, rate: float) -> np.ndarray:
        exploring = np.random.random((self.n_envs, 1)) < self.guide.exploration_rates(np.full((self.n_envs, 1), rate), 0.95)
        greedy = 0 if exploring.all() else self._best_actions(self.guide.bias())
        drawn = self.choices.best(np.random.random(self.guide.advice.shape), self._legal) if exploring.any() else 0
        return np.where(exploring, drawn, greedy)

    def _best_actions(self, bias: np.ndarray) -> np.ndarray:
        obs = obs_as_tensor(self._last_obs, self.device)  # type: ignore[arg-type]
        return self.choices.best(self.updates.act(self.q_net, self.q_net, obs).cpu().numpy() + bias, self._legal)

    def _advice_to_store(self) -> np.ndarray:
        return self.guide.advice if self.guide.racing else self._prior

    def train(self, *args: Any, **kwargs: Any) -> None:
        if self.fit_reward_scale and self._rewards_have_shrunk():
            self._reward_sums.zero_()
        super().train(*args, **kwargs)

    @property
    def _unit(self) -> th.Tensor:
        """The typical reward, and at least 1: scaling tiny costs up would drown a rare reward that comes later."""
        squares, count = self._reward_sums.unbind()
        return (squares / count.clamp(min=1)).sqrt().clamp(min=1)

    def _update(self, batch: Any, weights: dict[str, Any]) -> None:
        """Errors are measured in :attr:`_unit`, and the last layer's steps are that much longer.

        With Adam that is like learning in this unit (PopArt, van Hasselt et al., 2016), but the values stay plain rewards.
        """
        if not self.fit_reward_scale:
            return super()._update(batch, weights)
        self._reward_sums.mul_(1 - 1 / self.SCALE_MEMORY)
        self._reward_sums.add_(th.stack([batch.rewards.square().mean(), batch.rewards.new_ones(())]))
        layers = getattr(self.q_net, "q_net", None)
        head = layers[-1].parameters(recurse=False) if isinstance(layers, nn.Sequential) else ()
        before = {parameter: parameter.detach().clone() for parameter in head}
        super()._update(batch, weights)
        with th.no_grad():
            for parameter, old in before.items():
                parameter.addcmul_(parameter - old, self._unit - 1)

    def _loss_weights(self) -> dict[str, Any]:
        return {"distillation": self.distillation * self._pull_weight}

    def _loss(self, batch: Any, values: th.Tensor, weights: dict[str, Any]) -> th.Tensor:
        """DQN's loss, and the pull towards the prior."""
        taken = values.gather(1, batch.actions.long())
        with th.no_grad():
            next_values = forbid(self.q_net_target(batch.next_observations), getattr(batch, "next_legal", None))
            target = batch.rewards + self._discounts(batch) * next_values.amax(dim=1, keepdim=True)
            if self.action_gap:
                shortfalls = forbid(values, getattr(batch, "legal", None)).amax(dim=1, keepdim=True) - taken
                target = target - self.action_gap * shortfalls
        if self.fit_reward_scale:
            unit = self._unit
            values, taken, target = values / unit, taken / unit, target / unit
        loss = th.nn.functional.smooth_l1_loss(taken, target, reduction="none").squeeze(1)
        if getattr(batch, "advice", None) is None or not self.updates.might(weights["distillation"]):
            return loss
        with th.no_grad():
            temperature = self.TEMPERATURE * values.abs().mean() + 1e-9
            pull = (taken - target).abs().clamp(max=1).mean()
        return loss + weights["distillation"] * pull * temperature * prior_loss(
            forbid(values / temperature, batch.legal), batch.advice.float()
        )

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_reward_sums"]
