"""A multi-layer perceptron that can run its own backward pass.

On the small networks of RL, autograd's bookkeeping costs about as much as the arithmetic.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeGuard

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

#: Takes the gradient of an output, and passes it on: to ``.grad`` of the parameters, or to the input as its result.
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

    def backward(gradient: th.Tensor, to_weights: bool, to_input: bool = True) -> th.Tensor | None:
        if to_weights:
            _set_grad(weight, gradient.t().mm(x))
            _set_grad(bias, gradient.sum(0))
        return gradient.mm(cast_weight) if to_input else None

    return nn.functional.linear(x, cast_weight, bias.to(x.dtype)), backward


def _one_hot_linear(indices: th.Tensor, weight: th.Tensor, bias: th.Tensor) -> tuple[th.Tensor, Backward]:
    """A linear layer on one-hot rows picks columns of its weight."""

    def backward(gradient: th.Tensor, to_weights: bool, to_input: bool) -> None:
        _set_grad(weight, th.zeros_like(weight).scatter_add_(1, indices.expand(len(weight), -1), gradient.t()))
        _set_grad(bias, gradient.sum(0))

    return weight.gather(1, indices.expand(len(weight), -1)).t().contiguous().add_(bias), backward


def _layer_norm(x: th.Tensor, weight: th.Tensor, bias: th.Tensor, eps: float) -> tuple[th.Tensor, Backward]:
    shape = x.shape[1:]
    y, mean, inverse_std = th.native_layer_norm(x, shape, weight, bias, eps)

    def backward(gradient: th.Tensor, to_weights: bool) -> th.Tensor:
        gradient, weight_gradient, bias_gradient = aten.native_layer_norm_backward.default(
            gradient, x, shape, mean, inverse_std, weight, bias, (True, to_weights, to_weights)
        )
        if to_weights:
            _set_grad(weight, weight_gradient)
            _set_grad(bias, bias_gradient)
        return gradient

    return y, backward


def _relu(x: th.Tensor) -> tuple[th.Tensor, Backward]:
    return x.relu_(), lambda gradient, _: aten.threshold_backward.default(gradient, x, 0)


def _tanh(x: th.Tensor) -> tuple[th.Tensor, Backward]:
    return x.tanh_(), lambda gradient, _: aten.tanh_backward.default(gradient, x)


def _gelu(x: th.Tensor) -> tuple[th.Tensor, Backward]:
    return nn.functional.gelu(x), lambda gradient, _: aten.gelu_backward.default(gradient, x)


def _cast(x: th.Tensor, dtype: th.dtype) -> tuple[th.Tensor, Backward]:
    before = x.dtype
    return x.to(dtype), lambda gradient, _: gradient.to(before)


def _step(layer: nn.Module) -> tuple[Callable[..., tuple[th.Tensor, Backward]], tuple[Any, ...]] | None:
    """A layer's explicit form and its arguments, if it has one."""
    if type(layer) is nn.Linear:
        return _linear, (layer.weight, layer.bias)
    if type(layer) is nn.LayerNorm:
        return _layer_norm, (layer.weight, layer.bias, layer.eps)
    if type(layer) is nn.GELU and layer.approximate == "none":
        return _gelu, ()
    activation = {nn.ReLU: _relu, nn.Tanh: _tanh}.get(type(layer))
    return (activation, ()) if activation else None


class Mlp(nn.Sequential):
    """An ordinary ``nn.Sequential`` that starts with a linear layer, plus :meth:`trace`.

    That knows ``Linear``, ``LayerNorm``, ``ReLU``, ``GELU`` and ``Tanh`` layers.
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

    def _later_steps(self, dtype: th.dtype, precise: bool) -> list[Any]:
        """The steps after the first layer, with their changes of type."""
        steps, down, up = self._steps[1:], (_cast, (dtype,)), (_cast, (th.float32,))
        if dtype == th.float32:
            return steps
        if not precise:
            return [down, *steps, up]
        return [part for step in steps[:-1] for part in ((down, step, up) if step[0] is _linear else (step,))] + steps[-1:]

    def trace(
        self, x: th.Tensor, dtype: th.dtype = th.float32, one_hot: bool = False, precise: bool = False
    ) -> tuple[th.Tensor, Backward]:
        """The output for a batch, and ``backward(gradient, to_weights=True, to_input=False)``. Call under ``no_grad``.

        That function replaces each parameter's ``.grad``, returns the gradient of ``x``, or does both.

        :param dtype: The type of the arithmetic. Parameters, gradients and the output stay float32
        :param one_hot: ``x`` holds the index of each row's single 1
        :param precise: Use it only for the products between hidden layers, which are most of the work. Positions and
            values need more than the three digits of bfloat16
        """
        first = self._steps[0][1]
        if one_hot:
            y, first_backward = _one_hot_linear(x, *first)
        else:
            y, first_backward = _linear(x.to(th.float32 if precise else dtype), *first)
        tape = []
        for function, arguments in self._later_steps(dtype, precise):
            y, step_backward = function(y, *arguments)
            tape.append(step_backward)

        def backward(gradient: th.Tensor, to_weights: bool = True, to_input: bool = False) -> th.Tensor | None:
            for step_backward in reversed(tape):
                gradient = step_backward(gradient, to_weights)
            gradient = first_backward(gradient, to_weights, to_input)
            return gradient.float() if to_input else None

        return y, backward


def is_explicit(network: nn.Module) -> TypeGuard[Mlp]:
    return type(network) is Mlp and network.explicit


def trace_regression(network: nn.Module, x: th.Tensor, mixed_precision: bool) -> tuple[th.Tensor, Backward]:
    """:meth:`Mlp.trace` in its precise form, for any network: autograd stands in where that is no plain :class:`Mlp`."""
    if is_explicit(network):
        return network.trace(x, network.fastest_dtype(x) if mixed_precision else th.float32, precise=True)
    x = x.detach().float().requires_grad_()
    with th.enable_grad():
        y = network(x)

    def backward(gradient: th.Tensor, to_weights: bool = True, to_input: bool = False) -> th.Tensor | None:
        y.backward(gradient, inputs=None if to_weights else [x])
        return x.grad

    return y.detach(), backward


def has_flat_input(model: BaseModel) -> bool:
    """Whether a network's features are just the observation's numbers, with nothing to train."""
    space = model.observation_space
    flattens = type(model.features_extractor) is FlattenExtractor
    return flattens and isinstance(space, (spaces.Box, spaces.MultiBinary)) and not is_image_space(space)
