import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env

from sb3_guided import DTPPO, DTSAC, HDSAC
from sb3_guided.guidance.rescue import Rescue
from tests.helpers import TINY


def play(rewards, done_at=None):
    """After a rule whose rewards lay between -3 and -1: what each of a learner's counts as, and whether a rescue follows."""
    rescue, yes = Rescue(1), np.array([True])
    for reward in (-1.0, -3.0):
        rescue.note_step(np.array([reward]), ~yes, yes)
    return [
        (rescue.note_step(np.array([reward]), yes & (t == done_at), ~yes).item(), rescue.under_way.item())
        for t, reward in enumerate(rewards)
    ]


def test_it_lasts_from_a_range_below_the_rules_rewards_until_they_are_back_and_earns_no_credit():
    steps = play([-4.9, -6.0, -8.0, -4.0, -2.0, -4.0])
    assert steps == [(-4.9, False), (-6, True), (-8, True), (-6, True), (-6, False), (-4, False)]


def test_it_ends_with_the_episode():
    assert play([-6.0, -7.0, -4.0], done_at=1) == [(-6, True), (-7, False), (-4, False)]


def test_a_rule_whose_rewards_never_vary_gives_nothing_to_judge_by():
    rescue = Rescue(2)
    rescue.note_step(np.array([-1.0, -99.0]), np.array([False, False]), np.array([True, False]))
    assert not rescue.under_way.any()


class Drift(gym.Env):
    """A level that rises unless it is pumped down hard, and costs its square."""

    observation_space, action_space = spaces.Box(-1000, 1000, (1,)), spaces.Box(-1, 1, (1,))

    def __init__(self):
        self.highest = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.t = 2.0, 0
        return np.float32([self.level]), {}

    def step(self, action):
        self.level += 0.8 + float(action[0])
        self.t, self.highest = self.t + 1, max(self.highest, self.level)
        return np.float32([self.level]), -(self.level**2), False, self.t == 50, {}


def pump(obs):
    return max(-0.8 - obs[0], -1)


def highest_level(algo, rule=pump, n_envs=1):
    """With a learner that stays as it began, and so lets the level rise."""
    settings = {"n_steps": 100, "batch_size": 50, "seed": 0} if algo is DTPPO else TINY
    env = make_vec_env(Drift, n_envs)
    algo("MlpPolicy", env, rule, learning_rate=0, **settings).learn(100)
    return max(env.get_attr("highest"))


@pytest.mark.parametrize("algo", [HDSAC, DTSAC, DTPPO])
def test_the_rule_keeps_a_new_learner_from_running_away(algo):
    assert highest_level(algo) < 5


def test_each_env_is_rescued_by_itself():
    assert highest_level(HDSAC, n_envs=2) < 10


def test_there_is_no_rescue_where_the_rule_is_silent():
    assert highest_level(HDSAC, lambda obs: pump(obs) if obs[0] <= 2 else None) > 20


def test_a_learner_with_some_steps_behind_it_may_go_anywhere(monkeypatch):
    monkeypatch.setattr(Rescue, "LEARNER_STEPS", 0)
    assert highest_level(HDSAC) > 20
