"""What DTPPO and DTDQN share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_guided.common.checks import check_numbers
from sb3_guided.functional.prior import log_prior, prior
from sb3_guided.guidance.mixin import GuidedAlgorithm


class UtilityMixin(GuidedAlgorithm):
    """On a fixed schedule, turns a heuristic's advice into a prior over actions."""

    action_space: spaces.Discrete

    def __init__(
        self, *args: Any, guidance_fraction: float, temperature: float = 0.5, prior_floor: float = 0.01, **kwargs: Any
    ):
        self.temperature = temperature
        self.prior_floor = prior_floor
        self.guidance_fraction = guidance_fraction
        super().__init__(*args, **kwargs)

    def _setup_model(self) -> None:
        if start := self.action_space.start:
            raise ValueError(
                f"{type(self).__name__} numbers its actions from 0, and {self.action_space} does not. Wrap the env: "
                f"gymnasium.wrappers.TransformAction(env, lambda a: a + {start}, Discrete({self.action_space.n}))."
            )
        check_numbers(self, "temperature", 1e-9)
        check_numbers(self, "guidance_fraction", 0)
        check_numbers(self, "prior_floor", 0, 1)
        super()._setup_model()

    def _scheduled_weight(self) -> float:
        return self.clock.fade(1.0, 0.0, self.guidance_fraction)

    def _prior_bias(self) -> np.ndarray:
        """What to add to the network's outputs on this step."""
        self._prior = prior(self.guide.answers, self.temperature, self.prior_floor)
        return self.guidance_weight * log_prior(self._prior)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_prior"]
