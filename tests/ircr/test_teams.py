import numpy as np
import pytest
import torch as th
from stable_baselines3 import TD3

from sb3_guided.buffers import GuidedSamples
from sb3_guided.ircr import CategoricalTD3, TeamPolicy
from tests.helpers import TINY


@pytest.mark.parametrize("algo", [TD3, CategoricalTD3])
def test_each_rover_acts_on_its_own_sensors_by_one_shared_actor(algo, tmp_path):
    algo(TeamPolicy, "Rovers-Coupling2-v0", **TINY).learn(60).save(tmp_path / "model")
    model, obs = algo.load(tmp_path / "model"), np.random.default_rng(0).random((4, 16), dtype=np.float32)
    actions = model.predict(obs)[0].reshape(4, 2)
    assert len(np.unique(actions)) == 8
    assert model.predict(obs[[2, 2, 0, 2]])[0].reshape(4, 2) == pytest.approx(actions[[2, 2, 0, 2]], abs=1e-6)


def test_other_spaces_are_refused():
    with pytest.raises(ValueError, match="for each agent"):
        TD3(TeamPolicy, "Pendulum-v1")


def test_the_target_is_the_projection_of_the_lower_critic():
    model = CategoricalTD3("MlpPolicy", "Rovers-Coupling1-v0", policy_kwargs={"n_atoms": 3, "net_arch": []})
    for (layer,), probs in zip(model.critic_target.q_networks, ([0.1, 0.1, 0.8], [0.5, 0.25, 0.25]), strict=True):
        layer.weight.data[:], layer.bias.data = 0, th.tensor(probs).log()
    obs, half = th.zeros(2, 2, 16), th.full((2, 1), 0.5)
    batch = GuidedSamples(obs, th.zeros(2, 4), obs, th.tensor([[0.0], [1.0]]), half, half, None)
    assert model._target(batch, th.zeros_like(batch.actions), th.arange(3.0)).numpy() == pytest.approx(
        np.array([[0.25, 0.625, 0.125], [0.5, 0.5, 0]])
    )
