import pytest
import torch as th
from torch.testing import assert_close

from sb3_guided.functional.categorical import cross_entropy, mean_error_loss, project, relative_boltzmann

ATOMS = th.linspace(-5, 5, 11)


def test_a_return_is_shared_between_its_neighbours():
    projected = project(th.tensor([[0.6, 0.4]]), th.tensor([[0.25, 2.0]]), th.tensor([0.0, 1, 2]))
    assert_close(projected, th.tensor([[0.45, 0.15, 0.4]]))


@pytest.mark.parametrize(
    ("reward", "discount", "elevenths"),
    [
        (0, 0.5, [0, 0, 0.5, 2, 2, 2, 2, 2, 0.5, 0, 0]),
        (0, 0, [0, 0, 0, 0, 0, 11, 0, 0, 0, 0, 0]),
        (100, 0.5, [0] * 10 + [11]),
        (100, 0, [0] * 10 + [11]),
        (-100, 0.5, [11] + [0] * 10),
        (-100, 0, [11] + [0] * 10),
    ],
)
def test_targets_on_atoms_and_beyond_the_edges_keep_their_mass(reward, discount, elevenths):
    projected = project(th.full((1, 11), 1 / 11), (reward + discount * ATOMS)[None], ATOMS)
    assert_close(projected[0], th.tensor(elevenths) / 11)


def test_projection_keeps_mass_and_the_clipped_mean():
    th.manual_seed(0)
    probs, returns = th.randn(500, 7).softmax(-1), 4 * th.randn(500, 7)
    projected = project(probs, returns, ATOMS)
    assert projected.min() >= 0
    assert_close(projected.sum(-1), th.ones(500))
    assert_close(projected @ ATOMS, (probs * returns.clamp(-5, 5)).sum(-1))


def test_the_cross_entropy_and_the_error_of_the_mean():
    probs, target = th.tensor([[0.5, 0.25, 0.25]]), th.tensor([[0.0, 0.5, 0.5]])
    assert cross_entropy(probs.log() + 7, target).item() == pytest.approx(1.386294)
    assert mean_error_loss(probs, target, th.tensor([0.0, 1, 2])).item() == 0.28125


def test_relative_boltzmann_ignores_the_scale_of_values():
    probs = th.tensor([[[0, 1.0], [0.5, 0.5], [1.0, 0]], [[0.998, 0.002], [0.999, 0.001], [1.0, 0]]])
    assert_close(relative_boltzmann(probs, 0.5), th.tensor([[1, 0.367879, 0.135335]] * 2))
