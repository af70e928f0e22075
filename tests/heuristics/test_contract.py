from functools import partial

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO

from sb3_guided import HeuristicError, batched, check_heuristic
from sb3_guided.heuristics import Advisor, best_actions

THREE, BOX = spaces.Discrete(3), spaces.Box(15, 30, (2,))
OBS = np.array([[0.0], [1.0]])


def advice_for(answer, space=THREE):
    return Advisor(lambda obs: answer, space).advise_one(OBS[0], {})


def suggestions(advisor):
    return best_actions(advisor.advise(OBS, [{"a": 2}, {"a": 0}])).argmax(axis=1).tolist()


@pytest.mark.parametrize(
    ("answer", "mask"),
    [
        *[(none, [0, 0, 0]) for none in (None, set(), [], [False] * 3, [0.5] * 3)],
        *[(one, [0, 1, 0]) for one in (1, np.int8(1), np.array(1), th.tensor(1), {1}, [-3.0, -1, -2], th.tensor([0, 2.0, 1]))],
        *[(two, [1, 0, 1]) for two in ({0, 2}, frozenset(np.array([0, 2])), [True, False, True], np.array([2.0, 1, 2]))],
    ],
)
def test_discrete_advice(answer, mask):
    assert best_actions(advice_for(answer)).tolist() == mask


def test_actions_are_in_the_envs_own_numbering():
    assert advice_for(-1, spaces.Discrete(3, start=-1)).tolist() == [1, 0, 0]


def test_a_bool_chooses_between_two_actions():
    assert advice_for(np.True_, spaces.Discrete(2)).tolist() == [0, 1]


def test_box_advice_is_clipped_and_in_env_units():
    assert advice_for([22.5, 99], BOX).tolist() == [22.5, 30]
    assert advice_for(0.5, spaces.Box(-1, 1, (1,))).tolist() == [0.5]
    assert np.isnan(advice_for(None, BOX)).all()


@pytest.mark.parametrize(
    ("answer", "space", "message"),
    [
        ([0, 2], THREE, r"\{0, 2\}.*\[True, False, True\]"),
        (np.array([1, 0, 1]), THREE, "could be actions or a mask"),
        (3, THREE, "from 0 to 2"),
        ({-1}, THREE, "from 0 to 2"),
        (1.0, THREE, "must be an integer"),
        (True, THREE, "a bool cannot choose"),
        ([0.1, 0.2], THREE, "one value per action"),
        ([0.1, np.nan, 0], THREE, "NaN"),
        ([0.1, -np.inf, 0], THREE, "finite"),
        ("left", THREE, "not advice"),
        ([[1.0], [1.0, 2.0]], THREE, "not advice"),
        ([20.0], BOX, r"shape \(2,\)"),
        ([20.0, np.nan], BOX, "NaN"),
    ],
)
def test_wrong_answers_are_refused(answer, space, message):
    with pytest.raises(HeuristicError, match=message):
        advice_for(answer, space)


class Counter:
    def __init__(self, start=0):
        self.start = start

    def reset(self):
        self.count = self.start

    def __call__(self, obs):
        self.count += 1
        return self.count - 1

    act = __call__


class CountingAgent(Counter):
    def predict(self, obs, deterministic):
        return self(obs), None


def first_entry(obs):
    return int(obs[0])


@pytest.mark.parametrize("heuristic", [Counter, Counter(), Counter().act, CountingAgent()])
def test_state_is_copied_and_reset_per_env(heuristic):
    advisor = Advisor(heuristic, THREE, 2)
    advisor.reset([0, 1])
    assert [suggestions(advisor), suggestions(advisor)] == [[0, 0], [1, 1]]
    advisor.reset([1])
    assert suggestions(advisor) == [2, 0]


@pytest.mark.parametrize(
    ("heuristic", "kwargs", "expected"),
    [
        (f"{__name__}.first_entry", None, [0, 1]),
        (f"{__name__}:first_entry", None, [0, 1]),
        (f"{__name__}.Counter", {"start": 2}, [2, 2]),
        (lambda action: lambda obs: action, {"action": 1}, [1, 1]),
        (lambda obs, info: info["a"], None, [2, 0]),
        (batched(lambda obs: obs[:, 0].astype(int) + 1), None, [1, 2]),
        (partial(batched(lambda obs, add: obs[:, 0].astype(int) + add), add=1), None, [1, 2]),
        (batched(lambda obs, info: [{entry["a"]} for entry in info]), None, [2, 0]),
    ],
)
def test_forms(heuristic, kwargs, expected):
    advisor = Advisor(heuristic, THREE, 2, kwargs)
    advisor.reset([0, 1])
    assert suggestions(advisor) == expected


def test_an_agent_advises_its_deterministic_action():
    agent = PPO("MlpPolicy", "CartPole-v1", seed=0)
    observations = np.random.default_rng(0).normal(size=(20, 4))
    for form in (agent, agent.predict):
        advice = Advisor(form, agent.action_space, 20).advise(observations, [{}] * 20)
        assert advice.argmax(axis=1).tolist() == agent.predict(observations, deterministic=True)[0].tolist()


def test_a_recurrent_agent_keeps_its_memory_until_reset():
    agent = RecurrentPPO("MlpLstmPolicy", "Pendulum-v1", seed=0, policy_kwargs={"lstm_hidden_size": 8})
    advisor = Advisor(agent, agent.action_space)
    first, second = (advisor.advise_one(np.ones(3), {}) for _ in range(2))
    advisor.reset([0])
    assert first != second and advisor.advise_one(np.ones(3), {}) == first


@pytest.mark.parametrize(
    ("heuristic", "kwargs", "message"),
    [
        ("no_such_module.rule", None, "PYTHONPATH"),
        ("math.no_such_rule", None, "Could not import"),
        (3, None, "not a heuristic"),
        (lambda obs, gain: 0, None, r"\(obs\) or \(obs, info\)"),
        (Counter, {"begin": 1}, "heuristic_kwargs"),
        (batched(Counter()), None, "cannot be @batched"),
        (batched(lambda obs: [0]), None, "one per env"),
        (lambda obs: obs[5], None, "raised IndexError"),
    ],
)
def test_unusable_heuristics_say_why(heuristic, kwargs, message):
    with pytest.raises(HeuristicError, match=message):
        suggestions(Advisor(heuristic, THREE, 2, kwargs))


def test_a_heuristic_cannot_edit_the_agents_observation():
    observations = np.ones((1, 2))
    Advisor(lambda obs: obs.fill(0), THREE).advise(observations, [{}])
    assert observations.all()


def test_annotations_may_name_types_that_only_a_checker_imports():
    def rule(obs: NDArray, info: Info) -> Action:  # noqa: F821
        return 0

    assert check_heuristic(rule, "CartPole-v1", n_episodes=1).mean_return > 5
