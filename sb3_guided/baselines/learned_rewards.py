"""Replay buffers whose rewards come from a network, which takes a training step as batches are sampled."""

from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.buffers.episodes import EpisodeReplayBuffer
from sb3_guided.common.mlp import Backward, Mlp, trace_regression
from sb3_guided.common.optimizer import FusedAdam, apply_gradients


class LearnedRewardBuffer(EpisodeReplayBuffer):
    """A network on ``(s, a, s - s')`` gives the rewards. It stays on the CPU, and is saved with the buffer.

    :param net_arch: Its hidden layers
    :param learning_rate: Its step size
    """

    def __init__(self, *args: Any, net_arch: tuple[int, ...] = (256, 256), learning_rate: float = 3e-4, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.network = Mlp(*create_mlp(self._inputs(np.zeros(1, dtype=int), None).shape[1], 1, list(net_arch)))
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

    def _trace(self, slots: np.ndarray, env: VecNormalize | None) -> tuple[th.Tensor, Backward]:
        return trace_regression(self.network, self._inputs(slots.ravel(), env), mixed_precision=True)

    def _backpropagate(self, env: VecNormalize | None) -> None:
        raise NotImplementedError

    @th.no_grad()
    def sample(self, batch_size: int, env: VecNormalize | None = None) -> Any:
        self._keep_best()
        if self._lowest:
            self._backpropagate(env)
            apply_gradients(self.optimizer, None)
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

    def _backpropagate(self, env: VecNormalize | None) -> None:
        picks = self._draw_finished(self.N_EPISODES)
        picks = picks[(self.pos - 1 - picks // self.n_envs) % self.buffer_size + self.ages[picks] < self.buffer_size]
        if not len(picks):  # only an episode whose start has been overwritten came up
            return
        lengths = self.lengths[picks]
        steps = (np.random.random((self.N_STEPS, len(picks))) * lengths).astype(int) - self.ages[picks]
        rewards, backward = self._trace(self._later(picks, steps), env)
        errors = rewards.view(steps.shape).mean(dim=0) - th.as_tensor(self.returns[picks] / lengths, dtype=th.float32)
        backward((2 * errors / steps.size).repeat(self.N_STEPS)[:, None])

    def _rewards(self, slots: np.ndarray, env: VecNormalize | None) -> np.ndarray:
        return self._trace(slots, env)[0].numpy().reshape(slots.shape)


class GASILReplayBuffer(LearnedRewardBuffer):
    """Generative adversarial self-imitation (Guo et al., 2018): a step earns ``-log(1 - D)``.

    ``D`` is a discriminator's belief that the step is from one of the best episodes, and not from any other.
    """

    BATCH_SIZE = 128

    def __init__(self, *args: Any, best_fraction: float = 0.0, **kwargs: Any):
        super().__init__(*args, best_fraction=best_fraction, **kwargs)

    def _backpropagate(self, env: VecNormalize | None) -> None:
        if self.kept:
            best = np.random.randint(self.n_slots, self.kept[-1].slots[-1] + 1, self.BATCH_SIZE)
            logits, backward = self._trace(np.concatenate([best, self._draw_finished(self.BATCH_SIZE)]), env)
            gradient = logits.sigmoid()
            gradient[: self.BATCH_SIZE] -= 1
            backward(gradient / len(gradient))

    def _rewards(self, slots: np.ndarray, env: VecNormalize | None) -> np.ndarray:
        return th.nn.functional.softplus(self._trace(slots, env)[0]).numpy().reshape(slots.shape)
