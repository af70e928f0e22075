"""Tasks with illegal actions or several orders at once, their rules, and sb3-contrib's MaskablePPO as a baseline."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import rl_zoo3
import sb3_contrib
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class MaskablePPO(sb3_contrib.MaskablePPO):
    """The Zoo's evaluation passes no masks, so this takes them from the observations, as our algorithms do."""

    def predict(self, observation: Any, *args: Any, action_masks: Any = None, **kwargs: Any) -> Any:
        return super().predict(observation, *args, action_masks=getattr(observation, "action_masks", action_masks), **kwargs)


rl_zoo3.ALGOS["maskable_ppo"] = MaskablePPO


class Strict(gym.Wrapper):
    """Ends a run with an error at its first illegal action."""

    def step(self, action: Any) -> Step:
        if not self.env.get_wrapper_attr("action_masks")()[action]:
            raise RuntimeError(f"The action {action} is illegal.")
        return self.env.step(action)


class Taxi(gym.ObservationWrapper):
    """Gymnasium's Taxi with its own mask. It observes the row, the column, the passenger's place and the destination."""

    STANDS = ((0, 0), (0, 4), (4, 0), (4, 3))

    def __init__(self) -> None:
        from gymnasium.envs.toy_text.taxi import TaxiEnv

        super().__init__(TaxiEnv())
        self.observation_space = spaces.MultiDiscrete([5, 5, 5, 4])

    def observation(self, state: int) -> np.ndarray:
        return np.array(list(self.unwrapped.decode(state)))

    def action_masks(self) -> np.ndarray:
        return self.unwrapped.action_mask(self.unwrapped.s)


def head_for_the_stand(obs: np.ndarray) -> Any:
    """Any move that brings the taxi nearer as the crow flies. It knows nothing of the walls."""
    row, column, passenger, destination = obs
    aboard = passenger == 4
    to_row, to_column = Taxi.STANDS[destination if aboard else passenger]
    nearer = {0: row < to_row, 1: row > to_row, 2: column < to_column, 3: column > to_column}
    return {move for move, helps in nearer.items() if helps} or (5 if aboard else 4)


class JobShop(gym.Env):
    """JSSEnv (Tassel, Gebser and Schekotihin, 2021) on Taillard's ta01, with 15 jobs and 15 machines, in Gymnasium's API."""

    def __init__(self) -> None:
        from JSSEnv import envs

        self.shop = envs.JssEnv({"instance_path": Path(envs.__file__).parent / "instances" / "ta01"})
        self.observation_space, self.action_space = spaces.Box(0, np.inf, (self.shop.jobs, 7)), self.shop.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self.shop.reset()["real_obs"].astype(np.float32), {"shop": self.shop}

    def step(self, action: Any) -> Step:
        obs, reward, terminated, truncated, _ = self.shop.step(int(action))
        return obs["real_obs"].astype(np.float32), float(reward), terminated, truncated, {}

    def action_masks(self) -> np.ndarray:
        return self.shop.get_legal_actions()


class MostWorkRemaining:
    """JSSEnv's own dispatch rule of that name. It looks into the shop, which comes with an episode's first info."""

    def reset(self) -> None:
        from JSSEnv.dispatching import get_rule

        self.rule = get_rule("MWR")

    def __call__(self, obs: np.ndarray, info: dict[str, Any]) -> int:
        self.shop = info.get("shop") or self.shop
        return self.rule(self.shop)


class Products(gym.Env):
    """Four products with Poisson demand, lost sales and a lead time of two days, of which up to 10 each are ordered a day.

    A unit held costs 1, and a sale lost costs 3 to 9. The warehouse takes 16 units, and each one more costs 2 on top.
    It observes the stock on hand and the orders under way.
    """

    DEMAND, LOST, ROOM = np.array([2, 3, 4, 5]), np.array([9, 3, 6, 4]), 16

    def __init__(self) -> None:
        self.observation_space, self.action_space = spaces.Box(0, np.inf, (2, 4)), spaces.MultiDiscrete([11] * 4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.stock = np.float32([self.DEMAND, self.DEMAND])
        return self.stock, {}

    def step(self, action: np.ndarray) -> Step:
        on_hand, under_way = self.stock
        surplus = on_hand - self.np_random.poisson(self.DEMAND)
        cost = np.maximum(surplus, -self.LOST * surplus).sum() + 2 * max(on_hand.sum() - self.ROOM, 0)
        self.stock = np.float32([np.maximum(surplus, 0) + under_way, action])
        return self.stock, -float(cost), False, False, {}


def newsvendor(obs: np.ndarray) -> np.ndarray:
    """Base stock by the textbook: up to each product's critical fractile of three days' demand."""
    return np.clip(np.array([9, 11, 16, 18]) - obs.sum(axis=0), 0, 10)


def base_stock(obs: np.ndarray) -> np.ndarray:
    """Base stock with levels found by search: no change of one level by one unit does better."""
    return np.clip(np.array([7, 6, 12, 13]) - obs.sum(axis=0), 0, 10)


gym.register("MaskedTaxi-v0", lambda: Strict(Taxi()), max_episode_steps=200)
gym.register("JobShop-v0", lambda: Strict(JobShop()))
gym.register("Products-v0", Products, max_episode_steps=50)
