"""What C51 and HC51 both promise."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecNormalize
from torch.testing import assert_close

from sb3_guided import C51, HC51
from tests.helpers import DEVICES, IMAGE, TINY, ToyEnv


@pytest.fixture(
    params=[C51, partial(HC51, heuristic=lambda obs: 1, earn_trust=False, h_exploitation="product")], ids=["C51", "HC51"]
)
def algo(request):
    return request.param


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("policy", "space"),
    [
        ("MlpPolicy", spaces.Box(0, 1, (2, 3), np.float64)),
        ("MlpPolicy", spaces.Discrete(4, start=2)),
        ("CnnPolicy", IMAGE),
        ("MultiInputPolicy", spaces.Dict({"image": IMAGE, "bits": spaces.MultiBinary(3), "n": spaces.Discrete(2)})),
    ],
)
def test_it_trains_saves_and_loads(algo, policy, space, device, tmp_path):
    env = make_vec_env(lambda: ToyEnv(space, spaces.Discrete(3, start=-1), reward=1.0), 2)
    model = algo(policy, env, device=device, **TINY).learn(60)
    model.save(tmp_path / "model")
    loaded, obs = type(model).load(tmp_path / "model", device=device), env.reset()
    assert_close(loaded.return_distribution(obs), model.return_distribution(obs), atol=0, rtol=0)
    atoms, probs = loaded.return_distribution(obs)
    assert probs.shape == (2, 3, 51) and atoms[-1] > 1
    assert loaded.predict(obs, deterministic=True)[0].tolist() == ((probs @ atoms).argmax(axis=1) - 1).tolist()


def test_the_same_seed_gives_the_same_weights(algo):
    first, second = (algo("MlpPolicy", "CartPole-v1", seed=3).learn(300).policy.state_dict() for _ in range(2))
    assert_close(first, second, atol=0, rtol=0)


def test_normalised_rewards_set_the_support(algo):
    env = VecNormalize(make_vec_env(lambda: ToyEnv(reward=1000.0), 2), gamma=0.5)
    assert 0 < algo("MlpPolicy", env, gamma=0.5, **TINY).learn(200).support.high <= 20


def test_reshaping_outside_vec_normalize_is_refused(algo):
    env = VecNormalize(make_vec_env(lambda: ToyEnv(IMAGE)), norm_obs=False)
    with pytest.raises(ValueError, match="Put it outermost"):
        algo("CnnPolicy", env, **TINY)


def test_each_env_tosses_its_own_coin(algo):
    rates = {"exploration_initial_eps": 0.5, "exploration_final_eps": 0.5, "exploration_spread": 3, "learning_starts": 0}
    model = algo("MlpPolicy", make_vec_env(ToyEnv, 4), seed=0, **rates).learn(4)
    model._exploit = lambda probs: np.full((4, 1), -1)
    explored = np.mean([model._sample_action(0, n_envs=4)[0] >= 0 for _ in range(1500)], axis=0)
    assert explored == pytest.approx([1 / 2, 1 / 4, 1 / 8, 1 / 16], abs=0.04)


@pytest.mark.parametrize("reset_num_timesteps", [True, False])
def test_schedules_go_on_after_loading(algo, tmp_path, reset_num_timesteps):
    model = algo("MlpPolicy", ToyEnv(length=10), exploration_fraction=1, exploration_final_eps=0, **TINY)
    model.learn(1000, StopTrainingOnMaxEpisodes(50)).save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model", ToyEnv()).learn(100, reset_num_timesteps=reset_num_timesteps)
    assert loaded.exploration_rate == pytest.approx(0.4, abs=0.005)


def test_training_in_pieces_follows_one_schedule(algo):
    model = algo("MlpPolicy", ToyEnv(), exploration_fraction=1, exploration_final_eps=0, schedule_timesteps=400, **TINY)
    assert [model.learn(100, reset_num_timesteps=False).exploration_rate for _ in range(3)] == [0.75, 0.5, 0.25]
    model.restart_schedules()
    assert model.learn(100, reset_num_timesteps=False).exploration_rate == 0.75


def test_frozen_and_replaced_layers_are_honoured(algo):
    model = algo("MlpPolicy", "CartPole-v1", **TINY)
    first = model.q_net.q_net[0].requires_grad_(False)
    before = first.weight.clone()
    assert (model.learn(60).q_net.q_net[0].weight == before).all()
    model.q_net.q_net[2], obs = th.nn.GELU(), th.randn(5, 4)
    assert_close(model.q_net.probabilities(obs), model.q_net.logits(obs).softmax(-1))


def test_a_new_run_restarts_the_schedules_and_a_continued_one_does_not(algo):
    model, seen = algo("MlpPolicy", ToyEnv(), **TINY).learn(100), []
    for reset in (False, True):
        model.learn(1000, lambda *_: seen.append(model.exploration_rate), reset_num_timesteps=reset)
    assert seen == [0.02, 1.0]


@pytest.mark.parametrize("stop", [None, lambda *_: False])
def test_n_step_returns_do_not_cross_a_reset(algo, stop):
    model = algo("MlpPolicy", ToyEnv(length=99), **TINY).learn(4)
    model.learn(4, stop, reset_num_timesteps=stop is None)
    model.learn(4, reset_num_timesteps=False)
    assert model.replay_buffer.continues[:7, 0].tolist() == [True] * 3 + [False] + [True] * 3


def test_a_loaded_buffer_takes_the_models_settings(algo, tmp_path):
    algo("MlpPolicy", ToyEnv(), **TINY).learn(40).save_replay_buffer(tmp_path / "buffer")
    model = algo("MlpPolicy", ToyEnv(), gamma=0.5, n_steps=1, novelty_bonus=0.1, **TINY)
    model.load_replay_buffer(tmp_path / "buffer")
    assert model.replay_buffer.size() == 40 and (model.replay_buffer.sample(9).discounts == 0.5).all()
    with pytest.raises(ValueError, match="filled by 1 envs"):
        algo("MlpPolicy", make_vec_env(ToyEnv, 2), **TINY).load_replay_buffer(tmp_path / "buffer")


def test_her():
    her = {"replay_buffer_class": HerReplayBuffer, "n_steps": 1, **TINY}
    model = HC51("MultiInputPolicy", BitFlippingEnv(4), lambda obs: 0, **her).learn(100)
    assert model.support.low < -1
    with pytest.raises(ValueError, match="distillation=0"):
        HC51("MultiInputPolicy", BitFlippingEnv(4), lambda obs: 0, earn_trust=False, **her)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"v_min": 1, "v_max": 1}, "must be below"),
        ({"v_max": float("inf")}, "v_max must be a finite number"),
        ({"n_steps": 0}, "n_steps must be a whole number of at least 1"),
        ({"gamma": "0.9"}, "gamma must be a finite number from 0 to 1"),
        ({"learning_starts": "1k"}, "learning_starts"),
        ({"exploration_temperature": 0}, "exploration_temperature"),
    ],
)
def test_bad_settings_are_refused_by_the_constructor_and_by_load(algo, setting, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        algo("MlpPolicy", ToyEnv(), **setting)
    model = algo("MlpPolicy", ToyEnv())
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=message):
        type(model).load(tmp_path / "model", **setting)


@pytest.mark.parametrize("by_id", [True, False])
def test_a_raw_minigrid_env_gets_the_lines_that_fix_it(algo, by_id):
    env = gym.make("minigrid:MiniGrid-Empty-5x5-v0")
    with pytest.raises(ValueError, match="text mission") as caught:
        algo("MlpPolicy", "MiniGrid-Empty-5x5-v0" if by_id else env)
    scope = {"env": env, "gymnasium": gym}
    exec("\n".join(line.strip() for line in str(caught.value).splitlines()[1:]), scope)
    assert algo("MlpPolicy", scope["env"], **TINY).learn(40)._n_updates == 5
