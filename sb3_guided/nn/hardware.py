"""Which hardware suits a network. Each choice follows from sizes and never from a timing, so runs repeat."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_flattened_obs_dim, is_image_space
from torch import nn

#: Multiplications per forward pass through each of a policy's networks, from which a second thread can pay for its hand-offs.
PARALLEL_WORK = 200_000_000
#: Multiplications per forward pass through one network, from which a GPU makes up for its transfers on each step.
GPU_WORK = 50_000_000


def work(network: nn.Module, batch_size: int) -> int:
    """About how many multiplications a forward pass takes, if there are no convolutions."""
    return batch_size * sum(parameter.numel() for parameter in network.parameters())


def convolves(network: nn.Module) -> bool:
    return any(isinstance(module, nn.Conv2d) for module in network.modules())


@contextmanager
def threads_for(network: nn.Module, batch_size: int) -> Iterator[None]:
    """Use one thread for a small network. Several are slower there, and far slower on a busy machine."""
    before = th.get_num_threads()
    if not convolves(network) and work(network, batch_size) < PARALLEL_WORK:
        th.set_num_threads(1)
    try:
        yield
    finally:
        th.set_num_threads(before)


def suits_the_cpu(space: spaces.Space[Any], policy_kwargs: dict[str, Any], batch_size: int) -> bool:
    """Whether the policy that these describe is a small MLP."""
    parts = space.spaces.values() if isinstance(space, spaces.Dict) else [space]
    if any(map(is_image_space, parts)) or "features_extractor_class" in policy_kwargs:
        return False
    net_arch = policy_kwargs.get("net_arch") or [256, 256]
    net_arch = net_arch[0] if isinstance(net_arch, list) and isinstance(net_arch[0], dict) else net_arch
    towers = net_arch.values() if isinstance(net_arch, dict) else [net_arch]
    n_inputs = get_flattened_obs_dim(space)
    return all(batch_size * sum(a * b for a, b in pairwise([n_inputs, *widths])) < GPU_WORK for widths in towers)
