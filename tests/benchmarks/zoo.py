"""The settings of ``speed.py`` through ``rl_zoo3 train``. The clock starts after the first steps, which compile."""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import rl_zoo3
import sbx
import yaml
from rl_zoo3.train import train
from speed import DOORKEY, GUIDED
from stable_baselines3.common.callbacks import BaseCallback
from timing import use_one_core

GRID = {key: value for key, value in DOORKEY.items() if key not in ("seed", "device")}
GRID |= {"env_wrapper": "sb3_guided.envs.minigrid_views.FlatView", "policy_kwargs": {"net_arch": [256, 128]}}
RULES = GRID | GUIDED | {"heuristic": "sb3_guided.envs.doorkey.rules"}
#: The env, the steps, and each algorithm's entry.
RACES = [
    (
        "MiniGrid-DoorKey-8x8-v0",
        6000,
        {"qrdqn": GRID | {"policy_kwargs": {"net_arch": [256, 128], "n_quantiles": 51}}, "hc51": RULES},
    ),
    ("MiniGrid-DoorKey-8x8-v0", 6000, {"dqn": GRID, "dt_dqn": RULES | {"n_steps": 1}}),
    ("SparseReacher-v0", 1500, {"sbx_sac": {}, "dsac": {"compile_updates": True, "batch_size": 256}}),
    ("CartPole-v1", 16_384, {"sbx_ppo": {}, "dt_ppo": GUIDED | {"heuristic": "sb3_guided.envs.classic.cartpole_utilities"}}),
]


class Stopwatch(BaseCallback):
    """Times the last three quarters of a run."""

    start = rate = None

    def _on_step(self):
        if self.start is None and self.num_timesteps > self.model._total_timesteps / 4:
            self.start = time.perf_counter(), self.num_timesteps
        return True

    def _on_training_end(self):
        Stopwatch.rate = (self.num_timesteps - self.start[1]) / (time.perf_counter() - self.start[0])


def steps_per_second(algo, env_id, n_steps, entry):
    entry = entry | {"policy": "MlpPolicy", "n_timesteps": n_steps, "callback": "__main__.Stopwatch"}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        (file := Path(folder, "entry.yml")).write_text(yaml.safe_dump({env_id: entry}))
        options = f"--algo {algo} --env {env_id} --eval-freq -1 --verbose 0 --device cpu --seed 0"
        sys.argv = ["train", *options.split(), "-f", folder, "--conf-file", str(file)]
        train()
    return Stopwatch.rate


def main():
    use_one_core()
    rl_zoo3.ALGOS.update(sbx_sac=sbx.SAC, sbx_ppo=sbx.PPO)
    for env_id, n_steps, entries in RACES:
        (peer, theirs), (name, ours) = (
            (algo, steps_per_second(algo, env_id, n_steps, entry)) for algo, entry in entries.items()
        )
        print(f"rl_zoo3 train: {peer} {theirs:,.0f}/s, {name} {ours:,.0f}/s ({ours / theirs:.2f}x)", flush=True)


if __name__ == "__main__":
    main()
