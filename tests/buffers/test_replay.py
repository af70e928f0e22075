import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sb3_guided import GuidedReplayBuffer
from sb3_guided.envs.minigrid_views import DoorKeyView, FlatView, OneHotView

BOX, ACTIONS = spaces.Box(-1e6, 1e6, (1,)), spaces.Discrete(3)


def add(buffer, obs, reward=0.0, done=False):
    buffer.add(np.array([[obs]]), np.array([[obs + 1]]), np.zeros(1), np.array([reward]), np.array([done]), [{}])


@pytest.mark.parametrize("seed", range(25))
def test_samples_match_a_list_of_episodes(seed):
    """Through wrap-arounds, time-outs, interruptions and pickling, with Dict observations and advice."""
    rng = np.random.default_rng(seed)
    np.random.seed(seed)
    n_envs, n_steps, capacity = (int(rng.integers(1, high)) for high in (4, 6, 20))
    space = spaces.Dict({"id": BOX, "bits": spaces.MultiBinary(11)})
    buffer = GuidedReplayBuffer(
        capacity * n_envs, space, ACTIONS, "cpu", n_envs, n_steps=n_steps, gamma=0.5, best_fraction=0.3
    )
    episodes, place = [[] for _ in range(n_envs)], {}

    def observe(ids):
        return {"id": ids[:, None].astype(np.float32), "bits": (ids[:, None] >> np.arange(11) & 1).astype(np.int8)}

    for t in range(60):
        ids, rewards = t * n_envs + np.arange(n_envs), rng.integers(-3, 4, n_envs).astype(np.float32)
        dones, timeouts = rng.random(n_envs) < 0.2, rng.random(n_envs) < 0.5
        infos = [{"TimeLimit.truncated": flag} for flag in dones & timeouts]
        buffer.add(observe(ids), observe(ids + 1000), ids % 3, rewards, dones, infos)
        buffer.attach_advice(ids[:, None] % 3 == np.arange(3))
        for env, episode in enumerate(episodes):
            place[ids[env]] = episode, len(episode)
            episode.append((ids[env], rewards[env], dones[env] and not timeouts[env]))
        episodes = [[] if done else episode for episode, done in zip(episodes, dones, strict=True)]
        if rng.random() < 0.1:
            buffer = pickle.loads(pickle.dumps(buffer))
            buffer.interrupt_episodes()
            episodes = [[] for _ in range(n_envs)]

        batch = buffer.sample(10)
        for row, first in enumerate(batch.observations["id"][:, 0].long().tolist()):
            episode, start = place[first]
            window = episode[start : start + n_steps]
            assert first // n_envs > t - capacity
            assert batch.rewards[row] == sum(0.5**k * step[1] for k, step in enumerate(window))
            assert batch.discounts[row] == 0.5 ** len(window)
            assert batch.next_observations["id"][row] == window[-1][0] + 1000
            assert batch.dones[row] == float(window[-1][2])
            assert batch.actions[row] == batch.advice[row].float().argmax() == first % 3
            assert batch.observations["bits"][row].numpy() @ (1 << np.arange(11)) == first


def test_best_episodes_fill_their_share():
    buffer = GuidedReplayBuffer(10_000, BOX, ACTIONS, "cpu", best_fraction=0.25)
    for t in range(5000):
        add(buffer, t, reward=float(t == 2009), done=t % 10 == 9)
    best = buffer.sample(400).observations[:100, 0]
    assert set(best.tolist()) == set(range(2000, 2010))


@pytest.mark.parametrize("n_added", [1000, 1300], ids=["filling", "wrapped"])
@pytest.mark.parametrize("best_fraction", [0, 1])
@pytest.mark.parametrize(("recency", "newer_half"), [(0, 1 / 2), (1, 3 / 4), (4, 31 / 32)])
def test_recency_favours_the_newer_half(n_added, best_fraction, recency, newer_half):
    np.random.seed(0)
    buffer = GuidedReplayBuffer(1001, BOX, ACTIONS, "cpu", best_fraction=best_fraction, recency=recency)
    for t in range(n_added):
        add(buffer, t, reward=t, done=True)  # each episode is better than the average
    n_eligible = 200 if best_fraction else min(n_added, 1001)
    ages = n_added - 1 - buffer.sample(20_000).observations.numpy()
    assert ages.min() == 0 and ages.max() < n_eligible
    assert (ages < n_eligible / 2).mean() == pytest.approx(newer_half, abs=0.01)


def test_an_even_fraction_ignores_recency():
    np.random.seed(0)
    buffer = GuidedReplayBuffer(1001, BOX, ACTIONS, "cpu", recency=4)
    buffer.even_fraction = 0.25
    for t in range(1000):
        add(buffer, t)
    assert (buffer.sample(20_000).observations.numpy() < 500).mean() == pytest.approx(0.25 / 2 + 0.75 / 32, abs=0.01)


@pytest.mark.parametrize(("prefilled", "older_best"), [(False, 1 / 32), (True, 1 / 2)])
def test_best_episodes_leave_the_even_draws_alone_unless_they_may_be_a_prefills(prefilled, older_best):
    np.random.seed(0)
    buffer = GuidedReplayBuffer(1001, BOX, ACTIONS, "cpu", recency=4, best_fraction=0.25)
    for t in range(1000):
        add(buffer, t, reward=t, done=True)  # the last 200 are remembered as the best
    buffer.even_fraction, buffer.prefilled = 0.25, prefilled
    steps = buffer.sample(40_000).observations.numpy()
    assert (steps < 500).mean() == pytest.approx(0.25 / 2 + 0.5 / 32, abs=0.01)
    others = 0.25 * 0.1 + 0.5 * (0.9**5 - 0.8**5)
    assert (steps // 100 == 8).mean() == pytest.approx(others + 0.25 * older_best, abs=0.01)


def test_novelty_pays_by_todays_count_and_favours_the_rare():
    np.random.seed(0)
    buffer = GuidedReplayBuffer(200, BOX, ACTIONS, "cpu", novelty_bonus=2.0)
    for obs in [1] * 100 + [2] * 4:
        add(buffer, obs)
    batch = buffer.sample(1000)
    rare = batch.observations[:, 0] == 2
    assert batch.rewards[rare].unique().tolist() == [1.0] and batch.rewards[~rare].unique().tolist() == [pytest.approx(0.2)]
    assert 0.43 < rare.float().mean() < 0.57


def test_shared_storage_never_pairs_the_wrong_observations():
    buffer = GuidedReplayBuffer(
        5, BOX, ACTIONS, "cpu", optimize_memory_usage=True, handle_timeout_termination=False, n_steps=2
    )
    for t in range(13):
        add(buffer, t, reward=1.0)
        batch = buffer.sample(50)
        assert (batch.next_observations - batch.observations == batch.rewards.round()).all()


@pytest.mark.parametrize("view", [FlatView, DoorKeyView, OneHotView])
def test_a_million_doorkey_transitions_take_under_500_mb(view):
    env = view(gym.make("minigrid:MiniGrid-DoorKey-8x8-v0"))
    tracemalloc.start()
    buffer = GuidedReplayBuffer(1_000_000, env.observation_space, env.action_space, "cpu")
    buffer.attach_advice(np.zeros((1, 7), dtype=bool))
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 50e6 < allocated < 500e6
