"""Writes 20 episodes of each LunarLander pilot to logs/, for own_inputs.yml and offline_peers.py."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from field_tasks import Pilot

COLUMNS = "obs", "action", "reward", "terminated", "truncated"


def write(name: str, continuous: bool, flaw: str | None) -> None:
    env, pilot, rows = gym.make("LunarLander-v3", continuous=continuous), Pilot(continuous, flaw), []
    for episode in range(20):
        obs, over = env.reset(seed=1000 + episode)[0], False
        while not over:
            action = pilot(obs)
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append((obs, action, reward, terminated, truncated))
            obs, over = after, terminated or truncated
    np.savez(f"logs/{name}.npz", **dict(zip(COLUMNS, map(np.array, zip(*rows, strict=True)), strict=True)))
    print(f"{name}: {len(rows):,} rows, {sum(row[2] for row in rows) / 20:.0f} an episode")


if __name__ == "__main__":
    Path("logs").mkdir(exist_ok=True)
    for name, flaw in (("pilot", None), ("poor", "poor")):
        write(name, False, flaw)
        write(f"{name}-box", True, flaw)
