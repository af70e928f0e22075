"""One huge reward or reading spoils no fitted scale, and a real jackpot or crash counts in full."""

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces

from sb3_guided import C51, DSAC, IRCRReplayBuffer, prefill
from sb3_guided.buffers.extremes import Extremes
from sb3_guided.nn.scaling import Scaler
from tests.helpers import SharedKwargs, ToyEnv, add_episode

POINTS = np.random.default_rng(0).uniform(-1, 1, (300, 2)).astype(np.float32)
SMALL = {"policy_kwargs": SharedKwargs(net_arch=[32, 32]), "batch_size": 64, "gamma": 0.5, "seed": 0}


class Signs(gym.Env):
    """It pays for an action that follows the first entry. ``extra`` gives what else step ``n`` pays for an action."""

    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, action_space, extra):
        self.action_space, self.extra, self.n = action_space, extra, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.x, {}

    def step(self, action):
        self.n += 1
        reward = -abs(action[0] - 0.8 * self.x[0]) if action.ndim else float(action == (self.x[0] > 0))
        return self.reset()[0], reward + self.extra(self.n, action), False, self.n % 20 == 0, {}


def test_the_cap_holds_until_a_reward_has_come_three_times():
    extremes = Extremes([0, -1, 0.5, 1, 1])
    peaks = []
    for reward in (-1e4, 1e4, -1e4):
        extremes.add(reward)
        peaks.append(extremes.peak(0.5))
    assert peaks == [4, 4, 1e4] and Extremes([0, 0, 0, 7]).peak(0.5) == 7
    assert Extremes([1] * 8 + [30, -1e4]).tame(np.array([1, 30, -1e4])).tolist() == [1, 2, -2]
    assert Extremes([1] * 8 + [10, 1e4]).tame(np.array([1, 10, 1e4])).tolist() == [1, 10, 20]
    assert Extremes([3, 195, 200]).bound == np.inf  # too few to tell


@pytest.mark.parametrize(("steps", "buffer_size"), [({300}, 10_000), ({100, 110, 120, 130}, 500)])
@pytest.mark.parametrize("size", [-1e4, 1e6])
def test_c51_learns_despite_one_freak_reward_and_recovers_from_several(steps, buffer_size, size):
    model = C51("MlpPolicy", Signs(spaces.Discrete(2), lambda n, _: size * (n in steps)), buffer_size=buffer_size, **SMALL)
    assert (model.learn(2500).predict(POINTS, deterministic=True)[0] == (POINTS[:, 0] > 0)).mean() > 0.9
    assert model.support.high - model.support.low < 20


@pytest.mark.parametrize(("steps", "buffer_size"), [({150}, 10_000), ({100, 110, 120, 130}, 300)])
def test_so_does_dsac(steps, buffer_size):
    env = Signs(spaces.Box(-1, 1, (1,)), lambda n, _: -1e4 * (n in steps))
    model = DSAC("MlpPolicy", env, buffer_size=buffer_size, n_steps=1, learning_rate=3e-3, **SMALL).learn(1400)
    assert np.abs(model.predict(POINTS, deterministic=True)[0][:, 0] - 0.8 * POINTS[:, 0]).mean() < 0.15
    assert model.critic.unit < 2


@pytest.mark.parametrize(("size", "best"), [(1000, 1), (-1000, 0)])
def test_a_real_jackpot_or_crash_counts_in_full(size, best):
    rng = np.random.default_rng(0)
    env = Signs(spaces.Discrete(2), lambda n, action: size * action * (rng.random() < 0.05))
    plain = {"n_steps": 1, "best_fraction": 0, "action_gap": 0, "exploration_final_eps": 1, "gamma": 0}
    model = C51("MlpPolicy", env, lambda left: 4e-3 * left, **SMALL | plain).learn(3000)
    values, buffer = model.q_net(th.tensor(POINTS)).detach(), model.replay_buffer
    assert (values.argmax(dim=1) == best).float().mean() > 0.9
    assert values[:, 1].mean() == pytest.approx(buffer.rewards[buffer.actions[..., 0] == 1].mean(), rel=0.2)


def test_a_freak_in_a_log_or_before_any_other_reward_sets_no_scale():
    log = {"obs": POINTS[:60], "action": [0] * 60, "reward": [1.0] * 30 + [-1e4] + [1.0] * 29}
    logged = prefill(C51("MlpPolicy", Signs(spaces.Discrete(2), lambda *_: 0), **SMALL), demonstrations=log)

    class Sparse(ToyEnv):
        def step(self, action):
            self.reward = {50: -1e9, 200: 1, 210: 1}.get(len(self.actions), 0)
            return super().step(action)

    for model in (logged, C51("MlpPolicy", Sparse(), **SMALL)):
        assert model.learn(400).support.low > -20


@pytest.mark.parametrize("at", [5, 80, 300])
def test_a_freak_reading_is_tamed_among_the_first_rows_and_in_a_bit(at):
    rng = th.Generator().manual_seed(0)
    rows = th.stack([th.randn(5000, generator=rng), th.rand(5000, generator=rng).round()], dim=1)
    rows[at] = 1e25
    for size in (7, 5000):
        scaler = Scaler(2)
        for batch in rows.split(size):
            scaler.observe(batch)
        assert (scaler.variance.sqrt() < 3).all()


def test_dsacs_deviation_is_that_of_the_return():
    rng = np.random.default_rng(0)
    env = Signs(spaces.Box(-1, 1, (1,)), lambda *_: rng.normal(0, 5))
    model = DSAC("MlpPolicy", env, learning_starts=2000, n_steps=1, **SMALL | {"gamma": 0}).learn(2600)
    assert model.return_distribution(POINTS, POINTS[:, 1:])[1].mean() == pytest.approx(5, rel=0.12)


def test_guidance_rewards_still_tell_the_other_episodes_apart():
    buffer = IRCRReplayBuffer(100, spaces.Box(0, 99, (1,)), spaces.Discrete(2), "cpu", pay_for_ending=False)
    for index, episode_return in enumerate([1, 2, 3, 1e6] + [2] * 6):
        add_episode(buffer, index, [episode_return])
    assert buffer._get_samples(np.arange(4)).rewards[:, 0].tolist() == pytest.approx([0, 0.2, 0.4, 1])


def test_a_freak_reading_does_not_flatten_an_entry_and_a_new_scale_gets_through():
    scaler, rng = Scaler(1), th.Generator().manual_seed(0)
    for rows in (th.randn(200, 1, generator=rng), th.tensor([[1e12]]), th.randn(10_000, 1, generator=rng)):
        scaler.observe(rows)
    assert scaler.variance.sqrt() < 1.6
    for _ in range(20):
        scaler.observe(1e6 * th.randn(256, 1, generator=rng))
    assert scaler.variance.sqrt() > 3e5
