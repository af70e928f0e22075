import argparse

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from rl_zoo3.exp_manager import ExperimentManager
from stable_baselines3 import PPO

from sb3_guided import HC51, check_heuristic, load_zoo_agent
from tests.helpers import ROOT, TINY

PUBLISHED = ROOT.parent / "shared" / "zoo-agents"
needs_published = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="needs the published checkpoints of rl-trained-agents")


@needs_published
@pytest.mark.parametrize(
    ("algo", "env_id", "least"),
    [("ppo", "CartPole-v1", 500), ("ppo", "Acrobot-v1", -100), ("dqn", "MountainCar-v0", -115), ("sac", "Pendulum-v1", -250)],
)
def test_old_published_agents_score_as_heuristics(algo, env_id, least):
    assert check_heuristic(load_zoo_agent(PUBLISHED, algo, env_id), env_id, n_episodes=5).mean_return >= least


@needs_published
def test_it_guides_by_import_path_and_leaves_the_seed_alone():
    teacher = {"folder": PUBLISHED, "algo": "ppo", "env_id": "Acrobot-v1"}
    model = HC51("MlpPolicy", "Acrobot-v1", "sb3_guided.load_zoo_agent", heuristic_kwargs=teacher, **TINY).learn(40)
    assert model.replay_buffer.advice[:40].sum() == 40
    draws = []
    for seed in (1, 2):
        np.random.seed(seed)
        load_zoo_agent(**teacher)
        draws.append(np.random.random())
    assert draws[0] != draws[1]


def test_it_acts_as_the_model_does_behind_its_wrappers(workdir):
    hyperparams = {"normalize": True, "frame_stack": 3, "n_envs": 1, "n_steps": 64, "n_epochs": 1}
    args = argparse.Namespace(env_kwargs={"max_episode_steps": 6})
    manager = ExperimentManager(
        args, "ppo", "Pendulum-v1", "logs", hyperparams=hyperparams, env_kwargs=args.env_kwargs, eval_freq=-1
    )
    model = manager.setup_experiment()[0].learn(64)
    manager.save_trained_model(model)
    agent, wrapped = load_zoo_agent("logs", "ppo", "Pendulum-v1"), model.get_env()
    normalizer = model.get_vec_normalize_env()
    normalizer.training = False
    obs, state, done = wrapped.reset(), None, None
    for _ in range(15):
        expected = model.predict(obs, deterministic=True)[0]
        action, state = agent.predict(normalizer.get_original_obs()[0], state, done, deterministic=True)
        assert action == pytest.approx(expected[0]) and gym.spaces.Box(-2, 2, (1,)).contains(action)
        obs, _, done, _ = wrapped.step(expected)


def test_a_wrong_folder_names_the_layout(tmp_path):
    with pytest.raises(FileNotFoundError, match="ppo/CartPole-v1_<number>"):
        load_zoo_agent(tmp_path, "ppo", "CartPole-v1")


def test_it_asks_again_for_a_class_that_another_python_compiled(tmp_path, monkeypatch):
    class Doubling(th.nn.Module):
        def forward(self, x):
            return 2 * x

    network = {"activation_fn": Doubling}
    model = PPO("MlpPolicy", "CartPole-v1", lambda progress: 0.1, policy_kwargs=network)
    model.save(tmp_path / "ppo" / "CartPole-v1_1" / "CartPole-v1.zip")
    monkeypatch.setattr("sb3_guided.common.bytecode.PYTHON", "4.0")
    with pytest.raises(ValueError, match="Pass policy_kwargs= when"):
        load_zoo_agent(tmp_path, "ppo", "CartPole-v1")
    assert load_zoo_agent(tmp_path, "ppo", "CartPole-v1", policy_kwargs=network).model.policy.activation_fn is Doubling
