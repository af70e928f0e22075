"""Keeps the bytecode of another Python from being run. It can give wrong values, or crash the interpreter."""

import base64
import contextlib
import json
import re
import sys
import zipfile
from typing import Any

from stable_baselines3.common.save_util import open_path

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
#: ``custom_objects`` for a model that only has to predict. Its schedules may be another Python's.
NO_SCHEDULES = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "exploration_schedule"), 0.0) | {
    "clip_range_vf": None
}


def holds_bytecode(pickled: str) -> bool:
    """:param pickled: In base64. A lambda is pickled with its bytecode, and so is whatever a script defines."""
    return b"CodeType" in base64.b64decode(pickled)


def python_of(checkpoint: Any) -> str:
    """The version that wrote a checkpoint, by SB3's own note in it."""
    found = re.search(rb"Python: (\d+\.\d+)", _read(checkpoint, "system_info.txt"))
    return found[1].decode() if found else "unknown"


def stand_ins(checkpoint: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The ``custom_objects`` that take the place of a checkpoint's foreign bytecode.

    :param given: What ``load`` was given, by name
    """
    if (python := python_of(checkpoint)) == PYTHON:
        return {}
    saved = json.loads(_read(checkpoint, "data"))
    names = [
        name for name, entry in saved.items() if isinstance(entry, dict) and holds_bytecode(entry.get(":serialized:", ""))
    ]
    given = {"lr_schedule": None} | given  # which is built anew from learning_rate
    if missing := [name for name in names if name not in given]:
        raise ValueError(
            f"This checkpoint holds {' and '.join(missing)} as bytecode of Python {python}, which Python {PYTHON} cannot run. "
            f"Pass {' and '.join(f'{name}=' for name in missing)} when you load it."
        )
    return {name: given[name] for name in names}


def _read(checkpoint: Any, name: str) -> bytes:
    file = open_path(checkpoint, "r", suffix="zip")
    with contextlib.nullcontext() if file is checkpoint else file:
        try:
            with zipfile.ZipFile(file) as archive:
                return archive.read(name) if name in archive.namelist() else b"{}"  # SB3 1.2 left no note
        except zipfile.BadZipFile:
            raise ValueError(f"{checkpoint} is not a whole SB3 checkpoint. Give the zip file that save() wrote.") from None
