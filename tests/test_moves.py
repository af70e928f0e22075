"""The map of moves finds the shortest way to something new."""

import numpy as np
from gymnasium import spaces

from sb3_guided.common.moves import EXIT, PROGRESS, Moves
from sb3_guided.functional.choices import Choices


def mapped(**rows):
    """Each keyword names an observation, as ``at3``, and lists the outcomes of actions 0 and 1."""
    moves = Moves(Choices.of(spaces.Discrete(2)))
    for name, outcomes in rows.items():
        for action, outcome in enumerate(outcomes):
            moves.note((int(name[2:]), (action,)), outcome)
    return moves


def test_it_heads_for_the_nearer_of_an_exit_and_an_untried_action():
    fork = {"at0": [1, 2], "at1": [0, 3], "at3": [EXIT, 1]}
    assert mapped(**fork, at2=[0]).way_out(0, None) == (1,)
    assert mapped(**fork, at2=[0]).way_out(2, None) == (1,)
    assert [mapped(**fork, at2=[0, 2]).way_out(start, None) for start in range(4)] == [(0,), (1,), (0,), (0,)]


def test_it_goes_by_no_move_whose_outcome_is_open():
    moves = mapped(at0=[1, PROGRESS], at1=[EXIT])
    assert moves.way_out(0, None) == (0,)
    assert not moves.note((0, (0,)), 0)
    assert moves.way_out(0, None) is None


def test_an_illegal_action_is_no_way_out():
    moves, legal = mapped(at0=[1, 0], at1=[0]), np.array([True, False])
    assert moves.way_out(0, None) == (0,)
    moves.note_legal(0, ~legal)
    assert moves.way_out(0, ~legal) is None
    moves.note_legal(1, legal)
    assert moves.way_out(0, None) is None and moves.way_out(1, legal) is None


def test_a_search_has_a_limited_reach():
    for length, found in ((Moves.REACH - 5, (1,)), (Moves.REACH + 5, None)):
        assert mapped(**{f"at{place}": [place, place + 1] for place in range(length)}).way_out(0, None) == found
