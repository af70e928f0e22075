import torch as th
from torch.testing import assert_close

from sb3_guided.functional.guidance import distillation_loss, product, shift, sigmoid_rho, with_slopes

PROBS = th.tensor([[[0.1, 0.2, 0.3, 0.4], [0.1, 0.2, 0.3, 0.4]]])
FIRST, NONE = th.tensor([[True, False]]), th.tensor([[False, False]])


def test_shift_piles_the_displaced_mass_on_the_lowest_atom():
    assert_close(shift(PROBS, FIRST, 0.6), th.tensor([[[0.1, 0.2, 0.3, 0.4], [0.6, 0.4, 0, 0]]]))
    assert_close(shift(PROBS, FIRST, 1.0)[0, 1], th.tensor([1.0, 0, 0, 0]))


def test_product_renormalises_over_atoms():
    tilted = product(PROBS, FIRST, 0.5, th.tensor([0, 0, 0, 5.0]))
    assert_close(tilted, th.tensor([[[0.05, 0.1, 0.15, 0.7], [0.1, 0.2, 0.3, 0.4]]]))


def test_no_advice_changes_nothing():
    assert_close(shift(PROBS, NONE, 1.0), PROBS)
    assert_close(product(PROBS, NONE, 1.0, sigmoid_rho(4)), PROBS)
    assert distillation_loss(th.tensor([[1.0, 2.0]]), NONE).abs() < 1e-6


def test_guidance_never_works_against_a_suggested_action():
    th.manual_seed(0)
    probs, suggested, atoms = (3 * th.randn(300, 4, 21)).softmax(-1), th.rand(300, 4) < 0.4, th.linspace(-1, 1, 21)
    for guided in (shift(probs, suggested, 0.3), product(probs, suggested, 0.3, sigmoid_rho(21))):
        change = (guided - probs) @ atoms
        assert change[suggested].min() > -1e-6 and change[~suggested].max() < 1e-6
        assert_close(guided.sum(-1), th.ones(300, 4))


def test_rho_is_a_sigmoid_centred_at_four_fifths():
    assert_close(sigmoid_rho(11)[7:], th.tensor([0.119203, 0.5, 0.880797, 0.982014]))


def test_distillation_charges_for_the_share_of_other_actions():
    assert_close(
        distillation_loss(th.tensor([[1.0, 3.0, 4.0]]).log(), th.tensor([[True, True, False]])), th.tensor([0.693147])
    )


def test_a_loss_with_its_slopes_keeps_its_value_and_gradient():
    weight = th.tensor(2.0, requires_grad=True)
    loss, (slope,) = with_slopes((output := 3 * weight).square(), output)
    assert (loss.item(), slope.item(), th.autograd.grad(loss, weight)[0].item()) == (36, 12, 36)
