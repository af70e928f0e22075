"""Actions of several parts, a Box for PPO, and goals."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3 import PPO, HerReplayBuffer
from stable_baselines3.common.envs import BitFlippingEnv

from sb3_guided import C51, DTPPO, HC51, HeuristicError, check_heuristic
from sb3_guided.heuristics import Advisor
from sb3_guided.heuristics.advice import storable
from tests.helpers import TINY, ToyEnv

POINTS = np.random.default_rng(0).uniform(-1, 1, (200, 3)).astype(np.float32)


class Signs(gym.Env):
    """Each part of the action earns 1 if it says whether its own entry of the observation is above 0."""

    observation_space = spaces.Box(-1, 1, (3,))

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.x = 0, self.np_random.uniform(-1, 1, 3).astype(np.float32)
        return self.x, {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float((action - getattr(self.action_space, "start", 0) == (self.x > 0)).sum())
        self.t, self.x = self.t + 1, self.np_random.uniform(-1, 1, 3).astype(np.float32)
        return self.x, reward, False, self.t == 10, {}


@pytest.mark.parametrize("space", [spaces.MultiDiscrete([3, 2, 5]), spaces.MultiBinary(3)])
@pytest.mark.parametrize("algo", [C51, HC51, DTPPO])
def test_each_part_is_learned_also_where_the_rule_is_silent_or_wrong(algo, space):
    settings = {"n_steps": 256, "learning_rate": 2e-3} if algo is DTPPO else {"exploration_fraction": 0.3}
    settings |= {"heuristic": lambda obs: [int(obs[0] > 0), None, 1]} if algo is not C51 else {}
    model = algo("MlpPolicy", Signs(space), gamma=0.5, seed=0, **settings).learn(2000)
    assert ((model.predict(POINTS, deterministic=True)[0] == (POINTS > 0)).mean(axis=0) > 0.85).all()


def test_parts_may_start_anywhere_and_their_cost_is_the_sum_of_their_choices():
    space = spaces.MultiDiscrete([10] * 20, start=range(20))
    model = HC51("MlpPolicy", ToyEnv(action_space=space), lambda obs: space.start + 3, **TINY).learn(100)
    assert model.return_distribution(np.float32([6, 7]))[1].shape == (200, 51)
    model.policy.rule_copy.dial.rung = 0
    assert model.predict(np.float32([6, 7]), deterministic=True)[0].tolist() == list(range(3, 23))


def test_each_part_takes_any_form_of_advice():
    space = spaces.MultiDiscrete([3, 2, 3, 2])
    advice = Advisor(lambda obs: [{0, 2}, None, [-1.0, -3.0, -2.0], 1.0], space).advise(np.zeros((1, 1)), [{}])
    assert storable(advice, space).astype(int).tolist() == [[1, 0, 1, 0, 0, 1, 0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("answer", "message"), [(1, "has 2 parts"), ([1], "has 2 parts"), ([0, 2], "no such"), ([0.5, 0], "integer")]
)
def test_advice_that_does_not_fit_the_parts_is_refused(answer, message):
    with pytest.raises(HeuristicError, match=message):
        check_heuristic(lambda obs: answer, ToyEnv(action_space=spaces.MultiBinary(2)))


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_a_controller_guides_ppo_in_its_own_units(dtype, tmp_path):
    env = ToyEnv(action_space=spaces.Box(200, 400, (1,), dtype))
    model = DTPPO("MlpPolicy", env, lambda obs: 200 + 20 * obs[0], max_departure=10, n_steps=256, n_epochs=2, seed=0).learn(
        512
    )
    departures = np.abs(np.array(env.actions)[:, 0] - 200 - 20 * np.array(env.shown)[:, 0])
    assert 5 < departures.max() <= 10 and np.array(env.actions).dtype == dtype
    model.save(tmp_path / "model")
    assert DTPPO.load(tmp_path / "model").predict(np.float32([7, 7]), deterministic=True)[0] == pytest.approx([340], abs=3)


def test_ppo_learns_past_a_controller_that_is_off():
    class Target(ToyEnv):
        def step(self, action):
            self.reward = -abs(float(action[0]) - 360) / 100
            return super().step(action)

    env = Target(action_space=spaces.Box(200, 400, (1,)))
    model = DTPPO("MlpPolicy", env, lambda obs: 200 + 15 * obs[0], n_steps=128, gamma=0, learning_rate=2e-3, seed=0).learn(
        2500
    )
    assert model.predict(np.float32([7, 7]), deterministic=True)[0] == pytest.approx([360], abs=15)


def test_what_ppo_cannot_do_with_a_box_is_refused():
    env = ToyEnv(action_space=spaces.Box(200, 400, (1,)))
    for settings, message in (({"earn_trust": False}, "fixed schedule"), ({"use_sde": True}, "use_sde=False")):
        with pytest.raises(ValueError, match=message):
            DTPPO("MlpPolicy", env, lambda obs: 300, **settings)


def test_a_stock_ppos_weights_give_the_same_actions(tmp_path):
    env, obs = ToyEnv(action_space=spaces.Box(-10, 100, (2,))), np.float32([7, 7])
    stock = PPO("MlpPolicy", env, n_steps=8, batch_size=8).learn(8)
    stock.policy.action_net.bias.data += 20
    stock.save(tmp_path / "stock")
    given = DTPPO("MlpPolicy", env, lambda obs: [0, 0])
    given.set_parameters(tmp_path / "stock")
    for model in (given, DTPPO.load(tmp_path / "stock")):
        assert model.predict(obs, deterministic=True)[0] == pytest.approx(stock.predict(obs, deterministic=True)[0], abs=1e-3)


def test_under_her_the_copy_learns_advice_for_the_true_goal_only():
    def first_wrong_bit(obs):
        return int((obs["achieved_goal"] != obs["desired_goal"]).argmax())

    env = BitFlippingEnv(4, max_steps=4)
    model = HC51("MultiInputPolicy", env, first_wrong_bit, replay_buffer_class=HerReplayBuffer, **TINY).learn(1000)
    tutor = model.guide.tutor
    obs, advice = tutor._batch(np.arange(1000), None)
    assert advice.argmax(dim=1).equal((obs["achieved_goal"] != obs["desired_goal"]).int().argmax(dim=1))
    assert check_heuristic(model, env).mean_return >= check_heuristic(first_wrong_bit, env).mean_return - 0.2
