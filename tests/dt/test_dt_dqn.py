import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env

from sb3_guided import DTDQN
from sb3_guided.envs.classic import cartpole_utilities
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
