import numpy as np
import pytest
import torch as th
from gymnasium import spaces

from sb3_guided.functional.categorical import advantage_terms
from sb3_guided.functional.choices import Choices


@pytest.mark.parametrize("array", [np.array, th.tensor])
def test_each_part_takes_its_best_legal_choice(array):
    choices = Choices.of(spaces.MultiDiscrete([3, 1, 2], start=[10, 0, -1]))
    values, legal = array([[-5.0, -1, -3, -9, -2, -4]]), array([[True, False, True, True, False, True]])
    assert choices.split(values, 0).tolist() == [[[-5, -1, -3], [-9, 0, 0], [-2, -4, 0]]]
    assert choices.join(choices.split(values)).tolist() == values.tolist()
    assert choices.best(values).tolist() == [[1, 0, 0]]
    best = choices.best(values, legal)
    assert (choices.columns(best).tolist(), choices.actions(best).tolist()) == ([[2, 3, 5]], [[12, 0, 0]])
    assert choices.indices(choices.actions(best)).tolist() == [[2, 0, 1]]


def test_a_bit_has_two_columns_and_a_discrete_action_no_axis():
    assert Choices.of(spaces.MultiBinary(2)).mark(np.array([[1, 0]])).tolist() == [[False, True, True, False]]
    assert Choices.of(spaces.Discrete(3, start=-1)).actions(np.array([[0], [2]])).tolist() == [-1, 1]


def test_a_part_pays_for_its_own_shortfall_and_gets_back_the_others():
    assert advantage_terms(th.tensor([[10.0]]), 0.9).item() == pytest.approx(-9)
    assert advantage_terms(th.tensor([[10.0, 0, 20]]), 0.9)[0].tolist() == pytest.approx([-7, 3, -17])
