"""Compiled updates do what eager ones do, and a policy stays an ordinary module."""

import copy

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.utils import LinearSchedule
from torch.nn.utils import parametrizations, prune
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from sb3_guided import C51, DSAC, DTDQN, DTPPO, HC51, HDSAC
from sb3_guided.ircr import CategoricalTD3
from sb3_guided.nn.graph import Graph
from tests.helpers import DEVICES, TINY, ToyEnv

ALGOS = [HC51, HDSAC, DTPPO, DTDQN, CategoricalTD3]
MIXED = spaces.Dict({"x": spaces.Box(5, 9, (2,)), "n": spaces.Discrete(3)})


def make(algo, **kwargs):
    settings = {"learning_rate": LinearSchedule(1e-3, 1e-4, 1)} | kwargs
    if algo is CategoricalTD3:
        return algo("MlpPolicy", ToyEnv(spaces.Box(5, 9, (2, 2)), spaces.Box(0, 2, (2,)), 1.0), **TINY | settings)
    env = ToyEnv(MIXED, spaces.Box(0, 2, (1,)) if algo is HDSAC else None, reward=1.0)
    sizes = {"n_steps": 16, "batch_size": 16, "n_epochs": 2, "seed": 0} if algo is DTPPO else TINY
    return algo("MultiInputPolicy", env, lambda obs: 1, earn_trust=False, guidance_fraction=0.8, **sizes | settings)


def weights(model):
    return th.tensor(model.policy.parameters_to_vector())


@pytest.fixture
def graphs(monkeypatch):
    """Each graph that gets compiled."""
    found, compile_graph = [], Graph.compile
    monkeypatch.setattr(Graph, "compile", lambda graph: (compile_graph(graph), found.append(graph)))
    return found


@pytest.fixture
def interpreted(monkeypatch):
    """Graphs are traced as ever, and then run as they are, which spares a test the compiler."""
    monkeypatch.setattr("torch._inductor.compile", lambda module, *_: module)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("algo", "n_graphs"), [(HC51, 2), (HDSAC, 4), (DTPPO, 2), (DTDQN, 2), (CategoricalTD3, 2)])
def test_compiled_runs_repeat_and_agree_with_eager_ones(algo, n_graphs, device, graphs, caplog):
    eager, first, second = (make(algo, compile_updates=mode, device=device).learn(80) for mode in (False, True, True))
    assert th.equal(weights(first), weights(second))
    assert_close(weights(first), weights(eager), atol=2e-4, rtol=0)
    losses = [{key: value for key, value in m.logger.name_to_value.items() if "loss" in key} for m in (first, eager)]
    assert losses[0] and losses[0] == pytest.approx(losses[1], rel=1e-2, abs=1e-4)
    # The learning rate, the guidance weight and the support all moved, and nothing was compiled twice.
    assert len(graphs) == 2 * n_graphs and "run eagerly" not in caplog.text
    assert [graph._replay is not None for graph in graphs] == [device == "cuda"] * len(graphs)


def first_layer(model):
    return next(module for module in model.policy.modules() if isinstance(module, th.nn.Linear))


def replace_head(model):
    model.q_net.q_net[-1] = th.nn.Linear(16, 4 * 51)
    model.policy.optimizer = th.optim.Adam(model.q_net.parameters())


CHANGES = {
    "pruning": lambda model: prune.l1_unstructured(first_layer(model), "weight", 0.5),
    "parametrisation": lambda model: [parametrizations.weight_norm(net.q_net[0]) for net in (model.q_net, model.q_net_target)],
    "hook": lambda model: first_layer(model).register_forward_hook(lambda _, inputs, output: -output),
    "freezing": lambda model: first_layer(model).requires_grad_(False),
    "head": replace_head,
    "new storage": lambda model: model.policy.load_from_vector(0.5 * model.policy.parameters_to_vector()),
    "set_parameters": lambda model: model.set_parameters(copy.deepcopy(model.get_parameters())),
    "setting": lambda model: setattr(model, "action_gap", 0.1),
    "group": lambda model: model.policy.optimizer.add_param_group({"params": [th.zeros(1, requires_grad=True)]}),
    "betas": lambda model: model.policy.optimizer.param_groups[0].update(betas=(0.1, 0.5)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_the_middle_of_a_run_takes_effect(change, interpreted):
    found = []
    for mode in (False, True):
        model = make(HC51, compile_updates=mode, target_update_interval=20)
        model.learn(100, lambda *_, m=model: m.num_timesteps != 50 or [CHANGES[change](m)])
        found.append(weights(model))
    assert_close(*found, atol=2e-4, rtol=0)


@pytest.mark.parametrize("algo", [HC51, HDSAC, DTPPO, DTDQN])
def test_default_guidance_is_traced_too(algo, interpreted, caplog):
    found = []
    for mode in (False, True):
        model = make(algo, compile_updates=mode)
        model.earn_trust = True
        found.append(weights(model.learn(80)))
    assert_close(*found, atol=2e-4, rtol=0)
    assert "run eagerly" not in caplog.text


@pytest.mark.parametrize("detour", [lambda x: th.as_tensor(np.sin(x.numpy())), lambda x: x + np.random.random()])
def test_what_a_trace_would_freeze_stays_eager(detour, interpreted, caplog):
    class Extractor(FlattenExtractor):
        def forward(self, observations):
            return detour(observations)

    network = {"policy_kwargs": {"features_extractor_class": Extractor}}
    eager, tried = (C51("MlpPolicy", "CartPole-v1", compile_updates=m, **TINY | network).learn(60) for m in (False, True))
    assert_close(weights(tried), weights(eager))
    assert "run eagerly" in caplog.text


def test_a_loss_of_nan_stops_the_run():
    model = make(DTDQN)
    first_layer(model).weight.data.fill_(np.nan)
    with pytest.raises(ValueError, match="train/loss is nan"):
        model.learn(40)


def test_predict_follows_pruning_and_a_replaced_head_trains():
    model, obs = C51("MlpPolicy", "CartPole-v1", seed=0), th.randn(200, 4)
    before = model.predict(obs.numpy(), deterministic=True)[0]
    prune.l1_unstructured(first_layer(model), "weight", amount=0.9)
    assert before.tolist() != model.predict(obs.numpy(), deterministic=True)[0].tolist() == model.q_net(obs).argmax(1).tolist()
    ppo = make(DTPPO).learn(16)
    head = ppo.policy.action_net = th.nn.Linear(64, 3)
    before, ppo.policy.optimizer = head.weight.clone(), th.optim.Adam(ppo.policy.parameters())
    assert not th.equal(ppo.learn(16).policy.action_net.weight, before)


def test_without_a_compiler_it_says_so_once_and_learns_the_same(monkeypatch, caplog):
    monkeypatch.setattr("torch._inductor.config.cpp.cxx", ("no-such-compiler",))
    model = make(DTDQN, compile_updates=True, batch_size=5).learn(40).learn(40)
    assert caplog.text.count("run eagerly") == 1
    assert_close(weights(model), weights(make(DTDQN, batch_size=5).learn(40).learn(40)))


@pytest.mark.parametrize(
    ("algo", "env", "short", "long"), [(C51, "CartPole-v1", 50_000, 300_000), (DSAC, "Pendulum-v1", 3000, 20_000)]
)
def test_auto_compiles_only_long_runs(algo, env, short, long):
    assert [algo("MlpPolicy", env).learn(n, lambda *_: False).updates.compiling for n in (short, long)] == [False, True]
    with pytest.raises(ValueError, match="compile_updates must be"):
        algo("MlpPolicy", env, compile_updates="yes")


@pytest.mark.parametrize("algo", ALGOS)
def test_a_compiled_update_reads_nothing_back_and_has_no_float64(algo, interpreted):
    class Strict(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            assert function is not th.ops.aten._local_scalar_dense.default and getattr(result, "dtype", None) != th.float64
            return result

    model = make(algo, compile_updates=True).learn(48)
    before = weights(model)
    with Strict():
        model.train() if algo is DTPPO else model.train(2, 16)
    assert not np.array_equal(before, weights(model))
