"""Which experience an off-policy agent learns from."""

from sb3_guided.buffers.ircr import IRCRReplayBuffer
from sb3_guided.buffers.learned_rewards import RRDReplayBuffer
from sb3_guided.buffers.mixin import GuidedReplayMixin
from sb3_guided.buffers.replay import GuidedReplayBuffer, GuidedSamples

__all__ = ["GuidedReplayBuffer", "GuidedReplayMixin", "GuidedSamples", "IRCRReplayBuffer", "RRDReplayBuffer"]
