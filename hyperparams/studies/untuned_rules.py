"""For untuned.yml and untuned_control.yml."""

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


def swing(obs: Any) -> float:
    """Push the pendulum the way that it swings while it is low, and pull it upright when it is high."""
    cos, sin, speed = obs
    return -4 * sin - speed if cos > 0 else 0.3 * speed


def upright(obs: Any) -> float:
    """A PD loop on the two poles' angles. It ignores the cart."""
    lower, upper, lower_speed, upper_speed = obs[1], obs[2], obs[6], obs[7]
    return -0.3 * lower - 2.5 * upper - 0.2 * lower_speed - 0.3 * upper_speed
