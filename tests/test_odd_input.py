"""Unusual spaces, settings and wrappers give the right result, or an error that names the cause."""

import copy
import io
import pickle
import types

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, EpisodicLifeEnv
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from sb3_guided import (
    C51,
    DSAC,
    DTDQN,
    DTPPO,
    DTSAC,
    HC51,
    HDSAC,
    DelayedReward,
    GuidedReplayBuffer,
    HeuristicError,
    IRCRReplayBuffer,
    check_heuristic,
    prefill,
)
from tests.helpers import TINY, ToyEnv


@pytest.mark.parametrize("algo", [HDSAC, DTSAC])
@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_an_integer_box_gets_integers_and_is_learned(algo, dtype):
    env = ToyEnv(action_space=spaces.Box(-100, 100, (1,), dtype))
    model = algo("MlpPolicy", env, lambda obs: 50, gradient_steps=0, **TINY).learn(200)
    assert np.array(env.actions).dtype == dtype and model.replay_buffer.actions[0].item() == 0.5
    assert model.predict(env.latest, deterministic=True)[0].tolist() == [50]


@pytest.mark.parametrize(
    ("algo", "observations", "actions", "remedy"),
    [
        (DSAC, spaces.Discrete(3, start=1), spaces.Box(0, 1, (1,)), "TransformObservation"),
        (C51, spaces.MultiDiscrete([2, 2], start=[0, 5]), None, "TransformObservation"),
        (C51, spaces.MultiDiscrete([[2, 2], [2, 2]]), None, "FlattenObservation"),
        (DSAC, None, spaces.Box(np.float32([0, 1]), np.float32([1, 1])), "equal bounds"),
    ],
)
def test_spaces_that_sb3_would_get_wrong_are_refused(algo, observations, actions, remedy):
    with pytest.raises(ValueError, match=remedy):
        algo("MlpPolicy", ToyEnv(observations, actions))


def test_bits_may_come_as_floats_and_writes_to_a_buffer_are_not_lost():
    bits, numbers = (
        GuidedReplayBuffer(4, space, spaces.Discrete(2), "cpu") for space in (spaces.MultiBinary(3), spaces.Box(0, 9, (3,)))
    )
    for buffer in (bits, numbers):
        buffer.add(np.eye(3)[:1], np.eye(3)[1:2], np.zeros(1), np.zeros(1), np.zeros(1), [{}])
    numbers.observations[0] = 7
    assert [buffer.sample(1).observations.tolist() for buffer in (bits, numbers)] == [[[1, 0, 0]], [[7, 7, 7]]]
    with pytest.raises(ValueError, match="read-only"):
        bits.observations[0] = 1


@pytest.mark.parametrize(
    "setting", [{"earn_trust": "false"}, {"normalize_observations": "no"}, {"policy_kwargs": {"dueling": "false"}}]
)
def test_text_is_no_switch(setting):
    with pytest.raises(ValueError, match="must be True or False"):
        HC51("MlpPolicy", ToyEnv(), lambda obs: 0, **setting)


def test_a_stock_algorithms_gamma_discounts_in_our_buffers():
    dqn = DQN("MlpPolicy", ToyEnv(), gamma=0.5, replay_buffer_class=GuidedReplayBuffer, **TINY).learn(8)
    first, second = (DQN("MlpPolicy", ToyEnv(), gamma=g, replay_buffer_class=IRCRReplayBuffer, **TINY) for g in (0.9, 0.5))
    first.learn(8).save_replay_buffer(file := io.BytesIO())
    second.load_replay_buffer(io.BytesIO(file.getvalue()))
    assert [model.replay_buffer.sample(1).discounts.item() for model in (dqn, second)] == [0.5, 0.5]


def test_a_buffer_serves_another_algorithm_or_is_refused(tmp_path):
    DTDQN("MlpPolicy", ToyEnv(), lambda obs: [0.0, 1.0, 0.5], earn_trust=False, **TINY).learn(8).save_replay_buffer(
        tmp_path / "b"
    )
    model = HC51("MlpPolicy", ToyEnv(), lambda obs: 1, earn_trust=False, **TINY)
    model.load_replay_buffer(tmp_path / "b")
    assert model.learn(32).replay_buffer.advice[0, 0].tolist() == [False, True, False]
    with pytest.raises(ValueError, match="the same env"):
        DSAC("MlpPolicy", ToyEnv(action_space=spaces.Box(0, 1, (2,)))).load_replay_buffer(tmp_path / "b")


def test_plain_calls_of_learn_share_one_schedule():
    model = C51("MlpPolicy", ToyEnv(), exploration_fraction=1, exploration_final_eps=0, schedule_timesteps=80, **TINY)
    assert [model.learn(20).exploration_rate for _ in range(3)] == [0.75, 0.5, 0.25]


def test_a_seeded_model_plays_new_episodes_after_each_load_and_the_same_ones_from_the_same_file(tmp_path):
    envs = [ToyEnv() for _ in range(3)]
    C51("MlpPolicy", envs[0], **TINY).learn(8).save(tmp_path / "model")
    for env in envs[1:]:
        C51.load(tmp_path / "model", env).learn(8)
    assert np.array_equal(envs[1].shown, envs[2].shown) and not np.isin(envs[0].shown, envs[1].shown).any()


def test_bytecode_of_another_python_is_never_run(tmp_path):
    for name, heuristic in (("code", lambda obs: 1), ("path", "sb3_guided.envs.classic.cartpole_lean")):
        HC51("MlpPolicy", "CartPole-v1", heuristic, **TINY).save(tmp_path / name)
    code, path = (
        HC51.load(tmp_path / name, gym.make("CartPole-v1"), custom_objects={"_saved_python": "3.9"})
        for name in ("code", "path")
    )
    assert path.learn(4).num_timesteps == 4
    with pytest.raises(HeuristicError, match=r"bytecode of Python 3\.9.*Pass heuristic="):
        code.learn(4)


@pytest.mark.parametrize(("algo", "name"), [(C51, "learning_rate"), (DTPPO, "clip_range")])
def test_nor_is_a_schedule_of_another_python(algo, name, tmp_path, monkeypatch):
    rule = [lambda obs: 1] if algo is DTPPO else []
    algo("MlpPolicy", "CartPole-v1", *rule, **{name: lambda progress: 0.25}).save(tmp_path / "model")
    assert getattr(algo.load(tmp_path / "model"), name)(1) == 0.25
    monkeypatch.setattr("sb3_guided.common.bytecode.PYTHON", "4.0")
    with pytest.raises(ValueError, match=f"{name} as bytecode of Python 3.*Pass {name}= when you load"):
        algo.load(tmp_path / "model")
    for given in ({name: 0.5}, {"custom_objects": {name: 0.5}}):
        model = algo.load(tmp_path / "model", **given)
        assert (model.clip_range if algo is DTPPO else model.lr_schedule)(1) == 0.5


@pytest.mark.parametrize("algo", [C51, DQN])
def test_a_time_limit_outside_delayed_rewards_is_refused(algo):
    env = gym.wrappers.TimeLimit(DelayedReward(ToyEnv(reward=1.0, length=99)), 5)
    with pytest.raises(ValueError, match="time limit inside"):
        algo("MlpPolicy", env, replay_buffer_class=IRCRReplayBuffer, **TINY).learn(8)


def test_a_rule_is_scored_on_whole_games_and_on_one_episode_if_that_never_ends():
    class Game(ToyEnv):
        @property
        def ale(self):
            return types.SimpleNamespace(lives=lambda: 3 - self.t // 10)

        def step(self, action):
            *step, info = super().step(action)
            return *step, info | {"lives": self.ale.lives()}

    game = ClipRewardEnv(EpisodicLifeEnv(Monitor(Game(reward=10.0, length=30, terminates=True))))
    assert check_heuristic(lambda obs: 0, game, n_episodes=2).returns == (300, 300)
    report = check_heuristic(lambda obs: 0, ToyEnv(reward=1.0, length=10**9, observation_space=spaces.Discrete(2)))
    assert report.returns == (100_000,) and "did not end" in str(report)


def test_a_prefilled_model_can_be_pickled():
    model = prefill(SAC("MlpPolicy", ToyEnv(action_space=spaces.Box(0, 1, (1,))), **TINY), lambda obs: 0.5, n_steps=5)
    model.env = None
    twin = pickle.loads(pickle.dumps(model))
    assert type(twin) is type(model) and twin.num_timesteps == 5


def test_an_evaluation_on_the_training_env_itself_keeps_episodes_apart():
    env = ToyEnv(length=20)
    model = C51("MlpPolicy", env, **TINY).learn(4)
    evaluate_policy(model, env, 1, warn=False)
    assert model.learn(4, reset_num_timesteps=False).replay_buffer.continues[:7, 0].tolist() == [1, 1, 1, 0, 1, 1, 1]


def test_a_gamma_that_is_set_later_counts_and_a_trained_model_can_be_copied():
    model = C51("MlpPolicy", ToyEnv(), n_steps=1, **TINY)
    model.gamma = 0.5
    twin = copy.deepcopy(model.learn(8))
    assert twin.learn(4, reset_num_timesteps=False).replay_buffer.sample(1).discounts.item() == 0.5
    assert [len(each.env.get_attr("actions")[0]) for each in (model, twin)] == [8, 12]


def test_a_reset_is_noticed_in_any_vec_env():
    class Own(DummyVecEnv):
        def reset(self):
            return np.array([self.envs[0].reset()[0]])

    model = C51("MlpPolicy", Own([lambda: ToyEnv(length=99)]), **TINY).learn(4)
    model.env.reset()
    assert model.learn(4, reset_num_timesteps=False).replay_buffer.continues[:7, 0].tolist() == [1, 1, 1, 0, 1, 1, 1]
