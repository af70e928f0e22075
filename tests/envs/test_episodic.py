import gymnasium as gym
import numpy as np
import pytest

from sb3_guided import DelayedReward
from sb3_guided.envs.grid import EpisodicGridEnv
from sb3_guided.envs.rovers import RoversEnv
from tests.helpers import ToyEnv


@pytest.mark.parametrize("terminates", [True, False])
@pytest.mark.parametrize(("delay", "paid"), [(None, [0, 0, 0, 0, 10]), (2, [0, 4, 0, 4, 2]), (1, [2] * 5)])
def test_delayed_rewards_add_up_to_the_return(delay, paid, terminates):
    env = DelayedReward(ToyEnv(reward=2.0, length=5, terminates=terminates), delay)
    env.reset()
    env.step(0)
    env.reset()  # what an abandoned episode was owed is not paid to the next
    assert [env.step(0)[1] for _ in range(5)] == paid


@pytest.mark.parametrize("delay", [0, 1.5, "10"])
def test_a_bad_delay_is_refused(delay):
    with pytest.raises(ValueError, match="whole number"):
        DelayedReward(ToyEnv(), delay)


@pytest.mark.parametrize("name", ["Hopper", "HalfCheetah", "Walker2d", "Swimmer"])
def test_episodic_locomotion_pays_the_dense_return_at_the_time_limit(name):
    rewards = []
    for env in (gym.make(f"Episodic{name}-v0", max_episode_steps=6), gym.make(f"{name}-v5")):
        env.reset(seed=0)
        rewards.append([env.step(np.full(env.action_space.shape, 0.1))[1] for _ in range(6)])
    assert rewards[0] == pytest.approx([0] * 5 + [sum(rewards[1])])


def test_the_grid_pays_by_the_last_distance():
    env = EpisodicGridEnv(size=5, n_steps=4)
    env.reset()
    steps = [env.step(action) for action in (0, 2, 1, 2)]
    assert steps[-1][0].tolist() == [0, 1] and [step[1] for step in steps] == pytest.approx([0, 0, 0, np.exp(-5)])


@pytest.mark.parametrize(("second_rover", "share"), [(2.5j, 0.5), (3.5j, 0)])
def test_a_point_needs_enough_rovers_at_once(second_rover, share):
    env = RoversEnv(coupling=2, n_rovers=2, n_points=2)
    env.reset(seed=0)
    env.points, env.rovers, env.headings = np.array([0, 11 + 0j]), np.array([1, second_rover]), np.array([1j, 1j])
    steps = [env.step(np.array([-1, 0, -1, 0])) for _ in range(50)]
    assert [step[1] for step in steps] == [0] * 49 + [share] and steps[-1][3]
    # For the first rover, the far point is to the right, and the near one to the left while it is open.
    assert steps[0][0][0, :8] == pytest.approx([0, 0, 0 if share else 1 / 1.1, 0, 0, 0, 0.5, 0])
