"""Keeps torch from sharing out work that is too small to share."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch as th
from torch import nn

#: Multiplications per forward pass through each of a policy's networks, from which a second thread can pay for its hand-offs.
PARALLEL_WORK = 200_000_000


@contextmanager
def threads_for(network: nn.Module, batch_size: int) -> Iterator[None]:
    """Use one thread for a small network. Several are slower there, and far slower on a busy machine."""
    before = th.get_num_threads()
    convolves = any(isinstance(module, nn.Conv2d) for module in network.modules())
    if not convolves and batch_size * sum(parameter.numel() for parameter in network.parameters()) < PARALLEL_WORK:
        th.set_num_threads(1)
    try:
        yield
    finally:
        th.set_num_threads(before)
