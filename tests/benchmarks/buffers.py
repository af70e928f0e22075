"""The cost of guidance rewards beside SB3's ``ReplayBuffer`` on Hopper's spaces, and memory over a million steps."""

import gymnasium as gym
import numpy as np
import psutil
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer
from timing import race, use_one_core

from sb3_guided import HC51, IRCRReplayBuffer
from sb3_guided.envs.classic import cartpole_lean

OBS, ACTION = np.ones((1, 11)), np.ones((1, 3), dtype=np.float32)
RUNNING, ENDED, NOTHING = np.array([False]), np.array([True]), np.zeros(1, dtype=np.float32)


def add(buffer, n_steps):
    for _ in range(n_steps // 200):
        for _ in range(199):
            buffer.add(OBS, OBS, ACTION, NOTHING, RUNNING, [{}])
        buffer.add(OBS, OBS, ACTION, np.random.random(1), ENDED, [{}])


def sample(buffer, n_batches):
    for _ in range(n_batches):
        buffer.sample(256)


def main():
    use_one_core()
    for size in (10_000, 1_000_000):
        arguments = size, spaces.Box(-9, 9, (11,), np.float64), spaces.Box(-1, 1, (3,)), "cpu"
        buffers = {cls.__name__: cls(*arguments) for cls in (ReplayBuffer, IRCRReplayBuffer)}
        for buffer in buffers.values():
            add(buffer, size)
        for work, amount in ((add, 10_000), (sample, 2000)):
            race(
                f"{work.__name__}, {size:,}",
                {name: lambda b=b, w=work, n=amount: w(b, n) for name, b in buffers.items()},
                amount,
            )

    env = gym.make("CartPole-v1")
    model = HC51("MlpPolicy", env, cartpole_lean, buffer_size=10_000, train_freq=256, schedule_timesteps=10**9, seed=0)
    megabytes = []
    for n_steps in (20_000, 330_000, 330_000, 340_000):
        model.learn(n_steps, reset_num_timesteps=False)
        megabytes.append(round(psutil.Process().memory_info().rss / 1e6))
    print(f"HC51's memory with a full buffer, over a million guided steps: {megabytes} MB")


if __name__ == "__main__":
    main()
