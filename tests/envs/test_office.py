from itertools import combinations

import pytest

from sb3_guided.envs.office import CoffeeMailEnv, OfficeState, PatrolEnv, coffee_rules, patrol_rules
from sb3_guided.envs.office_map import DOORS, NEIGHBOURS, OfficeMap, office_map

UP, RIGHT, DOWN, LEFT = range(4)
ROOM = OfficeMap(((2, 2),), ((0, 1), (1, 1), (1, 0), (2, 0)), ((0, 1), (11, 8)), mail=(1, 1), office=(1, 0), start=(0, 0))


def play(cls, actions):
    env = cls()
    env.map = ROOM
    env.reset()
    return [env.step(action)[1:4] for action in actions]


def test_walls_and_doors():
    assert [y for y in range(9) if NEIGHBOURS[2, y][RIGHT] != (2, y)] == [1, 7]
    assert [x for x in range(12) if NEIGHBOURS[x, 5][UP] != (x, 5)] == [1, 4, 7, 10]
    assert [x for x in range(12) if NEIGHBOURS[x, 3][DOWN] != (x, 3)] == [1, 10]
    assert NEIGHBOURS[0, 0] == ((0, 1), (1, 0), (0, 0), (0, 0))


@pytest.mark.parametrize("cls", [CoffeeMailEnv, PatrolEnv])
def test_only_the_whole_errand_pays(cls):
    assert play(cls, [UP, RIGHT, DOWN])[-1] == (0.9975, True, False)
    assert play(cls, [RIGHT, UP, DOWN]) == [(0, False, False)] * 3
    assert play(cls, [UP, UP, RIGHT, RIGHT])[-1] == (0, True, False)
    assert play(cls, [DOWN] * 1080)[-2:] == [(0, False, False), (0, False, True)]


def test_observations_number_the_states():
    assert [OfficeState.decode(obs).encode() for obs in range(1728)] == list(range(1728))


def test_every_map_is_spaced_and_connected():
    for map_seed in range(100):
        office = office_map(map_seed)
        spaced = office.plants + office.rooms
        assert len({*spaced, *office.coffees, office.mail, office.office, office.start}) == 15
        assert not any(cell in door for cell in spaced for door in DOORS)
        assert all(max(abs(a[0] - b[0]), abs(a[1] - b[1])) > 1 for a, b in combinations(spaced, 2))
        reached = [office.start]
        for cell in reached:
            reached += set(NEIGHBOURS[cell]) - set(reached) - set(office.plants)
        assert len(reached) == 108 - 6


def test_only_map_seed_changes_the_map():
    assert PatrolEnv(3).reset(seed=1) == PatrolEnv(3).reset(seed=2)
    assert PatrolEnv(3).map != PatrolEnv(4).map


def test_goto_avoids_walls_and_plants():
    assert ROOM.goto((0, 0), (5, 5)) == {UP, RIGHT}
    assert ROOM.goto((2, 1), (5, 5)) == {RIGHT}
    assert ROOM.goto((2, 0), (5, 0)) == set()


def test_rules_head_for_the_next_target(monkeypatch):
    monkeypatch.setattr("sb3_guided.envs.office.office_map", lambda map_seed: ROOM)
    info = {"map_seed": 0}
    assert [coffee_rules(OfficeState((0, 0), has).encode(), info) for has in (False, True)] == [{UP}, {RIGHT}]
    patrol = [patrol_rules(OfficeState((0, 0), rooms_visited=n).encode(), info) for n in range(3)]
    assert patrol == [{UP}, {UP, RIGHT}, {RIGHT}]
