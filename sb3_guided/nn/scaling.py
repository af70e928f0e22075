"""Standardises ``Box`` observations inside a policy, so that the statistics travel with its weights."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import get_flattened_obs_dim, is_image_space
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from torch import nn


class Scaler(nn.Module):
    """Flattens observations, and gives each entry a mean of 0 and a deviation of 1. Entries that are bits stay as they are.

    An entry that is often exactly 0, such as a contact force, gets a size of about 1 where it is not, as a bit has.
    Dozens of those at full deviation would drown the other entries.
    """

    #: No entry goes further from 0 than this, however rarely it differs from its usual value.
    LIMIT = 10.0
    #: The statistics take a reading to be at most this many deviations from the mean.
    FREAK, N_FIRST = 100.0, 100

    n_seen: th.Tensor
    mean: th.Tensor
    variance: th.Tensor
    is_bit: th.Tensor
    #: The share of the readings that were not 0.
    density: th.Tensor
    shift: th.Tensor
    factor: th.Tensor

    def __init__(self, size: int):
        super().__init__()
        self._first_rows: list[th.Tensor] = []
        self.register_buffer("n_seen", th.zeros(()))
        for name, value in {"mean": 0.0, "variance": 0.0, "is_bit": 1.0, "density": 1.0, "shift": 0.0, "factor": 1.0}.items():
            self.register_buffer(name, th.full((size,), value))

    def forward(self, obs: th.Tensor) -> th.Tensor:
        return ((obs.flatten(1) - self.shift) * self.factor).clamp(-self.LIMIT, self.LIMIT)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        """Networks share it. Given the very same tensors under each one's name, pickle writes and reads them once."""
        super()._save_to_state_dict(destination, prefix, keep_vars=True)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        """Weights that were saved without a density go on with the scale that they were trained for."""
        if f"{prefix}variance" in state_dict:
            state_dict.setdefault(f"{prefix}density", th.ones_like(self.density))
        super()._load_from_state_dict(state_dict, prefix, *args)

    def _without_freaks(self, rows: th.Tensor) -> th.Tensor:
        """One freak reading must not flatten an entry for good. A real change of scale gets through within a few batches."""
        if self.n_seen >= self.N_FIRST:
            self._first_rows.clear()
            reach = (self.FREAK * self.variance.sqrt()).maximum(2 * self.is_bit).where(self.variance > 0, th.inf)
            return rows.clamp(self.mean - reach, self.mean + reach)
        # Until there are statistics to judge by, they start over with each batch, and rows are judged by each other.
        self._first_rows.append(rows)
        self.n_seen.zero_()
        self.is_bit.fill_(1)
        if len(rows := th.cat(self._first_rows)) < 20:
            return rows
        low, high = (rows.topk(3, dim=0, largest=largest).values[-1] for largest in (False, True))
        reach = (self.FREAK / 4 * (high - low)).where(high > low, th.inf)
        return rows.clamp(low - reach, high + reach)

    def observe(self, obs: th.Tensor) -> None:
        """Merge a batch into the statistics (Chan, Golub and LeVeque, 1979)."""
        rows = self._without_freaks(obs.flatten(1).float().clamp(-1e15, 1e15))  # their squares have to be finite
        share = len(rows) / self.n_seen.add_(len(rows))
        variance, mean = th.var_mean(rows, dim=0, correction=0)
        self.variance.lerp_(variance + (1 - share) * (mean - self.mean).square(), share)
        self.mean.lerp_(mean, share)
        self.is_bit.mul_(((rows == 0) | (rows == 1)).all(dim=0))
        self.density.lerp_((rows != 0).float().mean(dim=0), share)
        deviation = (self.variance / self.density.clamp(min=1e-30)).sqrt()
        deviation += 1e-5 * self.mean.abs() + 1e-30  # a constant's rounding errors stay small
        self.shift.copy_(self.mean.where(self.is_bit == 0, 0))
        self.factor.copy_((1 / deviation).where(self.is_bit == 0, 1))


class WideScaler(Scaler):
    """For statistics of a narrow part of the states. Far from it, entries grow by their logarithm, and so still differ."""

    def forward(self, obs: th.Tensor) -> th.Tensor:
        scaled = ((obs.flatten(1) - self.shift) * self.factor).clamp(-1e3, 1e3)
        return 2 * (scaled / 2).asinh()


class Scaling(nn.Module):
    """Lets a module scale what SB3's own extractors within it flatten. Images and custom extractors are left alone."""

    observation_space: spaces.Space[Any]
    scaler_class: type[Scaler] = Scaler

    def _slots(self) -> Iterator[tuple[str | None, nn.Module, str]]:
        """For each layer that flattens a ``Box``: the observation's key, the layer's parent, and its name there."""
        space = self.observation_space
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else [(None, space)]
        keys = [key for key, part in parts if isinstance(part, spaces.Box) and not is_image_space(part)]
        modules: list[nn.Module] = [self]
        for module in modules:
            modules += [child for child in module.children() if not isinstance(child, Scaling)]  # that has its own
            for key in keys:
                if type(module) is FlattenExtractor:
                    yield key, module, "flatten"
                elif type(module) is CombinedExtractor and isinstance(module.extractors[str(key)], (nn.Flatten, Scaler)):
                    yield key, module.extractors, str(key)

    def scalers(self) -> dict[str | None, Scaler]:
        """By the observation's key, or ``None`` if it has no keys."""
        return {key: layer for key, parent, name in self._slots() if isinstance(layer := parent._modules[name], Scaler)}

    def set_scaling(self, on: bool) -> None:
        """All of its networks share one set of statistics."""
        scalers = self.scalers()
        for key, parent, name in self._slots():
            if on and key not in scalers:
                space: Any = self.observation_space
                scalers[key] = self.scaler_class(get_flattened_obs_dim(space if key is None else space[key])).eval()
                scalers[key].to(next(self.parameters()).device)
            if on or key in scalers:
                parent._modules[name] = scalers[key] if on else nn.Flatten().eval()

    def observe(self, obs: Any) -> None:
        """Take a batch of observations into the statistics."""
        for key, scaler in self.scalers().items():
            scaler.observe(th.as_tensor(obs if key is None else obs[key], device=scaler.mean.device))


class ScalingPolicy(Scaling, BasePolicy):
    """Weights decide: after ``load_state_dict`` it scales if, and only if, the policy that they came from did."""

    @property
    def device(self) -> th.device:
        """As in SB3, which asks on each ``predict``, and takes several times as long to find a parameter."""
        modules: list[Any] = [self]
        while modules:
            module = modules.pop()
            for parameter in module._parameters.values():
                if parameter is not None:
                    return parameter.device
            modules += [child for child in module._modules.values() if child is not None]
        return super().device

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        apart = tuple(f"{name}." for name, child in self.named_children() if isinstance(child, Scaling))
        self.set_scaling(any(key.endswith(".is_bit") and not key.startswith(apart) for key in state_dict))
        return super().load_state_dict(state_dict, *args, **kwargs)
