import pytest
import torch as th

from sb3_guided.functional.ppo import approximate_kl, clipped_loss


def test_clipping_limits_gains_and_not_losses():
    loss = clipped_loss(th.tensor([2.0, 2.0, 0.5, 0.5]), th.tensor([1.0, -1.0, 1.0, -1.0]), 0.2)
    assert loss.tolist() == pytest.approx([-1.2, 2, -0.5, 0.8])


def test_the_divergence():
    assert approximate_kl(th.tensor([0.0, 1.0])).item() == pytest.approx(0.359141)
