import pytest
import torch as th

from sb3_guided.functional.copying import choice_loss, input_use, regression_loss, toll

LOGITS = th.tensor([[4.0, 2.0, 1.0, 1.0], [1.0, 1.0, 1.0, 5.0]]).log()


def test_the_choice_loss_shares_the_target_among_suggestions_or_gives_it_to_silence():
    loss = choice_loss(LOGITS, th.tensor([[True, True, False], [False, False, False]]))
    assert loss.tolist() == pytest.approx([1.039721, 0.470004])


def test_the_toll_is_nothing_for_the_likeliest_action_and_where_the_rule_is_silent():
    assert toll(LOGITS).flatten().tolist() == pytest.approx([0, 0.5, 0.75, 0, 0, 0])


def test_regression_counts_only_given_advice_that_is_not_excused():
    outputs, excused = th.tensor([[1.0, 9.0, 0.0]] * 2), th.tensor([[False, True]] * 2)
    loss = regression_loss(outputs, th.zeros(2, 2), th.tensor([1.0, 0.0]), excused)
    assert loss.tolist() == pytest.approx([0.975 / 2 + 0.693147, 0.693147])


def test_an_input_costs_its_weights_length_times_its_deviation():
    weight, inputs = th.tensor([[3.0, 1.0, 9.0], [4.0, 0.0, 9.0]]), th.tensor([[-2.0, 0.0, 7.0], [2.0, 1.0, 7.0]])
    assert input_use(weight, inputs).item() == pytest.approx(5 * 2 + 1 * 0.5)
