import gymnasium as gym
import pytest

from sb3_guided.envs.classic import cartpole_utilities
from sb3_guided.envs.maze import MOVES, CellView, MazeEnv, carve, utilities


def way_out(passages):
    routes, queue = {(0, 0): []}, [(0, 0)]
    for x, y in queue:
        for action, (dx, dy) in enumerate(MOVES):
            if passages[x, y, action] and (x + dx, y + dy) not in routes:
                routes[x + dx, y + dy] = [*routes[x, y], action]
                queue.append((x + dx, y + dy))
    assert len(routes) == len(passages) ** 2
    return routes[max(routes)]


@pytest.mark.parametrize("size", [2, 3, 8, 13])
def test_a_maze_is_a_tree_that_only_the_map_seed_changes(size):
    env = gym.make("Maze-3x3-v0", size=size, map_seed=5)
    env.reset(seed=size)
    passages = env.unwrapped.passages
    assert passages.sum() == 2 * (size**2 - 1) and (passages == carve(size, 5)).all()
    assert any((passages != carve(size, other)).any() for other in range(5))
    steps = [env.step(action) for action in way_out(passages)]
    assert [step[1:3] for step in steps] == [(-0.1 / size**2, False)] * (len(steps) - 1) + [(1, True)]


def test_walls_block_until_time_runs_out():
    env = CellView(MazeEnv(3), size=8)
    env.reset()
    steps = [env.step(0) for _ in range(90)]
    assert [step[3] for step in steps] == [False] * 89 + [True] and sum(step[1] for step in steps) == pytest.approx(-1)
    assert steps[-1][0].tolist() == [1] + [0] * 63


def test_the_papers_utilities():
    info = {"position": (2, 1), "exit": (2, 2), "open": (True, True, True, False)}
    assert utilities(None, info) == pytest.approx([0.5, 2, 0.70711, 0], abs=1e-5)
    assert cartpole_utilities([0, 0, 0.1045, 0]) == pytest.approx([-0.5, 0.5])
