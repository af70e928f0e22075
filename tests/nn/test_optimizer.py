import copy

import pytest
import torch as th
from torch.testing import assert_close

from sb3_guided.nn.hardware import threads_for
from sb3_guided.nn.optimizer import FusedAdam, apply_gradients


@pytest.mark.parametrize("max_norm", [None, 0.1])
@pytest.mark.parametrize("kwargs", [{}, {"eps": 1e-3, "betas": (0.5, 0.9), "weight_decay": 0.1}, {"amsgrad": True}])
def test_steps_equal_torchs_adam(kwargs, max_norm):
    th.manual_seed(0)
    ours = th.nn.Linear(5, 3)
    theirs = copy.deepcopy(ours)
    fused, plain = FusedAdam(ours.parameters(), lr=0.1, **kwargs), th.optim.Adam(theirs.parameters(), lr=0.1, **kwargs)
    for x in th.randn(6, 4, 5):
        plain.zero_grad()
        for network in (ours, theirs):
            network(x).square().sum().backward()
        th.nn.utils.clip_grad_norm_(theirs.parameters(), max_norm or th.inf)
        plain.step()
        with th.no_grad():
            apply_gradients(fused, max_norm)
    assert_close(ours.state_dict(), theirs.state_dict())


def test_only_small_networks_are_held_to_one_thread():
    th.set_num_threads(2)
    try:
        for batch_size, expected in ((64, 1), (100_000, 2)):
            with threads_for(th.nn.Linear(100, 100), batch_size):
                assert th.get_num_threads() == expected
            assert th.get_num_threads() == 2
    finally:
        th.set_num_threads(1)
