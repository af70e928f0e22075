"""Rules of thumb for Gymnasium's classic control tasks."""

import numpy as np


def cartpole_lean(obs: np.ndarray) -> int:
    """Push towards the side that the pole leans to. Alone it lasts about 40 steps."""
    return int(obs[2] > 0)


def cartpole_catch(obs: np.ndarray) -> int:
    """Push towards the side that the pole will soon lean to."""
    angle, spin = obs[2:]
    return int(angle + 0.5 * spin > 0)


def cartpole_utilities(obs: np.ndarray) -> list[float]:
    """The DT-guided paper's Eq. 1: the lean, as a share of the angle at which the pole is lost, for pushing that way."""
    lean = float(obs[2]) / 0.209
    return [-lean, lean]


def acrobot_pump(obs: np.ndarray) -> int:
    """Drive the elbow the way that it already swings."""
    return 2 if obs[5] > 0 else 0


def mountain_car_swing(obs: np.ndarray) -> int:
    """Accelerate the way that the car already rolls."""
    return 2 if obs[1] > 0 else 0


def inverted_pendulum_pd(obs: np.ndarray) -> float:
    """A PD loop on the pole's angle. It ignores the cart, which drifts off the rail after about 200 steps."""
    _, angle, _, spin = obs
    return 3.0 * angle + 0.3 * spin
