"""The losses against versions that are built from torch's own distributions."""

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from torch import nn
from torch.distributions import Normal
from torch.testing import assert_close

from sb3_guided import DSAC, HDSAC
from tests.helpers import IMAGE, TINY, ToyEnv

ACTIONS = spaces.Box(-2, 4, (2,))
NETWORKS = {
    "plain": ("MlpPolicy", None, {}),
    "paper": ("MlpPolicy", None, {"activation_fn": nn.GELU, "layer_norm": False}),
    "unknown layer": ("MlpPolicy", None, {"activation_fn": nn.SiLU, "n_critics": 3}),
    "dict": (
        "MultiInputPolicy",
        spaces.Dict({"image": IMAGE, "n": spaces.Discrete(3)}),
        {},
    ),
}


def trained(algo, network, **kwargs):
    policy, space, policy_kwargs = NETWORKS[network]
    settings = TINY | {"policy_kwargs": {"net_arch": [16, 8], **policy_kwargs}} | kwargs
    model = algo(policy, ToyEnv(space, ACTIONS, reward=3.0, terminates=True), **settings).learn(26)
    return model, model.replay_buffer.sample(16)


def act(mean, log_std):
    distribution = Normal(mean, log_std.exp())
    unsquashed = distribution.rsample()
    actions = unsquashed.tanh()
    return actions, (distribution.log_prob(unsquashed) - th.log(1 - actions**2 + 1e-6)).sum(dim=1)


def huber(error):
    return nn.functional.huber_loss(error, th.zeros_like(error), reduction="none", delta=50)


def actor_loss(model, batch):
    return model._actor_loss(batch, *model.actor.gaussian(batch.observations), th.randn(16, 2), model._loss_weights())[0]


def check(network, *losses):
    found = []
    for loss in losses:
        th.manual_seed(0)
        found.append((value := loss(), *th.autograd.grad(value, [one for one in network.parameters() if one.requires_grad])))
    assert_close(*found, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("network", NETWORKS)
def test_the_critics(network):
    model, batch = trained(DSAC, network)
    unit = model.critic.unit

    def loss():
        with th.no_grad():
            actions, log_prob = act(*model.policy.actor_target.get_action_dist_params(batch.next_observations)[:2])
            means, sigmas = model.critic_target.distribution(batch.next_observations, actions)
            lower = means.argmin(dim=0), th.arange(16)
            following = means[lower] - model.log_ent_coef.exp() * log_prob
            discounts = ((1 - batch.dones) * batch.discounts)[:, 0]
            y = batch.rewards[:, 0] / unit + discounts * following
            y_z = y + discounts * sigmas[lower] * th.randn(16).clamp(-3, 3)
        q, sigma = model.critic.distribution(batch.observations, batch.actions)
        bar = model.critic.mean_sigma
        y_b = (q + (y_z - q).clamp(-3 * bar, 3 * bar)).detach()
        weight = (bar**2 / (sigma**2 + 0.1)).clamp(0.1, 10).detach()
        excess = ((sigma**2 - (q - y_b) ** 2) / (sigma + 0.1)).detach()
        return (weight * (huber(q - y) + sigma * excess)).mean(dim=1).sum()

    check(model.critic, lambda: model._critic_loss(batch, th.randn(16, 2), th.randn(16)), loss)


@pytest.mark.parametrize(("network", "weight"), [*((network, 0.0) for network in NETWORKS), ("plain", 0.3)])
def test_the_actor_alone_and_in_a_blend(network, weight):
    guidance = {"blend": True, "distillation": 0, "final_guidance_weight": weight}
    model, batch = trained(HDSAC, network, heuristic=lambda obs: [2.5, 1] if np.random.random() < 0.5 else None, **guidance)

    def loss():
        mean, log_std, _ = model.actor.get_action_dist_params(batch.observations)
        share = weight * batch.advice[:, -1:]
        actions, log_prob = act((1 - share) * mean + share * th.tensor([0.5, 0.0]).atanh(), log_std)
        value = th.cat(model.critic(batch.observations, actions), dim=1).amin(dim=1) / model.critic.unit
        return (model.log_ent_coef.detach().exp() * log_prob - value).mean()

    check(model.actor, lambda: actor_loss(model, batch), loss)


def test_a_new_reward_unit_leaves_the_values_as_they_were():
    model, batch = trained(DSAC, "plain")
    before = model.critic(batch.observations, batch.actions)
    model.critic.rescale(th.tensor(100.0))
    assert_close(model.critic(batch.observations, batch.actions), before)


def test_distillation_pulls_as_many_times_as_hard_as_the_critics_as_it_says():
    model, batch = trained(HDSAC, "plain", heuristic=lambda obs: [2.5, 1], earn_trust=False)
    mean, log_std, noise = th.zeros(16, 2, requires_grad=True), th.zeros(16, 2, requires_grad=True), th.randn(16, 2)
    alone, guided = (
        th.autograd.grad(model._actor_loss(batch, mean, log_std, noise, {"blend": 0, "distillation": strength})[0], mean)[0]
        for strength in (0.0, 3.0)
    )
    # The advice is [0.5, 0] once scaled, and the actor is at 0.
    assert_close((guided - alone) / alone.square().mean().sqrt(), th.tensor([-1.5, 0.0]).expand(16, 2))
