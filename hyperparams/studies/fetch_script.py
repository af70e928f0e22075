"""HDSAC with its defaults on FetchPickAndPlace, from a script without memory. ``make robot-arm`` runs it for each seed."""

import sys
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import gymnasium_robotics
import numpy as np
import torch as th
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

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


def success_rate(model: Any, n_episodes: int = 50) -> float:
    """The share of held-out episodes that end with the block at its goal."""
    successes = []

    def note_step(variables: dict[str, Any], _: object) -> None:
        if variables["done"]:
            successes.append(variables["info"]["is_success"])

    evaluate_policy(model, make_vec_env(TASK, seed=1_000_000), n_episodes, callback=note_step)
    return float(np.mean(successes))


if __name__ == "__main__":
    th.set_num_threads(1)
    script = SimpleNamespace(predict=lambda obs, **_: ([pick_and_place({key: obs[key][0] for key in obs})], None))
    print("the script:", success_rate(script))
    model = HDSAC("MultiInputPolicy", TASK, pick_and_place, seed=int(sys.argv[1]))
    for n_steps in (4000, 10_000):
        model.learn(n_steps, reset_num_timesteps=False)
        print(f"seed {model.seed}, {model.num_timesteps} steps:", success_rate(model))
