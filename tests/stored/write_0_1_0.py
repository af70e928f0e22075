"""How the files in ``0.1.0/every_kind/`` were written. It runs on commit 1a16adf; ``cases.py`` lists the files."""

import sys
from pathlib import Path

import numpy as np

from tests.stored.cases import CASES, build, observations, outputs

folder = Path(sys.argv[1])
folder.mkdir(parents=True)
expected = {}
for name in CASES:
    model = build(name).learn(96)
    model.save(folder / f"{name}.zip")
    model.policy.save(str(folder / f"{name}.pth"))
    expected[f"{name}/actions"], expected[f"{name}/weights"] = outputs(model, observations(name))
    if buffer := getattr(model, "replay_buffer", None):
        model.save_replay_buffer(folder / f"{name}.pkl")
        expected[f"{name}/rewards"], expected[f"{name}/taken"] = buffer.rewards, buffer.actions
np.savez_compressed(folder / "expected.npz", **expected)
