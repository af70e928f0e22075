"""What the papers compare against."""

from sb3_guided.baselines.heuristic_reward import HeuristicReward

__all__ = ["HeuristicReward"]
