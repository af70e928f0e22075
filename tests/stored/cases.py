"""A small model of every algorithm, policy and buffer kind that 0.1.0 could store."""

import gymnasium as gym
import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from sb3_guided import C51, DSAC, DTDQN, DTPPO, DTSAC, HC51, HDSAC, GuidedReplayBuffer, IRCRReplayBuffer, RRDReplayBuffer
from sb3_guided.baselines import GASILReplayBuffer
from sb3_guided.ircr import IRCRSAC, IRCRTD3, CategoricalTD3, TeamPolicy

SPACES = {
    "MlpPolicy": spaces.Box(5, 9, (2, 2)),
    "CnnPolicy": spaces.Box(0, 255, (1, 36, 36), np.uint8),
    "MultiInputPolicy": spaces.Dict({"x": spaces.Box(5, 9, (2,)), "bits": spaces.MultiBinary(3), "n": spaces.Discrete(3)}),
}
LEARNED = {"replay_buffer_kwargs": {"net_arch": (8, 8)}}
#: By name: the algorithm, its policy and its further settings.
CASES = {
    f"{algo.__name__}-{policy}": (algo, policy, {})
    for algo in (C51, HC51, DSAC, HDSAC, DTPPO, DTDQN, DTSAC)
    for policy in SPACES
    if algo is not DTSAC or policy == "MlpPolicy"
} | {
    "HC51-novelty": (HC51, "MlpPolicy", {"novelty_bonus": 0.1, "earn_trust": False}),
    "HDSAC-blend": (HDSAC, "MlpPolicy", {"blend": True, "final_guidance_weight": 0.2, "ent_coef": 0.1}),
    "HDSAC-sde": (HDSAC, "MlpPolicy", {"use_sde": True}),
    "IRCRSAC": (IRCRSAC, "MlpPolicy", {}),
    "IRCRTD3-team": (IRCRTD3, TeamPolicy, {}),
    "CategoricalTD3": (CategoricalTD3, "MlpPolicy", {}),
    "DSAC-RRD": (DSAC, "MlpPolicy", {"replay_buffer_class": RRDReplayBuffer, **LEARNED}),
    "SAC-RRD": (SAC, "MlpPolicy", {"replay_buffer_class": RRDReplayBuffer, **LEARNED}),
    "SAC-GASIL": (SAC, "MlpPolicy", {"replay_buffer_class": GASILReplayBuffer, **LEARNED}),
    "SAC-IRCR": (SAC, "MultiInputPolicy", {"replay_buffer_class": IRCRReplayBuffer}),
    "DQN-guided": (DQN, "MlpPolicy", {"replay_buffer_class": GuidedReplayBuffer}),
}


class Task(gym.Env):
    """Episodes of three steps. Action 1, or a high one, earns more."""

    def __init__(self, name):
        algo, policy, _ = CASES[name]
        self.observation_space = SPACES.get(policy, SPACES["MlpPolicy"])
        self.action_space = spaces.Discrete(3) if issubclass(algo, (DQN, DTPPO)) else spaces.Box(0, 2, (2,))
        self.observation_space.seed(0)
        self.shown = [self.observation_space.sample() for _ in range(4)]

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.shown[0], {}

    def step(self, action):
        self.t += 1
        return self.shown[self.t], 1 - float(np.abs(action - 1).sum()), self.t == 3, False, {}


class Brightness(BaseFeaturesExtractor):
    """Keeps the files with images small."""

    def __init__(self, observation_space):
        super().__init__(observation_space, 2)
        self.layers = th.nn.Sequential(th.nn.Conv2d(1, 2, 3), th.nn.AdaptiveAvgPool2d(1), th.nn.Flatten())

    def forward(self, observations):
        return self.layers(observations)


def one(obs):
    return 1


def ones(obs):
    return [1.0, 1.0]


def build(name):
    algo, policy, settings = CASES[name]
    env = Task(name)
    network = {"net_arch": [8, 8]} | ({"features_extractor_class": Brightness} if policy == "CnnPolicy" else {})
    settings = settings | {"batch_size": 8, "seed": 0, "policy_kwargs": network}
    settings |= (
        {"n_steps": 32} if algo is DTPPO else {"buffer_size": 16 if policy == "CnnPolicy" else 64, "learning_starts": 9}
    )
    if algo in (HC51, HDSAC, DTPPO, DTDQN, DTSAC):
        settings["heuristic"] = ones if algo in (HDSAC, DTSAC) else one
    return algo(policy, env, **settings)


def observations(name):
    return Task(name).shown


def outputs(model, shown, policy=None):
    """The policy's actions, and the sum of the sizes of each of its weights."""
    actions = np.array([model.predict(obs, deterministic=True)[0] for obs in shown])
    return actions, np.array([weights.abs().sum().item() for weights in (policy or model.policy).parameters()])
