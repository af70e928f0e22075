"""The field study's own envs, and the rules for all of its tasks. Each is in its own units, as a user would bring it."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class LostSales(gym.Env):
    """Poisson demand of 5 a day, and a lead time of 4 days. A unit held costs 1, and a sale lost 4 (Zipkin, 2008).

    It observes the stock on hand and the three orders under way.
    """

    def __init__(self, discrete: bool):
        self.observation_space = spaces.Box(0, np.inf, (4,))
        self.action_space = spaces.Discrete(11) if discrete else spaces.Box(0, 10, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.stock = np.full(4, 5, dtype=np.float32)
        return self.stock, {}

    def step(self, action: Any) -> Step:
        surplus = float(self.stock[0]) - self.np_random.poisson(5)
        self.stock = np.array([max(surplus, 0) + self.stock[1], *self.stock[2:], np.sum(action)], dtype=np.float32)
        return self.stock, -max(surplus, -4 * surplus), False, False, {}


class Reactor(gym.Env):
    """An exothermic stirred tank (Seborg et al., Process Dynamics and Control), cooled by a jacket at 295 to 302 K.

    It observes the concentration in mol/L, the temperature in K and the set point, which moves every 20 steps of 26 s.
    A step costs the squared error, in units of 0.01 mol/L.
    """

    def __init__(self) -> None:
        self.observation_space = spaces.Box(np.float32([0, 250, 0]), np.float32([1, 500, 1]))
        self.action_space = spaces.Box(295, 302, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.concentration, self.kelvin, self.t = self.np_random.uniform(0.85, 0.9), self.np_random.uniform(320, 326), 0
        return self._observe(), {}

    def _observe(self) -> np.ndarray:
        if self.t % 20 == 0:
            self.goal = self.np_random.uniform(0.86, 0.91)
        return np.array([self.concentration, self.kelvin, self.goal], dtype=np.float32)

    def step(self, action: Any) -> Step:
        minutes = 26 / 60 / 20
        for _ in range(20):
            reacting = min(7.2e10 * math.exp(-8750 / self.kelvin), 1 / minutes) * self.concentration
            self.concentration += minutes * (1 - self.concentration - reacting)
            self.kelvin += minutes * (350 - self.kelvin + 209.2 * reacting + 2.092 * (float(action[0]) - self.kelvin))
        cost = ((self.concentration - self.goal) / 0.01) ** 2
        self.t += 1
        return self._observe(), -cost, False, False, {}


class Tank(gym.Env):
    """A buffer tank that runs for ever. Its outflow wanders, and a pump of 0 to 120 L/min keeps the level near 150 cm.

    It observes the level, the outflow and the pump's last rate. A step costs the squared error in dm, and wear on the pump.
    """

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, np.float32([300, 120, 120]))
        self.action_space = spaces.Box(0, 120, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = np.float32([150, 50, 50])
        return self.state, {}

    def step(self, action: Any) -> Step:
        (level, outflow, before), rate = self.state.tolist(), float(action[0])
        level = min(max(level + 0.1 * (rate - outflow), 0), 300)
        outflow = min(max(outflow + 0.02 * (50 - outflow) + self.np_random.normal(0, 3), 0), 120)
        self.state = np.float32([level, outflow, rate])
        return self.state, -(((level - 150) / 10) ** 2) - ((rate - before) / 20) ** 2, False, False, {}


gym.register("LostSales-v0", LostSales, max_episode_steps=100, kwargs={"discrete": True})
gym.register("LostSalesContinuous-v0", LostSales, max_episode_steps=100, kwargs={"discrete": False})
gym.register("Reactor-v0", Reactor, max_episode_steps=60)
gym.register("Tank-v0", Tank, max_episode_steps=1000)  # the study lifts this limit for training


class Pilot:
    """Gymnasium's own controller for LunarLander.

    :param flaw: ``poor`` misjudges the drift and the sink rate, and ``reversed`` does the opposite of what is right
    """

    def __init__(self, continuous: bool = False, flaw: str | None = None):
        self.continuous, self.flaw, self.unwrapped = continuous, flaw, self  # the controller asks its env which kind it is

    def __call__(self, obs: np.ndarray) -> Any:
        from gymnasium.envs.box2d.lunar_lander import heuristic

        action = heuristic(self, obs * [0.2, 1, 0.2, 0.55, 1, 1, 1, 1] if self.flaw == "poor" else obs)
        if self.flaw == "reversed":
            return -action if self.continuous else (action + 2) % 4
        return action


class Gait:
    """Gymnasium's own controller for BipedalWalker. It remembers which leg is doing what."""

    def reset(self) -> None:
        from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

        self.gait = BipedalWalkerHeuristics()

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        return self.gait.step_heuristic(obs)


class ReactorPi:
    """A PI loop on the concentration. A warmer jacket burns more of the feed."""

    def reset(self) -> None:
        self.integral = 0.0

    def __call__(self, obs: np.ndarray) -> float:
        error = float(obs[0] - obs[2])
        self.integral = min(max(self.integral + 20 * error, -4), 3)
        return 299 + 60 * error + self.integral


def tank_p(obs: np.ndarray) -> float:
    return 50 + 1.5 * (150 - obs[0])


def order_up_to_25(obs: np.ndarray) -> float:
    return 25 - obs.sum()


def whole_order_up_to_25(obs: np.ndarray) -> int:
    return int(np.clip(order_up_to_25(obs), 0, 10))


def serial_base_stock(obs: np.ndarray) -> np.ndarray:
    """For gym-invmgmt's Serial-v0: each stage orders up to the demand of its lead time and a day more, plus a margin."""
    backlog, on_hand, under_way = obs[1], obs[2:5], [obs[5:9].sum(), obs[9:13].sum(), 0]
    return np.array([110, 110, 20]) - (on_hand + under_way - [backlog, 0, 0])


def weak_swing(obs: np.ndarray) -> float:
    """For Pendulum: a PD loop in the upper half, and too gentle a push in the lower."""
    cos, sin, spin = obs
    return -4 * sin - spin if cos > 0 else 0.3 * spin


def full_throttle(obs: np.ndarray) -> float:
    """For MountainCarContinuous: push the way that the car rolls."""
    return 1.0 if obs[1] >= 0 else -1.0


def acrobot_brake(obs: np.ndarray) -> int:
    return 0 if obs[5] > 0 else 2
