"""Runs a heuristic alone, to validate and score it."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.env_util import unwrap_wrapper
from stable_baselines3.common.monitor import Monitor

from sb3_guided.heuristics.advice import act_on, is_given
from sb3_guided.heuristics.advisor import Advisor
from sb3_guided.heuristics.forms import Heuristic
from sb3_guided.heuristics.masks import has_masks, legal_actions


def readable(number: float) -> str:
    """Four digits or more, and no exponent for a large number."""
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


@dataclass(frozen=True)
class HeuristicReport:
    """What a heuristic achieves alone.

    :param returns: The return of each episode
    :param mean_length: The mean number of steps per episode
    :param advice_rate: The share of steps on which it gave advice
    :param cut_off: Whether the last episode did not end in time, so that no further one was played
    """

    returns: tuple[float, ...]
    mean_length: float
    advice_rate: float
    cut_off: bool = False

    @property
    def mean_return(self) -> float:
        return float(np.mean(self.returns))

    def __str__(self) -> str:
        spread = readable(float(np.std(self.returns)))
        lines = [
            f"Return alone: {readable(self.mean_return)} +/- {spread} over {len(self.returns)} episodes",
            f"Mean episode length: {self.mean_length:.1f}",
            f"Advice on {self.advice_rate:.0%} of steps" + ("; the other actions were random" if self.advice_rate < 1 else ""),
        ]
        if self.cut_off:
            lines.append("The last episode did not end, and was cut off. Give the env a time limit.")
        return "\n".join(lines)


def check_heuristic(
    heuristic: Heuristic,
    env: gym.Env[Any, Any] | str,
    *,
    heuristic_kwargs: dict[str, Any] | None = None,
    n_episodes: int = 20,
    seed: int = 0,
    max_episode_steps: int | None = None,
) -> HeuristicReport:
    """Follow a heuristic for some episodes, and report its return and how often it advises.

    It picks at random among suggested actions, and among all legal actions where there is no advice.

    :param env: A Gymnasium env, wrapped as for training, or its id
    :param seed: Episode ``i`` starts from ``env.reset(seed=seed + i)``
    :param max_episode_steps: An episode that has not ended by then is cut off. By default one is after 100,000 steps,
        and is then the last
    :raises HeuristicError: If the heuristic raises, or breaks its contract
    """
    if n_episodes < 1:
        raise ValueError(f"n_episodes must be at least 1, not {n_episodes}.")
    task = gym.make(env) if isinstance(env, str) else env
    if not isinstance(task, gym.Env):
        raise TypeError(f"check_heuristic needs one Gymnasium env or its id, not a {type(env).__name__}.")
    advisor = Advisor(heuristic, task.action_space, heuristic_kwargs=heuristic_kwargs)
    rng = np.random.default_rng(seed)
    monitor: Any = unwrap_wrapper(task, Monitor)
    returns, advised, masked = [], [], has_masks(task)
    for episode in range(n_episodes):
        obs, info = task.reset(seed=seed + episode)
        advisor.reset([0])
        total, ended = 0.0, False
        for _ in range(max_episode_steps or 100_000):
            legal = legal_actions(task) if masked else None
            advice = advisor.advise_one(obs, info, legal)
            action = act_on(advice[None], advisor.action_space, rng, legal)[0]
            obs, reward, terminated, truncated, info = task.step(action if action.ndim else action.item())
            # A Monitor inside a reward wrapper knows the true return.
            total = float(info["episode"]["r"]) if "episode" in info else total + float(reward)
            advised.append(is_given(advice, advisor.action_space))
            if terminated and "lives" in info and "episode" not in info and monitor:  # Atari ends an episode for each life
                obs, info = task.reset()
                advisor.reset([0])
            elif ended := terminated or truncated:
                break
        returns.append(float(sum(monitor.rewards)) if monitor and not ended else total)
        if endless := not ended and max_episode_steps is None:
            break
    if isinstance(env, str):
        task.close()
    return HeuristicReport(tuple(returns), len(advised) / len(returns), float(np.mean(advised)), endless)
