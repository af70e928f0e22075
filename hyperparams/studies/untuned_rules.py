"""For untuned.yml."""

from typing import Any


def lake(obs: int) -> set[int]:
    """Down or right, where the goal lies. It knows nothing of holes or slipping."""
    return {1, 2}


def taxi(obs: int, info: dict[str, Any]) -> Any:
    """Any action that changes something."""
    return info["action_mask"].astype(bool)


def lava_gap(obs: Any, info: dict[str, Any]) -> int | set[int]:
    """Forward, unless a wall or lava is in front."""
    return {0, 1} if info["image"][3, 5, 0] in (2, 9) else 2
