"""Traces a function of tensors into one graph, and compiles that."""

import gc
import logging
import pickle
import random
from collections.abc import Callable
from importlib import import_module
from operator import attrgetter
from typing import Any

import numpy as np
import torch as th
from torch import nn
from torch.overrides import TorchFunctionMode


def leaves(inputs: Any) -> list[Any]:
    """The tensors, numbers and ``None``s within nested tuples and dicts."""
    found = []
    for item in inputs.values() if isinstance(inputs, dict) else inputs:
        if isinstance(item, (tuple, dict)):
            found += leaves(item)
        else:
            found.append(item)
    return found


def _copy(item: Any, device: th.device) -> Any:
    if isinstance(item, dict):
        return {key: _copy(value, device) for key, value in item.items()}
    if isinstance(item, tuple):
        return getattr(type(item), "_make", tuple)(_copy(value, device) for value in item)
    if isinstance(item, th.Tensor):
        return item.clone(memory_format=th.contiguous_format)
    return None if item is None else th.tensor(float(item), device=device)


def _product(left: th.Tensor, right: th.Tensor) -> Any:
    """A thin matrix product as plain arithmetic, which fuses with its neighbours. A library call would take longer."""
    (n_rows, depth), n_columns = left.shape, right.shape[1]
    if not left.is_cpu or left.dtype != th.float32:
        return NotImplemented
    if depth <= 4:
        return sum(left[:, index, None] * right[index] for index in range(depth))
    if n_rows == 1:
        return (left[:, None] * right.T).sum(dim=2)
    return th.mm(right.T, left.T).T if n_columns <= 32 < n_rows and right.is_contiguous() else NotImplemented


def _affine(bias: th.Tensor, left: th.Tensor, right: th.Tensor, **scales: Any) -> Any:
    """Apart from the product, the bias needs no copy, and joins the next loop."""
    return NotImplemented if scales else left @ right + bias


_REWRITES = {th.ops.aten.mm.default: _product, th.ops.aten.addmm.default: _affine}
_OPTIONS = {"size_asserts": False, "pattern_matcher": False}


class _Tracing(TorchFunctionMode):
    """Refuses a detour through NumPy, whose result the trace would take for a constant.

    It also replaces ``one_hot``, by which SB3 encodes ``Discrete`` observations, as its range check reads them to the host.
    """

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (th.Tensor.numpy, th.Tensor.__array__, th.Tensor.tolist):
            raise NotImplementedError("the policy takes numbers out of torch")
        if function is nn.functional.one_hot and kwargs:
            return (args[0][..., None] == th.arange(kwargs["num_classes"], device=args[0].device)).long()
        return function(*args, **kwargs or {})


def _generators() -> Any:
    return random.getstate(), pickle.dumps(np.random.get_state())


class Graph:
    """The arithmetic of one call of a function, which can be repeated on other inputs of the same shapes.

    Weights and other tensors that the function reaches by itself are read anew, and written, on each repeat. On CUDA
    the repeats are replays of a CUDA graph.

    :param inputs: Tensors and numbers, in nested tuples and dicts. The function gets each number as a tensor
    """

    def __init__(self, inputs: tuple[Any, ...], device: th.device):
        self.inputs = _copy(inputs, device)
        self.device = device
        self._slots = leaves(self.inputs)
        self._output = th.zeros(0)
        self._replay: Callable[[], None] | None = None

    def trace(self, function: Callable[..., th.Tensor]) -> th.Tensor:
        """Call the function, for real, and record what it does."""
        make_fx = import_module("torch.fx.experimental.proxy_tensor").make_fx
        results: list[th.Tensor] = []

        def call() -> list[th.Tensor]:
            with _Tracing():
                results.append(function(*self.inputs))
            return results

        before = _generators()
        self._module = make_fx(call, _REWRITES)()
        self._draws_outside_torch = _generators() != before
        return results[0]

    @th.no_grad()
    def compile(self) -> None:
        """``torch.compile`` would add guards that cost more than a small network does, so this goes straight to Inductor."""
        if self._draws_outside_torch:
            raise NotImplementedError("the policy draws random numbers outside torch")
        graph, arguments = self._module.graph, dict[th.Tensor, Any]()
        first = graph.create_node("call_function", tuple)
        next(iter(graph.nodes)).prepend(first)
        for node in graph.find_nodes(op="get_attr"):
            if (tensor := getattr(self._module, node.target)) not in arguments:
                with graph.inserting_before(first):
                    arguments[tensor] = graph.placeholder(f"tensor{len(arguments)}")
            node.replace_all_uses_with(arguments[tensor])
            graph.erase_node(node)
        graph.erase_node(first)
        self._arguments = list(arguments)
        self._captures = all(tensor.is_cuda for tensor in self._arguments)  # a replay would skip work on the CPU
        module = th.fx.GraphModule(nn.Module(), graph)
        self._compiled = import_module("torch._inductor").compile(module, self._arguments, _OPTIONS)

    def __call__(self, values: list[Any]) -> th.Tensor:
        """Repeat the call. Use it under ``no_grad``.

        :param values: The :func:`leaves` of the new inputs
        """
        for slot, value in zip(self._slots, values, strict=True):
            if isinstance(value, th.Tensor):
                slot.copy_(value)
            elif value is not None:
                slot.fill_(value)
        if self._replay:
            self._replay()
            return self._output.clone()
        (output,) = self._compiled(*self._arguments)
        if self._captures:  # that call has warmed the kernels up
            self._capture()
        return output

    def _capture(self) -> None:
        """Record the kernels as a CUDA graph, which runs nothing."""
        self._captures = False
        gc.collect()  # an old graph that is freed in the middle of a capture would spoil it
        try:
            with th.cuda.device(self.device), th.cuda.graph(cuda_graph := th.cuda.CUDAGraph(), stream=th.cuda.Stream()):
                (self._output,) = self._compiled(*self._arguments)
            self._replay = cuda_graph.replay
        except RuntimeError as error:
            logging.getLogger("sb3_guided").warning("An update runs compiled, but not as a CUDA graph: %s", error)


class Snapshot:
    """Notices when modules or optimisers have changed in a way that a graph of theirs would miss.

    :raises NotImplementedError: If there are hooks, since a graph does not call them
    """

    def __init__(self, network: nn.Module, optimizers: list[th.optim.Optimizer]):
        self._parameters = list(network.parameters())
        owners = [vars(each) for each in (*network.modules(), *optimizers)]
        hooks = [value for owner in owners for name, value in owner.items() if name.endswith("_hooks") and "dict" not in name]
        if any(hooks) or any(parameter._backward_hooks for parameter in self._parameters):
            raise NotImplementedError("the policy or its optimiser has hooks")
        contents = [owner[name] for owner in owners for name in ("_parameters", "_buffers", "_modules") if name in owner]
        self._dicts = [*owners, *contents, *(optimizer.state for optimizer in optimizers)]
        self._hooks = hooks
        self._copies = [dict(each) for each in self._dicts]
        self._optimizers = optimizers
        self._details = self._read_details()

    def _read_details(self) -> list[Any]:
        details: list[Any] = [*map(attrgetter("requires_grad", "_backward_hooks"), self._parameters)]
        details += map(th.Tensor.data_ptr, self._parameters)
        return details + [group | {"lr": None} for optimizer in self._optimizers for group in optimizer.param_groups]

    def is_current(self) -> bool:
        try:
            return self._dicts == self._copies and not any(self._hooks) and self._read_details() == self._details
        except RuntimeError, ValueError:  # a tensor or an array was replaced, and == on those is no bool
            return False
