"""SB3's SAC and TD3 with guidance rewards, under names for the Zoo."""

from stable_baselines3 import SAC, TD3

from sb3_guided.buffers import GuidedReplayMixin, IRCRReplayBuffer


class GuidanceRewardMixin(GuidedReplayMixin):
    default_buffer_class = IRCRReplayBuffer


class IRCRSAC(GuidanceRewardMixin, SAC):
    """SB3's ``SAC``, whose default ``replay_buffer_class`` is ``IRCRReplayBuffer``."""


class IRCRTD3(GuidanceRewardMixin, TD3):
    """SB3's ``TD3``, whose default ``replay_buffer_class`` is ``IRCRReplayBuffer``."""
