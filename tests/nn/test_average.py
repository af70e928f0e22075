from functools import partial

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.dqn.policies import DQNPolicy
from torch.nn.utils import prune

from sb3_guided import C51, DSAC, DTDQN, HC51
from sb3_guided.guidance.race import FREE, Race, Turn
from tests.helpers import TINY, ToyEnv

GUIDED = [partial(HC51, heuristic=lambda obs: None), partial(DTDQN, heuristic=lambda obs: None)]
OBS = np.float32([6, 7])


@pytest.mark.parametrize(("n_updates", "moved"), [(1, 1), (199, 1), (400, 0.5), (401, 0), (2000, 0.1), (10**6, 0.01)])
def test_an_average_spans_a_twentieth_of_the_updates_and_at_most_a_thousand(n_updates, moved):
    policy = C51("MlpPolicy", ToyEnv(), **TINY).policy
    policy.q_net.register_buffer("count", th.zeros(()))
    policy.q_net.q_net[0].bias.data.zero_()
    policy.set_averaging(True)
    policy.q_net.q_net[0].bias.data += 1
    policy.q_net.count += 1
    policy.update_average(n_updates)
    assert policy.q_net_average.q_net[0].bias[0].item() == pytest.approx(moved)
    assert policy.q_net_average.count == (moved > 0)


def prefer(network, action):
    """Make this the network's best action everywhere."""
    last = network.q_net[-1]
    last.weight.data.zero_()
    last.bias.data.zero_()
    if hasattr(network, "n_atoms"):
        last.bias.data.view(-1, network.n_atoms)[1 + action, -1] = 9
    else:
        last.bias.data[action] = 9


def disagreeing(algo):
    model = algo("MlpPolicy", ToyEnv(reward=1.0), **TINY).learn(60)
    if copy := model.policy.rule_copy:
        copy.dial.rung = FREE
    prefer(model.q_net, 1)
    prefer(model.policy.q_net_average, 2)
    return model


@pytest.mark.parametrize("algo", [C51, *GUIDED])
def test_predict_uses_the_average_and_a_checkpoint_keeps_it_unless_told_not_to(algo, tmp_path):
    model = disagreeing(algo)
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    for each in (model, model.load(tmp_path / "model"), model.policy.load(tmp_path / "policy")):
        assert each.predict(OBS, deterministic=True)[0] == 2
    assert model.predict(OBS, deterministic=True, action_masks=[1, 1, 1])[0] == 2
    assert model.load(tmp_path / "model", average_q_net=False).predict(OBS, deterministic=True)[0] == 1


@pytest.mark.parametrize("algo", GUIDED)
@pytest.mark.parametrize(("exam", "action"), [(True, 2), (False, 1)])
def test_an_exam_is_played_by_the_average_and_other_stints_are_not(algo, exam, action, monkeypatch):
    model = disagreeing(algo)
    monkeypatch.setattr(Race, "next_turn", lambda self: Turn(FREE, exam))
    model.gradient_steps = model.learning_starts = model.exploration_initial_eps = model.exploration_final_eps = 0
    assert model.learn(4).env.get_attr("actions")[0][-4:] == [action] * 4


def test_c51s_average_has_the_networks_atoms_and_observation_statistics():
    policy = C51("MlpPolicy", ToyEnv(reward=50.0), **TINY).learn(200).policy
    obs = th.as_tensor(OBS[None])
    assert policy.q_net_average(obs).min() > 10
    th.testing.assert_close(policy.q_net_average(obs), policy.q_net(obs))


def test_the_published_dtdqn_has_none():
    assert GUIDED[1]("MlpPolicy", ToyEnv(), earn_trust=False, **TINY).learn(60).policy.q_net_average is None


@pytest.mark.parametrize("algo", [C51, DSAC])
def test_pruning_can_be_made_permanent_before_a_save_or_more_training(algo, tmp_path):
    model = algo("MlpPolicy", ToyEnv(None, spaces.Box(0, 1, (1,)) if algo is DSAC else None), **TINY)
    layer = model.actor.net[0] if algo is DSAC else model.q_net.q_net[0]
    for carry_on in (lambda: model.learn(30), lambda: model.save(tmp_path / "model")):
        prune.l1_unstructured(layer, "weight", 0.5)
        model.learn(30)
        prune.remove(layer, "weight")
        carry_on()
    assert algo.load(tmp_path / "model").predict(OBS, deterministic=True)[0] == model.predict(OBS, deterministic=True)[0]


def test_predict_takes_the_average_out_of_training_mode():
    policy = disagreeing(C51).policy.train()
    policy.predict(OBS)
    assert not policy.q_net_average.training


def test_a_policy_class_keeps_its_own_way_to_choose():
    class Cautious(DQNPolicy):
        def _predict(self, obs, deterministic=True):
            return th.full((len(obs),), 7)

    model = GUIDED[1](Cautious, ToyEnv(), **TINY).learn(60)
    model.policy.rule_copy.dial.rung = FREE
    assert model.predict(OBS, deterministic=True)[0] == 7
