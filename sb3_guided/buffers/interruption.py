"""Tells a replay buffer that its envs were reset in the middle of their episodes."""

import warnings

from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.buffers import NStepReplayBuffer, ReplayBuffer

from sb3_guided.buffers.replay import GuidedReplayBuffer


def interrupt_episodes(buffer: ReplayBuffer | None) -> None:
    """Keep n-step returns and hindsight goals from running on into the episodes that follow."""
    if isinstance(buffer, GuidedReplayBuffer):
        buffer.interrupt_episodes()
    elif isinstance(buffer, HerReplayBuffer):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The last trajectory")
            buffer.truncate_last_trajectory()
    elif isinstance(buffer, NStepReplayBuffer) and buffer.size():
        running = buffer.dones[buffer.pos - 1] == 0
        buffer.dones[buffer.pos - 1, running] = buffer.timeouts[buffer.pos - 1, running] = 1
