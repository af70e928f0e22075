"""What C51 and DTDQN share."""

from typing import Any

import numpy as np
import torch as th
from stable_baselines3 import DQN, HerReplayBuffer
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_guided.common.choosing import ChoosingMixin
from sb3_guided.common.clock import ClockMixin
from sb3_guided.common.loops import Loops
from sb3_guided.common.scaling import ScalingMixin
from sb3_guided.common.updates import UpdateMixin
from sb3_guided.nn.optimizer import follow


class _AnyActions(OffPolicyAlgorithm):
    """Comes after ``DQN`` among the bases, and lifts its limit to ``Discrete`` actions. ``action_kind`` sets ours."""

    def __init__(self, *args: Any, supported_action_spaces: Any = None, **kwargs: Any):
        super().__init__(*args, **kwargs)


class QLearner(UpdateMixin, ClockMixin, ScalingMixin, ChoosingMixin, DQN, _AnyActions):
    """SB3's ``DQN`` with a loss of the subclass's, and an epsilon that goes on from where it was when training does."""

    _loops: Loops
    #: The envs that those are the loops of.
    _loops_env: Any = None

    def __init__(self, *args: Any, leave_loops: bool = True, average_q_net: bool | None = True, **kwargs: Any):
        self.leave_loops = leave_loops
        self.average_q_net = average_q_net
        super().__init__(*args, **kwargs)

    @staticmethod
    def _default_action_gap(default: float, buffer_class: type | None) -> float:
        return 0.0 if buffer_class is not None and issubclass(buffer_class, HerReplayBuffer) else default

    def _on_reset(self) -> None:
        super()._on_reset()
        if self._loops_env is not self.env:
            self._loops, self._loops_env = Loops(self.choices, self.n_envs), self.env
        self._loops.interrupt()

    def _on_env_step(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        super()._on_env_step(rewards, dones, infos)
        self._loops.note_step(rewards, dones, infos)

    def _out_of_loops(self, indices: np.ndarray) -> np.ndarray:
        """These choices, but others for envs that are stuck in one of the :class:`Loops`."""
        if not (self.leave_loops and self.exploration_rate):
            return indices
        obs = self._last_obs if self._vec_normalize_env is None else self._last_original_obs
        return self._loops.leave(obs, indices, self._legal, self._may_explore)

    def _may_explore(self, env_index: int) -> bool:
        return True

    def _update_schedules(self) -> None:
        super()._update_schedules()
        self.exploration_rate = self.clock.fade(
            self.exploration_initial_eps, self.exploration_final_eps, self.exploration_fraction
        )

    def _on_step(self) -> None:
        self._n_calls += 1
        if self._n_calls % max(self.target_update_interval // self.n_envs, 1) == 0:
            self._update_target()
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def _update_target(self) -> None:
        follow(self.q_net_target, self.q_net, self.tau)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        self._update_learning_rate(self.policy.optimizer)
        self.policy.set_averaging(bool(self.average_q_net))
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            self.updates.update(self._update, batch, self._loss_weights())
            self._n_updates += 1
            self.policy.update_average(self._n_updates)
        self._finish_training()

    def set_parameters(self, *args: Any, **kwargs: Any) -> None:
        super().set_parameters(*args, **kwargs)
        if not self.average_q_net:
            self.policy.set_averaging(False)

    def _update(self, batch: Any, weights: dict[str, Any]) -> None:
        loss = self._loss(batch, self._outputs(batch.observations), weights).mean()
        self.updates.descend(self.policy.optimizer, self.updates.note("train/loss", loss), self.max_grad_norm)

    def _outputs(self, obs: Any) -> th.Tensor:
        return self.q_net(obs)

    def _loss(self, batch: Any, outputs: th.Tensor, weights: dict[str, Any]) -> th.Tensor:
        """Each transition's loss, given :meth:`_outputs` on its observation."""
        raise NotImplementedError

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_loops", "_loops_env"]
