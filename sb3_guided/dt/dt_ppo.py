"""Utility-guided PPO."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch as th
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback

from sb3_guided.common.checkpoint import CheckpointMixin
from sb3_guided.common.checks import check_numbers, refuse_raw_minigrid
from sb3_guided.common.clock import Clock
from sb3_guided.common.optimizer import FusedAdam, apply_gradients
from sb3_guided.dt.distribution import BiasedCategorical
from sb3_guided.dt.policies import ACTOR_CRITIC_POLICIES
from sb3_guided.dt.utility import UtilityMixin
from sb3_guided.functional.prior import log_prior
from sb3_guided.heuristics import Heuristic

SelfDTPPO = TypeVar("SelfDTPPO", bound="DTPPO")


class _LocalHook:
    """A hook that does nothing in a copy or a pickle of its module, which would otherwise hold the whole model."""

    def __init__(self, function: Callable[[], None] | None = None):
        self.function = function

    def __call__(self, *_: Any) -> None:
        if self.function:
            self.function()

    def __reduce__(self) -> Any:
        return _LocalHook, ()


class DTPPO(UtilityMixin, CheckpointMixin, PPO):
    """PPO that trains on ``logits + weight * log(prior)``. ``predict`` never uses the prior.

    Parameters not listed here are those of SB3's ``PPO``, with its defaults.

    :param heuristic: A function from an observation to utilities or actions, or any other form of the heuristic contract
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param earn_trust: Put the heuristic on trial, and use it only as far as it helps. If not, follow the schedule alone
    :param temperature: The prior is ``softmax(utilities / temperature)``. A suggested action has utility 1, and others 0
    :param prior_floor: No action's prior is less than this share of the best one's
    :param guidance_fraction: The share of the run over which the weight falls from 1 to 0
    :param handover_steps: When the weight falls, the network takes up to this many gradient steps to learn the part of the
        prior that the weight gives up. With 0 it learns only a correction to the prior, as in the paper
    :param schedule_timesteps: The run length that ``guidance_fraction`` is a share of. By default that of the first
        ``learn`` call; set it when you train in several calls
    """

    #: With a handover, the weight falls by at least this much at a time.
    HANDOVER_SHARE = 0.1
    HANDOVER_LEARNING_RATE = 3e-3
    HANDOVER_BATCH_SIZE = 256
    #: A handover ends once no more than this share of the KL divergence is left.
    HANDOVER_TOLERANCE = 0.05

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = ACTOR_CRITIC_POLICIES
    policy: ActorCriticPolicy
    #: The rollout's priors, which the handover teaches.
    _priors: list[np.ndarray]
    #: For how many steps the weight was held, until the heuristic's trial was decided.
    _waited = 0
    #: The share of the prior that the network has been taught.
    _handed_over = 0.0
    #: ``num_timesteps`` while a rollout waits for an action.
    _acting_at: int | None = None
    #: The rollout's biases, in the order of the buffer's samples, while an update runs.
    _update_biases: th.Tensor | None = None

    def __init__(
        self,
        policy: str | type[ActorCriticPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        temperature: float = 0.5,
        prior_floor: float = 0.01,
        guidance_fraction: float = 0.2,
        handover_steps: int = 100,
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
        self.handover_steps = handover_steps
        self.schedule_timesteps = schedule_timesteps
        self.clock = Clock()
        super().__init__(policy, env, **kwargs)
        if heuristic is not None:
            self._make_advisor()

    def _setup_model(self) -> None:
        check_numbers(self, "handover_steps", 0, whole=True)
        super()._setup_model()
        self._priors = []
        self._distribution = self.policy.action_dist = BiasedCategorical(int(self.action_space.n))
        self.rollout_buffer._get_samples = partial(self._minibatch, self.rollout_buffer._get_samples)  # type: ignore[method-assign]

    def learn(
        self: SelfDTPPO, total_timesteps: int, callback: MaybeCallback = None, log_interval: int = 1, *args: Any, **kwargs: Any
    ) -> SelfDTPPO:
        return super().learn(total_timesteps, callback, log_interval, *args, **kwargs)

    def _scheduled_weight(self) -> float:
        return Clock(self.clock.steps - self._waited, self.clock.length).fade(1.0, 0.0, self.guidance_fraction)

    def _update_schedules(self) -> None:
        if not self.handover_steps or self.clock.steps == 0:  # else the weight falls only as the network takes over
            self._waited, self._handed_over = 0, 0.0
            self.guidance_weight = self._scheduled_weight()

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> bool:
        self._priors = []
        self._biases: list[np.ndarray] = []
        self._acting_at = self.num_timesteps
        with self.policy.register_forward_pre_hook(_LocalHook(self._bias_action)):
            return super().collect_rollouts(*args, **kwargs)

    def _forget_advice(self) -> None:
        self._priors = [np.zeros_like(each) for each in self._priors]

    def _update_info_buffer(self, *args: Any, **kwargs: Any) -> None:
        super()._update_info_buffer(*args, **kwargs)
        self._acting_at = self.num_timesteps

    def _bias_action(self) -> None:
        """Runs before each call of the policy in a rollout, and lets those of callbacks pass."""
        if self._acting_at != self.num_timesteps or self.rollout_buffer.full:
            return
        if len(self._biases) == self.rollout_buffer.pos:
            self._biases.append(self._bias())
            self._priors.append(self._advice)
        if self.guidance_weight:
            self._distribution.bias = th.as_tensor(self._biases[-1], device=self.device)

    def _minibatch(self, get_samples: Callable[..., Any], indices: np.ndarray, *args: Any) -> Any:
        """The buffer's samples. PPO evaluates them next, with the biases that they were drawn under."""
        if self._update_biases is not None:
            self._distribution.bias = self._update_biases[indices]
        return get_samples(indices, *args)

    def train(self) -> None:
        if (biases := np.array(self._biases)).any():
            self._update_biases = th.as_tensor(self.rollout_buffer.swap_and_flatten(biases), device=self.device)
        try:
            super().train()
        finally:
            self._update_biases = self._distribution.bias = None
        if self.handover_steps:
            self._lower_weight()

    def _lower_weight(self) -> None:
        """Catch up with the schedule in a few large steps, and have the network take over what the weight gives up."""
        if self.trust and self.guidance_weight == 1 and not (self.trust.earned or self.trust.failed):
            # Nothing is handed over during the trial, so a weight that fell now would be lost.
            patience = max(min(self.guidance_fraction, 1 - self.guidance_fraction), 0) * self.clock.length
            self._waited = min(self.clock.steps, int(patience))
        scheduled = self._scheduled_weight()
        trusted = self._imitation_weight > 0
        if not scheduled or self.guidance_weight - scheduled >= self.HANDOVER_SHARE:
            self.guidance_weight = scheduled
        # This includes what was given up before trust was earned.
        share = 1 - self.guidance_weight - self._handed_over
        if trusted and share > 1e-9 and (priors := np.array(self._priors)).any():
            self._handed_over += share
            self._hand_over(th.as_tensor(self.rollout_buffer.swap_and_flatten(share * log_prior(priors)), device=self.device))

    def _hand_over(self, bias: th.Tensor) -> None:
        """Fit the policy to itself plus ``bias`` on the last rollout, so that its behaviour outlasts the bias."""

        def log_probs(indices: np.ndarray) -> th.Tensor:
            self.policy.get_distribution(self.rollout_buffer._get_samples(indices).observations)
            return self._distribution.distribution.logits

        order = np.random.permutation(len(bias))
        batches = np.array_split(order, max(len(order) // self.HANDOVER_BATCH_SIZE, 1))[: self.handover_steps]
        with th.no_grad():
            targets = [(log_probs(batch) + bias[batch]).log_softmax(dim=1) for batch in batches]
        optimizer = FusedAdam(self.policy.parameters(), lr=self.HANDOVER_LEARNING_RATE)
        optimizer.zero_grad()
        divergences = []
        for step in range(self.handover_steps):
            index = step % len(batches)
            loss = th.nn.functional.kl_div(log_probs(batches[index]), targets[index], reduction="batchmean", log_target=True)
            divergences.append(loss.item())
            if divergences[-1] <= self.HANDOVER_TOLERANCE * divergences[0]:
                break
            loss.backward()
            apply_gradients(optimizer, None)
        self.logger.record("guidance/handover_kl", divergences[-1])

    def _excluded_save_params(self) -> list[str]:
        own = ["_distribution", "_acting_at", "_update_biases", "_priors", "_biases"]
        return [*super()._excluded_save_params(), *own]
