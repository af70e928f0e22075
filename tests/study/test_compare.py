"""The whole command: locally, killed and restarted, and on a Dask cluster."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack
from functools import partial

import psutil
import pytest
from filelock import FileLock

from sb3_guided.cli import main
from tests.helpers import BIN, run

STUDY = """\
envs: [CartPole-v1]
seeds: 2
n_timesteps: 600
n_evaluations: 2
eval_episodes: 2
final_episodes: 4
threshold: 20
methods:
  guided: {algo: hc51, hyperparams: {heuristic: pausing_rules.lean}}
  stock: {algo: ppo, hyperparams: {n_envs: 2, n_steps: 50, batch_size: 100, n_epochs: 2}}
"""
# While the file named by PAUSE exists, a process writes its id there at its 900th call, and waits to be killed.
RULES = """\
import itertools, os, pathlib, time

calls = vars(os).setdefault("rule_calls", itertools.count())  # a cluster imports this module anew for each run

def lean(obs):
    if next(calls) == 900 and os.path.exists(os.environ.get("PAUSE", "")):
        pathlib.Path(os.environ["PAUSE"]).write_text(str(os.getpid()))
        time.sleep(300)
    return int(obs[2] > 0)

def raises_late(obs):
    return 1 // (next(calls) < 200)

def crashes_late(obs):
    return 0 if next(calls) < 200 else os._exit(3)
"""
COMPARE = ["sb3-guided", "compare", "study.yml", "--out", "out"]


def write_study(folder, text=STUDY):
    folder.mkdir(exist_ok=True)
    (folder / "study.yml").write_text(text)
    (folder / "pausing_rules.py").write_text(RULES)


def scores(folder):
    results = sorted((folder / "out").rglob("result.json"))
    return {str(file.relative_to(folder)): json.loads(file.read_text())["result"]["scores"] for file in results}


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def start(stack, *command, cwd, **env):
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a job in the background inherits SIG_IGN
    process = subprocess.Popen([BIN / command[0], *command[1:]], cwd=cwd, env=os.environ | env, preexec_fn=hear_ctrl_c)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    write_study(folder)
    run(*COMPARE, cwd=folder)
    assert len(scores(folder)) == 5
    return folder


def test_the_zoo_reads_the_runs(finished):
    folder = ["-f", "out/runs/guided"]
    enjoyed = run("rl_zoo3", "enjoy", "--algo", "hc51", "--env", "CartPole-v1", *folder, "--no-render", cwd=finished)
    assert "Mean reward" in enjoyed.stdout
    run("rl_zoo3", "all_plots", "-a", "hc51", "-e", "CartPole-v1", *folder, "-o", "table", cwd=finished)
    assert "+/-" in run("rl_zoo3", "plot_from_file", "-i", "table.pkl", cwd=finished).stdout
    assert "heuristic alone" in (finished / "out" / "report.md").read_text()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_study_keeps_its_finished_runs_and_gives_the_same_scores(finished, tmp_path, how):
    write_study(tmp_path)
    (pause := tmp_path / "pause").touch()
    with ExitStack() as stack:
        study = start(stack, *COMPARE, "--jobs", "1", cwd=tmp_path, PAUSE=str(pause))
        worker = int(wait_for(pause.read_text))
        study.send_signal(how)
        wait_for(lambda: is_gone(worker))
        assert study.wait(60) != 0
    (kept,) = (tmp_path / "out").rglob("result.json")
    written = kept.stat().st_mtime_ns
    assert "1 of 5 runs are already finished" in run(*COMPARE, cwd=tmp_path).stdout
    assert scores(tmp_path) == scores(finished) and kept.stat().st_mtime_ns == written


def test_a_cluster_that_loses_a_worker_gives_the_local_scores(finished, tmp_path):
    """The workers start in another folder, where the user's module is missing."""
    write_study(client := tmp_path / "client", STUDY.replace("seeds: 2", "seeds: 3"))
    (pause := tmp_path / "pause").touch()
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        start(stack, "dask", "scheduler", *loopback, "--port", "0", "--scheduler-file", "scheduler.json", cwd=tmp_path)
        address = json.loads(wait_for(lambda: (file := tmp_path / "scheduler.json").exists() and file.read_text()))["address"]
        worker = ["dask", "worker", address, *loopback, "--nthreads", "1", "--no-nanny"]
        # Only this worker can pause. The other joins once it has, so that it is certain to be killed mid-run.
        doomed = start(stack, *worker, cwd=tmp_path, PAUSE=str(pause))
        study = start(stack, *COMPARE, "--scheduler", address, cwd=client)
        assert int(wait_for(pause.read_text)) == doomed.pid
        start(stack, *worker, cwd=tmp_path)
        wait_for(lambda: len(scores(client)) >= 3)
        doomed.kill()
        assert study.wait(200) == 0
    assert len(scores(client)) == 7 and scores(client).items() >= scores(finished).items()


def test_failed_runs_are_reported_and_do_not_stop_the_others(tmp_path):
    methods = "".join(
        f"  {name}: {{algo: hc51, hyperparams: {{heuristic: pausing_rules.{name}}}}}\n"
        for name in ("crashes_late", "raises_late")
    )
    write_study(tmp_path, STUDY.replace("seeds: 2", "seeds: 1").replace(STUDY.splitlines(True)[-2], methods))
    done = run(*COMPARE, "--jobs", 1, cwd=tmp_path, check=False)
    report = (tmp_path / "out" / "report.md").read_text()
    assert done.returncode == 1 and "BrokenProcessPool" in report and "ZeroDivisionError" in report and "| stock |" in report
    assert "in raises_late" in (tmp_path / "out" / "failures.log").read_text()


def test_changed_settings_replace_only_their_runs(finished, tmp_path):
    subprocess.run(["cp", "-r", finished / "out", tmp_path], check=True)
    write_study(tmp_path, STUDY.replace("n_epochs: 2", "n_epochs: 9"))
    assert "3 of 5 runs are already finished" in run(*COMPARE, "--jobs", 1, cwd=tmp_path).stdout
    changed = {path.split("/")[2] for path, curve in scores(tmp_path).items() if curve != scores(finished)[path]}
    assert changed == {"stock"}


def test_two_studies_cannot_share_a_folder_at_once(workdir, capsys):
    (workdir / "study.yml").write_text("{envs: CartPole-v1, n_timesteps: 100, methods: {a: {algo: c51}}}")
    with FileLock(workdir / "out" / "runs" / ".lock"):
        assert main(COMPARE[1:]) == 2
    assert "Another study is writing" in capsys.readouterr().err
