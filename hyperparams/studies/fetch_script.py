"""A script without memory for gymnasium-robotics' FetchPickAndPlace."""

import gymnasium as gym
import gymnasium_robotics
import numpy as np

gym.register_envs(gymnasium_robotics)


def pick_and_place(obs: dict[str, np.ndarray]) -> np.ndarray:
    """Hover over the block with the fingers open, go down, close them, and carry it to the goal."""
    to_block, opening = obs["observation"][6:9], obs["observation"][9:11].sum()
    if np.linalg.norm(to_block) < 0.015:
        carrying = opening < 0.055
        return np.append(8 * (obs["desired_goal"] - obs["achieved_goal"] if carrying else to_block), -1)
    above = 0.05 if np.linalg.norm(to_block[:2]) > 0.02 else 0.0
    return np.append(8 * (to_block + np.array([0, 0, above])), 1)
