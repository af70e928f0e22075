import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import TQC
from stable_baselines3 import DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided import C51, DSAC, DTSAC, HC51, HDSAC, HeuristicError, prefill
from tests.helpers import TINY, Counter, ToyEnv

ACTIONS = spaces.Box(15, 30, (1,))


def toy(space=None, **kwargs):
    return ToyEnv(space, ACTIONS, **kwargs)


@pytest.mark.parametrize("algo", [SAC, TD3, TQC, DSAC])
def test_transitions_are_stored_as_the_model_would_store_them(algo):
    env = toy()
    model = prefill(algo("MlpPolicy", env, **TINY), lambda obs: 22.5, n_steps=200)
    buffer = model.replay_buffer
    assert buffer.size() == model.num_timesteps == 200
    assert np.all(np.array(env.actions) == 22.5) and not buffer.actions.any()
    assert (buffer.observations[:200, 0] == env.shown).all()
    ended = buffer.dones[:199, 0] > 0
    assert ended.nonzero()[0].tolist() == list(range(6, 199, 7))
    assert ((buffer.next_observations[:199] == buffer.observations[1:200]).all(axis=(1, 2)) != ended).all()
    assert not buffer.sample(500).dones.any()  # time-outs still bootstrap


@pytest.mark.parametrize("reset_num_timesteps", [True, False])
def test_the_steps_count_and_no_random_phase_follows(reset_num_timesteps, tmp_path):
    model = prefill(SAC("MlpPolicy", toy(), **TINY | {"learning_starts": 5000}), lambda obs: 20, n_steps=1000)
    model.action_space = spaces.Box(15, 30, (1,))
    model.action_space.sample = None
    model.learn(5, reset_num_timesteps=reset_num_timesteps)
    assert (model.num_timesteps, model._n_updates, model.replay_buffer.size()) == (1005, 5, 1005)
    assert type(model) is SAC


def test_a_prefilled_checkpoint_needs_only_sb3(tmp_path):
    prefill(SAC("MlpPolicy", toy(), **TINY), lambda obs: 20, n_steps=10).save(tmp_path / "model")
    loaded = SAC.load(tmp_path / "model")
    assert (loaded.num_timesteps, loaded.learning_starts) == (10, 0)
    assert vars(loaded).keys() <= vars(SAC("MlpPolicy", toy())).keys()


@pytest.mark.parametrize("algo", [DQN, C51])
def test_many_envs_dict_observations_and_normalisation(algo):
    space = spaces.Dict({"x": spaces.Box(5, 9, (2,))})
    env = VecNormalize(make_vec_env(lambda: ToyEnv(space, reward=50.0), 4))
    model = prefill(algo("MultiInputPolicy", env, **TINY), lambda obs: int(obs["x"][0] > 7), n_steps=38)
    buffer = model.replay_buffer
    assert model.num_timesteps == 40 and (buffer.rewards[:10] == 50).all() and env.obs_rms["x"].count > 40
    assert (buffer.actions[:10, :, 0] == (buffer.observations["x"][:10, :, 0] > 7)).all()
    assert (model.learn(16).replay_buffer.observations["x"][:14] >= 5).all() and model._n_updates == (4 if algo is C51 else 1)


def test_a_controller_with_state_is_reset_with_each_episode():
    env = make_vec_env(lambda: toy(length=3), 2)
    prefill(SAC("MlpPolicy", env, **TINY), Counter(), n_episodes=4)
    assert np.array(env.get_attr("actions"))[..., 0].tolist() == [[16, 17, 18] * 2] * 2


def test_n_step_returns_do_not_run_from_the_prefill_into_training():
    model = prefill(SAC("MlpPolicy", toy(reward=1.0), n_steps=5, gamma=1, **TINY), lambda obs: 20, n_steps=2).learn(6)
    batch = model.replay_buffer._get_samples(np.array([0]))
    assert (batch.rewards.item(), batch.dones.item()) == (2, 0)


def test_her():
    model = DQN("MultiInputPolicy", BitFlippingEnv(4), replay_buffer_class=HerReplayBuffer, **TINY)
    assert prefill(model, lambda obs: 0, n_steps=10).learn(8)._n_updates == 2


@pytest.mark.parametrize(("algo", "env", "advice"), [(HC51, ToyEnv(), [False, True, False]), (HDSAC, toy(), [-1, 1])])
def test_a_guided_model_learns_from_the_prefilled_advice_too(algo, env, advice):
    model = prefill(algo("MlpPolicy", env, lambda obs: None, **TINY), lambda obs: 1, n_steps=8).learn(8)
    assert model.replay_buffer.advice[:8, 0].tolist() == [advice] * 8 and not model.replay_buffer.advice[8:].any()


@pytest.mark.parametrize(
    ("amount", "message"),
    [
        ({}, "either n_steps or n_episodes"),
        ({"n_steps": -1}, "n_steps must be a whole number"),
        ({"n_steps": 10**9}, "holds 2,000 steps"),
        ({"n_episodes": 1}, "Only 0 episodes had ended"),
    ],
)
def test_bad_amounts_are_refused(amount, message):
    with pytest.raises(ValueError, match=message):
        prefill(SAC("MlpPolicy", toy(length=10**9), **TINY), lambda obs: 20, **amount)


def test_an_on_policy_model_is_refused():
    with pytest.raises(TypeError, match="replay buffer"):
        prefill(PPO("MlpPolicy", toy()), lambda obs: 20, n_steps=5)


@pytest.mark.parametrize(
    ("amount", "played"), [({"prefill_episodes": n}, 7 * n) for n in (0, 1, 2)] + [({"prefill_steps": 9}, 9)]
)
def test_dt_sac_counts_the_prefill_in_its_budget_and_does_not_repeat_it(amount, played, tmp_path):
    env = toy()
    model = DTSAC("MlpPolicy", env, lambda obs: 20, earn_trust=False, **amount, **TINY).learn(20)
    assert (model.num_timesteps, model._n_updates, env.actions.count(20)) == (20, 20 - played, played)
    model.save(tmp_path / "model")
    DTSAC.load(tmp_path / "model", env, **amount).learn(3)
    assert env.actions.count(20) == played


def test_schedules_count_the_prefilled_steps():
    model = prefill(
        C51("MlpPolicy", ToyEnv(), exploration_fraction=1, exploration_final_eps=0, **TINY), lambda obs: 1, n_steps=100
    )
    assert model.learn(300, lambda *_: False).exploration_rate == 0.75


def test_dt_sac_needs_a_heuristic():
    with pytest.raises(HeuristicError, match="needs a heuristic"):
        DTSAC("MlpPolicy", toy()).learn(5)


LOG = {"obs": np.linspace(5, 9, 20).reshape(10, 2), "action": np.full(10, 30.0), "reward": np.full(10, 77.0)}


@pytest.mark.parametrize("algo", [SAC, TD3, DSAC, HDSAC])
def test_a_log_is_a_quarter_of_each_batch_for_good_and_counts_as_no_steps(algo):
    model = algo("MlpPolicy", toy(), **TINY | {"buffer_size": 10, "learning_starts": 0})
    model = prefill(model, demonstrations=LOG).learn(25)
    batch = model.replay_buffer.sample(16)
    assert model.num_timesteps == 25 and (batch.rewards > 0).sum() == 4 and (batch.actions[12:] == 1).all()


def test_a_stock_buffer_keeps_its_transitions_when_a_log_joins_them():
    model = SAC("MlpPolicy", toy(reward=2.0), **TINY).learn(9)
    before = model.replay_buffer
    after = prefill(model, lambda obs: 20, n_steps=3, demonstrations=LOG).replay_buffer
    assert after.size() == 12 and after.log.size() == 9
    for name in ("observations", "next_observations", "actions", "rewards", "dones", "timeouts"):
        assert (getattr(after, name)[:9] == getattr(before, name)[:9]).all()


def test_an_unguided_model_needs_a_logs_rewards():
    with pytest.raises(ValueError, match="has none"):
        prefill(SAC("MlpPolicy", toy(), **TINY), demonstrations={"obs": LOG["obs"], "action": LOG["action"]})
