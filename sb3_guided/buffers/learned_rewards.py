"""Replay buffers whose rewards come from a network, which takes a training step as batches are sampled."""

from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.buffers.episodes import EpisodeReplayBuffer
from sb3_guided.functional.rewards import decomposition_loss
from sb3_guided.nn.mlp import Mlp, updating
from sb3_guided.nn.optimizer import FusedAdam, descend


class LearnedRewardBuffer(EpisodeReplayBuffer):
    """A network on ``(s, a, s - s')`` gives the rewards. It stays on the CPU, and is saved with the buffer.

    :param net_arch: Its hidden layers
    :param learning_rate: Its step size
    """

    def __init__(self, *args: Any, net_arch: tuple[int, ...] = (256, 256), learning_rate: float = 3e-4, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.network = Mlp(
            *create_mlp(self._inputs(np.zeros(1, dtype=int), None).shape[1], 1, list(net_arch)), exact_input=True
        )
        self.optimizer = FusedAdam(self.network.parameters(), lr=learning_rate)

    def _inputs(self, slots: np.ndarray, env: VecNormalize | None) -> th.Tensor:
        def flat(values: Any, space: Any) -> th.Tensor:
            if isinstance(values, dict):
                return th.cat([flat(values[key], space[key]) for key in space], dim=1)
            return preprocess_obs(th.as_tensor(values), space).reshape(len(slots), -1)  # type: ignore[union-attr]

        before, after = (
            flat(self._normalize_obs(store.read(slots), env), self.observation_space)
            for store in (self.observation_store, self.next_observation_store)
        )
        actions = flat(self.actions.reshape(self.rewards.size, -1).take(slots, 0), self.action_space)
        return th.cat([before, actions, before - after], dim=1)

    def _outputs(self, slots: np.ndarray, env: VecNormalize | None) -> th.Tensor:
        return self.network(self._inputs(slots.ravel(), env)).view(slots.shape)

    def _loss(self, env: VecNormalize | None) -> th.Tensor | None:
        """The network's loss on a fresh batch, if there is anything to learn from."""
        raise NotImplementedError

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> Any:
        self._keep_best()
        with updating():
            if self._lowest and (loss := self._loss(env)) is not None:
                descend(self.optimizer, loss)
            with th.no_grad():
                return super().sample(batch_size, env)


class RRDReplayBuffer(LearnedRewardBuffer):
    """Randomised return decomposition (Ren et al., 2022): per-step rewards are fitted so that they add up to the return.

    The loss is ``(mean reward of 64 random steps of an episode - its return / its length) ** 2``, on four episodes.
    """

    N_EPISODES, N_STEPS = 4, 64

    def __init__(self, *args: Any, n_best: int = 0, **kwargs: Any):
        super().__init__(*args, n_best=n_best, **kwargs)

    def reset(self) -> None:
        super().reset()
        #: How many steps of its episode come before each slot, and how many there are in all.
        self.ages, self.lengths = np.zeros((2, self.n_slots), dtype=np.int32)

    def _label(self, slots: np.ndarray, episode_return: float) -> None:
        super()._label(slots, episode_return)
        self.ages[slots], self.lengths[slots] = np.arange(len(slots)), len(slots)

    def _loss(self, env: VecNormalize | None) -> th.Tensor | None:
        picks = self._draw_finished(self.N_EPISODES)
        picks = picks[(self.pos - 1 - picks // self.n_envs) % self.buffer_size + self.ages[picks] < self.buffer_size]
        if not len(picks):  # only an episode whose start has been overwritten came up
            return None
        lengths = self.lengths[picks]
        steps = (np.random.random((self.N_STEPS, len(picks))) * lengths).astype(int) - self.ages[picks]
        rewards = self._outputs(self._later(picks, steps), env)
        return decomposition_loss(
            rewards, th.as_tensor(self._return_sizes.tame(self.returns[picks]) / lengths, dtype=th.float32)
        )

    def _rewards(self, slots: np.ndarray, env: VecNormalize | None) -> np.ndarray:
        return self._outputs(slots, env).numpy()
