"""The algorithms of the guidance-rewards poster. The method itself is a replay buffer, ``IRCRReplayBuffer``."""

from sb3_guided.ircr.categorical_td3 import CategoricalTD3
from sb3_guided.ircr.policies import TeamPolicy
from sb3_guided.ircr.stock import IRCRSAC, IRCRTD3

__all__ = ["IRCRSAC", "IRCRTD3", "CategoricalTD3", "TeamPolicy"]
