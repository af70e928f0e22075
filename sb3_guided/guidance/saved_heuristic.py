"""Saves a heuristic with its model."""

import base64
import contextlib
import inspect
import io
from typing import Any

import cloudpickle

from sb3_guided.common.bytecode import PYTHON, holds_bytecode
from sb3_guided.heuristics import HeuristicError
from sb3_guided.heuristics.forms import import_path

#: A heuristic that pickles to more is left out of checkpoints.
MAX_HEURISTIC_BYTES = 1_000_000


def restore(
    pickled: str, python: str, given: Any, given_kwargs: dict[str, Any] | None
) -> tuple[Any, dict[str, Any] | None, bool]:
    """Fill in what ``load`` was not given: the heuristic and its arguments. Also say whether they are the saved ones."""
    try:
        if python != PYTHON and holds_bytecode(pickled):
            raise ValueError(f"it holds bytecode of Python {python}")
        saved, saved_kwargs = cloudpickle.loads(base64.b64decode(pickled))
        if isinstance(saved, str):
            import_path(saved)
    except Exception as error:
        if given is None:
            raise HeuristicError(
                f"The checkpoint's heuristic cannot be restored here ({error!r}). Pass heuristic= to load(), "
                "with any heuristic_kwargs=."
            ) from error
        return given, given_kwargs, True  # the user was asked to pass it again
    heuristic = saved if given is None else given
    kwargs = saved_kwargs if given_kwargs is None and _name(heuristic) == _name(saved) else given_kwargs
    return (
        heuristic,
        kwargs,
        is_same((heuristic, kwargs), (saved, saved_kwargs)) or pickle_small((heuristic, kwargs)) == pickled,
    )


def is_same(first: tuple[Any, Any], second: tuple[Any, Any]) -> bool:
    """Whether two heuristics, each with its arguments, are one."""
    one, other = (import_path(each) if isinstance(each, str) else each for each, _ in (first, second))
    return (one is other or (inspect.ismethod(one) and one == other)) and pickle_small(first[1]) == pickle_small(second[1])


def _name(heuristic: Any) -> str:
    """The same for an import path and for what it names, also where that was pickled by value."""
    return heuristic.rpartition(".")[2] if isinstance(heuristic, str) else getattr(heuristic, "__name__", str(id(heuristic)))


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_HEURISTIC_BYTES:
            raise OverflowError
        return super().write(data)


def pickle_small(value: Any) -> str | None:
    """``None`` for a heuristic that holds a lock, say, or a replay buffer. That must not cost the user their model."""
    with contextlib.suppress(Exception), _SmallFile() as file:
        cloudpickle.dump(value, file)
        return base64.b64encode(file.getvalue()).decode()
    return None
