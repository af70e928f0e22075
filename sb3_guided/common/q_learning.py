"""What C51 and DTDQN share."""

from typing import Any

import torch as th
from stable_baselines3 import DQN

from sb3_guided.common.clock import ClockMixin
from sb3_guided.common.updates import UpdateMixin


class QLearner(UpdateMixin, ClockMixin, DQN):
    """SB3's ``DQN`` with a loss of the subclass's, and an epsilon that goes on from where it was when training does."""

    def _update_schedules(self) -> None:
        super()._update_schedules()
        self.exploration_rate = self.clock.fade(
            self.exploration_initial_eps, self.exploration_final_eps, self.exploration_fraction
        )

    def _on_step(self) -> None:
        super()._on_step()
        self._update_schedules()  # DQN has just set epsilon by its own count
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            self.updates.update(self._update, batch, self._loss_weights())
        self._n_updates += gradient_steps
        self._finish_training()

    def _update(self, batch: Any, weights: dict[str, Any]) -> None:
        loss = self._loss(batch, self._outputs(batch.observations), weights).mean()
        self.updates.descend(self.policy.optimizer, self.updates.note("train/loss", loss), self.max_grad_norm)

    def _outputs(self, obs: Any) -> th.Tensor:
        return self.q_net(obs)

    def _loss(self, batch: Any, outputs: th.Tensor, weights: dict[str, Any]) -> th.Tensor:
        """Each transition's loss, given :meth:`_outputs` on its observation."""
        raise NotImplementedError
