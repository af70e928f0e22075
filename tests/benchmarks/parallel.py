"""How much faster ``sb3-guided compare`` is on two cores than on one. Run it with ``make bench``, on an idle machine.

The work is four runs of the paper's DoorKey study, and the time is that of the whole command.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from sb3_guided.zoo.config import SHIPPED


def main():
    study = yaml.safe_load((SHIPPED / "studies" / "paper_doorkey.yml").read_bytes())
    study |= {"envs": study["envs"][:1], "seeds": 4, "methods": {"product": study["methods"]["product"]}}
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yml").write_text(yaml.safe_dump(study))
        for jobs in ("2", "1"):
            start = time.perf_counter()
            command = [sys.executable, "-m", "sb3_guided.cli", "compare", "study.yml", "--out", jobs, "--jobs", jobs]
            subprocess.run(command, cwd=folder, check=True)
            seconds[jobs] = time.perf_counter() - start
    print(f"One core: {seconds['1']:.0f} s. Two cores: {seconds['2']:.0f} s, {seconds['1'] / seconds['2']:.2f}x as fast.")


if __name__ == "__main__":
    main()
