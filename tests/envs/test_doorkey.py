import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from minigrid.core.actions import Actions

from sb3_guided import check_heuristic
from sb3_guided.envs.doorkey import MultiKeyDoorKeyEnv, rules
from sb3_guided.envs.minigrid_views import DoorKeyView, FlatView, OneHotView

RED_KEY, BLUE_KEY, LOCKED, OPEN, GOAL, WALL = (5, 0, 0), (5, 2, 0), (4, 0, 2), (4, 0, 0), (8, 1, 0), (2, 5, 0)


def view(things):
    """An image with things at (right, ahead) of the agent."""
    image = np.full((7, 7, 3), (1, 0, 0), dtype=np.uint8)
    for (right, ahead), code in things.items():
        image[3 + right, 6 - ahead] = code
    return image


@pytest.mark.parametrize(
    ("things", "advice"),
    [
        ({(0, 1): RED_KEY, (2, 3): LOCKED}, Actions.pickup),
        ({(0, 1): RED_KEY}, None),
        ({(0, 1): BLUE_KEY, (2, 3): LOCKED}, None),
        ({(1, 2): RED_KEY, (2, 3): LOCKED}, Actions.forward),
        ({(0, 1): BLUE_KEY, (-1, 2): RED_KEY, (2, 3): LOCKED}, Actions.left),
        ({(0, 0): BLUE_KEY, (0, 1): RED_KEY, (2, 3): LOCKED}, None),
        ({(0, 0): RED_KEY, (0, 1): LOCKED}, Actions.toggle),
        ({(0, 0): RED_KEY, (2, 1): LOCKED, (0, 1): WALL}, Actions.right),
        ({(0, 0): BLUE_KEY, (0, 1): LOCKED}, None),
        ({(0, 0): RED_KEY, (0, 1): OPEN, (1, 3): GOAL}, Actions.forward),
        ({(-2, 0): GOAL}, Actions.left),
    ],
)
def test_rules(things, advice):
    assert rules({"image": view(things)}, {}) == rules(None, {"image": view(things)}) == advice


def test_the_rules_help_but_do_not_solve_the_task():
    assert 0.5 < check_heuristic(rules, "MiniGrid-DoorKey-8x8-v0", n_episodes=30).mean_return < 0.9


def test_one_key_fits_and_all_lie_before_the_door():
    env, door_colours = MultiKeyDoorKeyEnv(8, 4), set()
    for seed in range(100):
        env.reset(seed=seed)
        door, *keys = sorted((cell for cell in env.grid.grid if cell and cell.type in ("door", "key")), key=lambda c: c.type)
        assert sorted(key.color == door.color for key in keys) == [False, False, False, True]
        assert all(key.cur_pos[0] < door.cur_pos[0] and key.cur_pos != env.agent_pos for key in keys)
        door_colours.add(door.color)
    assert len(door_colours) == 6


def test_too_many_keys_are_refused():
    with pytest.raises(ValueError, match="1 to 5 keys"):
        MultiKeyDoorKeyEnv(8, 6)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize(("wrapper", "size"), [(FlatView, 151), (OneHotView, 991), (DoorKeyView, 354)])
def test_views_pass_the_checker(wrapper, size):
    env = wrapper(gym.make("MiniGrid-DoorKey-8x8-2Keys-v0"))
    check_env(env, skip_render_check=True)
    assert env.observation_space.shape == (size,)


def test_keys_match_only_once_the_door_has_been_seen_in_this_episode():
    env, keys = DoorKeyView(gym.make("MiniGrid-DoorKey-8x8-v0")), {(0, 1): RED_KEY, (1, 1): BLUE_KEY}

    def key_bits(things, action):
        cells = env.encode(view(things), 0, action)[:343].reshape(7, 7, 7)
        return cells[3:5, 5, 4:].tolist()

    assert key_bits(keys, None) == [[1, 0, 0], [1, 0, 0]]
    assert key_bits(keys | {(2, 3): LOCKED}, 0) == key_bits(keys, 0) == [[1, 1, 0], [1, 0, 1]]
    assert key_bits(keys, None) == [[1, 0, 0], [1, 0, 0]]
