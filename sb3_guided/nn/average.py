"""Running averages of a network's weights (Polyak and Juditsky, 1992). Their actions vary less from one update to the next."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, ClassVar

import torch as th
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from sb3_guided.nn.optimizer import follow
from sb3_guided.nn.scaling import Scaler, ScalingPolicy


class Averaging(nn.Module):
    """Lets a module hold a running average of the weights of a network, which may be that module itself."""

    #: The average covers this share of the updates so far, and at most that many. It moves once in so many.
    AVERAGED_SHARE, MOST_AVERAGED, AVERAGING_INTERVAL = 0.05, 1000, 10
    #: Its name among the submodules.
    average_name: ClassVar[str]

    def _averaged(self) -> tuple[Any, ...]:
        """The network, and those of its attributes that the average shares. It always shares the observation statistics."""
        raise NotImplementedError

    def set_averaging(self, on: bool) -> None:
        """An average starts out as the network is now."""
        if not on:
            self._modules[self.average_name] = None
        elif self._modules.get(self.average_name) is None:
            network, *shared = self._averaged()
            shared += [layer for layer in network.modules() if isinstance(layer, Scaler)]
            # A pruned layer keeps a computed weight, which deepcopy refuses.
            computed = [one for layer in network.modules() for one in vars(layer).values() if isinstance(one, th.Tensor)]
            memo = {id(one): one for one in shared} | {id(one): one.detach().clone() for one in computed}
            self._modules.pop(self.average_name, None)  # so that its weights come last, as they do after loading
            self._modules[self.average_name] = deepcopy(network, memo).requires_grad_(False).train(network.training)

    def update_average(self, n_updates: int) -> None:
        """Call it after each of the network's updates."""
        span = min(self.AVERAGED_SHARE * n_updates, self.MOST_AVERAGED)
        if (span < self.AVERAGING_INTERVAL or n_updates % self.AVERAGING_INTERVAL == 0) and (average := self._fit_average()):
            network = self._averaged()[0]
            follow(average, network, min(self.AVERAGING_INTERVAL / span, 1))
            for name, buffer in average.named_buffers():
                buffer.copy_(network.get_buffer(name))

    def _fit_average(self) -> nn.Module | None:
        """The average, if there is one. It starts anew if the network has since been pruned, say."""
        average = self._modules.get(self.average_name)
        if average is not None and self._shapes(average) != self._shapes(self._averaged()[0]):
            self.set_averaging(False)
            self.set_averaging(True)
        return self._modules.get(self.average_name)

    def _shapes(self, network: nn.Module) -> dict[str, th.Size]:
        tensors = *network.named_parameters(), *network.named_buffers()
        return {name: tensor.shape for name, tensor in tensors if not name.startswith(f"{self.average_name}.")}

    def _save_to_state_dict(self, *args: Any) -> None:
        self._fit_average()
        super()._save_to_state_dict(*args)


class AveragingPolicy(Averaging, ScalingPolicy):
    """Lets a policy that has a ``q_net`` act by an average of it. Loaded weights bring their own average, or none."""

    average_name = "average_of_q_net"

    @property
    def q_net_average(self) -> Any:
        return self._modules.get(self.average_name)

    @property
    def deployed_q_net(self) -> Any:
        """The one that ``predict`` uses."""
        return self.q_net_average or self.q_net

    def _averaged(self) -> tuple[Any, ...]:
        return (self.q_net,)

    def set_training_mode(self, mode: bool) -> None:
        super().set_training_mode(mode)
        if self.q_net_average and self.q_net_average.training:
            self.q_net_average.eval()

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        if any(key.startswith("q_net.") for key in state_dict):
            self.set_averaging(any(key.startswith(f"{self.average_name}.") for key in state_dict))
        return super().load_state_dict(state_dict, *args, **kwargs)

    def _predict(self, observation: Any, deterministic: bool = False) -> th.Tensor:
        """A policy class with its own way to choose keeps that."""
        inherited: Any = super()._predict  # type: ignore[safe-super]
        averaged = self.q_net_average and inherited.__func__ is DQNPolicy._predict
        return (self.q_net_average._predict if averaged else inherited)(observation, deterministic)
