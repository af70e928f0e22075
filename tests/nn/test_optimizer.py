import copy

import pytest
import torch as th
from torch.testing import assert_close

from sb3_guided.nn.optimizer import FusedAdam, descend, descend_by_arithmetic

DECAY = {"eps": 1e-3, "betas": (0.5, 0.9), "weight_decay": 0.1}


@pytest.mark.parametrize("max_norm", [None, 0.1])
@pytest.mark.parametrize("kwargs", [{}, DECAY, DECAY | {"decoupled_weight_decay": True}, {"amsgrad": True}])
def test_steps_equal_torchs_adam(kwargs, max_norm):
    th.manual_seed(0)
    ours = th.nn.Linear(5, 3)
    theirs = copy.deepcopy(ours)
    fused, plain = FusedAdam(ours.parameters(), lr=0.1, **kwargs), th.optim.Adam(theirs.parameters(), lr=0.1, **kwargs)
    for step, x in enumerate(th.randn(6, 4, 5)):
        plain.zero_grad()
        theirs(x).square().sum().backward()
        th.nn.utils.clip_grad_norm_(theirs.parameters(), max_norm or th.inf)
        plain.step()
        if step % 2 and "amsgrad" not in kwargs:
            descend_by_arithmetic(fused, ours(x).square().sum(), max_norm, th.tensor(0.1))
        else:
            descend(fused, ours(x).square().sum(), max_norm)
    assert_close(ours.state_dict(), theirs.state_dict())


def test_a_gradient_in_another_memory_layout_reaches_the_right_weights():
    th.manual_seed(0)
    ours = th.nn.Conv2d(3, 4, 3)
    theirs, channels_last = copy.deepcopy(ours), th.randn(8, 6, 6, 3).permute(0, 3, 1, 2)
    descend(FusedAdam(ours.parameters(), lr=0.1), ours(channels_last).square().sum())
    theirs(channels_last).square().sum().backward()
    th.optim.Adam(theirs.parameters(), lr=0.1).step()
    assert_close(ours.state_dict(), theirs.state_dict())
