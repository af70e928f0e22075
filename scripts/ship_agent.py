"""Scores Zoo runs and copies them into the package: ``python scripts/ship_agent.py logs/ALGO/ENV_1 ...``."""

import csv
import shutil
import sys
from pathlib import Path

import minigrid  # noqa: F401  # it registers DoorKey

from sb3_guided import check_heuristic
from sb3_guided.study.evaluation import HELD_OUT_SEED
from sb3_guided.zoo import ALGOS
from sb3_guided.zoo.config import SHIPPED, make_env, read_entry
from sb3_guided.zoo.pretrained import FOLDER, list_pretrained

N_EPISODES = 20


def ship(run: Path) -> dict[str, str]:
    algo, env_id = run.parent.name, run.name.rpartition("_")[0]
    model = ALGOS[algo].load(run / f"{env_id}.zip", device="cpu")
    model.seed = model.tensorboard_log = None  # a saved seed would reseed the user's program
    for name in model._get_torch_save_params()[0]:
        if name.endswith("optimizer"):  # its moments are half of the file
            owner, _, attribute = name.rpartition(".")
            getattr(getattr(model, owner) if owner else model, attribute).state.clear()
    shutil.rmtree(FOLDER / algo, ignore_errors=True)
    folder = FOLDER / algo / f"{env_id}_1"
    model.save(folder / f"{env_id}.zip")
    (folder / env_id).mkdir()
    shutil.copy(run / env_id / "config.yml", folder / env_id)
    env = make_env(env_id, {}, read_entry(SHIPPED / f"{algo}.yml", env_id))
    score = check_heuristic(model, env, n_episodes=N_EPISODES, seed=HELD_OUT_SEED).mean_return
    return {"algo": algo, "env": env_id, "steps": str(model.num_timesteps), "score": f"{score:.4g}"}


if __name__ == "__main__":
    agents = {agent["algo"]: agent for agent in [*list_pretrained(), *(ship(Path(run)) for run in sys.argv[1:])]}
    with (FOLDER / "scores.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, ["algo", "env", "steps", "score"], lineterminator="\n")
        table.writeheader()
        table.writerows(agents[algo] for algo in ALGOS if algo in agents)
