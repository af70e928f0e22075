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


def with_values(values, **settings):
    """A model whose networks give these values on any observation."""
    model = DTDQN("MlpPolicy", ToyEnv(), lambda obs: None, **FIXED | settings)
    for network in (model.q_net, model.q_net_target):
        network.q_net[-1].weight.data.zero_()
        network.q_net[-1].bias.data = th.tensor(values)
    return model


def test_the_target_is_lowered_by_the_actions_shortfall():
    model, obs = with_values([1.0, 2.0, 0.0], gamma=0.5, action_gap=0.25), th.zeros(3, 2)
    batch = ReplayBufferSamples(obs, th.tensor([[0], [1], [2]]), obs, th.zeros(3, 1), th.full((3, 1), 0.5))
    # The targets are 1.25, 1.5 and 1.
    assert model._loss(batch, model.q_net(obs), {"distillation": 0}).tolist() == pytest.approx([0.03125, 0.125, 0.5])


def test_values_keep_their_worth_when_the_unit_moves_and_small_rewards_stay_as_they_are():
    model = with_values([1.0, 2.0, 0.0])
    model._fit_unit(th.tensor([0.01, -0.01]))
    assert model._unit == 1
    model._fit_unit(th.tensor([-10.0, 10.0, 0, 0]))
    assert model._unit.item() == pytest.approx(5, rel=1e-3)
    for network in (model.q_net, model.q_net_target):
        assert (model._unit * network(th.zeros(1, 2)))[0].tolist() == pytest.approx([1, 2, 0])


def test_large_units_change_nothing_and_the_unit_is_saved(tmp_path):
    settings = FIXED | {"fit_reward_scale": True}
    small, large = (DTDQN("MlpPolicy", ToyEnv(reward=size), lambda obs: None, **settings).learn(200) for size in (4, 4096))
    th.testing.assert_close(small.policy.state_dict(), large.policy.state_dict())
    large.save(tmp_path / "model")
    loaded = DTDQN.load(tmp_path / "model")
    assert loaded.fit_reward_scale and loaded._unit == large._unit == 1024 * small._unit


def test_values_that_were_learned_in_the_rewards_units_stay_in_them(tmp_path):
    DQN("MlpPolicy", ToyEnv(reward=100), **TINY).learn(40).save(tmp_path / "model")
    assert DTDQN.load(tmp_path / "model", ToyEnv(reward=100), heuristic=lambda obs: 0).learn(40)._unit == 1


def test_by_default_it_outgrows_a_weak_rule_in_large_units():
    env = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 1000 * reward)
    model = DTDQN("MlpPolicy", env, cartpole_lean, seed=0).learn(6000)
    assert evaluate_policy(model, make_vec_env("CartPole-v1", 5, seed=99), 5)[0] > 100  # the rule lasts about 40 steps
