"""Early, plain errors for settings that cannot work."""

import math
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
