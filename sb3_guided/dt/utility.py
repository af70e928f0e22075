"""What DTPPO and DTDQN share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_guided.common.checks import check_numbers
from sb3_guided.common.guidance import GuidanceMixin
from sb3_guided.functional.prior import log_prior, prior


class UtilityMixin(GuidanceMixin):
    """Turns a heuristic's advice into a prior over actions."""

    action_space: spaces.Discrete
    temperature: float
    prior_floor: float
    guidance_fraction: float

    def _setup_model(self) -> None:
        if start := self.action_space.start:
            raise ValueError(
                f"{type(self).__name__} numbers its actions from 0, and {self.action_space} does not. Wrap the env: "
                f"gymnasium.wrappers.TransformAction(env, lambda a: a + {start}, Discrete({self.action_space.n}))."
            )
        check_numbers(self, "temperature", 1e-9)
        check_numbers(self, "schedule_timesteps", 1, optional=True)
        check_numbers(self, "guidance_fraction", 0)
        check_numbers(self, "prior_floor", 0, 1)
        super()._setup_model()

    def _bias(self) -> np.ndarray:
        """What to add to the network's outputs on this step. Call it once per step."""
        return self.guidance_weight * log_prior(self._ask_heuristic())

    def _to_store(self, advice: np.ndarray) -> Any:
        return prior(advice, self.temperature, self.prior_floor)
