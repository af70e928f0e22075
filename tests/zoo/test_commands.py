"""The stock Zoo's commands, run as a user runs them."""

import numpy as np
import yaml

from sb3_guided import HC51
from tests.helpers import run

DOORKEY = ["--algo", "hc51", "--env", "MiniGrid-DoorKey-8x8-v0"]


def test_what_the_main_job_saves_serves_every_other_command(tmp_path):
    run("rl_zoo3", "train", *DOORKEY, "-n", 6000, "--seed", 0, "--eval-freq", 6000, "--save-replay-buffer", cwd=tmp_path)
    enjoyed = run("rl_zoo3", "enjoy", *DOORKEY, "-f", "logs", "--no-render", "--deterministic", "-n", 1500, cwd=tmp_path)
    assert float(enjoyed.stdout.partition("Mean reward: ")[2].split()[0]) > 0.5

    run("python", "-m", "rl_zoo3.record_video", *DOORKEY, "-f", "logs", "-n", 10, "-o", "videos", "--no-render", cwd=tmp_path)
    assert next((tmp_path / "videos").glob("*.mp4")).stat().st_size > 1000

    run("rl_zoo3", "plot_train", "-a", "hc51", "-e", DOORKEY[-1], "-f", "logs", "-w", 5, cwd=tmp_path)

    saved = f"logs/hc51/{DOORKEY[-1]}_%d/{DOORKEY[-1]}.zip"
    run("rl_zoo3", "train", *DOORKEY, "-i", saved % 1, "-n", 800, "-params", "batch_size:32", cwd=tmp_path)
    resumed = HC51.load(tmp_path / (saved % 2))
    assert (resumed.clock.steps, resumed.exploration_rate, resumed.batch_size) == (6800, 0.1, 32)


def test_a_users_own_env_heuristic_and_yaml_in_subprocesses(tmp_path):
    (tmp_path / "my_task.py").write_text(
        "import gymnasium as gym\n"
        "gym.register('Mine-v0', 'sb3_guided.envs.office:PatrolEnv', max_episode_steps=20)\n"
        "def always(action):\n    return lambda obs: action\n"
    )
    entry = "Mine-v0:\n  policy: MlpPolicy\n  n_timesteps: 2e2\n  n_envs: 2\n  learning_rate: 1e-3\n"
    entry += "  heuristic: my_task.always\n  heuristic_kwargs: {action: 3}\n"
    entry += "  policy_kwargs: dict(optimizer_class=sb3_guided.nn.optimizer.FusedAdam)\n"
    (tmp_path / "mine.yml").write_text(entry, encoding="utf-8-sig", newline="\r\n")
    options = ["--conf-file", "mine.yml", "--gym-packages", "my_task", "--vec-env", "subproc", "--eval-freq", -1]
    run(
        "rl_zoo3",
        "train",
        "--algo",
        "hc51",
        "--env",
        "Mine-v0",
        *options,
        "--save-replay-buffer",
        cwd=tmp_path,
    )
    buffer = np.load(tmp_path / "logs/hc51/Mine-v0_1/replay_buffer.pkl", allow_pickle=True)
    assert buffer.size() == 100 and buffer.advice[:100, :, 3].all()


def test_params_on_the_default_entry_find_a_rule_in_the_working_folder(tmp_path):
    (tmp_path / "my_rules.py").write_text("def forward(obs, info):\n    return 2 if info['image'][3, 5, 0] != 2 else 1\n")
    env = "MiniGrid-Empty-5x5-v0"
    run("rl_zoo3", "train", "--algo", "hc51", "--env", env, "-n", 200, "-params", "heuristic:'my_rules.forward'", cwd=tmp_path)
    config = yaml.unsafe_load((tmp_path / f"logs/hc51/{env}_1/{env}/config.yml").read_text())
    assert config["env_wrapper"].endswith("OneHotView")


def test_optimize(tmp_path):
    options = ["-optimize", "--n-trials", 2, "-n", 600, "--n-evaluations", 1, "--no-optim-plots", "--eval-episodes", 1]
    output = run("rl_zoo3", "train", "--algo", "hc51", "--env", "CartPole-v1", *options, cwd=tmp_path).stdout
    assert "Number of finished trials:  2" in output and "rho_max" in output.partition("Params:")[2]


def test_a_failing_registration_leaves_the_zoo_working(tmp_path):
    script = "import sys; sys.modules['sb3_guided'] = None; import rl_zoo3.train; print(len(rl_zoo3.ALGOS) > 9)"
    done = run("python", "-c", script, cwd=tmp_path)
    assert done.stdout == "True\n" and "could not register" in done.stderr and "Traceback" not in done.stderr
