"""What the papers compare against."""

from sb3_guided.baselines.gasil import GASILReplayBuffer
from sb3_guided.baselines.heuristic_reward import HeuristicReward
from sb3_guided.baselines.ppo_callbacks import BehaviourCloning, FreshPriorities, Transfer
from sb3_guided.baselines.tabular import TabularQLearning
from sb3_guided.baselines.utility_agent import UtilityAgent

__all__ = [
    "BehaviourCloning",
    "FreshPriorities",
    "GASILReplayBuffer",
    "HeuristicReward",
    "TabularQLearning",
    "Transfer",
    "UtilityAgent",
]
