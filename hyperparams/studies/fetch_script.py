"""HDSAC with its defaults on FetchPickAndPlace, from a script without memory: ``python fetch_script.py SEED``.

gymnasium-robotics 1.4.2 fails on MuJoCo 4, so install it with mujoco 3.8.1 in a virtual environment of its own.
"""

import sys
from collections.abc import Callable

import gymnasium as gym
import gymnasium_robotics
import numpy as np
import torch as th

from sb3_guided import HDSAC

gym.register_envs(gymnasium_robotics)
TASK = "FetchPickAndPlace-v4"


def pick_and_place(obs: dict[str, np.ndarray]) -> np.ndarray:
    """Hover over the block with the fingers open, go down, close them, and carry it to the goal."""
    to_block, opening = obs["observation"][6:9], obs["observation"][9:11].sum()
    if np.linalg.norm(to_block) < 0.015:
        carrying = opening < 0.055
        return np.append(8 * (obs["desired_goal"] - obs["achieved_goal"] if carrying else to_block), -1)
    above = 0.05 if np.linalg.norm(to_block[:2]) > 0.02 else 0.0
    return np.append(8 * (to_block + np.array([0, 0, above])), 1)


def success_rate(act: Callable[[dict[str, np.ndarray]], np.ndarray], n_episodes: int = 50) -> float:
    """The share of held-out episodes that end with the block at its goal."""
    env, n_solved = gym.make(TASK), 0
    for episode in range(n_episodes):
        obs, truncated = env.reset(seed=1_000_000 + episode)[0], False
        while not truncated:
            obs, _, _, truncated, info = env.step(act(obs))
        n_solved += bool(info["is_success"])
    return n_solved / n_episodes


if __name__ == "__main__":
    th.set_num_threads(1)
    print("the script", success_rate(pick_and_place))
    model = HDSAC("MultiInputPolicy", TASK, pick_and_place, seed=int(sys.argv[1]))
    for n_steps in (4000, 10_000):
        model.learn(n_steps, reset_num_timesteps=False)
        print(model.num_timesteps, "steps", success_rate(lambda obs: model.predict(obs, deterministic=True)[0]))
