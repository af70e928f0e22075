import copy
import pickle

import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import QRDQN, TQC
from stable_baselines3 import DQN, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from sb3_guided import C51, DSAC, DTDQN, DTSAC, HC51, HDSAC, DelayedReward, IRCRReplayBuffer, prefill
from tests.helpers import TINY, ToyEnv, add_episode

BOX, ACTIONS = spaces.Box(-1e6, 1e6, (1,)), spaces.Discrete(3)
IRCR = TINY | {"replay_buffer_class": IRCRReplayBuffer}
pytestmark = pytest.mark.filterwarnings("ignore:`n_steps=3` is ignored")


@pytest.mark.parametrize("seed", range(40))
def test_samples_match_a_list_of_episodes(seed):
    """Through wrap-arounds, time-outs, silent resets and pickling, with Dict observations and advice."""
    rng = np.random.default_rng(seed)
    np.random.seed(seed)
    n_envs, n_steps, n_best, capacity = (int(rng.integers(*limits)) for limits in ((1, 4), (1, 5), (0, 3), (12, 25)))
    settings = {"n_steps": n_steps, "gamma": 0.5, "n_best": n_best, "pay_for_ending": False}
    buffer = IRCRReplayBuffer(capacity * n_envs, spaces.Dict({"id": BOX}), ACTIONS, "cpu", n_envs, **settings)
    running, finished, steps = [[] for _ in range(n_envs)], [], {}
    ids = np.arange(n_envs)
    for t in range(90):
        rewards, next_ids = rng.normal(size=n_envs).astype(np.float32), ids + 1000
        dones = (rng.random(n_envs) < 0.25) | [len(episode) == 5 for episode in running]
        timeouts = dones & (rng.random(n_envs) < 0.5)
        infos = [{"TimeLimit.truncated": flag} for flag in timeouts]
        buffer.add({"id": ids[:, None]}, {"id": next_ids[:, None]}, ids % 3, rewards, dones, infos)
        buffer.attach_advice(ids[:, None] % 3 == np.arange(3))
        for env, episode in enumerate(running):
            steps[ids[env]] = {"t": t, "reward": float(rewards[env]), "terminal": dones[env] > timeouts[env]}
            episode.append(ids[env])
            if dones[env]:
                finished.append((sum(steps[step]["reward"] for step in episode), episode))
                running[env] = []
        ids = np.where(dones, (t + 1) * n_envs + np.arange(n_envs), next_ids)
        if rng.random() < 0.08:
            buffer = pickle.loads(pickle.dumps(buffer))
            ids, running = (t + 1) * n_envs + np.arange(n_envs), [[] for _ in range(n_envs)]

        best = sorted(finished, reverse=True)[:n_best]
        stored = best + [(total, [step for step in episode if steps[step]["t"] > t - capacity]) for total, episode in finished]
        stored = [(total, episode) for total, episode in stored if episode]
        batch = buffer.sample(12)
        if not stored:
            assert not batch.rewards.any()
            continue
        low, high = min(stored)[0], max(stored)[0]
        for row, first in enumerate(batch.observations["id"][:, 0].long().tolist()):
            total, episode = next(pair for pair in (best if row < 6 and best else stored) if first in pair[1])
            window = episode[episode.index(first) :][:n_steps]
            credit = (total - low) / (high - low or 1)
            assert batch.rewards[row].item() == pytest.approx(credit * (2 - 0.5 ** (len(window) - 1)), abs=1e-5)
            assert batch.next_observations["id"][row] == window[-1] + 1000 and batch.discounts[row] == 0.5 ** len(window)
            assert batch.dones[row] == steps[window[-1]]["terminal"]
            assert batch.actions[row] == batch.advice[row].int().argmax() == first % 3


@pytest.mark.parametrize(("lengths", "last_reward"), [((2, 5), 1), ((5, 2), 20)])
def test_ending_pays_only_where_shorter_episodes_are_better(lengths, last_reward):
    buffer = IRCRReplayBuffer(100, BOX, ACTIONS, "cpu", gamma=0.9)
    add_episode(buffer, 0, [0] * (lengths[0] - 1) + [-7])
    add_episode(buffer, 10, [0] * (lengths[1] - 1) + [3])
    batch = buffer.sample(200)
    found = dict(zip(batch.observations.flatten().tolist(), batch.rewards.flatten().tolist(), strict=True))
    expected = (
        dict.fromkeys(range(lengths[0]), 0) | dict.fromkeys(range(10, 9 + lengths[1]), 1) | {9 + lengths[1]: last_reward}
    )
    assert found == pytest.approx(expected)


def test_an_episode_longer_than_the_buffer_is_refused():
    with pytest.raises(ValueError, match="Raise buffer_size"):
        DQN("MlpPolicy", ToyEnv(length=300), **IRCR | {"buffer_size": 100}).learn(200)


def test_long_episodes_without_any_reward_give_no_nan():
    env = ToyEnv(action_space=spaces.Box(-1, 1, (1,)), length=300)
    model = SAC("MlpPolicy", env, train_freq=10, **IRCR | {"learning_starts": 100}).learn(700)
    assert model._n_updates == 60 and np.isfinite(model.policy.parameters_to_vector()).all()


@pytest.mark.parametrize("algo", [SAC, TD3, TQC, DQN, QRDQN, C51, DSAC, HC51, HDSAC, DTDQN, DTSAC])
def test_every_off_policy_algorithm_takes_it_with_its_own_gamma_and_n_steps(algo, tmp_path):
    discrete = issubclass(algo, (DQN, QRDQN))
    space, actions = spaces.Dict({"x": spaces.Box(5, 9, (2,))}), ACTIONS if discrete else spaces.Box(0, 2, (1,))
    env = VecNormalize(make_vec_env(lambda: DelayedReward(ToyEnv(space, actions, reward=5.0)), 2))
    guide = {"heuristic": lambda obs: 1} if hasattr(algo, "heuristic") else {}
    model = algo(
        "MultiInputPolicy",
        env,
        gamma=0.5,
        n_steps=3,
        **copy.deepcopy(IRCR),
        **guide | ({"prefill_steps": 4} if algo is DTSAC else {}),
    )
    prefill(model, lambda obs: 1, n_steps=20).learn(40)
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer")
    loaded = algo.load(tmp_path / "model", env)
    loaded.load_replay_buffer(tmp_path / "buffer")
    buffer = loaded.learn(30).replay_buffer
    assert buffer.return_range == (35, 35) and loaded._n_updates > model._n_updates > 0
    assert set(buffer.sample(300).discounts.flatten().tolist()) == {0.5, 0.25, 0.125}


@pytest.mark.parametrize("wrap", [make_vec_env, lambda make: DummyVecEnv([make])], ids=["same-observations", "no-monitor"])
def test_a_second_learn_does_not_mix_episodes(wrap):
    space = spaces.Discrete(1) if wrap is make_vec_env else None
    model = DQN("MlpPolicy", wrap(lambda: ToyEnv(space, reward=1.0)), **IRCR).learn(12).learn(16)
    assert model.replay_buffer.return_range == (7, 7) and model.replay_buffer.finished.sum() == 21


def test_a_prefill_finishes_its_episodes():
    model = prefill(DQN("MlpPolicy", make_vec_env(ToyEnv, 4), **IRCR), lambda obs: 1, n_steps=10)
    assert model.num_timesteps == model.replay_buffer.finished.sum() == 28


def test_a_buffer_with_other_rewards_is_not_loaded(tmp_path):
    DQN("MlpPolicy", ToyEnv(), **TINY).save_replay_buffer(tmp_path / "plain")
    model = C51("MlpPolicy", ToyEnv(), **IRCR)
    with pytest.raises(ValueError, match="same replay_buffer_class"):
        model.load_replay_buffer(tmp_path / "plain")
    assert type(model.replay_buffer) is IRCRReplayBuffer
