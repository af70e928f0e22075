"""Steps per second of HC51 and its peers on the same work, side by side. Run it with ``make bench``, on an idle machine.

The work is the paper's DoorKey setting: one env, one thread, a 256-128 network, batches of 128, and an update every
4 steps. Epsilon is at its final 0.2 throughout, where a run spends most of its time.
"""

import statistics
import time

import gymnasium as gym
import torch as th
from sb3_contrib import QRDQN
from stable_baselines3 import DQN

from sb3_guided import HC51
from sb3_guided.envs.doorkey import rules
from sb3_guided.envs.minigrid_views import FlatView

STEPS, ROUNDS = 2000, 5
WORK = {
    "learning_rate": 2e-4,
    "learning_starts": 500,
    "batch_size": 128,
    "train_freq": 4,
    "target_update_interval": 5000,
    "buffer_size": 100_000,
    "exploration_initial_eps": 0.2,
    "exploration_final_eps": 0.2,
    "seed": 0,
    "device": "cpu",
}
PUBLISHED = {
    "heuristic": rules,
    "v_min": -1,
    "v_max": 1,
    "n_steps": 1,
    "action_gap": 0,
    "mean_loss": 0,
    "best_fraction": 0,
    "distillation": 0,
    "guidance_fraction": None,
    "h_exploitation": "product",
}
PLAIN = {"layer_norm": False, "dueling": False}


def make(algo, policy_kwargs, **kwargs):
    env = FlatView(gym.make("MiniGrid-DoorKey-8x8-v0"))
    return algo("MlpPolicy", env, policy_kwargs={"net_arch": [256, 128], **policy_kwargs}, **WORK, **kwargs).learn(1000)


def main():
    th.set_num_threads(1)
    models = {
        "QR-DQN, 51 quantiles": make(QRDQN, {"n_quantiles": 51}),
        "DQN": make(DQN, {}),
        "HC51, published": make(HC51, PLAIN, **PUBLISHED),
        "HC51, published, float32": make(HC51, PLAIN | {"mixed_precision": False}, **PUBLISHED),
        "HC51, all additions on": make(HC51, {}, heuristic=rules, guidance_fraction=None),
    }
    rates = {name: [] for name in models}
    for _ in range(ROUNDS):  # in turns, so that a slow spell of the machine hits all alike
        for name, model in models.items():
            start = time.perf_counter()
            model.learn(STEPS, reset_num_timesteps=False)
            rates[name].append(STEPS / (time.perf_counter() - start))
    peer = statistics.median(rates["QR-DQN, 51 quantiles"])
    for name, measured in rates.items():
        print(f"{name:26} {statistics.median(measured):6.0f} steps/s  {statistics.median(measured) / peer:.2f}x")


if __name__ == "__main__":
    main()
