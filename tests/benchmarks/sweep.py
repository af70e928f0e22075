"""Each algorithm beside its SB3 counterpart, on inputs that nothing was tuned to, with a heuristic that costs nothing."""

import compileall
import io
import subprocess
import sys
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from timing import race, race_learning, use_one_core

import sb3_guided
from sb3_guided import DTDQN, DTPPO, HC51, HDSAC

VECTOR = spaces.Box(-1, 1, (24,))
#: The policy, the observations, the number of envs, and the hidden layers.
CASES = {
    "1 env": ("MlpPolicy", VECTOR, 1, [64, 64]),
    "8 envs": ("MlpPolicy", VECTOR, 8, [64, 64]),
    "64 envs": ("MlpPolicy", VECTOR, 64, [64, 64]),
    "large network": ("MlpPolicy", VECTOR, 1, [512, 512]),
    "Dict": ("MultiInputPolicy", spaces.Dict({"a": VECTOR, "b": spaces.Discrete(5)}), 1, [64, 64]),
    "images": ("CnnPolicy", spaces.Box(0, 255, (3, 48, 48), np.uint8), 1, [64]),
}


class Idle(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        self.shown = [observation_space.sample() for _ in range(51)]

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.shown[0], {}

    def step(self, action):
        self.t += 1
        return self.shown[self.t], float(self.t % 3), False, self.t == 50, {}


def build(algo, policy, space, n_envs, layers):
    """Every model makes one update of 64 samples for each four calls of its envs; PPO passes four times over its rollout."""
    env = make_vec_env(partial(Idle, space, spaces.Box(-1, 1, (1,)) if issubclass(algo, SAC) else spaces.Discrete(4)), n_envs)
    settings = {"policy_kwargs": {"net_arch": layers} | ({"n_quantiles": 51} if algo is QRDQN else {}), "batch_size": 64}
    if issubclass(algo, PPO):
        settings |= {"n_steps": 64, "n_epochs": 4}
    else:
        settings |= {"learning_starts": 0, "train_freq": 4, "gradient_steps": 1, "buffer_size": 10_000}
    if issubclass(algo, (DQN, QRDQN)):
        settings |= {"exploration_initial_eps": 0.05, "exploration_final_eps": 0.05}
    if algo is DTDQN:
        settings |= {"n_steps": 1, "target_update_interval": 10_000}
    if hasattr(algo, "heuristic"):
        settings |= {"heuristic": lambda obs: 1, "earn_trust": False, "schedule_timesteps": 10**9, "compile_updates": True}
    return algo(policy, env, seed=0, device="cpu", **settings)


def save_and_load(model):
    model.save(file := io.BytesIO())
    type(model).load(file, device="cpu")


def main():
    use_one_core()
    for pair in ((QRDQN, HC51), (SAC, HDSAC), (PPO, DTPPO), (DQN, DTDQN)):
        for title, case in CASES.items():
            models = {algo.__name__: build(algo, *case) for algo in pair}
            race_learning(f"Steps, {title}", models, 256 if title == "1 env" else 128 * case[2], rounds=5)
            if title == "1 env":
                batch = [VECTOR.sample() for _ in range(300)]
                predicting = {
                    name: lambda m=m, b=batch: [m.predict(o, deterministic=True) for o in b] for name, m in models.items()
                }
                race("predict", predicting, len(batch))
                race("save and load", {name: partial(save_and_load, model) for name, model in models.items()}, 1)
    compileall.compile_dir(sb3_guided.__path__[0], quiet=1)  # as pip has done for SB3
    importing = {
        name: partial(subprocess.run, [sys.executable, "-c", f"import {name}"]) for name in ("stable_baselines3", "sb3_guided")
    }
    race("Imports per 100 seconds", importing, 100, rounds=2)


if __name__ == "__main__":
    main()
