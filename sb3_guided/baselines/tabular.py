"""The poster's tabular Q-learning, with and without guidance rewards."""

import random
from collections import defaultdict
from typing import Any

import gymnasium as gym

State = tuple[int, ...]


class TabularQLearning:
    """Epsilon-greedy Q-learning on an env with ``MultiDiscrete`` observations, with an update after each step.

    :param guidance: Learn from the mean scaled return of the episodes that contain each pair, instead of from the reward
    :param initial_noise: Values start at random between 0 and this
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        guidance: bool = True,
        learning_rate: float = 0.3,
        gamma: float = 0.9,
        initial_noise: float = 0.0,
        seed: int = 0,
    ):
        self.env, self.guidance, self.learning_rate, self.gamma = env, guidance, learning_rate, gamma
        self.rng = random.Random(seed)
        n_actions = int(env.action_space.n)  # type: ignore[attr-defined]
        self.values: dict[State, list[float]] = defaultdict(
            lambda: [self.rng.uniform(0, initial_noise) for _ in range(n_actions)]
        )
        #: The number and the total return of the episodes that contain each state and action.
        self.credit: dict[tuple[State, int], tuple[int, float]] = {}
        self.lowest, self.highest = float("inf"), float("-inf")

    def guidance_reward(self, state: State, action: int) -> float:
        """It is 0 for a pair that was never tried."""
        count, total = self.credit.get((state, action), (0, 0.0))
        return (total / count - self.lowest) / (self.highest - self.lowest or 1) if count else 0.0

    def _choose(self, state: State, epsilon: float) -> int:
        values = self.values[state]
        least = min(values) if self.rng.random() < epsilon else max(values)
        return self.rng.choice([action for action, value in enumerate(values) if value >= least])

    def play(self, epsilon: float = 0.0, learn: bool = False) -> float:
        """The return of one episode. Ties between actions are broken at random."""
        state, over = tuple(self.env.reset(seed=self.rng.getrandbits(31))[0].tolist()), False
        pairs, total = set(), 0.0
        while not over:
            action = self._choose(state, epsilon)
            obs, reward, terminated, truncated, _ = self.env.step(action)
            following, over, total = tuple(obs.tolist()), terminated or truncated, total + float(reward)
            if learn:
                target = self.guidance_reward(state, action) if self.guidance else float(reward)
                target += 0.0 if over else self.gamma * max(self.values[following])
                self.values[state][action] += self.learning_rate * (target - self.values[state][action])
                pairs.add((state, action))
            state = following
        if learn:
            self.lowest, self.highest = min(self.lowest, total), max(self.highest, total)
            for pair in pairs:
                count, earlier = self.credit.get(pair, (0, 0.0))
                self.credit[pair] = count + 1, earlier + total
        return total
