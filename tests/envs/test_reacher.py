import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from sb3_guided import check_heuristic
from sb3_guided.envs.classic import inverted_pendulum_pd
from sb3_guided.envs.reacher import weak_pull
from tests.helpers import run


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_it_passes_the_checker():
    assert check_env(gym.make("SparseReacher-v0").unwrapped, skip_render_check=True) is None


@pytest.mark.parametrize(("gap", "reward"), [(0.009, 0), (0.011, -1)])
def test_only_a_fingertip_on_the_target_is_free(gap, reward):
    env = gym.make("SparseReacher-v0").unwrapped
    env.reset(seed=0)
    env.set_state(np.array([0, 0, 0.21 - gap, 0]), np.zeros(4))
    assert env.step(np.zeros(2))[1:3] == (reward, False)


def test_the_controllers_are_mediocre():
    assert -92 < check_heuristic(weak_pull, "SparseReacher-v0", n_episodes=30).mean_return < -78
    assert 100 < check_heuristic(inverted_pendulum_pd, "InvertedPendulum-v5", n_episodes=10).mean_return < 300


def test_without_mujoco_the_error_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['mujoco'] = None; import gymnasium; gymnasium.make('sb3_guided:SparseReacher-v0')"
    assert "gymnasium[mujoco]" in run("python", "-c", script, cwd=tmp_path, check=False).stderr
