"""Good rules, and four ways to spoil them."""

import numpy as np

from sb3_guided.envs import classic, doorkey


class Flawed:
    """:param flaw: ``none``, ``noisy`` (30% random), ``half`` (reversed in half of the states), ``random`` or ``reversed``"""

    def __init__(self, flaw: str):
        self.flaw = flaw

    def __call__(self, obs: np.ndarray, info: dict) -> object:
        if self.flaw == "random" or (self.flaw == "noisy" and np.random.random() < 0.3):
            return self.random()
        advice = self.good(obs, info)
        wrong = self.flaw == "reversed" or (self.flaw == "half" and self.in_wrong_half(obs, info))
        return self.reverse(advice) if wrong else advice


class CartPole(Flawed):
    def good(self, obs: np.ndarray, info: dict) -> int:
        return classic.cartpole_catch(obs)

    def random(self) -> int:
        return np.random.randint(2)

    def reverse(self, advice: int) -> int:
        return 1 - advice

    def in_wrong_half(self, obs: np.ndarray, info: dict) -> bool:
        """The left half of the rail."""
        return obs[0] < 0


class InvertedPendulum(CartPole):
    def good(self, obs: np.ndarray, info: dict) -> float:
        return classic.inverted_pendulum_pd(obs)

    def random(self) -> float:
        return np.random.uniform(-3, 3)

    def reverse(self, advice: float) -> float:
        return -advice


class DoorKey(Flawed):
    def good(self, obs: np.ndarray, info: dict) -> object:
        return doorkey.rules(obs, info)

    def random(self) -> int:
        return np.random.randint(7)

    def reverse(self, advice: object) -> object:
        """Anything but what the rules suggest."""
        return None if advice is None else set(range(7)) - {advice}

    def in_wrong_half(self, obs: np.ndarray, info: dict) -> bool:
        """Facing west or north, by the direction's bits in DoorKeyView."""
        return obs[-9:-7].any()


class DiscreteTask:
    """The rule for whichever of the two discrete tasks it is asked about."""

    def __init__(self, flaw: str):
        self.cartpole, self.doorkey = CartPole(flaw), DoorKey(flaw)

    def __call__(self, obs: np.ndarray, info: dict) -> object:
        return (self.doorkey if "image" in info else self.cartpole)(obs, info)
