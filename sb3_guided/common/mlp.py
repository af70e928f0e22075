"""A multi-layer perceptron that can run its own backward pass.

On the small networks of RL, autograd's bookkeeping costs about as much as the arithmetic.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch as th
from torch import nn

#: Takes the gradient of a step's output, sets ``.grad`` of its parameters, and returns the gradient of its input.
Backward = Callable[..., Any]
aten = th.ops.aten


@cache
def cpu_has_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 natively. Emulated, it is slower than float32."""
    return th.backends.mkldnn.is_available() and th.cpu._is_avx512_bf16_supported()


def _set_grad(parameter: th.Tensor, gradient: th.Tensor) -> None:
    if parameter.requires_grad:
        parameter.grad = gradient.float()


def _linear(x: th.Tensor, weight: th.Tensor, bias: th.Tensor) -> tuple[th.Tensor, Backward]:
    cast_weight = weight.to(x.dtype)

    def backward(gradient: th.Tensor, needs_input: bool = True) -> th.Tensor | None:
        _set_grad(weight, gradient.t().mm(x))
        _set_grad(bias, gradient.sum(0))
        return gradient.mm(cast_weight) if needs_input else None

    return nn.functional.linear(x, cast_weight, bias.to(x.dtype)), backward


def _one_hot_linear(indices: th.Tensor, weight: th.Tensor, bias: th.Tensor) -> tuple[th.Tensor, Backward]:
    """A linear layer on one-hot rows picks columns of its weight."""

    def backward(gradient: th.Tensor, needs_input: bool = False) -> None:
        gradient = gradient.float()
        _set_grad(weight, th.zeros_like(weight).scatter_add_(1, indices.expand(len(weight), -1), gradient.t()))
        _set_grad(bias, gradient.sum(0))

    return weight.gather(1, indices.expand(len(weight), -1)).t().contiguous().add_(bias), backward


def _layer_norm(x: th.Tensor, weight: th.Tensor, bias: th.Tensor, eps: float) -> tuple[th.Tensor, Backward]:
    shape = x.shape[1:]
    y, mean, inverse_std = th.native_layer_norm(x, shape, weight, bias, eps)

    def backward(gradient: th.Tensor) -> th.Tensor:
        gradient, weight_gradient, bias_gradient = aten.native_layer_norm_backward.default(
            gradient, x, shape, mean, inverse_std, weight, bias, (True, True, True)
        )
        _set_grad(weight, weight_gradient)
        _set_grad(bias, bias_gradient)
        return gradient

    return y, backward


def _relu(x: th.Tensor) -> tuple[th.Tensor, Backward]:
    return x.relu_(), lambda gradient: aten.threshold_backward.default(gradient, x, 0)


def _tanh(x: th.Tensor) -> tuple[th.Tensor, Backward]:
    return x.tanh_(), lambda gradient: aten.tanh_backward.default(gradient, x)


def _step(layer: nn.Module) -> tuple[Callable[..., tuple[th.Tensor, Backward]], tuple[Any, ...]] | None:
    """A layer's explicit form and its arguments, if it has one."""
    if type(layer) is nn.Linear:
        return _linear, (layer.weight, layer.bias)
    if type(layer) is nn.LayerNorm:
        return _layer_norm, (layer.weight, layer.bias, layer.eps)
    activation = {nn.ReLU: _relu, nn.Tanh: _tanh}.get(type(layer))
    return (activation, ()) if activation else None


class Mlp(nn.Sequential):
    """An ordinary ``nn.Sequential`` that starts with a linear layer, plus :meth:`trace`.

    That knows ``Linear``, ``LayerNorm``, ``ReLU`` and ``Tanh`` layers.
    """

    #: Below this many multiplications per pass, converting to bfloat16 costs more than it saves.
    BFLOAT16_WORK = 3_000_000

    def __init__(self, *layers: nn.Module):
        super().__init__(*layers)
        self._steps: list[Any] = [_step(layer) for layer in layers]
        self._layers = list(layers) if all(self._steps) and type(layers[0]) is nn.Linear else None
        self.n_weights = sum(parameter.numel() for parameter in self.parameters())

    @property
    def explicit(self) -> bool:
        """Whether :meth:`trace` knows every layer. It does not know one that was put in later."""
        return list(self._modules.values()) == self._layers

    def fastest_dtype(self, x: th.Tensor) -> th.dtype:
        """The type to compute in. It depends on the hardware and sizes, never on a timing, so runs repeat."""
        worthwhile = x.is_cpu and len(x) >= 32 and len(x) * self.n_weights >= self.BFLOAT16_WORK
        return th.bfloat16 if worthwhile and cpu_has_bfloat16() else th.float32

    def trace(self, x: th.Tensor, dtype: th.dtype = th.float32, one_hot: bool = False) -> tuple[th.Tensor, Backward]:
        """The output for a batch, and the function that back-propagates a gradient on it. Call under ``no_grad``.

        That function replaces each parameter's ``.grad``. If ``x`` requires a gradient, autograd takes over from there.

        :param dtype: The type of the arithmetic. Parameters, gradients and the output stay float32
        :param one_hot: ``x`` holds the index of each row's single 1
        """
        first = self._steps[0][1]
        y, first_backward = _one_hot_linear(x, *first) if one_hot else _linear(x.to(dtype), *first)
        y, tape = y.to(dtype), []
        for function, arguments in self._steps[1:]:
            y, step_backward = function(y, *arguments)
            tape.append(step_backward)

        def backward(gradient: th.Tensor) -> None:
            gradient = gradient.to(dtype)
            for step_backward in reversed(tape):
                gradient = step_backward(gradient)
            gradient = first_backward(gradient, x.requires_grad)
            if x.requires_grad:
                x.backward(gradient.float())

        return y.float(), backward
