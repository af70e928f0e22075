import math

import pytest
import torch as th
from torch.testing import assert_close

from sb3_guided.functional.gaussian import actor_loss, critic_loss, squashed_sample, temperature_loss, twin_target
from sb3_guided.functional.guidance import blend, matching_loss


def test_a_sample_and_its_log_probability():
    actions, log_prob = squashed_sample(th.tensor([[0.0, 1.0]]), th.tensor([[0.0, math.log(0.5)]]), th.tensor([[0.0, -1.0]]))
    assert_close(actions, th.tensor([[0.0, 0.462117]]))
    assert log_prob.item() == pytest.approx(-1.837877 - 0.5 + 0.693147 + 0.240229, abs=1e-5)


def test_the_lower_critic_gives_both_targets_and_the_draw_stays_within_three_sigmas():
    means, sigmas = th.tensor([[1.0, 5.0], [2.0, 4.0]]), th.tensor([[0.5, 9.0], [9.0, 2.0]])
    expected, drawn = twin_target(means, sigmas, th.tensor([1.0, -7.0]))
    assert (expected.tolist(), drawn.tolist()) == ([1.0, 4.0], [1.5, -2.0])


@pytest.mark.parametrize(
    ("target", "drawn", "mean_sigma", "on_mean", "on_sigma"),
    [
        (2.0, 1.0, 1.0, -2 / 1.1, 0.0),  # sigma is at rest where it equals the error
        (2.0, 0.5, 1.0, -2 / 1.1, 0.75 / 1.21),
        (2.0, 99.0, 1.0, -2 / 1.1, -8 / 1.21),  # the drawn error is cut at three mean sigmas
        (999.0, 0.0, 100.0, -500.0, 10 / 1.1),  # the Huber loss cuts the error at 50, and the weight is at most 10
        (2.0, 0.0, 0.01, -0.2, 0.1 / 1.1),  # the weight is at least 0.1
    ],
)
def test_the_critics_gradient(target, drawn, mean_sigma, on_mean, on_sigma):
    outputs = th.zeros(1, 1, requires_grad=True), th.ones(1, 1, requires_grad=True)
    found = th.autograd.grad(
        critic_loss(*outputs, th.tensor([target]), th.tensor([drawn]), th.tensor([[mean_sigma]])), outputs
    )
    assert [value.item() for value in found] == pytest.approx([on_mean, on_sigma])


def test_a_full_blend_gives_the_advised_action_even_at_the_bounds():
    advised = th.tensor([0.25, -0.45, 1.0])
    assert_close(blend(th.full((3,), 7.0), advised, 1.0).tanh(), advised, atol=1.1e-3, rtol=0)
    assert_close(blend(th.tensor([2.0]), th.tensor([0.462117]), 0.25), th.tensor([1.625]))


def test_matching_pulls_a_saturated_mean_back():
    mean = th.tensor([20.0, 0.5], requires_grad=True)
    loss = matching_loss(mean, th.tensor([-0.5, 0.462117]))
    assert loss.tolist() == pytest.approx([29.306853, -0.110944], abs=1e-5)
    assert th.autograd.grad(loss.sum(), mean)[0].tolist() == pytest.approx([1.5, 0], abs=1e-6)


def test_the_losses_of_the_critics_the_actor_and_the_temperature():
    one = th.ones(1, 1)
    assert critic_loss(0 * one, one, th.tensor([2.0]), th.tensor([1.0]), one).item() == pytest.approx(1.818182)
    assert actor_loss(th.tensor([[3.0, 1.0], [2.0, 5.0]]), th.tensor([1.0, -2.0]), th.tensor(0.5)).tolist() == [-1.5, -2]
    assert temperature_loss(th.tensor([0.5]), th.tensor([1.0, 5.0]), -1.0).item() == -1
