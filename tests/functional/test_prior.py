import numpy as np
import pytest
import torch as th

from sb3_guided.functional.prior import log_prior, prior, prior_loss


def test_the_prior_is_a_softmax_with_a_floor_and_zeros_for_no_advice():
    probs = prior(np.array([[0.0, 0.5, 1.0], [3.0, 3.0, 3.0], [1e300, 0.0, -1e300]]), temperature=0.5, floor=0.01)
    assert probs == pytest.approx(np.array([[0.09003, 0.24473, 0.66524], [0, 0, 0], [0.98039, 0.0098, 0.0098]]), abs=1e-5)
    assert log_prior(probs)[:2] == pytest.approx(np.array([[-2.40761, -1.40761, -0.40761], [0, 0, 0]]), abs=1e-4)


def test_the_loss_is_the_cross_entropy():
    loss = prior_loss(th.tensor([[1.0, 3.0]] * 3).log(), th.tensor([[0.9, 0.1], [0.0, 0.0], [1.0, 1.0]]))
    assert loss.tolist() == pytest.approx([1.276433, 0, 0.836988])
