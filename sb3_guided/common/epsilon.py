"""DQN's epsilon, by the clock."""

from stable_baselines3 import DQN

from sb3_guided.common.clock import ClockMixin


class ClockedDQN(ClockMixin, DQN):
    """SB3's ``DQN``, whose epsilon goes on from where it was when training is continued."""

    def _update_schedules(self) -> None:
        super()._update_schedules()
        self.exploration_rate = self.clock.fade(
            self.exploration_initial_eps, self.exploration_final_eps, self.exploration_fraction
        )

    def _on_step(self) -> None:
        super()._on_step()
        self._update_schedules()  # DQN has just set epsilon by its own count
        self.logger.record("rollout/exploration_rate", self.exploration_rate)
