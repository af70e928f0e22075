"""What DTPPO and DTDQN share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_guided.common.checks import check_numbers, refuse_raw_minigrid
from sb3_guided.common.clock import Clock
from sb3_guided.common.updates import CompileMode
from sb3_guided.functional.prior import log_prior, prior
from sb3_guided.guidance.mixin import GuidanceMixin
from sb3_guided.heuristics import Heuristic


class UtilityMixin(GuidanceMixin):
    """Turns a heuristic's advice into a prior over actions."""

    action_space: spaces.Discrete

    def __init__(
        self,
        policy: Any,
        env: Any,
        heuristic: Heuristic | None,
        *,
        guidance_fraction: float,
        heuristic_kwargs: dict[str, Any] | None = None,
        earn_trust: bool = True,
        temperature: float = 0.5,
        prior_floor: float = 0.01,
        schedule_timesteps: int | None = None,
        compile_updates: CompileMode = "auto",
        **kwargs: Any,
    ):
        refuse_raw_minigrid(env)
        self.heuristic = heuristic
        self.heuristic_kwargs = heuristic_kwargs
        self.earn_trust = earn_trust
        self.temperature = temperature
        self.prior_floor = prior_floor
        self.guidance_fraction = guidance_fraction
        self.schedule_timesteps = schedule_timesteps
        self.compile_updates = compile_updates
        self.clock = Clock()
        super().__init__(policy, env, **kwargs)
        if heuristic is not None:
            self._make_advisor()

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
