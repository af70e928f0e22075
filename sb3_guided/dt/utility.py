"""What DTPPO and DTDQN share."""

from typing import Any

import numpy as np

from sb3_guided.common.checks import check_numbers
from sb3_guided.functional.choices import Choices
from sb3_guided.functional.prior import log_prior, prior
from sb3_guided.guidance.mixin import GuidedAlgorithm


class UtilityMixin(GuidedAlgorithm):
    """On a fixed schedule, turns a heuristic's advice into a prior over actions."""

    def __init__(
        self, *args: Any, guidance_fraction: float, temperature: float = 0.5, prior_floor: float = 0.01, **kwargs: Any
    ):
        self.temperature = temperature
        self.prior_floor = prior_floor
        self.guidance_fraction = guidance_fraction
        super().__init__(*args, **kwargs)

    def _setup_model(self) -> None:
        if np.any(start := getattr(self.action_space, "start", 0)):
            raise ValueError(
                f"{type(self).__name__} numbers its actions from 0, and {self.action_space} does not. Wrap the env: "
                f"TransformAction(env, lambda a: a + {np.asarray(start).tolist()}, a space that starts at 0)."
            )
        check_numbers(self, "temperature", 1e-9)
        check_numbers(self, "guidance_fraction", 0)
        check_numbers(self, "prior_floor", 0, 1)
        super()._setup_model()

    def _scheduled_weight(self) -> float:
        return self.clock.fade(1.0, 0.0, self.guidance_fraction)

    def _prior_bias(self) -> np.ndarray:
        """What to add to the network's outputs on this step."""
        choices = Choices.of(self.action_space)
        parts = np.split(self.guide.answers, choices.offsets[1:], axis=1) if choices.n_parts > 1 else [self.guide.answers]
        self._prior = np.concatenate([prior(part, self.temperature, self.prior_floor) for part in parts], axis=1)
        if self._legal is not None:
            self._prior *= self._legal
        return self.guidance_weight * log_prior(self._prior)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_prior"]
