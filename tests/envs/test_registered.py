import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from sb3_guided import check_heuristic
from sb3_guided.zoo.config import SHIPPED, make_env, read_conf_file
from tests.helpers import run

KEYS = [f"MiniGrid-DoorKey-{size}-{n}Keys-v0" for size in ("8x8", "16x16") for n in (2, 4)]
STOCK = [f"MiniGrid-DoorKey-{n}x{n}-v0" for n in (5, 6, 8, 16)]
OFFICE = ["OfficeCoffeeMail-v0", "OfficePatrol-v0"]

OTHERS = ["Maze-3x3-v0", "Maze-8x8-v0", "EpisodicGrid-v0", "Rovers-Coupling1-v0", "Rovers-Coupling3-v0"]


@pytest.mark.parametrize("env_id", KEYS + OFFICE + OTHERS)
def test_env_passes_the_checker_and_renders(env_id):
    env = gym.make(env_id, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    env.action_space.seed(0)
    first, frames = env.render(), [env.step(env.action_space.sample()) and env.render() for _ in range(12)]
    assert first.dtype == np.uint8 and any((frame != first).any() for frame in frames)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("conf_file", ["hc51.yml", "paper/hc51.yml"])
@pytest.mark.parametrize("env_id", STOCK + KEYS + OFFICE)
def test_each_task_has_a_heuristic_that_keeps_the_contract(env_id, conf_file):
    entry = read_conf_file(SHIPPED / conf_file)[env_id]
    env = make_env(env_id, {}, entry)
    assert check_heuristic(entry["heuristic"], env, n_episodes=4, max_episode_steps=200).advice_rate > 0
    assert env.observation_space.contains(env.reset()[0])


def test_importing_the_package_registers_envs_and_loads_nothing_heavy(tmp_path):
    heavy = "{'rl_zoo3', 'minigrid', 'mujoco', 'matplotlib', 'pygame'}"
    script = f"import sys, sb3_guided, gymnasium; gymnasium.spec('OfficePatrol-v0'); print({heavy} & set(sys.modules))"
    assert run("python", "-c", script, cwd=tmp_path).stdout == "set()\n"
