"""Early, plain errors for settings that cannot work."""

import difflib
import inspect
import math
from collections.abc import Iterable
from functools import cache
from numbers import Integral, Real
from typing import Any

from gymnasium import spaces


def check_numbers(
    model: Any, names: str, low: float = -math.inf, high: float = math.inf, *, whole: bool = False, optional: bool = False
) -> None:
    """:param names: Attributes of ``model``, separated by spaces"""
    for name in names.split():
        value = getattr(model, name)
        if optional and value is None:
            continue
        if not (isinstance(value, Integral if whole else Real) and math.isfinite(value) and low <= float(value) <= high):
            limits = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" if low > -math.inf else ""
            raise ValueError(f"{name} must be a {'whole' if whole else 'finite'} number{limits}, not {value!r}.")


@cache
def parameter_names(cls: type) -> frozenset[str]:
    """What a constructor takes, with what it passes on to those of its parents."""
    names: set[str] = set()
    for each in cls.__mro__:
        if "__init__" in vars(each):
            parameters = inspect.signature(vars(each)["__init__"]).parameters.values()
            names |= {parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD}
            if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
                break
    return frozenset(names - {"args"})


def refuse_misspellings(cls: type, names: Iterable[str]) -> None:
    known = parameter_names(cls)
    for name in set(names) - known:
        for nearest in difflib.get_close_matches(name, known, n=1, cutoff=0.85):
            raise TypeError(f"{cls.__name__} has no parameter {name!r}. Did you mean {nearest!r}?")


def refuse_raw_minigrid(env: Any) -> None:
    """MiniGrid's text mission would fail deep inside SB3."""
    space = getattr(env, "observation_space", None)
    has_mission = isinstance(space, spaces.Dict) and "mission" in space.spaces and space["mission"].shape is None
    if has_mission or (isinstance(env, str) and "MiniGrid-" in env):
        raise ValueError(
            "A raw MiniGrid env observes a text mission, which SB3 cannot read. Wrap it first:\n"
            "    from sb3_guided.envs.minigrid_views import OneHotView\n"
            f"    env = OneHotView({f'gymnasium.make({env!r})' if isinstance(env, str) else 'env'})"
        )
