"""Heuristic-guided DSAC-T."""

from typing import Any, ClassVar

import numpy as np
import torch as th
from stable_baselines3.common.type_aliases import GymEnv

from sb3_guided.common.checks import check_numbers, refuse_text
from sb3_guided.dsac.dsac import DSAC
from sb3_guided.dsac.policies import DSACPolicy
from sb3_guided.functional.guidance import blend, matching_loss, with_slopes
from sb3_guided.guidance.mixin import GuidedAlgorithm
from sb3_guided.guidance.raw_observations import hides_raw_observations
from sb3_guided.heuristics import Advisor, Heuristic, HeuristicError
from sb3_guided.heuristics.advice import storable


class HDSAC(GuidedAlgorithm, DSAC):
    """DSAC that a controller guides while it trains. Parameters not listed here are those of :class:`DSAC`.

    :param heuristic: A function from an observation to an action, or any other form of the heuristic contract
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param earn_trust: Copy the rule into the policy, and let returns decide how much the copy counts. If not, follow a fixed
        schedule, which the further parameters are for, but for ``distillation``
    :param guided_acting: The heuristic plays the warm-up, and then a share of the steps that equals the guidance weight
    :param advice_noise: The standard deviation of the noise on those steps, for actions scaled to [-1, 1]
    :param distillation: The strength of a pull of the actor towards the advice, relative to the critics' pull.
        In a race it is a brief head start, and lasts longer only while the rule finds rewards that the actor does not
    :param blend: Mix the advice into the actor's mean by the guidance weight (the paper's Algorithm 5).
        Such an actor learns a correction to the advice and needs all of it, so this turns ``earn_trust`` off
    :param guidance_fraction: The share of the run over which the guidance weight falls from 1 to its final value
    :param final_guidance_weight: That value. Above 0 and with ``blend``, ``predict`` needs the heuristic
    :param schedule_timesteps: The run length that ``guidance_fraction`` is a share of. By default that of the first
        ``learn`` call; set it when you train in several calls
    """

    takes_window = True
    #: A critic learns what actions do from their variety, which guided steps lack.
    time_alone = 2.5
    #: Once the rule has beaten the untrained actor, that is pulled towards it, ever less over this many steps.
    HEAD_START_STEPS = 1500
    schedule_defaults: ClassVar[dict[str, Any]] = {
        "advice_noise": 0.1,
        "guidance_fraction": 0.3,
        "final_guidance_weight": 0.0,
    }
    #: Whether the policy trains on other observations than the heuristic gets.
    _observations_differ = False
    _blend_advisor: Advisor | None = None

    def __init__(
        self,
        policy: str | type[DSACPolicy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        guided_acting: bool = True,
        advice_noise: float = 0.1,
        distillation: float = 3.0,
        blend: bool = False,
        guidance_fraction: float = 0.3,
        final_guidance_weight: float = 0.0,
        schedule_timesteps: int | None = None,
        **kwargs: Any,
    ):
        self.guided_acting = guided_acting
        self.advice_noise = advice_noise
        self.distillation = distillation
        self.blend = blend
        self.guidance_fraction = guidance_fraction
        self.final_guidance_weight = final_guidance_weight
        kwargs.update(heuristic_kwargs=heuristic_kwargs, earn_trust=earn_trust, schedule_timesteps=schedule_timesteps)
        super().__init__(policy, env, heuristic, **kwargs)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_numbers(self, "advice_noise distillation guidance_fraction", 0)
        check_numbers(self, "final_guidance_weight", 0, 1)
        if self.blend and self.use_sde:
            raise ValueError("blend moves the mean of an action's own Gaussian, which gSDE replaces. Set use_sde=False.")
        refuse_text(earn_trust=self.earn_trust)
        self.earn_trust = self.earn_trust and not self.blend
        if not self.earn_trust and (self.distillation or self.blend):
            self._require_stored_advice("distillation=0 and blend=False")

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        result = super()._setup_learn(*args, **kwargs)
        assert self.env is not None
        self._observations_differ = hides_raw_observations(self.env)
        return result

    def _scheduled_weight(self) -> float:
        return self.clock.fade(1.0, self.final_guidance_weight, self.guidance_fraction)

    @property
    def _pull_weight(self) -> float:
        is_new = self.guide.record and self.guide.record.began_untrained
        return max(super()._pull_weight, self.guide.head_start(self.HEAD_START_STEPS) if is_new else 0.0)

    def _steer(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.guide.steer(own) if self.guide.racing else super()._steer(own)

    def _explore(self, warming_up: bool) -> np.ndarray:
        advice = self.guide.ask(self._last_obs)
        share = (1.0 if warming_up else self.guidance_weight) if self.guided_acting and not self.earn_trust else 0.0
        if not share:
            return super()._explore(warming_up and not self.blend)
        advised, given = advice[:, :-1], advice[:, -1:]
        following = np.random.random(given.shape) < share * given
        noisy = np.random.normal(advised, self.advice_noise).clip(-1, 1).astype(np.float32)
        return noisy if following.all() else np.where(following, noisy, super()._explore(warming_up))

    def _acting_guidance(self) -> Any:
        return (th.as_tensor(self.guide.advice, device=self.device), self.guidance_weight) if self.blend else None

    def _acting_mean(self, mean: th.Tensor, guidance: Any) -> th.Tensor:
        if not self.blend:
            return mean
        advice, weight = guidance
        return blend(mean, advice[:, :-1], advice[:, -1:] * weight)

    def _loss_weights(self) -> dict[str, Any]:
        return {"blend": self.guidance_weight, "distillation": self.distillation * self._pull_weight}

    def _actor_loss(
        self, batch: Any, mean: th.Tensor, log_std: th.Tensor, noise: th.Tensor, weights: dict[str, Any]
    ) -> tuple[th.Tensor, th.Tensor]:
        if getattr(batch, "advice", None) is None:
            return super()._actor_loss(batch, mean, log_std, noise, weights)
        acting_mean = self._acting_mean(mean, (batch.advice, weights["blend"]))
        loss, log_prob = super()._actor_loss(batch, acting_mean, log_std, noise, weights)
        if not (self.distillation and self.updates.might(weights["distillation"])):
            return loss, log_prob
        advised, given = self._for_critics(batch.advice[:, :-1]).clamp(-1, 1), batch.advice[:, -1:]
        distances = (mean.detach().tanh() - advised).abs().mean(dim=1, keepdim=True)
        self.updates.note("guidance/distance", (distances * given).sum() / given.sum().clamp(min=1))
        # Measured against the critics' own pull, the strength is the same at any scale of rewards.
        loss, (slope, _) = with_slopes(loss, mean, log_std)
        pull = slope.square().mean().sqrt()
        return loss + weights["distillation"] * pull * (given * matching_loss(mean, advised)).sum(), log_prob

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_blend_advisor"]

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """The learned policy alone; but an actor that is only ever trained as part of a blend gives that blend."""
        if not (self.blend and self.final_guidance_weight):
            return super().predict(observation, state, episode_start, deterministic)
        self.policy.set_training_mode(False)
        obs, is_batch = self.policy.obs_to_tensor(observation)
        with th.no_grad():
            mean, log_std = self.actor.gaussian(obs)
            mean = self._acting_mean(mean, (self._advice_on(obs, len(mean)), self.guidance_weight))
            scaled = (mean if deterministic else th.normal(mean, log_std.exp())).tanh_().cpu().numpy()
        actions = self.policy.unscale_action(scaled.reshape(-1, *self.action_space.shape))
        return actions if is_batch else actions[0], state

    def _advice_on(self, obs: Any, n_rows: int) -> th.Tensor:
        if self._blend_advisor is None or self._blend_advisor.heuristic is not self.heuristic:
            self._blend_advisor = self._make_advisor(1)
        advisor = self._blend_advisor
        if self._observations_differ or not advisor.needs_only_observations:
            raise HeuristicError(
                "This actor was trained as part of a blend, so predict must ask the heuristic. It cannot: the heuristic needs "
                "state, info, or observations from before they were normalised, stacked or transposed. "
                "Train with final_guidance_weight=0 for an actor that stands alone."
            )
        arrays = {key: value.cpu().numpy() for key, value in obs.items()} if isinstance(obs, dict) else obs.cpu().numpy()
        return th.as_tensor(storable(advisor.advise(arrays, [{}] * n_rows), self.action_space), device=self.device)
