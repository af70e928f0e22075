import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from torch.testing import assert_close

from sb3_guided import C51, DSAC
from sb3_guided.nn.scaling import Scaler
from tests.helpers import IMAGE, TINY, ToyEnv


def test_batches_merge_into_the_statistics_of_all_rows():
    th.manual_seed(0)
    rows, scaler = th.randn(500, 3) * th.tensor([1e-6, 2, 1e5]) + th.tensor([0, 330, 0]), Scaler(3)
    for batch in rows.split([1, 1, 98, 400]):
        scaler.observe(batch)
    assert_close(scaler(rows), (rows - rows.mean(dim=0)) / rows.std(dim=0, correction=0), atol=0.01, rtol=0)


def test_bits_stay_bits_constants_become_0_and_a_rare_value_stays_in_bounds():
    rows, scaler = th.tensor([[0.0, 293.15, 2.0]] * 999 + [[1.0, 293.15, 50.0]]), Scaler(3)
    for batch in rows.split(7):
        scaler.observe(batch)
    assert scaler(rows[-1:])[0].tolist() == pytest.approx([1, 0, 10], abs=0.05)


@pytest.mark.parametrize("force", [0.003, -800.0])
def test_an_entry_that_is_mostly_0_comes_out_like_a_bit(force):
    scaler = Scaler(1)
    scaler.observe(th.tensor([[force]] * 10 + [[0.0]] * 990))
    assert scaler(th.tensor([[force], [0.0]])).abs().ravel().tolist() == pytest.approx([0.995, 0.01], abs=1e-3)


def test_statistics_that_were_saved_without_a_density_keep_their_scale():
    old, loaded = Scaler(1), Scaler(1)
    old.observe(th.tensor([[3.0], [5.0]] * 100))
    loaded.load_state_dict({name: value for name, value in old.state_dict().items() if name != "density"})
    loaded.observe(th.tensor([[4.0]]))
    assert loaded(th.tensor([[5.0]])).item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("algo", "actions"), [(C51, None), (DSAC, spaces.Box(0, 1, (1,)))])
def test_only_boxes_that_are_no_images_are_scaled_and_the_statistics_travel(algo, actions, tmp_path):
    space = spaces.Dict({"kelvin": spaces.Box(300, 340, (2,)), "image": IMAGE, "bits": spaces.MultiBinary(2)})
    model = algo("MultiInputPolicy", ToyEnv(space, actions), gradient_steps=0, **TINY).learn(200)
    model.save(tmp_path / "model")
    model.policy.save(str(tmp_path / "policy"))
    for policy in (model.policy, algo.load(tmp_path / "model").policy, type(model.policy).load(str(tmp_path / "policy"))):
        assert list(policy.scalers()) == ["kelvin"] and policy.scalers()["kelvin"].mean.tolist() == pytest.approx(
            [320] * 2, abs=3
        )
        assert sum(isinstance(module, Scaler) for module in policy.modules()) == 1


def test_it_is_off_when_told_under_vec_normalize_and_for_weights_that_never_had_it():
    raw = C51("MlpPolicy", ToyEnv(), normalize_observations=False, **TINY).learn(40)
    model = C51("MlpPolicy", ToyEnv(), **TINY)
    model.set_parameters(raw.get_parameters())
    for each in (raw, model.learn(40), C51("MlpPolicy", VecNormalize(make_vec_env(ToyEnv)), **TINY).learn(40)):
        assert not each.policy.scalers()


def test_the_units_of_the_observations_do_not_matter():
    small, large = (
        C51("MlpPolicy", ToyEnv(spaces.Box(k, 2 * k, (2,)), reward=1.0), **TINY).learn(100) for k in (2**-12, 2**12)
    )
    assert_close(*(model.return_distribution(np.full(2, 1.2 * k))[1] for model, k in ((small, 2**-12), (large, 2**12))))
