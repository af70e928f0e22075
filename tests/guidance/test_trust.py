import pickle

import numpy as np
import pytest

from sb3_guided.guidance.regions import Episode, Region, outcomes, worst_region
from sb3_guided.guidance.trust import Trust


def trial(effect, n_episodes, seed=0, lengths=(10, 10)):
    """The trust after episodes in which advice adds ``effect`` standard deviations, and the guided share of the steps."""
    rng, trust, steps = np.random.default_rng(seed), Trust(), np.zeros(2)
    for _ in range(n_episodes):
        guided = trust.guide_next_episode()
        trust.add(Episode(rng.normal() + effect * guided, lengths[guided]), guided)
        steps[int(guided)] += lengths[guided]
    return trust, steps[1] / steps.sum()


def test_the_lead_is_in_standard_errors_of_the_controls():
    trust = Trust()
    for total, guided in [(1, False), (2, False), (3, False), (3, True)]:
        trust.add(Episode(total, 1), guided)
    assert trust.lead == pytest.approx(0.866, abs=1e-3) and not trust.earned


@pytest.mark.parametrize("seed", range(10))
def test_helpful_advice_earns_trust_and_harmful_advice_loses_its_share(seed):
    assert trial(4, 15, seed)[0].level == 1
    harmful, share = trial(-2, 200, seed)
    assert harmful.failed and share < 0.1


def test_useless_advice_is_rarely_trusted():
    assert sum(trial(0, 200, seed)[0].earned for seed in range(40)) <= 4


def test_the_share_is_of_steps_however_long_each_kind_of_episode_is():
    assert trial(-9, 3000, lengths=(10, 100))[1] == pytest.approx(Trust.MIN_LEVEL, abs=0.02)


def test_advice_that_never_brings_a_reward_fails():
    trust = Trust()
    for _ in range(100):
        trust.add(Episode(0.0, 5), trust.guide_next_episode())
    assert trust.failed and pickle.loads(pickle.dumps(trust)).level == trust.level


def test_outcomes_stop_where_a_time_limit_would_cut_them_short():
    assert outcomes([1.0] * 52, terminated=False).tolist() == [50, 50, 50]
    assert outcomes([1.0] * 3, terminated=True).tolist() == [3, 2, 1]
    assert outcomes([1.0] * 3, terminated=False).size == 0


@pytest.mark.parametrize(("left", "right", "found"), [(-3, 3, True), (-3, -3, False), (3, 3, False), (0, 0, False)])
def test_a_region_is_found_only_where_advice_is_partly_wrong(left, right, found):
    rng = np.random.default_rng(0)

    def episodes(left, right):
        for _ in range(40):
            features = np.column_stack([rng.normal(size=3), rng.integers(2, size=3)])
            yield Episode(0, 3, 0, features, rng.normal(size=3) + np.where(features[:, 1], right, left))

    assert worst_region(episodes(left, right), episodes(0, 0), []) == (Region(1, 0.0, False) if found else None)
