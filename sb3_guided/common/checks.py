"""Early, plain errors for settings that cannot work."""

import difflib
import math
from collections.abc import Iterable
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_guided.heuristics.signatures import signature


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


def check_switches(model: Any) -> None:
    """:func:`refuse_text` for each parameter whose default is a bool."""
    refuse_text(**{name: getattr(model, name, False) for name in _switch_names(model.__class__)})


def refuse_text(**switches: Any) -> None:
    """``"false"`` would count as true."""
    for name, value in switches.items():
        if isinstance(value, str):
            raise ValueError(f"{name} must be True or False (in YAML, true or false with no quotes), not {value!r}.")


@cache
def _switch_names(cls: type) -> frozenset[str]:
    signatures = (signature(vars(each)["__init__"]) for each in cls.__mro__ if "__init__" in vars(each))
    return frozenset(name for each in signatures for name, found in each.parameters.items() if isinstance(found.default, bool))


def check_spaces(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
    """Refuse valid spaces that SB3's encoding or scaling would get wrong."""
    for part in observation_space.values() if isinstance(observation_space, spaces.Dict) else [observation_space]:
        if np.any(getattr(part, "start", 0)):
            raise ValueError(f"Observations of {part} do not count from 0. Subtract their start by TransformObservation.")
        if isinstance(part, spaces.MultiDiscrete) and part.nvec.ndim > 1:
            raise ValueError(f"Observations of {part} have several axes. Wrap the env in FlattenObservation.")
    if isinstance(action_space, (spaces.MultiDiscrete, spaces.MultiBinary)) and len(action_space.shape) > 1:
        raise ValueError(f"Actions of {action_space} have several axes. Flatten them by TransformAction.")
    if isinstance(action_space, spaces.MultiBinary) and not isinstance(action_space.n, int):
        raise ValueError(
            f"SB3 cannot size the actions {action_space}. Write the space as MultiBinary({action_space.shape[0]})."
        )
    if isinstance(action_space, spaces.Box) and (action_space.low == action_space.high).any():
        raise ValueError(f"Some of the actions in {action_space} have equal bounds. Take those out by TransformAction.")


class ActionKindError(ValueError, AssertionError):
    """Also an ``AssertionError``, which is what SB3's algorithms raise for the same mistake."""


def check_action_kind(name: str, space: spaces.Space[Any], kinds: type | tuple[type, ...]) -> None:
    kinds = kinds if isinstance(kinds, tuple) else (kinds,)
    if not isinstance(space, kinds):
        raise ActionKindError(
            f"{name} needs {' or '.join(kind.__name__ for kind in kinds)} actions, not {space}. "
            "For a Box use HDSAC, DSAC, DTSAC or DTPPO. For Discrete, MultiDiscrete or MultiBinary ones use HC51, C51 "
            "or DTPPO. Wrap any other kind into one of these."
        )


def refuse_dropped_rewards(info: dict[str, Any]) -> None:
    """:param info: That of an episode's last step"""
    if info.get("withheld_reward"):
        raise ValueError(
            "An episode was cut off outside DelayedReward, so its rewards were never paid. Put the time limit inside: "
            "DelayedReward(TimeLimit(env, n))."
        )


@cache
def parameter_names(cls: type) -> frozenset[str]:
    """What a constructor takes, with what it passes on to those of its parents."""
    names: set[str] = set()
    for each in cls.__mro__:
        if "__init__" in vars(each):
            parameters = signature(vars(each)["__init__"]).parameters.values()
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
