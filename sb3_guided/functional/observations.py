"""Observations are arrays, or dicts of arrays. This treats both alike."""

from collections.abc import Callable, Iterable
from typing import Any


def each(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """``function`` of these observations; or, if they are dicts, of their entries under each key."""
    if isinstance(first, dict):
        return {key: function(value, *(other[key] for other in others)) for key, value in first.items()}
    return function(first, *others)


def rows(batch: Any) -> Iterable[Any]:
    """The single observations of a batch."""
    if isinstance(batch, dict):
        return (dict(zip(batch, parts, strict=True)) for parts in zip(*batch.values(), strict=True))
    return batch
