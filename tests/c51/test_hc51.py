import threading

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize
from torch.testing import assert_close

from sb3_guided import C51, HC51, HeuristicError
from sb3_guided.envs.classic import cartpole_catch
from tests.helpers import TINY, ToyEnv

IMAGE = spaces.Box(0, 255, (36, 36, 3), "uint8")


def test_the_policy_alone_balances_cartpole_within_a_few_thousand_steps():
    model = HC51("MlpPolicy", "CartPole-v1", cartpole_catch, seed=0).learn(3000)
    model.heuristic = model.guide = None
    assert evaluate_policy(model, make_vec_env("CartPole-v1", 5, seed=99), 5)[0] > 300


def test_with_guidance_off_it_is_c51():
    off = {"h_exploration": False, "distillation": 0, "earn_trust": False}
    guided = HC51("MlpPolicy", "CartPole-v1", cartpole_catch, **off, **TINY).learn(300)
    assert_close(guided.policy.state_dict(), C51("MlpPolicy", "CartPole-v1", **TINY).learn(300).policy.state_dict())


@pytest.mark.parametrize(
    ("advice", "shares"), [(2, [1 / 6, 1 / 6, 4 / 6]), ({0, 1}, [4 / 9, 4 / 9, 1 / 9]), (None, [1 / 3] * 3)]
)
def test_h_exploration_follows_algorithm_2(advice, shares):
    env = ToyEnv()
    HC51("MlpPolicy", env, lambda obs: advice, rho_max=0.8, earn_trust=False, learning_starts=9999, seed=0).learn(3000)
    assert np.bincount(env.actions) / 3000 == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize(
    ("setting", "action"),
    [
        ({}, 0),
        ({"h_exploitation": "shift"}, 1),
        ({"h_exploitation": "product"}, 1),
        ({"h_exploitation": "product", "rho": [0] * 3}, 0),
    ],
)
def test_h_exploitation_bends_acting_but_never_predict(setting, action):
    env, greedy = (
        ToyEnv(),
        {"exploration_initial_eps": 0, "exploration_final_eps": 0, "learning_starts": 0, "gradient_steps": 0},
    )
    network = {"net_arch": [], "n_atoms": 3, "dueling": False}
    model = HC51(
        "MlpPolicy", env, lambda obs: 1, earn_trust=False, guidance_fraction=99, policy_kwargs=network, **greedy, **setting
    )
    model.q_net.q_net[0].weight.data.zero_()
    model.q_net.q_net[0].bias.data = th.tensor([0, 0, 0.1, 0, 0, 0, 0, 0, -1])
    model.learn(8)
    assert env.actions == [action] * 8
    assert model.predict(env.latest, deterministic=False)[0] == 0


@pytest.mark.parametrize(
    ("policy", "space", "wrap"),
    [
        ("MlpPolicy", None, lambda env: VecNormalize(env, clip_obs=0.1)),
        ("MlpPolicy", None, lambda env: VecNormalize(VecFrameStack(env, 3))),
        ("CnnPolicy", IMAGE, lambda env: VecFrameStack(env, 2)),
        ("MultiInputPolicy", spaces.Dict({"image": IMAGE, "x": spaces.Box(5, 9, (2,))}), lambda env: VecFrameStack(env, 2)),
    ],
)
def test_the_heuristic_sees_each_raw_observation_once_in_order(policy, space, wrap):
    env, seen = make_vec_env(lambda: ToyEnv(space), 2), []
    HC51(policy, wrap(env), seen.append, **TINY).learn(40)
    for index, shown in enumerate(env.get_attr("shown")):
        np.testing.assert_equal(seen[index::2], shown)


class StepCounter:
    def reset(self):
        self.t = -1

    def __call__(self, obs, info):
        self.t += 1
        assert self.t == info["t"]
        return self.t % 3


@pytest.mark.parametrize("vec_env_cls", [DummyVecEnv, SubprocVecEnv])
def test_state_and_info_follow_each_envs_episodes(vec_env_cls):
    env = vec_env_cls([lambda: ToyEnv(length=3), lambda: ToyEnv(length=5)])
    model = HC51("MlpPolicy", env, StepCounter, **TINY).learn(16).learn(16, reset_num_timesteps=False)
    advised = model.replay_buffer.advice[:16].argmax(axis=-1).T.tolist()
    assert advised == [[t % length % 3 for t in range(16)] for length in (3, 5)]
    model.learn(16, lambda *_: False).learn(16, reset_num_timesteps=False)
    env.close()


def test_guidance_is_logged(tmp_path):
    model = HC51(
        "MlpPolicy",
        ToyEnv(length=10),
        lambda obs, info: 2 if info["t"] % 2 else None,
        earn_trust=False,
        guidance_fraction=2,
        **TINY,
    )
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(2000)
    last = pd.read_csv(tmp_path / "progress.csv").iloc[-1]
    assert (last["guidance/weight"], last["guidance/advice_rate"], last["guidance/agreement"]) == (0.5, 0.5, 1.0)


def test_training_on_after_guidance_has_faded_says_so():
    model = HC51("MlpPolicy", ToyEnv(), lambda obs: 0, earn_trust=False, **TINY).learn(40)
    with pytest.warns(UserWarning, match="schedule_timesteps"):
        model.learn(40, reset_num_timesteps=False)


def test_the_papers_weight_is_epsilon():
    model = HC51(
        "MlpPolicy", ToyEnv(), lambda obs: 0, earn_trust=False, guidance_fraction=None, exploration_final_eps=0.2, **TINY
    ).learn(40)
    assert model.guidance_weight == 0.2


def test_a_teachers_replay_buffer_stays_out_of_the_checkpoint(tmp_path):
    HC51("MlpPolicy", "CartPole-v1", C51("MlpPolicy", "CartPole-v1"), **TINY).learn(40).save(tmp_path / "model")
    assert (tmp_path / "model.zip").stat().st_size < 300_000


def test_an_unpicklable_heuristic_does_not_stop_a_save(tmp_path):
    lock = threading.Lock()
    HC51("MlpPolicy", "CartPole-v1", lambda obs: int(lock.locked()), **TINY).save(tmp_path / "model")
    with pytest.raises(HeuristicError, match="needs a heuristic"):
        HC51.load(tmp_path / "model", gym.make("CartPole-v1")).learn(8)
    resumed = HC51.load(tmp_path / "model", gym.make("CartPole-v1"), heuristic=lambda obs: 1).learn(8)
    assert resumed.replay_buffer.advice[:8, 0, 1].all()


@pytest.mark.parametrize(
    ("setting", "error", "message"),
    [
        ({"rho_max": 1}, ValueError, "out of reach"),
        ({"h_exploitation": "None"}, ValueError, "'shift', 'product' or None"),
        ({"rho": [1.0, 2.0]}, ValueError, "one per atom"),
        ({"heuristic": "nowhere.rule"}, HeuristicError, "Could not import"),
    ],
)
def test_bad_settings_fail_in_the_constructor(setting, error, message):
    with pytest.raises(error, match=message):
        HC51("MlpPolicy", "CartPole-v1", **setting)
