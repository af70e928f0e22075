import pytest
import torch as th

from sb3_guided.functional.rewards import decomposition_loss, discriminator_loss


def test_decomposition_compares_each_episodes_mean():
    assert decomposition_loss(th.tensor([[1.0, 0.0], [3.0, 2.0]]), th.tensor([2.0, 4.0])).item() == 4.5


def test_the_discriminator_is_charged_for_both_kinds_of_step():
    assert discriminator_loss(th.tensor([3.0]).log(), th.tensor([0.0])).item() == pytest.approx(0.490415)
