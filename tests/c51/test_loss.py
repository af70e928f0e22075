"""The loss against an obvious version of it, which loops over transitions and atoms."""

import math

import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn
from torch.testing import assert_close

from sb3_guided import C51, HC51
from sb3_guided.c51.policies import C51Policy, CategoricalQNetwork
from sb3_guided.nn import mlp
from tests.helpers import ToyEnv


def obvious_loss(model, batch):
    atoms = model.q_net.atoms
    spacing = float(atoms[1] - atoms[0])
    log_probs = model.q_net.logits(batch.observations).log_softmax(-1)
    values = log_probs.exp() @ atoms
    with th.no_grad():
        next_probs = model.q_net_target.logits(batch.next_observations).softmax(-1)
    total, weight = 0, model._loss_weights()["mean"] * model.mean_loss
    for row, action in enumerate(batch.actions[:, 0].tolist()):
        gap = (values[row].max() - values[row, action]).item()
        target = th.zeros(len(atoms))
        for atom, mass in zip(atoms, next_probs[row, (next_probs[row] @ atoms).argmax()], strict=True):
            value = batch.rewards[row] - model.action_gap * gap + (1 - batch.dones[row]) * batch.discounts[row] * atom
            position = min(max(float(value - atoms[0]) / spacing, 0), len(atoms) - 1)
            target[math.floor(position)] += mass * (1 - position % 1)
            target[math.ceil(position)] += mass * (position % 1)
        total = total - (target * log_probs[row, action]).sum()
        total = total + weight / 2 * ((values[row, action] - target @ atoms) / (atoms[-1] - atoms[0])) ** 2
        if batch.advice[row].any():
            shares = (values[row] / (atoms[-1] - atoms[0]) / model.TEMPERATURE).softmax(-1)
            total = total - model.distillation * model.guidance_weight * shares[batch.advice[row]].sum().log()
    return total / len(batch.actions)


class Extractor(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, 6)
        self.layer = nn.Linear(2, 6)

    def forward(self, observations):
        return self.layer(observations).sin()


class SquashedNetwork(CategoricalQNetwork):
    def logits(self, obs):
        return super().logits(obs).tanh()


class SquashedPolicy(C51Policy):
    def make_q_net(self):
        return SquashedNetwork(**self._update_features_extractor(self.net_args), **self.head_args)


def gradients(policy="MlpPolicy", space=None, batch_size=12, distillation=0.5, **policy_kwargs):
    model = HC51(
        policy,
        ToyEnv(space, reward=0.3, terminates=True),
        lambda obs, info: [None, 1, {0, 2}][info["t"] % 3],
        distillation=distillation,
        mean_loss=1000,
        v_min=-2,
        v_max=3,
        guidance_fraction=2,
        earn_trust=False,
        seed=0,
        policy_kwargs={"net_arch": [9, 8], "n_atoms": 7} | policy_kwargs,
    ).learn(120)
    batch = model.replay_buffer.sample(batch_size)
    with mlp.updating():
        loss = model._loss(batch, model.q_net.logits(batch.observations), model._loss_weights()).mean()
    return [(each, *th.autograd.grad(each, list(model.q_net.parameters()))) for each in (loss, obvious_loss(model, batch))]


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"layer_norm": False, "dueling": False},
        {"distillation": 0},
        {"net_arch": []},
        {"activation_fn": nn.Tanh},
        {"activation_fn": nn.SiLU},
        {"space": spaces.Discrete(5)},
        {"space": spaces.MultiBinary(9)},
        {"space": spaces.MultiDiscrete([3, 4])},
        {"features_extractor_class": Extractor},
        {"policy": SquashedPolicy},
        {"policy": "CnnPolicy", "space": spaces.Box(0, 255, (36, 36, 1), "uint8")},
        {"policy": "MultiInputPolicy", "space": spaces.Dict({"a": spaces.Discrete(3), "b": spaces.Box(0, 1, (2,))})},
    ],
    ids=lambda case: "-".join(case) or "default",
)
def test_the_loss_and_its_gradients_are_the_obvious_ones(case):
    assert_close(*gradients(**case), atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize(
    ("rewards", "given", "weight"),
    [([-1, 0], None, 1000), ([-1, 1], None, 0), ([0, 0], None, 0), ([0, 1], None, 0), ([-1, 0], 0, 0), ([-1, 1], 5, 5)],
)
def test_the_loss_on_the_mean_is_by_default_for_tasks_of_costs(rewards, given, weight):
    def loss(mean_loss):
        model = C51("MlpPolicy", ToyEnv(), mean_loss=mean_loss, seed=0).learn(20)
        model.support.fit(th.tensor(rewards).float(), th.full((2,), 0.9), th.zeros(2))
        batch = model.replay_buffer.sample(8)
        return model._loss(batch, model.q_net.logits(batch.observations), model._loss_weights()).mean().item()

    assert loss(given) == loss(weight) != loss(weight + 100)


@pytest.mark.parametrize("space", [None, spaces.Discrete(5)])
def test_bfloat16_gradients_point_the_same_way(monkeypatch, space):
    monkeypatch.setattr(mlp, "cpu_has_bfloat16", lambda: True)
    both = gradients(space=space, batch_size=256, net_arch=[128, 128])
    tuned, obvious = (th.cat([gradient.flatten() for gradient in found[1:]]) for found in both)
    assert 1e-4 < (tuned - obvious).norm() / obvious.norm() < 0.1
