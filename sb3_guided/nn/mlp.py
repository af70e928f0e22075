"""A multi-layer perceptron whose large products are computed in bfloat16 during updates."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch as th
from torch import nn

_UPDATING = ContextVar("updating", default=False)
#: Below this many multiplications, converting a layer's operands to bfloat16 costs more than it saves.
BFLOAT16_WORK = 2_000_000


@cache
def cpu_has_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 natively. Emulated, it is slower than float32."""
    return th.backends.mkldnn.is_available() and th.cpu._is_avx512_bf16_supported()


@contextmanager
def updating() -> Iterator[None]:
    """Turns gradients and mixed precision on. Outside it, as for acting and ``predict``, everything is float32."""
    token = _UPDATING.set(True)
    try:
        with th.enable_grad():
            yield
    finally:
        _UPDATING.reset(token)


class Mlp(nn.Sequential):
    """An ``nn.Sequential``. Its weights, its output and its narrow layers always stay float32.

    :param mixed_precision: Whether wide ``Linear`` layers may use bfloat16
    :param exact_input: Keep the first layer out of that, for inputs that need more than three digits
    """

    def __init__(self, *layers: nn.Module, mixed_precision: bool = True, exact_input: bool = False):
        super().__init__(*layers)
        self.mixed_precision = mixed_precision
        self.exact_input = exact_input

    def forward(self, x: th.Tensor) -> th.Tensor:
        if not (_UPDATING.get() and self.mixed_precision and x.is_cpu and cpu_has_bfloat16()):
            return super().forward(x)
        batch_size = len(x)
        for index, layer in enumerate(self):
            if _is_wide(layer, batch_size) and (index or not self.exact_input):
                with th.autocast("cpu", th.bfloat16, cache_enabled=False):
                    x = layer(x).float()
            else:
                x = layer(x)
        return x


def _is_wide(layer: nn.Module, batch_size: int) -> bool:
    if not isinstance(layer, nn.Linear) or min(layer.in_features, layer.out_features, 2 * batch_size) < 64:
        return False
    return batch_size * layer.in_features * layer.out_features >= BFLOAT16_WORK


class QuickModes(nn.Module):
    """Switches between training and evaluation ten times as fast. SB3 does that in each ``predict`` and around each update."""

    def train(self, mode: bool = True) -> Any:
        pending: list[nn.Module] = [self]
        for module in pending:
            if type(module).train is nn.Module.train or module is self:
                module.__dict__["training"] = mode
                pending += [child for child in module._modules.values() if child is not None]
            else:
                module.train(mode)
        return self
