"""Heuristic-guided C51."""

from collections import deque
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch as th
from stable_baselines3.common.type_aliases import GymEnv

from sb3_guided.c51.c51 import C51
from sb3_guided.c51.policies import C51Policy
from sb3_guided.common.checks import check_numbers
from sb3_guided.functional.categorical import expectation
from sb3_guided.functional.guidance import distillation_loss, product, shift, sigmoid_rho
from sb3_guided.guidance.mixin import GuidanceMixin
from sb3_guided.heuristics import Heuristic


class HC51(GuidanceMixin, C51):
    """C51 that a heuristic guides while it trains. ``predict`` never uses the heuristic.

    Parameters not listed here are those of :class:`C51`.

    :param heuristic: A function from an observation to advice, or any other form of the heuristic contract
    :param heuristic_kwargs: Arguments for a heuristic that is a class or a factory
    :param earn_trust: Put the heuristic on trial, and use it only as far as it helps. If not, follow the schedule alone
    :param h_exploration: Whether exploring steps favour suggested actions (the paper's Algorithm 2)
    :param rho_max: The weight of each suggested action on such a step. Each other action has ``1 - rho_max``
    :param h_exploitation: How greedy steps lean towards suggested actions: by ``"shift"`` (Algorithm 3),
        by ``"product"`` (Algorithm 4), or not at all
    :param rho: What the product tilts by, one value per atom. By default a sigmoid centred at 0.8 of the support
    :param distillation: The strength of a loss that moves the advice into the network. 0 turns it off
    :param guidance_fraction: The share of the run over which the guidance weight falls from 1 to 0. The weight scales
        distillation and H-Exploitation. With ``None`` it equals epsilon, as in the paper
    """

    #: The distillation loss sees action values, as shares of the support's width, through a softmax of this temperature.
    TEMPERATURE = 0.05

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
        self.heuristic = heuristic
        self.heuristic_kwargs = heuristic_kwargs
        self.earn_trust = earn_trust
        self.h_exploration = h_exploration
        self.rho_max = rho_max
        self.h_exploitation = h_exploitation
        self.rho = rho
        self.distillation = distillation
        self.guidance_fraction = guidance_fraction
        super().__init__(policy, env, **kwargs)
        if heuristic is not None:
            self._make_advisor()

    def _check_settings(self) -> None:
        super()._check_settings()
        check_numbers(self, "rho_max", 0, 1)
        if self.rho_max in (0, 1):
            raise ValueError(f"rho_max={self.rho_max} would put some actions out of reach. Use a value such as 0.95.")
        check_numbers(self, "distillation", 0)
        check_numbers(self, "guidance_fraction", 0, optional=True)
        if self.h_exploitation not in ("shift", "product", None):
            raise ValueError(f"h_exploitation must be 'shift', 'product' or None (null in YAML), not {self.h_exploitation!r}.")
        if self.distillation:
            self._require_stored_advice("distillation=0")

    def _setup_model(self) -> None:
        super()._setup_model()
        n_atoms = self.q_net.n_atoms
        self._rho = (sigmoid_rho(n_atoms) if self.rho is None else th.as_tensor(self.rho).float()).to(self.device)
        if self._rho.shape != (n_atoms,) or not (self._rho.isfinite() & (self._rho >= 0)).all():
            raise ValueError(f"rho must hold {n_atoms} finite values of at least 0, one per atom, not {self.rho}.")
        self._preference_atoms = self._unit_atoms / self.TEMPERATURE
        self._recent_choices: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=self._recent_advice.maxlen)

    def _update_schedules(self) -> None:
        super()._update_schedules()
        fraction = self.guidance_fraction
        self.guidance_weight = self.exploration_rate if fraction is None else self.clock.fade(1.0, 0.0, fraction)

    def _sample_action(self, *args: Any, **kwargs: Any) -> tuple[np.ndarray, np.ndarray]:
        self._suggested = self._ask_heuristic()
        return super()._sample_action(*args, **kwargs)

    def _exploration_weights(self, probs: th.Tensor | None) -> np.ndarray:
        weights = super()._exploration_weights(probs)
        return weights * np.where(self._suggested, self.rho_max, 1 - self.rho_max) if self.h_exploration else weights

    def _exploit(self, probs: th.Tensor) -> np.ndarray:
        own_choice = super()._exploit(probs)
        self._recent_choices.append((self._advice, own_choice))
        if not (self.h_exploitation and self.guidance_weight and np.count_nonzero(self._suggested)):
            return own_choice
        suggested = th.as_tensor(self._suggested, device=self.device)
        if self.h_exploitation == "shift":
            return super()._exploit(shift(probs, suggested, self.guidance_weight))
        return super()._exploit(product(probs, suggested, self.guidance_weight, self._rho))

    def _loss_weights(self) -> dict[str, Any]:
        strength = self.distillation * self._imitation_weight
        # The mean's loss would drown out distillation, so it waits until that has faded.
        return {"mean": 0.0 if strength else self.mean_loss, "distillation": strength}

    def _loss(self, batch: Any, logits: th.Tensor, weights: dict[str, Any]) -> th.Tensor:
        loss = super()._loss(batch, logits, weights)
        if getattr(batch, "advice", None) is None or not (self.distillation and self.updates.might(weights["distillation"])):
            return loss
        preferences = expectation(logits.softmax(dim=-1), self._preference_atoms)
        return loss + weights["distillation"] * distillation_loss(preferences, batch.advice)

    def dump_logs(self, *args: Any) -> None:
        if self._recent_choices:
            suggested, choices = (np.concatenate(column) for column in zip(*self._recent_choices, strict=True))
            if n_advised := suggested.any(axis=1).sum():
                self.logger.record("guidance/agreement", float(suggested[np.arange(len(choices)), choices].sum() / n_advised))
        super().dump_logs()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_suggested", "_rho", "_preference_atoms", "_recent_choices"]
