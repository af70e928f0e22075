import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3 import PPO

from sb3_guided.baselines import BehaviourCloning, FreshPriorities, Transfer, UtilityAgent
from sb3_guided.envs.maze import CellView
from tests.helpers import ToyEnv

QUICK = {"n_steps": 64, "batch_size": 32, "n_epochs": 2, "seed": 0}


def test_the_utility_agent_draws_from_the_softmax():
    np.random.seed(0)
    agent = UtilityAgent(lambda obs: [0.0, 0.5, 1.0])
    assert np.bincount([agent(0, {}) for _ in range(3000)]) / 3000 == pytest.approx([0.090, 0.245, 0.665], abs=0.03)


def test_cloning_teaches_the_experts_actions_before_any_step():
    model = PPO("MlpPolicy", "CartPole-v1", **QUICK).learn(0, BehaviourCloning(lambda obs: int(obs[3] > 0), n_episodes=1))
    assert model.predict(np.array([[0, 0, 0, -0.3], [0, 0, 0, 0.3]]), deterministic=True)[0].tolist() == [0, 1]


def test_transfer_changes_the_policy_before_any_step():
    model = PPO("MlpPolicy", CellView(gym.make("Maze-5x5-v0")), **QUICK)
    with pytest.raises(ValueError, match="Give it a wrapper"):
        model.learn(0, Transfer("Maze-3x3-v0"))
    model.learn(0, Transfer("Maze-3x3-v0", 10, "sb3_guided.envs.maze.CellView", {"size": 5}))
    assert model.num_timesteps == 0 and model.policy.action_net.bias.abs().max() > 0


def test_priorities_are_td_errors_that_decay_with_each_replay():
    model = PPO("MlpPolicy", ToyEnv(reward=2.0, terminates=True), learning_rate=0.0, **QUICK)
    th.nn.init.zeros_(model.policy.value_net.weight)
    callback = FreshPriorities(decay=0.5)
    model.learn(64, callback)
    assert np.log2(2 / callback.priorities).sum() == pytest.approx(128, abs=1e-3)
