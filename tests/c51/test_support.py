import warnings

import numpy as np
import pytest
import torch as th

from sb3_guided import C51
from sb3_guided.c51.support import Support
from tests.helpers import TINY, ToyEnv

QUICK = TINY | {"train_freq": 1, "target_update_interval": 20, "learning_rate": 0.01, "action_gap": 0}


@pytest.mark.parametrize("reward", [1e-4, -1.0, 300.0])
def test_the_support_fits_any_reward_scale(reward):
    model = C51("MlpPolicy", ToyEnv(reward=reward), gamma=0.9, **QUICK).learn(800)
    atoms, probs = model.return_distribution(np.full(2, 7.0))
    assert sorted([atoms[0], atoms[-1]], key=abs) == pytest.approx([0, 10 * reward], rel=1e-3, abs=1e-9)
    assert probs @ atoms == pytest.approx([10 * reward] * 3, rel=0.05)


def test_a_rare_reward_does_not_stretch_the_support_to_its_worst_case():
    support = Support(None, None)
    for _ in range(50):
        support.fit(th.tensor([0.0, 1.0]), th.tensor([0.99, 0.99]), th.tensor([0.5, 0.5]))
    assert (support.low, support.high, support.ceiling) == pytest.approx((0, 1.2 * 1.495, 100), rel=1e-5)


@pytest.mark.parametrize(("v_min", "v_max"), [(-3.0, None), (None, 50.0), (2.0, None), (None, -2.0), (0.0, None), (None, 0.0)])
@pytest.mark.filterwarnings("ignore:Returns are being clipped")
def test_a_given_end_stays_where_it_is(v_min, v_max):
    support = Support(v_min, v_max)
    support.fit(th.tensor([-90.0, 90.0]), th.zeros(2), th.zeros(2))
    assert (support.low, support.high) == (-90 if v_min is None else v_min, 90 if v_max is None else v_max)


def test_clipping_is_reported_early_with_a_range_that_fits():
    with pytest.warns(UserWarning, match=r"clipped to the support \[-1, 0\].*v_min=-100, v_max=0") as caught:
        C51("MlpPolicy", ToyEnv(reward=-1.0), gamma=0.99, v_min=-1, v_max=0).learn(200)
    assert sum("clipped" in str(warning.message) for warning in caught) == 1


def test_a_support_that_fits_is_not_reported():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = C51("MlpPolicy", ToyEnv(reward=-1.0), gamma=0.9, v_min=-10, v_max=0, **QUICK).learn(300)
    assert (model.support.low, model.support.high) == (-10, 0)


def test_copied_weights_keep_their_support():
    trained, fresh = (C51("MlpPolicy", ToyEnv(reward=-1.0), **QUICK) for _ in range(2))
    fresh.set_parameters(trained.learn(100).get_parameters())
    assert fresh.learn(4).q_net.atoms[0] == trained.q_net.atoms[0] < -5


def test_no_reward_at_all_gives_no_nan():
    model = C51("MlpPolicy", ToyEnv(), **QUICK).learn(200)
    assert all(parameter.isfinite().all() for parameter in model.q_net.parameters())


def test_a_nan_reward_stops_training_before_it_reaches_the_weights():
    model = C51("MlpPolicy", ToyEnv(reward=np.nan), **QUICK)
    with pytest.raises(ValueError, match="reward of NaN"):
        model.learn(100)
    assert all(parameter.isfinite().all() for parameter in model.q_net.parameters())
