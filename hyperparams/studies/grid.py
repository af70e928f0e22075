"""The guidance-rewards poster's first experiment. ``python grid.py DIR`` writes a table and a picture there."""

import csv
import math
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sb3_guided.baselines import TabularQLearning
from sb3_guided.envs.grid import EpisodicGridEnv

N_EPISODES, SEEDS = 15_000, range(3)


def train(guidance: bool, initial_noise: float, seed: int) -> tuple[TabularQLearning, float, float]:
    """The agent, the episodes until its greedy policy first ends on the goal, and its final distance from it."""
    agent = TabularQLearning(EpisodicGridEnv(), guidance, initial_noise=initial_noise, seed=seed)
    solved_at = math.inf
    for episode in range(1, N_EPISODES + 1):
        agent.play(epsilon=0.5 * (1 - episode / N_EPISODES), learn=True)
        if episode % 250 == 0 and agent.play() == 1:
            solved_at = min(solved_at, episode)
    return agent, solved_at, abs(math.log(agent.play()))


def draw(agent: TabularQLearning, path: Path) -> None:
    rewards = np.array([[[agent.guidance_reward((x, y), a) for a in range(4)] for x in range(50)] for y in range(50)])
    figure = Figure(figsize=(5.2, 4.2), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(rewards.max(axis=2), vmin=0, vmax=1), label="Guidance reward of the best action")
    axes.set(title="From the top left to the bottom right", xlabel="x", ylabel="y")
    figure.savefig(path, dpi=140)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "summary.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["guidance", "initial_noise", "seed", "episodes_to_goal", "final_distance"])
        for settings in ((guidance, noise, seed) for noise in (0, 1e-6) for guidance in (True, False) for seed in SEEDS):
            agent, solved_at, distance = train(*settings)
            table.writerow([*settings, solved_at, f"{distance:.1f}"])
            if settings == (True, 0, 0):
                draw(agent, folder / "guidance_rewards.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
