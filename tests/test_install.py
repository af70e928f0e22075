"""Installs the package into a new virtual environment, which borrows only the dependencies from this one."""

import shutil
import subprocess
import sysconfig
import venv

import pytest

from tests.helpers import ROOT, run

ENJOY_ALL = """
import socket, sys
from rl_zoo3.cli import main
from sb3_guided.zoo.pretrained import list_pretrained

folder, socket.socket.connect = sys.argv[1], None
for agent in list_pretrained():
    sys.argv = ["rl_zoo3", "enjoy", "--algo", agent["algo"], "--env", agent["env"], "-f", folder, "--no-render", "-n", "20"]
    main()
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs_after_install_and_the_zoo_after_uninstall(source, tmp_path):
    checkout, prefix = tmp_path / "checkout", tmp_path / "venv"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "__pycache__", "docs", "logs", "results", "tests"))
    venv.create(prefix, symlinks=True)
    site_packages = sysconfig.get_path("purelib", vars={"base": prefix})
    with open(f"{site_packages}/dependencies.pth", "w") as file:
        file.write(sysconfig.get_path("purelib"))
    python = prefix / "bin" / "python"

    if source == "wheel":
        run("python", "-m", "build", "--no-isolation", cwd=checkout)  # by way of the source distribution
        requirement = next((checkout / "dist").glob("*.whl"))
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "--message", "All"]):
            subprocess.run([*git, *arguments], cwd=checkout, check=True, capture_output=True)
        requirement = f"git+{checkout.as_uri()}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, requirement, cwd=tmp_path)
    shutil.rmtree(checkout)

    train = [python, "-m", "rl_zoo3.cli", "train", "-n", 600, "--algo"]
    output = run(*train, "hc51", "--env", "MiniGrid-DoorKey-8x8-v0", cwd=tmp_path).stdout
    assert f"{site_packages}/sb3_guided/hyperparams/hc51.yml" in output and "Saving to" in output

    folder = f"{site_packages}/sb3_guided/pretrained"
    assert folder in run(python, "-m", "sb3_guided.cli", "pretrained", cwd=tmp_path).stdout
    if source == "wheel":
        run(python, "-c", ENJOY_ALL, folder, cwd=tmp_path)

    run(python, "-m", "pip", "uninstall", "--yes", "sb3-guided", cwd=tmp_path)
    assert not list(prefix.rglob("*sb3_guided*"))
    done = run(*train, "dqn", "--env", "CartPole-v1", cwd=tmp_path)
    assert "Saving to" in done.stdout and "sb3-guided" not in done.stderr
