"""Reacher with a sparse reward, and two heuristics for it."""

from typing import Any

import numpy as np
from gymnasium.envs.mujoco.reacher_v5 import ReacherEnv

#: In metres.
UPPER_ARM = 0.1
#: The gains of :func:`weak_pull`.
STIFFNESS, DAMPING = 10.0, 0.05


class SparseReacherEnv(ReacherEnv):
    """Gymnasium's ``Reacher-v5``, where each step costs 1 unless the fingertip is within a centimetre of the target."""

    TOLERANCE = 0.01

    def step(self, action: np.ndarray) -> tuple[np.ndarray, Any, bool, bool, dict[str, Any]]:
        obs, _, terminated, truncated, _ = super().step(action)
        on_target = bool(np.hypot(*obs[8:10]) <= self.TOLERANCE)
        return obs, on_target - 1.0, terminated, truncated, {"is_success": on_target}


def constant_torque(obs: np.ndarray) -> tuple[float, float]:
    """The paper's advice: the mean action of an agent that was trained to use little torque."""
    return 0.25, -0.45


def no_torque(obs: np.ndarray) -> tuple[float, float]:
    """As the heuristic of ``HeuristicReward``, this charges for torque: the paper's RM_min."""
    return 0.0, 0.0


def weak_pull(obs: np.ndarray) -> tuple[float, float]:
    """Pull the fingertip towards the target by a soft, damped spring (Jacobian transpose). It is slow to settle."""
    cos_shoulder, _, sin_shoulder, _, target_x, target_y, shoulder_speed, elbow_speed, error_x, error_y = obs.tolist()
    tip_x, tip_y = target_x + error_x, target_y + error_y
    forearm_x, forearm_y = tip_x - UPPER_ARM * cos_shoulder, tip_y - UPPER_ARM * sin_shoulder
    shoulder = STIFFNESS * (tip_y * error_x - tip_x * error_y) - DAMPING * shoulder_speed
    elbow = STIFFNESS * (forearm_y * error_x - forearm_x * error_y) - DAMPING * elbow_speed
    return shoulder, elbow
