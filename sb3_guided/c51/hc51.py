"""Heuristic-guided C51."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import torch as th
from stable_baselines3.common.type_aliases import GymEnv

from sb3_guided.buffers import GuidedReplayBuffer
from sb3_guided.c51.c51 import C51
from sb3_guided.c51.policies import C51Policy
from sb3_guided.common.checks import check_numbers
from sb3_guided.functional.categorical import expectation
from sb3_guided.functional.choices import forbid
from sb3_guided.functional.guidance import distillation_loss, product, shift, sigmoid_rho
from sb3_guided.functional.prior import crowd_out
from sb3_guided.guidance.q_learning import GuidedQLearning
from sb3_guided.heuristics import Heuristic, best_actions


class HC51(GuidedQLearning, C51):
    """C51 that a heuristic guides while it trains. ``predict`` never uses the heuristic.

    Parameters not listed here are those of :class:`C51`.

    :param heuristic: A function from an observation to advice, or any other form of the heuristic contract
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param earn_trust: Copy the rule into the policy, and let returns decide how much the copy counts. If not, follow a fixed
        schedule, which ``h_exploitation``, ``rho`` and ``guidance_fraction`` are for
    :param h_exploration: Whether exploring steps favour suggested actions (the paper's Algorithm 2)
    :param rho_max: The weight of each suggested action on such a step. Each other action has ``1 - rho_max``
    :param h_exploitation: How greedy steps lean towards suggested actions: by ``"shift"`` (Algorithm 3),
        by ``"product"`` (Algorithm 4), or not at all
    :param rho: What the product tilts by, one value per atom. By default a sigmoid centred at 0.8 of the support
    :param distillation: The strength of a loss that moves the advice into the network. 0 turns it off.
        In a race it lasts only while the rule finds rewards that the learner does not
    :param guidance_fraction: The share of the run over which the guidance weight falls from 1 to 0. The weight scales
        distillation and H-Exploitation. With ``None`` it equals epsilon, as in the paper
    """

    #: The distillation loss sees action values, as shares of the support's width, through a softmax of this temperature.
    TEMPERATURE = 0.05
    default_exploration_fraction = 0.2
    schedule_defaults: ClassVar[dict[str, Any]] = {"h_exploitation": None, "guidance_fraction": 0.3}

    def __init__(
        self,
        policy: str | type[C51Policy],
        env: GymEnv | str,
        heuristic: Heuristic | None = None,
        *,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        h_exploration: bool = True,
        rho_max: float = 0.95,
        h_exploitation: Literal["shift", "product"] | None = None,
        rho: Sequence[float] | None = None,
        distillation: float = 2.0,
        guidance_fraction: float | None = 0.3,
        **kwargs: Any,
    ):
        self.h_exploration = h_exploration
        self.rho_max = rho_max
        self.h_exploitation = h_exploitation
        self.rho = rho
        self.distillation = distillation
        self.guidance_fraction = guidance_fraction
        super().__init__(policy, env, heuristic, heuristic_kwargs=heuristic_kwargs, earn_trust=earn_trust, **kwargs)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_numbers(self, "rho_max", 0, 1)
        if self.rho_max in (0, 1):
            raise ValueError(f"rho_max={self.rho_max} would put some actions out of reach. Use a value such as 0.95.")
        check_numbers(self, "distillation", 0)
        check_numbers(self, "guidance_fraction", 0, optional=True)
        if self.h_exploitation not in ("shift", "product", None):
            raise ValueError(f"h_exploitation must be 'shift', 'product' or None (null in YAML), not {self.h_exploitation!r}.")
        if self.distillation and not self.earn_trust:
            self._require_stored_advice("distillation=0")

    def _setup_model(self) -> None:
        super()._setup_model()
        n_atoms = self.q_net.n_atoms
        self._rho = (sigmoid_rho(n_atoms) if self.rho is None else th.as_tensor(self.rho).float()).to(self.device)
        if self._rho.shape != (n_atoms,) or not (self._rho.isfinite() & (self._rho >= 0)).all():
            raise ValueError(f"rho must hold {n_atoms} finite values of at least 0, one per atom, not {self.rho}.")
        self._preference_atoms = self._unit_atoms / self.TEMPERATURE
        self._recent_choices: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=max(1000 // self.n_envs, 1))

    def _adopt_advice(self, buffer: GuidedReplayBuffer) -> None:
        if buffer.advice is not None and buffer.advice.dtype != bool:  # DTDQN's priors
            buffer.advice = best_actions(buffer.advice)

    def _scheduled_weight(self) -> float:
        return self.exploration_rate if self.guidance_fraction is None else self.clock.fade(1.0, 0.0, self.guidance_fraction)

    def _choose(self, epsilon: float) -> np.ndarray:
        self.guide.ask(self._last_obs, self._legal)
        explore = partial(super()._choose, epsilon)
        return self.guide.overrule(explore) if self.guide.racing else explore()

    def _exploration_rates(self, epsilon: float) -> np.ndarray:
        rates = super()._exploration_rates(epsilon)
        return self.guide.exploration_rates(rates, self.rho_max * self.h_exploration) if self.guide.racing else rates

    def _exploration_weights(self, probs: th.Tensor | None) -> np.ndarray:
        weights = super()._exploration_weights(probs)
        if self.guide.racing or not self.h_exploration:
            return weights
        choices, advice = self.choices, self.guide.advice
        return weights * choices.join(
            crowd_out(np.where(choices.split(advice, False), self.rho_max, 1 - self.rho_max), choices.split(~advice, False))
        )

    def _exploit(self, probs: th.Tensor) -> np.ndarray:
        if self.guide.racing:
            return self.choices.best(probs.cpu().numpy() @ self.q_net.atoms.cpu().numpy() + self.guide.bias(), self._legal)
        own_choice = super()._exploit(probs)
        self._recent_choices.append((self.guide.advice, own_choice))
        if not (self.h_exploitation and self.guidance_weight and np.count_nonzero(self.guide.advice)):
            return own_choice
        suggested = th.as_tensor(self.guide.advice, device=self.device)
        if self.h_exploitation == "shift":
            parts = self.choices.split(suggested, False)
            spared = self.choices.join(parts | ~parts.any(dim=-1, keepdim=True))
            return super()._exploit(shift(probs, spared, self.guidance_weight))
        return super()._exploit(product(probs, suggested, self.guidance_weight, self._rho))

    def _loss_weights(self) -> dict[str, Any]:
        strength = self.distillation * self._pull_weight
        # The mean's loss would drown out distillation, so it waits until that has faded.
        return {"mean": 0.0 if strength else 1.0, "distillation": strength}

    def _loss(self, batch: Any, logits: th.Tensor, weights: dict[str, Any]) -> th.Tensor:
        loss = super()._loss(batch, logits, weights)
        if getattr(batch, "advice", None) is None or not self.updates.might(weights["distillation"]):
            return loss
        preferences = forbid(expectation(logits.softmax(dim=-1), self._preference_atoms), batch.legal)
        imitation = distillation_loss(self.choices.split(preferences), self.choices.split(batch.advice, False))
        return loss + weights["distillation"] * imitation.mean(dim=1)

    def dump_logs(self, *args: Any) -> None:
        if self._recent_choices:
            suggested, chosen = (np.concatenate(column) for column in zip(*self._recent_choices, strict=True))
            if n_advised := self.choices.split(suggested, False).any(axis=-1).sum():
                self.logger.record("guidance/agreement", float((suggested & self.choices.mark(chosen)).sum() / n_advised))
        super().dump_logs()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_rho", "_preference_atoms", "_recent_choices"]
