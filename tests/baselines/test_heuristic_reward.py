import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.evaluation import evaluate_policy

from sb3_guided import C51, HeuristicReward
from tests.helpers import TINY, ToyEnv


def rewards(env, actions):
    env.reset()
    return [env.step(action)[1] for action in actions]


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [({}, [1, 0.99, 1]), ({"bonus": 0.5}, [1.5, 1, 1]), ({"bonus": 0.5, "penalty": 0.25}, [1.5, 0.75, 1])],
)
def test_following_ignoring_and_no_advice(amounts, expected):
    env = HeuristicReward(ToyEnv(reward=1.0), lambda obs, info: 2 if info["t"] < 2 else None, **amounts)
    assert rewards(env, [2, 0, 0]) == expected


def test_continuous_actions_pay_for_their_squared_distance():
    env = HeuristicReward(
        ToyEnv(action_space=spaces.Box(-5, 5, (2,))), lambda obs, info: None if info["t"] else [1, 1], penalty=0.05
    )
    assert rewards(env, np.array([[4.0, 5.0]] * 2)) == [-1.25, 0]


def test_reported_returns_are_the_true_ones():
    model = C51("MlpPolicy", HeuristicReward(ToyEnv(reward=1.0), lambda obs: {0, 1}, bonus=9), **TINY).learn(28)
    assert [episode["r"] for episode in model.ep_info_buffer] == [7] * 4
    assert evaluate_policy(model, model.get_env(), 2)[0] == 7
    assert model.replay_buffer.rewards.max() == 10


def test_a_negative_penalty_is_refused():
    with pytest.raises(ValueError, match="neither can be negative"):
        HeuristicReward(ToyEnv(), lambda obs: 0, penalty=-0.1)
