import os

import mujoco
import pytest
import torch

from tests.helpers import TINY

os.environ.update(SDL_VIDEODRIVER="dummy", MPLBACKEND="Agg", OMP_NUM_THREADS="1")
torch.set_num_threads(1)
mujoco.set_mju_user_warning(print)  # else it writes a log file into the working folder


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty working folder. What a test adds to the import path goes away with it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "unused")
    return tmp_path


@pytest.fixture(autouse=True)
def shared_settings_stay_as_they_are():
    yield
    found = TINY["policy_kwargs"].copy()
    TINY["policy_kwargs"].clear()
    TINY["policy_kwargs"]["net_arch"] = [16]
    assert found == {"net_arch": [16]}
