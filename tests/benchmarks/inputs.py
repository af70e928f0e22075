"""What logs, masks, parts of actions, max_departure, export and the checks of each step cost, on small and large inputs."""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
from gymnasium import spaces
from sweep import VECTOR, Idle
from timing import race_learning, use_one_core

from sb3_guided import C51, DTDQN, DTPPO, HC51, HDSAC, export

EAGER = {"seed": 0, "compile_updates": False}
#: Run in a process of its own, since a peak of memory never falls. It needs Linux.
READ_LOG = """
import re, sys, time, gymnasium as gym, pandas, psutil, pyarrow.parquet
from sb3_guided.guidance.logs import read_log
before, start = psutil.Process().memory_info().rss, time.perf_counter()
log = read_log(sys.argv[1], gym.spaces.Box(-9, 9, (24,)), gym.spaces.Box(-9, 9, (1,)))
seconds = time.perf_counter() - start
peak = 1024 * int(re.search(r"VmHWM:(.*)kB", open("/proc/self/status").read())[1]) - before
arrays = sum(getattr(value, "nbytes", 0) for value in vars(log).values())
print(f"{seconds:.2f} s, {peak / 1e6:.0f} MB at the peak, for arrays of {arrays / 1e6:.0f} MB")
"""


class Masked(Idle):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.masks = np.random.random((51, action_space.n)) < 0.5
        self.masks[:, 1] = True

    def action_masks(self):
        return self.masks[self.t]


def time_logs(folder):
    for n_rows in (1000, 1_000_000):
        names = [*(f"obs_{index}" for index in range(24)), "action_0", "reward"]
        table = pd.DataFrame(np.random.default_rng(0).random((n_rows, len(names)), dtype=np.float32), columns=names)
        table.to_csv(folder / "log.csv", index=False)
        table.to_csv(folder / "commas.csv", index=False, sep=";", decimal=",")
        table.to_parquet(folder / "log.parquet")
        np.savez(folder / "log.npz", **table)
        del table
        for name in ("log.csv", "commas.csv", "log.parquet", "log.npz"):
            print(f"Reading {n_rows:,} rows of {name}: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", READ_LOG, folder / name], check=True)
        start = time.perf_counter()
        HDSAC("MlpPolicy", Idle(VECTOR, spaces.Box(-1, 1, (1,))), demonstrations=folder / "log.npz")
        print(f"Building HDSAC on them: {time.perf_counter() - start:.1f} s")


def time_actions():
    for algo in (HC51, DTDQN, DTPPO):
        for n_actions in (6, 300):
            models = {
                env.__name__: algo("MlpPolicy", env(VECTOR, spaces.Discrete(n_actions)), lambda obs: 1, **EAGER).learn(4096)
                for env in (Idle, Masked)
            }
            race_learning(f"{algo.__name__}, {n_actions} actions", models, 512, rounds=23)
    models = {f"{n} of 6 choices": C51("MlpPolicy", Idle(VECTOR, spaces.MultiDiscrete([6] * n)), **EAGER) for n in (1, 4, 40)}
    race_learning("C51 with parts", models, 1000)
    models = {
        name: HDSAC("MlpPolicy", Idle(VECTOR, spaces.Box(-1, 1, (1,))), lambda obs: 0.5, max_departure=limit, **EAGER)
        for name, limit in (("free", None), ("max_departure", 0.1))
    }
    race_learning("HDSAC", models, 300)


def time_export(folder):
    for policy, space in (("MlpPolicy", VECTOR), ("CnnPolicy", spaces.Box(0, 255, (4, 84, 84), np.uint8))):
        model = HC51(policy, Idle(space, spaces.Discrete(6)), lambda obs: 1, buffer_size=1000).learn(10)
        for name in ("policy.pt2", "policy.onnx"):
            print(
                f"Exporting {policy} to {name}: {timeit.timeit(lambda m=model, n=name: export(m, folder / n), number=1):.1f} s"
            )


def time_checks():
    """A difference this small is lost between two runs, so the check is timed by itself."""
    for algo, env in ((C51, "CartPole-v1"), (DTPPO, "CartPole-v1"), (HDSAC, "Pendulum-v1")):
        rule = () if algo is C51 else (lambda obs: 0,)
        model = algo("MlpPolicy", gym.make(env), *rule, seed=0, compile_updates=True).learn(4096)
        step = timeit.timeit(lambda m=model: m.learn(4096, reset_num_timesteps=False), number=1) / 4096
        arguments = model._last_obs, np.ones(1), np.zeros(1, dtype=bool), [{}]
        check = timeit.timeit(lambda m=model, a=arguments: m._watch.check(*a), number=10_000) / 10_000
        print(f"{algo.__name__}, compiled: the checks take {check * 1e6:.1f} of {step * 1e6:.0f} microseconds a step")


if __name__ == "__main__":
    use_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        time_logs(Path(scratch))
        time_export(Path(scratch))
    time_actions()
    time_checks()
