import pickle

import numpy as np
import pytest

from sb3_guided.guidance.race import COPY, FREE, RULE, Race, Turn
from sb3_guided.guidance.stints import Stints


def play(means, n_stints, seed=0, noise=1.0, lengths=(50,) * 5, race=None):
    """A race in which each player's returns are normal, and the rung that was deployed after each stint."""
    np.random.seed(seed)
    race, deployed = race or Race(), []
    for _ in range(n_stints):
        turn = race.next_turn()
        race.add(turn, means[turn.player] + noise * np.random.normal(), lengths[turn.player])
        deployed.append(race.deployed)
    return race, np.array(deployed)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("means", "best"), [([9, 5, 0, -9, 9], 0), ([0, 4, 8, 0, 0], 2), ([-9, -9, -3, 3, -9], 3)])
def test_the_best_rung_is_deployed(means, best, seed):
    assert (play(means, 200, seed)[1][40:] == best).mean() > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_it_follows_a_learner_that_overtakes_the_rule_and_one_that_collapses(seed):
    race, _ = play([0, 0, -5, -9, 0], 100, seed)
    assert play([0, 0, 0, 9, 0], 60, seed, race=race)[1][-1] == FREE
    assert play([0, -9, -9, -9, 0], 80, seed, race=race)[1][-1] == COPY and race.level == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_that_played_before_it_had_learned_gets_another_chance(seed):
    race, _ = play([-9, -5, -3, -9, 0], 30, seed)
    assert play([0, -5, -3, -9, 0], 120, seed, race=race)[1][-1] == COPY


def test_an_untrained_learners_huge_costs_do_not_hide_later_differences():
    race, _ = play([-1, -1, -1, -1e4, -1], 20, noise=0.05, lengths=(250,) * 5)
    assert play([-1, -1, -1, -0.1, -1], 25, noise=0.05, lengths=(250,) * 5, race=race)[1][-1] == FREE


def test_the_units_of_the_reward_do_not_matter():
    small, large = (play(np.array([0, 1, 2, 1, 0]) * scale, 100, noise=scale)[1] for scale in (2**-20, 2**20))
    assert small.tolist() == large.tolist()


def test_the_learner_keeps_its_share_of_the_steps_and_a_bad_rule_loses_its_own():
    good, bad = (
        play(means, 1000, lengths=(200, 100, 50, 10, 200))[0].steps for means in ([9, 5, 0, -9, 8], [-9, -9, -9, 9, -9])
    )
    assert good[FREE] / good.sum() > 0.3 and bad[FREE] / bad.sum() > 0.7


@pytest.mark.parametrize(("score", "n_stints", "free_share"), [(0, 300, 0.45), (-200, 100, 0.86), (-200, 300, 0.45)])
def test_while_all_returns_tie_the_rule_and_the_learner_both_go_on(score, n_stints, free_share):
    race, deployed = play([score] * 5, n_stints, noise=0)
    assert (
        race.steps[FREE] / race.steps.sum() == pytest.approx(free_share, abs=0.02) and race.steps[RULE] and not deployed.any()
    )
    assert race.unpaid_steps == (np.inf if score == 0 else 0)


def test_a_copy_of_a_race_goes_on_alike():
    race, _ = play([0, 1, 2, 1, 0], 30)
    twin = pickle.loads(pickle.dumps(race))
    assert [race.next_turn() for _ in range(9)] == [twin.next_turn() for _ in range(9)]


def test_many_envs_start_with_different_players():
    assert {COPY, FREE, RULE} <= set(Stints(Race(), 16).players)


@pytest.mark.parametrize("length", [1000, 2100])
def test_long_episodes_are_compared_whole(length):
    stints = Stints(race := Race(), 1)
    for step in range(1, 30_000):
        stints.note_step(np.ones(1), np.array([step % length == 0]), [{"TimeLimit.truncated": length < 2000}])
    assert race.endless is False and set(race.rule_returns) == {length} and race.tied


def test_stints_of_an_endless_env_are_scored_per_step_once_they_have_settled():
    stints, finished = Stints(Race(), 1), []
    for step in range(1000):
        reward = -100.0 if step >= 500 and step % 250 < 50 else 2.0
        finished += stints.note_step(np.array([reward]), np.array([False]), [{}])
    assert finished[:2] == [(Turn(RULE), 2.0), (Turn(FREE), 2.0)] and len(finished) == 3 and stints.race.endless
    stints.note_step(np.ones(1), np.array([True]), [{}])
    assert stints.race.endless is False and not stints.race.rule_returns


def test_once_the_rule_is_outgrown_a_tie_goes_to_the_looser_rung():
    assert np.mean([play([0, 3, 5, 5.3, 0], 150, seed)[1][-30:] == FREE for seed in range(8)]) > 0.8


def test_one_freak_return_does_not_hold_a_rung_in_place():
    race, _ = play([5, 4, 2, 1, 5], 40)
    race.add(Turn(FREE), 1e9, 50)
    assert play([5, 4, 2, 1, 5], 40, race=race)[1][-1] == COPY


@pytest.mark.parametrize("blank", [0, -100])
def test_the_learner_is_led_only_while_the_rule_finds_rewards_that_it_does_not(blank):
    race, _ = play([blank] * 5, 30, noise=0)
    assert race.need == 0
    play(blank + np.array([1, 1, 1, 0, 1]), 30, noise=0, race=race)
    assert race.need > 0.9
    play([blank + 1] * 5, 150, noise=0, race=race)
    assert race.need == 0 and play([5, 4, 3, 1, 5], 30)[0].need == 0


@pytest.mark.parametrize(
    ("rules", "learners", "blank", "led"),
    [
        ([-80], [-100, -100], -100, True),
        ([-100, -60], [-99, -100, -100, -100], -100, True),
        ([-13], [-200, -200], -200, True),  # far below the race's floor
        ([1], [-1, -1, 0, 0, 0, 0], 0, True),  # a fall ends an episode early
        ([-17, -17], [-30, -25], 0, False),
        ([20], [9, 9], 0, False),
        ([-17], [-30, -25, -20, -18, -15, -13, -13], 0, False),
    ],
)
def test_a_cost_that_the_untrained_learner_repeats_counts_as_finding_nothing(rules, learners, blank, led):
    race = Race()
    for player, returns in ((RULE, rules), (FREE, learners)):
        for score in returns:
            race.add(Turn(player), score, 10 if score == -1 else 100)
    assert (race.blank, race.need > 0) == (blank, led)


@pytest.mark.parametrize(("blank", "least", "most"), [(-100, 0.5, 0.65), (0, 0.05, 0.15)])
def test_an_optimist_searches_alone_where_each_step_costs_and_is_led_where_none_does(blank, least, most):
    race = Race()
    race.optimist = True
    play(blank + np.array([70, 70, 70, 0, 70]), 200, noise=0, race=race)
    assert least < race.steps[FREE] / race.steps.sum() < most
    assert race.need == (blank == 0)


def test_an_older_record_keeps_the_cost_of_finding_nothing():
    state = vars(play([-100] * 5, 30, noise=0)[0]) | {"_second_ended": 100}
    del state["blank"], state["_opening"]
    (race := Race()).__setstate__(state)
    assert race.blank == -100
