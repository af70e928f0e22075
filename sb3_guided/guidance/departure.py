"""``max_departure``: how far a ``Box`` action may be from the advice, in the env's units."""

from typing import Any

import numpy as np
from gymnasium import spaces


def read_limit(max_departure: Any, space: spaces.Space[Any]) -> np.ndarray | None:
    """The setting in the action's shape."""
    if max_departure is None:
        return None
    if not isinstance(space, spaces.Box):
        raise ValueError(f"max_departure is a distance between Box actions, not between those of {space}.")
    limit = np.asarray(max_departure)
    if limit.dtype.kind not in "iuf" or limit.shape not in ((), space.shape) or not (limit >= 0).all():
        raise ValueError(
            f"max_departure must be a number from 0 up, or one for each entry of an action, not {max_departure!r}."
        )
    return np.broadcast_to(limit.astype(float), space.shape)


def keep_near(actions: np.ndarray, advice: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """Clip the actions to within ``limit`` of the advice, which is NaN where there is none."""
    low, high = advice - limit, advice + limit
    if actions.dtype.kind == "f":  # rounding must not take an action over the limit either
        margin = np.minimum(np.spacing((np.abs(advice) + limit).astype(np.float32)), limit)
        low, high = low + margin, high - margin
    else:
        low, high = np.minimum(np.ceil(low), advice.round()), np.maximum(np.floor(high), advice.round())
    return np.fmin(np.fmax(actions, low), high).astype(actions.dtype)  # these pass over NaN
