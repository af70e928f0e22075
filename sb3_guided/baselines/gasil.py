"""A baseline for guidance rewards."""

from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided.buffers.learned_rewards import LearnedRewardBuffer
from sb3_guided.functional.rewards import discriminator_loss


class GASILReplayBuffer(LearnedRewardBuffer):
    """Generative adversarial self-imitation (Guo et al., 2018): a step earns ``-log(1 - D)``.

    ``D`` is a discriminator's belief that the step is from one of the best episodes, and not from any other.
    """

    BATCH_SIZE = 128

    def __init__(self, *args: Any, best_fraction: float = 0.0, **kwargs: Any):
        super().__init__(*args, best_fraction=best_fraction, **kwargs)

    def _loss(self, env: VecNormalize | None) -> th.Tensor | None:
        if not self.kept:
            return None
        best = np.random.randint(self.n_slots, self.kept[-1].slots[-1] + 1, self.BATCH_SIZE)
        return discriminator_loss(*self._outputs(np.stack([best, self._draw_finished(self.BATCH_SIZE)]), env))

    def _rewards(self, slots: np.ndarray, env: VecNormalize | None) -> np.ndarray:
        return th.nn.functional.softplus(self._outputs(slots, env)).numpy()
