"""Utility-guided PPO."""

from typing import Any, ClassVar, Self

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback

from sb3_guided.common.checkpoint import CheckpointMixin
from sb3_guided.dt.ppo import BiasedPPO
from sb3_guided.dt.utility import UtilityMixin
from sb3_guided.guidance.race import COPY
from sb3_guided.heuristics import Heuristic


class DTPPO(UtilityMixin, CheckpointMixin, BiasedPPO):
    """PPO that a heuristic guides while it trains. ``predict`` never uses the heuristic.

    Parameters not listed here are those of SB3's ``PPO``, with its defaults.

    :param heuristic: A function from an observation to utilities or actions, or any other form of the heuristic contract
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param earn_trust: Copy the rule into the policy, and let returns decide how much the copy counts. If not, train on
        ``logits + weight * log(prior)`` on a fixed schedule, which the next four parameters are for. ``Box`` actions
        have no such schedule
    :param temperature: The prior is ``softmax(utilities / temperature)``. A suggested action has utility 1, and others 0
    :param prior_floor: No action's prior is less than this share of the best one's
    :param guidance_fraction: The share of the run over which the weight falls from 1 to 0
    :param schedule_timesteps: The run length that ``guidance_fraction`` is a share of. By default that of the first
        ``learn`` call; set it when you train in several calls
    :param compile_updates: Whether to compile the update. ``"auto"`` does where the run is long enough to repay it
    :param normalize_observations: Standardise ``Box`` observations inside the policy, by statistics that are saved with it
    """

    #: The bias that leaves the policy no choice. PPO then learns nothing of that step's action, but its value.
    DECIDED = 50.0
    #: With ``Box`` actions, the actor starts out by imitating for this many rollouts, if the rule beats an untrained one.
    HEAD_START_ROLLOUTS = 5
    schedule_defaults: ClassVar[dict[str, Any]] = {"temperature": 0.5, "prior_floor": 0.01, "guidance_fraction": 0.2}
    scales_as_it_goes = False

    def __init__(
        self,
        policy: str | type[ActorCriticPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        guidance_fraction: float = 0.2,
        **kwargs: Any,
    ):
        super().__init__(policy, env, heuristic, guidance_fraction=guidance_fraction, **kwargs)

    def learn(
        self, total_timesteps: int, callback: MaybeCallback = None, log_interval: int = 1, *args: Any, **kwargs: Any
    ) -> Self:
        return super().learn(total_timesteps, callback, log_interval, *args, **kwargs)

    @property
    def takes_window(self) -> bool:  # type: ignore[override]
        return isinstance(self.action_space, spaces.Box)

    def _setup_model(self) -> None:
        super()._setup_model()
        if isinstance(self.action_space, spaces.Box) and not self.earn_trust:
            raise ValueError(
                "The fixed schedule is for discrete actions. With a Box, leave out earn_trust and guidance_fraction."
            )

    def _bias(self, logits: np.ndarray) -> np.ndarray:
        self.guide.ask(self._last_obs, self._legal)
        if not self.guide.racing:
            return self._prior_bias()
        bias, decided = self.guide.bias(), self.guide.stints.decided
        if decided.any():
            taken = self.choices.mark(self.guide.overrule(lambda: self.choices.best(logits)))
            bias[decided] = (self.DECIDED * taken - logits)[decided]
        return bias

    def _steer(self, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.guide.ask(self._last_obs)
        stints = self.guide.stints
        actions, _ = self.guide.steer(drawn)
        return actions, (stints.players > COPY) & ~stints.decided & ~self.guide.rescued

    def _loss_weights(self) -> dict[str, Any]:
        if not isinstance(self.action_space, spaces.Box):
            return super()._loss_weights()
        return super()._loss_weights() | {
            "imitation": self.guide.head_start(self.HEAD_START_ROLLOUTS * self.n_steps * self.n_envs)
        }

    def _loss(self, batch: Any, bias: th.Tensor, settings: dict[str, Any]) -> th.Tensor:
        loss, copy = super()._loss(batch, bias, settings), self.policy.rule_copy
        if "imitation" not in settings or not self.updates.might(settings["imitation"]):
            return loss
        with th.no_grad():
            advised, given = copy.advise(batch.observations)
        errors = self.policy.action_dist.mean - copy.into_window(advised)
        return loss + settings["imitation"] * (given * errors.square()).sum(dim=1).mean()

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> bool:
        self._update_scaling()  # it must not change between acting and the update
        return super().collect_rollouts(*args, **kwargs)

    def _on_env_step(self, *args: Any) -> None:
        super()._on_env_step(*args)
        if self._n_updates == 0 and len(self._unscaled) >= self._scaling_due:  # an untrained policy ignores its input
            self._update_scaling()
