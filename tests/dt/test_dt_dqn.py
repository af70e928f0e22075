import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from sb3_guided import DTDQN
from sb3_guided.envs.classic import cartpole_lean, cartpole_utilities
from tests.helpers import TINY, ToyEnv

FIXED = TINY | {"earn_trust": False, "schedule_timesteps": 10**9, "compile_updates": False}


@pytest.mark.parametrize(("n_envs", "n_steps"), [(1, 1), (2, 1), (1, 3)])
def test_with_no_weight_it_learns_what_dqn_learns(n_envs, n_steps):
    settings = TINY | {"n_steps": n_steps, "target_update_interval": 50, "exploration_fraction": 0.5, "learning_rate": 1e-3}
    env = lambda: make_vec_env("CartPole-v1", n_envs)  # noqa: E731
    guided = DTDQN(
        "MlpPolicy", env(), cartpole_utilities, guidance_fraction=0, normalize_observations=False, **settings
    ).learn(400)
    stock = DQN("MlpPolicy", env(), **settings).learn(400)
    th.testing.assert_close(guided.policy.state_dict(), stock.policy.state_dict())


def test_exploration_follows_the_prior():
    env = ToyEnv()
    DTDQN("MlpPolicy", env, lambda obs: [0.0, 0.5, 1.0], **FIXED | {"learning_starts": 10**6}).learn(2000)
    assert np.bincount(env.actions) / 2000 == pytest.approx([0.090, 0.245, 0.665], abs=0.03)


@pytest.mark.parametrize("distillation", [0, 10])
def test_greedy_steps_add_the_prior_and_only_distillation_teaches_it(distillation):
    env = ToyEnv(spaces.Box(-1, 1, (2,)))
    settings = FIXED | {"exploration_initial_eps": 0, "exploration_final_eps": 0, "learning_rate": 0.01, "train_freq": 1}
    model = DTDQN("MlpPolicy", env, lambda obs: int(obs[0] > 0), distillation=distillation, **settings).learn(200)
    observations = np.array(env.shown[20:])
    advised = observations[:, 0] > 0
    assert (np.array(env.actions[20:]) == advised).mean() > 0.95
    assert ((model.predict(observations, deterministic=True)[0] == advised).mean() > 0.8) == bool(distillation)


def test_a_trace_of_the_network_depends_on_its_input():
    network, obs = DTDQN("MlpPolicy", "CartPole-v1").q_net, th.ones(1, 4)
    with th.no_grad():
        th.testing.assert_close(th.export.export(network, (-obs,)).module()(obs), network(obs))


def with_values(values, reward=0.0, **settings):
    """A model whose networks give these values on any observation."""
    model = DTDQN("MlpPolicy", ToyEnv(reward=reward), lambda obs: None, **FIXED | settings)
    for network in (model.q_net, model.q_net_target):
        network.q_net[-1].weight.data.zero_()
        network.q_net[-1].bias.data = th.tensor(values)
    return model


def test_the_target_is_lowered_by_the_actions_shortfall():
    model, obs = with_values([1.0, 2.0, 0.0], gamma=0.5, action_gap=0.25), th.zeros(3, 2)
    batch = ReplayBufferSamples(obs, th.tensor([[0], [1], [2]]), obs, th.zeros(3, 1), th.full((3, 1), 0.5))
    # The targets are 1.25, 1.5 and 1.
    assert model._loss(batch, model.q_net(obs), {"distillation": 0}).tolist() == pytest.approx([0.03125, 0.125, 0.5])


def learned_values(reward, **settings):
    model = with_values([0.0] * 3, reward, gamma=0, learning_rate=0.01, **settings).learn(400)
    return model.q_net(th.full((1, 2), 7.0))[0].tolist()


@pytest.mark.parametrize("size", [4, 4096])
def test_large_rewards_are_learned_as_quickly_as_those_of_1_and_values_stay_in_their_units(size):
    values = learned_values(size, fit_reward_scale=True)
    assert values == pytest.approx([size * value for value in learned_values(1)], rel=0.01)
    assert values == pytest.approx([size] * 3, rel=0.2)


def test_small_rewards_are_learned_as_they_are():
    assert learned_values(0.01, fit_reward_scale=True) == learned_values(0.01)


def test_a_checkpoint_without_the_race_defaults_trains_on_without_them(tmp_path):
    DQN("MlpPolicy", ToyEnv(), **TINY).learn(40).save(tmp_path / "stock")
    DTDQN("MlpPolicy", ToyEnv(), lambda obs: 0, **TINY).learn(40).save(tmp_path / "ours")
    models = [DTDQN.load(tmp_path / name) for name in ("stock", "ours")]
    assert [(model.action_gap, model.fit_reward_scale) for model in models] == [(0, False), (0.5, True)]


def test_by_default_it_outgrows_a_weak_rule_in_large_units():
    env = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 1000 * reward)
    model = DTDQN("MlpPolicy", env, cartpole_lean, seed=0).learn(6000)
    assert evaluate_policy(model, make_vec_env("CartPole-v1", 5, seed=99), 5)[0] > 100  # the rule lasts about 40 steps
