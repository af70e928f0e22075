"""Runs an algorithm's updates and its acting pass, eagerly or compiled."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch as th
from torch import nn

from sb3_guided.nn.graph import Graph, Snapshot, leaves
from sb3_guided.nn.mlp import updating
from sb3_guided.nn.optimizer import descend, descend_by_arithmetic


@dataclass
class _Program:
    """What a method depends on and what it notes; and its graph, once that is compiled."""

    snapshot: Snapshot
    settings: list[Any]
    learning_rates: dict[th.optim.Optimizer, th.Tensor]
    graph: Graph | None = None
    noted: tuple[str, ...] = ()


class UpdateRunner:
    """Calls a model's methods as they are written; or, once :attr:`compiling` is set, as compiled graphs.

    Such a method reads no tensor back to the host, and takes each number that changes during a run as an argument. Its first
    call is eager and its second is traced. It is traced again if the policy or a setting changes.

    :param model: Anything with a ``policy``
    :param settings: The model's attributes that its methods may read
    """

    #: After this many changes to what was compiled, it stays eager.
    MAX_CHANGES = 8

    def __init__(self, model: Any, settings: Iterable[str]):
        self.model = model
        self.settings = list(settings)
        self.compiling = False
        self._n_changes, self._reason = 0, ""
        self._programs: dict[Any, _Program] = {}
        self._optimizers: set[th.optim.Optimizer] = set()
        self._tracing: _Program | None = None
        self._notes: dict[str, th.Tensor] = {}
        self._statistics: dict[tuple[str, ...], list[th.Tensor]] = defaultdict(list)

    def __reduce__(self) -> Any:
        return UpdateRunner, (None, self.settings), {"model": self.model}

    def update(self, method: Callable[..., None], *inputs: Any) -> None:
        """Call a method that changes the policy, in training mode."""
        policy = self.model.policy

        def run(*inputs: Any) -> th.Tensor:
            self._notes = {}
            if not policy.training:
                policy.set_training_mode(True)
            with updating():
                method(*inputs)
            if self.compiling:  # else it stays on until the next rollout, as in SB3
                policy.set_training_mode(False)
            return th.stack([*self._notes.values()]) if self._notes else th.zeros(0)

        values, program = self._call(method, run, policy, inputs)
        self._statistics[program.noted if program else tuple(self._notes)].append(values)

    def act(self, method: Callable[..., th.Tensor], network: nn.Module, *inputs: Any) -> th.Tensor:
        """Call a method that only reads ``network``, without gradients."""
        return self._call(method, method, network, inputs)[0]

    def descend(self, optimizer: th.optim.Optimizer, loss: th.Tensor, max_grad_norm: float | None = None) -> None:
        """Within an update, take one step down ``loss``."""
        if self._tracing is None:
            self._optimizers.add(optimizer)
            return descend(optimizer, loss, max_grad_norm)
        descend_by_arithmetic(optimizer, loss, max_grad_norm, self._tracing.learning_rates[optimizer])

    def might(self, condition: th.Tensor | float) -> bool:
        """Within an update, whether to do work that changes nothing unless ``condition`` holds. It reads no device back."""
        return self._tracing is not None or not getattr(condition, "is_cpu", True) or bool(condition)

    def note(self, key: str, value: th.Tensor) -> th.Tensor:
        """Within an update, keep a scalar for the log. It returns the value."""
        self._notes[key] = value.detach()
        return value

    def take_statistics(self) -> dict[tuple[str, ...], th.Tensor]:
        """The means of what was noted since the last call, still on the device."""
        found, self._statistics = self._statistics, defaultdict(list)
        return {keys: rows[0] if len(rows) == 1 else th.stack(rows).mean(dim=0) for keys, rows in found.items()}

    def _call(
        self, method: Callable[..., Any], run: Callable[..., th.Tensor], network: nn.Module, inputs: tuple[Any, ...]
    ) -> tuple[th.Tensor, _Program | None]:
        """The result, and the program if that gave it."""
        with th.no_grad():
            if not self.compiling:
                return run(*inputs), None
            values = leaves(inputs)
            key = method, network, *[(v.shape, v.dtype) if isinstance(v, th.Tensor) else v is None for v in values]
            program = self._programs.get(key)
            if program and program.snapshot.is_current() and self._settings_are(program.settings):
                for optimizer, rate in program.learning_rates.items():
                    rate.fill_(optimizer.param_groups[0]["lr"])
                if program.graph:
                    return program.graph(values), program
                return self._compile(program, run, inputs), None
            self._n_changes += program is not None
            self._optimizers.clear()
            result = run(*inputs)  # here the optimisers show themselves, and create their state
            try:
                if self._n_changes > self.MAX_CHANGES:
                    raise NotImplementedError("the policy or a setting keeps changing")
                rates = {optimizer: th.zeros((), device=self.model.device) for optimizer in self._optimizers}
                self._programs[key] = _Program(Snapshot(network, [*rates]), self._read_settings(), rates)
            except NotImplementedError as error:
                self._give_up(error)
            return result, None

    def _settings_are(self, before: list[Any]) -> bool:
        try:
            return before == self._read_settings()
        except RuntimeError, ValueError:  # a tensor or an array was replaced, and == on those is no bool
            return False

    def _read_settings(self) -> list[Any]:
        return [*map(vars(self.model).get, self.settings)]

    def _compile(self, program: _Program, run: Callable[..., th.Tensor], inputs: tuple[Any, ...]) -> th.Tensor:
        graph, result, self._tracing = Graph(inputs, self.model.device), None, program
        try:
            result = graph.trace(run)
            program.noted = tuple(self._notes)
            graph.compile()
            program.graph = graph
        except Exception as error:
            self._give_up(error)
        finally:
            self._tracing = None
        return run(*inputs) if result is None else result

    def _give_up(self, error: Exception) -> None:
        reason = (str(error).strip() or repr(error)).splitlines()[0][:200]
        if reason != self._reason:
            logging.getLogger("sb3_guided").warning("Updates run eagerly, as they cannot be compiled: %s", reason)
        self._reason = reason
        self.compiling, self._programs, self._n_changes = False, {}, 0
