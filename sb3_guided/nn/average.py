"""Running averages of a network's weights (Polyak and Juditsky, 1992). Their actions vary less from one update to the next."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import torch as th
from torch import nn

from sb3_guided.nn.optimizer import follow
from sb3_guided.nn.scaling import Scaler, ScalingPolicy

#: An average covers this share of the updates so far, and at most that many. It moves once in so many.
SHARE, MOST_UPDATES, INTERVAL = 0.05, 1000, 10


def start_average[Network: nn.Module](network: Network, *shared: Any) -> Network:
    """A frozen copy. It shares the network's observation statistics, and whatever else is given."""
    scalers = [layer for layer in network.modules() if isinstance(layer, Scaler)]
    # A pruned layer keeps a computed weight, which deepcopy refuses.
    computed = [one for layer in network.modules() for one in vars(layer).values() if isinstance(one, th.Tensor)]
    memo = {id(one): one for one in (*scalers, *shared)} | {id(one): one.detach().clone() for one in computed}
    return deepcopy(network, memo).requires_grad_(False).train(network.training)


def update_average(average: nn.Module | None, network: nn.Module, n_updates: int) -> None:
    """Call it after each of the network's updates."""
    span = min(SHARE * n_updates, MOST_UPDATES)
    if average is not None and (span < INTERVAL or n_updates % INTERVAL == 0):
        follow(average, network, min(INTERVAL / span, 1))


class AveragingPolicy(ScalingPolicy):
    """Lets a policy that has a ``q_net`` act by an average of it. Loaded weights bring their own average, or none."""

    @property
    def q_net_average(self) -> Any:
        return self._modules.get("average_of_q_net")

    @property
    def deployed_q_net(self) -> Any:
        """The one that ``predict`` uses."""
        return self.q_net_average or self.q_net

    def set_averaging(self: Any, on: bool) -> None:
        """An average starts out as ``q_net`` is now."""
        if not on:
            self._modules.pop("average_of_q_net", None)
        elif self.q_net_average is None:
            self.average_of_q_net = start_average(self.q_net).eval()

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        self.set_averaging(any(key.startswith("average_of_q_net.") for key in state_dict))
        return super().load_state_dict(state_dict, *args, **kwargs)

    def _predict(self, observation: Any, deterministic: bool = False) -> th.Tensor:
        if self.q_net_average is None:
            return super()._predict(observation, deterministic)  # type: ignore[safe-super]
        return self.q_net_average._predict(observation, deterministic)
