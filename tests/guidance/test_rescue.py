import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env

from sb3_guided import DTPPO, DTSAC, HDSAC
from sb3_guided.guidance.rescue import Rescue
from tests.helpers import TINY

YES = np.array([True])


def play(rewards, done_at=None, rules=(-1, -3) * 10):
    """After a rule's rewards: at which of a learner's steps the rule acts, and what each reward counts as."""
    rescue, taken, counted = Rescue(), [], []
    rescue.begin(1)
    for reward in rules:
        rescue.note_step(np.array([reward]), ~YES, YES)
    for t, reward in enumerate(rewards):
        taken += [t] * rescue.step_in(YES).item()
        counted.append(rescue.note_step(np.array([reward]), YES & (t == done_at), ~YES).item())
    return taken, counted


def test_it_lasts_until_rewards_are_back_in_range_and_the_way_back_earns_no_credit():
    assert play([-4, -5, -6, -8, -4, -2, -4]) == ([3, 4, 5], [-4, -5, -6, -8, -6, -2, -4])


def test_it_ends_with_the_episode():
    assert play([-4, -5, -6, -7, -8, -9], done_at=3)[0] == [3]


@pytest.mark.parametrize(
    "rewards", [[-2, -50, 80] * 3, [-50] * 9, [-3.5, -4, -4.5, -4.9, -4]], ids=["investment", "steady cost", "small fall"]
)
def test_other_costs_are_the_learners_own_business(rewards):
    assert play(rewards) == ([], rewards)


@pytest.mark.parametrize("rules", [(-1,) * 20, (-1, -3)], ids=["constant", "too few"])
def test_it_needs_a_range_to_judge_by(rules):
    assert play([-10, -20, -30, -40], rules=rules)[0] == []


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


def untrained(algo, rule=pump, n_envs=1):
    """Its learner stays as it began, and so lets the level rise."""
    settings = {"n_steps": 100, "batch_size": 50, "seed": 0} if algo is DTPPO else TINY
    return algo("MlpPolicy", make_vec_env(Drift, n_envs), rule, learning_rate=0, **settings)


def highest_level(model):
    return max(model.env.get_attr("highest"))


@pytest.mark.parametrize("algo", [HDSAC, DTSAC, DTPPO])
def test_the_rule_keeps_a_new_learner_from_running_away(algo):
    assert highest_level(untrained(algo).learn(100)) < 8


def test_the_rules_range_outlasts_a_checkpoint_and_serves_other_envs(tmp_path):
    untrained(HDSAC).learn(50).save(tmp_path / "model")
    assert highest_level(HDSAC.load(tmp_path / "model", make_vec_env(Drift, 2)).learn(100)) < 8


def test_there_is_no_rescue_where_the_rule_is_silent():
    assert highest_level(untrained(HDSAC, lambda obs: pump(obs) if obs[0] <= 2 else None).learn(100)) > 20


def test_a_learner_that_was_given_weights_is_left_alone():
    model = untrained(HDSAC)
    model.set_parameters(untrained(HDSAC).get_parameters())
    assert highest_level(model.learn(100)) > 20


@pytest.mark.parametrize(("limit", "value"), [("MOST_TAKEN", 2), ("N_STEPS", 55)])
def test_in_the_end_a_learner_may_go_anywhere(monkeypatch, limit, value):
    monkeypatch.setattr(Rescue, limit, value)
    assert highest_level(untrained(HDSAC).learn(100)) > 20
