import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.common import base_class

from sb3_guided import C51, DSAC
from sb3_guided.nn.hardware import suits_the_cpu, threads_for
from tests.helpers import IMAGE


def test_only_small_networks_are_held_to_one_thread():
    th.set_num_threads(2)
    try:
        for batch_size, expected in ((64, 1), (100_000, 2)):
            with threads_for(th.nn.Linear(100, 100), batch_size):
                assert th.get_num_threads() == expected
            assert th.get_num_threads() == 2
    finally:
        th.set_num_threads(1)


def test_images_and_wide_networks_do_not_suit_the_cpu():
    vector = spaces.Box(0, 1, (20,))
    assert suits_the_cpu(vector, {}, 256)
    assert not suits_the_cpu(vector, {"net_arch": {"pi": [64], "qf": [1024, 1024]}}, 256)
    assert not suits_the_cpu(spaces.Dict({"a": vector, "b": IMAGE}), {}, 1)


@pytest.mark.parametrize(("algo", "env"), [(C51, "CartPole-v1"), (DSAC, "Pendulum-v1")])
def test_a_small_mlp_stays_on_the_cpu_unless_another_device_is_named(algo, env, monkeypatch):
    monkeypatch.setattr(base_class, "get_device", lambda device: th.device("meta"))
    assert algo("MlpPolicy", env).policy.device.type == "cpu"
    assert algo("MlpPolicy", env, device="meta", _init_setup_model=False)._device_is_auto is False
