"""Utility-guided PPO."""

from typing import Any, TypeVar

import numpy as np
import torch as th
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback

from sb3_guided.common.checkpoint import CheckpointMixin
from sb3_guided.common.checks import check_numbers
from sb3_guided.common.clock import Clock
from sb3_guided.dt.ppo import BiasedPPO
from sb3_guided.dt.utility import UtilityMixin
from sb3_guided.functional.prior import log_prior
from sb3_guided.heuristics import Heuristic
from sb3_guided.nn.optimizer import FusedAdam, descend

SelfDTPPO = TypeVar("SelfDTPPO", bound="DTPPO")


class DTPPO(UtilityMixin, CheckpointMixin, BiasedPPO):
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
    :param compile_updates: Whether to compile the update. ``"auto"`` does where the run is long enough to repay it
    """

    #: With a handover, the weight falls by at least this much at a time.
    HANDOVER_SHARE = 0.1
    HANDOVER_LEARNING_RATE = 3e-3
    HANDOVER_BATCH_SIZE = 256
    #: A handover ends once no more than this share of the KL divergence is left.
    HANDOVER_TOLERANCE = 0.05

    #: The rollout's priors, which the handover teaches.
    _priors: list[np.ndarray]
    #: For how many steps the weight was held, until the heuristic's trial was decided.
    _waited = 0
    #: The share of the prior that the network has been taught.
    _handed_over = 0.0

    def __init__(
        self,
        policy: str | type[ActorCriticPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        guidance_fraction: float = 0.2,
        handover_steps: int = 100,
        **kwargs: Any,
    ):
        self.handover_steps = handover_steps
        super().__init__(policy, env, heuristic, guidance_fraction=guidance_fraction, **kwargs)

    def _setup_model(self) -> None:
        check_numbers(self, "handover_steps", 0, whole=True)
        super()._setup_model()
        self._priors = []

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
        return super().collect_rollouts(*args, **kwargs)

    def _bias(self) -> np.ndarray:
        bias = super()._bias()
        self._priors.append(self._advice)
        return bias

    def _forget_advice(self) -> None:
        self._priors = [np.zeros_like(each) for each in self._priors]

    def train(self) -> None:
        super().train()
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
            return self._logits(self.rollout_buffer._get_samples(indices).observations).log_softmax(dim=1)

        order = np.random.permutation(len(bias))
        batches = np.array_split(order, max(len(order) // self.HANDOVER_BATCH_SIZE, 1))[: self.handover_steps]
        with th.no_grad():
            targets = [(log_probs(batch) + bias[batch]).log_softmax(dim=1) for batch in batches]
        optimizer = FusedAdam(self.policy.parameters(), lr=self.HANDOVER_LEARNING_RATE)
        divergences = []
        for step in range(self.handover_steps):
            index = step % len(batches)
            loss = th.nn.functional.kl_div(log_probs(batches[index]), targets[index], reduction="batchmean", log_target=True)
            divergences.append(loss.item())
            if divergences[-1] <= self.HANDOVER_TOLERANCE * divergences[0]:
                break
            descend(optimizer, loss)
        self.logger.record("guidance/handover_kl", divergences[-1])

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_priors"]
