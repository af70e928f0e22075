"""What HC51 and DTDQN share."""

from typing import Any

from sb3_guided.guidance.mixin import GuidedAlgorithm


class GuidedQLearning(GuidedAlgorithm):
    """Unless ``exploration_fraction`` is given, a race's epsilon does not depend on how long the run is to be."""

    optimist = True
    #: What ``exploration_fraction`` is on a fixed schedule, if it is not given.
    default_exploration_fraction: float

    def __init__(self, *args: Any, exploration_fraction: float | None = None, **kwargs: Any):
        self._explores_by_steps = exploration_fraction is None
        fraction = self.default_exploration_fraction if exploration_fraction is None else exploration_fraction
        super().__init__(*args, exploration_fraction=fraction, **kwargs)

    def _may_explore(self, env_index: int) -> bool:
        """The rule's own stints and exams show what the rule and ``predict`` do, loops included."""
        return not (self.guide.racing and self.guide.stints.decided[env_index])

    def _update_schedules(self: Any) -> None:
        super()._update_schedules()
        by_steps = self._explores_by_steps and self.exploration_fraction == self.default_exploration_fraction
        if by_steps and self.guide.racing and self.guide.consultation:
            self.exploration_rate = self.guide.epsilon(
                self.exploration_initial_eps, self.exploration_final_eps, self.clock.steps
            )
