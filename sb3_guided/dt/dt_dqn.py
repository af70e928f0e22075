"""Utility-guided DQN."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.dqn.policies import DQNPolicy

from sb3_guided.buffers import GuidedReplayBuffer, GuidedReplayMixin
from sb3_guided.common.checks import check_numbers, refuse_raw_minigrid
from sb3_guided.common.clock import Clock
from sb3_guided.common.epsilon import ClockedDQN
from sb3_guided.dt.policies import DQN_POLICIES
from sb3_guided.dt.utility import UtilityMixin
from sb3_guided.functional.prior import prior_gradient
from sb3_guided.heuristics import Heuristic


class StockOrderReplayBuffer(GuidedReplayBuffer):
    """Draws the transitions that SB3's ``ReplayBuffer`` would, so that a seed means the same to DTDQN and to DQN."""

    def _draw_slots(self, batch_size: int) -> np.ndarray:
        return np.random.randint(self.size(), size=batch_size) * self.n_envs + np.random.randint(self.n_envs, size=batch_size)


class _Replay:
    """Stands in for the buffer while DQN's own ``train`` runs, which keeps each batch to itself."""

    def __init__(self, buffer: Any):
        self.buffer = buffer
        self.advice: th.Tensor | None = None

    def sample(self, *args: Any, **kwargs: Any) -> Any:
        batch = self.buffer.sample(*args, **kwargs)
        self.advice = getattr(batch, "advice", None)
        return batch


class DTDQN(UtilityMixin, GuidedReplayMixin, ClockedDQN):
    """DQN that acts on ``Q + weight * log(prior)``, and explores by ``prior ** weight``. ``predict`` never uses the prior.

    It takes the parameters of :class:`DTPPO` for the heuristic, trust, the prior and the weight, and those of SB3's ``DQN``
    with their defaults.

    :param distillation: The strength of a pull of the Q-values' order towards the prior, relative to the TD error's pull.
        With 0 the prior only affects acting, as in the paper
    """

    #: Distillation sees Q-values through a softmax whose temperature is this share of their typical size.
    TEMPERATURE = 0.05

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = DQN_POLICIES
    action_space: spaces.Discrete
    default_buffer_class = StockOrderReplayBuffer

    def __init__(
        self,
        policy: str | type[DQNPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        temperature: float = 0.5,
        prior_floor: float = 0.01,
        guidance_fraction: float = 0.8,
        distillation: float = 10.0,
        schedule_timesteps: int | None = None,
        **kwargs: Any,
    ):
        refuse_raw_minigrid(env)
        self.heuristic = heuristic
        self.heuristic_kwargs = heuristic_kwargs
        self.earn_trust = earn_trust
        self.temperature = temperature
        self.prior_floor = prior_floor
        self.guidance_fraction = guidance_fraction
        self.distillation = distillation
        self.schedule_timesteps = schedule_timesteps
        self.clock = Clock()
        super().__init__(policy, env, **kwargs)
        if heuristic is not None:
            self._make_advisor()

    def _setup_model(self) -> None:
        check_numbers(self, "distillation", 0)
        if self.distillation:
            self._require_stored_advice("distillation=0")
        super()._setup_model()

    def _update_schedules(self) -> None:
        super()._update_schedules()
        self.guidance_weight = self.clock.fade(1.0, 0.0, self.guidance_fraction)

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        bias = self._bias()
        if self.clock.steps >= learning_starts and np.random.rand() >= self.exploration_rate:
            with th.no_grad():
                values = self.q_net.forward(obs_as_tensor(self._last_obs, self.device)).cpu().numpy()  # type: ignore[arg-type]
            actions = (values + bias).argmax(axis=1)
        elif bias.any():
            actions = np.random.gumbel(bias).argmax(axis=1)
        else:
            actions = np.array([self.action_space.sample() for _ in range(n_envs)])
        return actions, actions

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        if not (self.distillation and self._imitation_weight):
            return super().train(gradient_steps, batch_size)
        replay: Any = _Replay(self.replay_buffer)
        self.replay_buffer = replay
        try:
            with self.q_net.register_forward_hook(partial(self._distil, replay)):
                super().train(gradient_steps, batch_size)
        finally:
            self.replay_buffer = replay.buffer

    def _distil(self, replay: _Replay, module: Any, inputs: Any, values: th.Tensor) -> None:
        """Have the pull towards the prior added to the gradient that DQN's loss gives these Q-values."""
        if replay.advice is not None and values.requires_grad:
            fixed = values.detach()
            pull = prior_gradient(fixed / (self.TEMPERATURE * float(fixed.abs().mean()) + 1e-9), replay.advice.float())
            strength = self.distillation * self.guidance_weight / len(values)
            values.register_hook(lambda gradient: gradient.add(pull, alpha=strength * float(gradient.abs().sum())))
