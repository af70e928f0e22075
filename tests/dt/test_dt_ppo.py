import copy

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env

from sb3_guided import DTPPO
from sb3_guided.envs.classic import cartpole_utilities
from tests.helpers import ToyEnv

QUICK = {"n_steps": 64, "batch_size": 32, "n_epochs": 2, "seed": 0}


class Drifting:
    """Utilities that cannot be worked out again from an observation."""

    def reset(self):
        self.total = 0.0

    def __call__(self, obs):
        self.total += obs[2]
        return [-self.total * 9, np.random.random()]


@pytest.mark.parametrize("earn_trust", [False, True])
def test_the_update_sees_the_bias_that_the_rollout_sampled_with(earn_trust):
    env = make_vec_env("CartPole-v1", 3)
    model = DTPPO("MlpPolicy", env, Drifting, earn_trust=earn_trust, **{} if earn_trust else {"guidance_fraction": 1}, **QUICK)
    ratios, weights, evaluate = [], [], model._evaluate

    def first_ratio(batch, bias):
        result = evaluate(batch, bias)
        if len(weights) <= model._n_updates // 2 and model._n_updates % 2:
            ratios.append(result[1].exp().detach())
            weights.append(bias.abs().max())
        return result

    model._evaluate = first_ratio
    model.schedule_timesteps = 1500
    model.learn(800, EvalCallback(make_vec_env("CartPole-v1"), eval_freq=50, n_eval_episodes=1, verbose=0))
    assert sum(weight > 0.1 for weight in weights) >= 3 and th.allclose(th.cat(ratios), th.ones(1), atol=1e-5)


@pytest.mark.parametrize("extras", [{}, {"clip_range_vf": 0.01, "ent_coef": 0.1, "target_kl": 2e-5, "batch_size": 24}])
@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
def test_with_no_weight_it_learns_what_ppo_learns(extras):
    env = lambda: make_vec_env("CartPole-v1", 2, env_kwargs={"max_episode_steps": 20})  # noqa: E731
    guided = DTPPO(
        "MlpPolicy", env(), cartpole_utilities, guidance_fraction=0, normalize_observations=False, **QUICK | extras
    ).learn(512)
    stock = PPO("MlpPolicy", env(), **QUICK | extras).learn(512)
    th.testing.assert_close(guided.policy.state_dict(), stock.policy.state_dict())


def test_the_first_actions_follow_the_prior_and_predict_does_not():
    env = ToyEnv(length=1000)
    model = DTPPO("MlpPolicy", env, lambda obs: [0.0, 0.5, 1.0], n_steps=4000, batch_size=50, earn_trust=False, seed=0)
    model.learn(10**6, lambda *_: model.num_timesteps < 2000)
    assert np.bincount(env.actions) / 2000 == pytest.approx([0.090, 0.245, 0.665], abs=0.03)
    assert np.bincount(model.predict(np.full((3000, 2), 7))[0]) / 3000 == pytest.approx([1 / 3] * 3, abs=0.04)


def test_the_policy_alone_balances_within_a_few_rollouts():
    model = DTPPO("MlpPolicy", "CartPole-v1", "sb3_guided.envs.classic.cartpole_catch", n_steps=256, seed=0).learn(1500)
    env = gym.make("CartPole100-v0")
    obs, length, over = env.reset(seed=99)[0], 0, False
    while not over:
        obs, _, *ends, _ = env.step(model.predict(obs, deterministic=True)[0])
        length, over = length + 1, any(ends)
    assert length == 100


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_the_policy_can_be_copied_right_after_an_update(env):
    model = DTPPO("MlpPolicy", env, lambda obs: 1, n_steps=16, batch_size=16, seed=0).learn(16)
    twin, obs = copy.deepcopy(model.policy), model.observation_space.sample()
    assert twin.predict(obs, deterministic=True)[0] == model.predict(obs, deterministic=True)[0]
