"""d3rlpy's cloning and offline RL on the logs of pilot_logs.py, scored on the episodes that `compare` holds out.

d3rlpy pins another Gymnasium, so give it a virtual environment of its own: pip install d3rlpy box2d pygame.
"""

import logging

import d3rlpy
import gymnasium as gym
import numpy as np
import structlog
import torch as th
from d3rlpy import algos

#: As many gradient steps as our copy takes on a log, at its default sizes.
N_STEPS, HELD_OUT_SEED = 4000, 3_000_000_000
DISCRETE = {"cloning": algos.DiscreteBCConfig, "BCQ": algos.DiscreteBCQConfig}
CONTINUOUS = {"cloning": algos.BCConfig, "TD3+BC": algos.TD3PlusBCConfig}


def score(agent: algos.QLearningAlgoBase, env: gym.Env) -> float:
    total = 0.0
    for episode in range(32):
        obs, over = env.reset(seed=HELD_OUT_SEED + episode)[0], False
        while not over:
            obs, reward, terminated, truncated, _ = env.step(agent.predict(obs[None])[0])
            total, over = total + float(reward), terminated or truncated
    return total / 32


def main() -> None:
    th.set_num_threads(1)
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    for name in ("pilot", "pilot-box", "poor", "poor-box"):
        log, continuous = np.load(f"logs/{name}.npz"), name.endswith("box")
        columns = log["obs"], log["action"], log["reward"], log["terminated"], log["truncated"] & ~log["terminated"]
        dataset, env = d3rlpy.dataset.MDPDataset(*columns), gym.make("LunarLander-v3", continuous=continuous)
        for method, config in (CONTINUOUS if continuous else DISCRETE).items():
            scores = []
            for seed in range(5):
                d3rlpy.seed(seed)
                agent = config(observation_scaler=d3rlpy.preprocessing.StandardObservationScaler()).create()
                quiet = {"logger_adapter": d3rlpy.logging.NoopAdapterFactory(), "show_progress": False}
                agent.fit(dataset, N_STEPS, N_STEPS, **quiet)
                scores.append(round(score(agent, env)))
            print(name, method, scores, flush=True)


if __name__ == "__main__":
    main()
