"""Reads the parameters of users' functions and classes."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """It also works where an annotation's type is imported only under ``TYPE_CHECKING``."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)
