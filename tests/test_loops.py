"""Training leaves circles that only cost, and no others."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided import C51, DTDQN, HC51
from sb3_guided.common.loops import Loops
from sb3_guided.functional.choices import Choices
from tests.helpers import TINY


def after_endings(*endings, space=None):
    """Loops that have seen episodes of these lengths terminate with these rewards."""
    loops = Loops(Choices.of(space or spaces.Discrete(3)), n_envs=1)
    for length, reward in endings:
        for t in range(1, length + 1):
            loops.note_step(np.array([reward if t == length else -1.0]), np.array([t == length]), [{}])
    return loops


def walk(loops, states, reward=-1.0, wanted=(0,), legal=None, free=True):
    """The choices that are taken on these observations, by a learner that always wants the same one."""
    taken = []
    for state in states:
        taken += loops.leave({"x": np.array([state])}, np.array([wanted]), legal, lambda _: free).tolist()
        loops.note_step(np.array([reward]), np.array([False]), [{}])
    return taken if len(wanted) > 1 else [row[0] for row in taken]


ENDS = (9, -1.0), (3, 20.0), (3, 20.0)


def test_the_third_round_of_a_loop_takes_the_least_tried_legal_actions():
    assert walk(after_endings(*ENDS), [7, 0, 1, 0, 1, 0, 1], legal=np.array([[True, False, True]])) == [0] * 5 + [2, 2]
    taken = walk(after_endings(*ENDS), [7] + [0] * 6)
    assert taken[:3] == [0, 0, 0] and sorted(taken[3:5]) == sorted(taken[5:]) == [1, 2]


def test_an_action_of_several_parts_tries_each_other_combination():
    taken = walk(after_endings(*ENDS, space=spaces.MultiBinary(2)), [7] + [0] * 5, wanted=(0, 1))
    assert taken[:3] == [[0, 1]] * 3 and sorted(taken[3:]) == [[0, 0], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("endings", "settings"),
    [(ENDS, {"reward": 0.0}), (ENDS, {"free": False}), (((9, -1.0), (3, -100.0)), {}), (((9, 20.0),) * 2, {})],
    ids=["costs nothing", "exam", "ends are crashes", "ends by the clock"],
)
def test_a_loop_that_may_be_right_is_left_alone(endings, settings):
    assert not any(walk(after_endings(*endings), [0] * 9, **settings))


def test_before_any_end_a_loop_is_left_only_while_all_steps_have_cost_the_same():
    loops = after_endings()
    assert any(walk(loops, [0] * 9))
    walk(loops, [1], reward=-2.0)
    assert not any(walk(loops, [2] * 9))
    for done, reward in ((True, -1.0), (True, 10.0)):  # the second is an early end
        loops.note_step(np.array([reward]), np.array([done]), [{}])
    assert any(walk(loops, [2] * 9))


def test_an_action_that_has_had_two_outcomes_is_left_alone_in_later_episodes_too():
    loops = after_endings(*ENDS)
    walk(loops, [7, 0, 0, 0, 0, 1], free=False)  # a corridor that looks the same all along
    loops.interrupt()
    assert not any(walk(loops, [0] * 9))


def test_so_is_one_that_has_once_succeeded():
    loops = after_endings(*ENDS)
    walk(loops, [0])
    walk(loops, [0], reward=10.0)
    assert not any(walk(loops, [0] * 9))


class Wall(gym.Env):
    """Each step costs 1. Every other episode ends by itself at once; in the others only action 2 leads out."""

    observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(3)

    def __init__(self):
        self.lengths = []

    def reset(self, *, seed=None, options=None):
        self.lengths.append(0)
        return np.float32([len(self.lengths) % 2]), {}

    def step(self, action):
        self.lengths[-1] += 1
        hard = len(self.lengths) % 2
        return np.float32([hard]), -1.0, not hard or (action == 2 and len(self.lengths) > 1), self.lengths[-1] == 20, {}


def hard_episodes(algo, *args, normalize=False, **kwargs):
    """Their lengths, for a learner that is stuck on action 0, and as good as never explores by chance."""
    wall = Wall()
    env = make_vec_env(lambda: wall)
    greedy = {"learning_starts": 0, "gradient_steps": 0, "exploration_initial_eps": 1e-9, "exploration_final_eps": 1e-9}
    model = algo("MlpPolicy", VecNormalize(env) if normalize else env, *args, **TINY | greedy | kwargs)
    for parameter in model.q_net.parameters():
        parameter.data.zero_()
    return model.learn(400), wall.lengths[2:-1:2]


@pytest.mark.parametrize("normalize", [False, True])
def test_c51_gets_out_unless_it_is_told_not_to(normalize):
    assert set(hard_episodes(C51, normalize=normalize)[1]) == {3, 4}
    never = {"exploration_initial_eps": 0, "exploration_final_eps": 0}
    for off in ({"leave_loops": False}, {"exploration_temperature": 1}, never):
        assert set(hard_episodes(C51, **off)[1]) == {20}


@pytest.mark.parametrize("algo", [HC51, DTDQN])
def test_a_race_gets_out_but_shows_the_rules_own_loops(algo):
    model, lengths = hard_episodes(algo, lambda obs: 0)
    assert {3, 4} & set(lengths) and set(model.trust.rule_returns) <= {-1, -20} and 20 in lengths
