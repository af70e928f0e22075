"""What DSAC and HDSAC both promise."""

from functools import partial

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import SAC, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecNormalize
from torch.nn.utils import prune
from torch.testing import assert_close

from sb3_guided import DSAC, HDSAC, prefill
from sb3_guided.buffers import GuidedReplayBuffer
from tests.helpers import DEVICES, IMAGE, TINY, ToyEnv

ACTIONS = spaces.Box(15, 30, (2, 1))


@pytest.fixture(params=[DSAC, partial(HDSAC, heuristic=lambda obs: [[20], [25]])], ids=["DSAC", "HDSAC"])
def algo(request):
    return request.param


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("policy", "space", "kwargs"),
    [
        ("MlpPolicy", spaces.Box(0, 1, (2, 3), np.float64), {}),
        ("MlpPolicy", spaces.Discrete(4), {"use_sde": True, "policy_kwargs": {"net_arch": [16]}}),
        ("CnnPolicy", IMAGE, {"ent_coef": 0.1}),
        ("MultiInputPolicy", spaces.Dict({"bits": spaces.MultiBinary(3), "n": spaces.Discrete(2)}), {}),
    ],
)
def test_it_trains_saves_and_loads(algo, policy, space, kwargs, device, tmp_path):
    env = make_vec_env(lambda: ToyEnv(space, ACTIONS, reward=1.0), 2)
    model = algo(policy, env, device=device, **TINY | kwargs).learn(30)
    model.save(tmp_path / "model")
    loaded, obs = type(model).load(tmp_path / "model", env, device=device), env.reset()
    assert_close(loaded.policy.state_dict(), model.policy.state_dict(), atol=0, rtol=0)
    actions, _ = loaded.predict(obs, deterministic=True)
    assert all(map(ACTIONS.contains, actions)) and loaded.critic.mean_sigma.all()
    assert_close(loaded.return_distribution(obs, actions), model.return_distribution(obs, actions))
    assert loaded.learn(30, reset_num_timesteps=False)._n_updates > model._n_updates


def test_predict_follows_the_actor_until_training_and_then_its_average():
    model, obs = DSAC("MlpPolicy", ToyEnv(None, ACTIONS), **TINY), ToyEnv().reset(seed=0)[0]

    def gap_to_the_actor():
        own = model.actor(model.policy.obs_to_tensor(obs)[0], deterministic=True).detach().numpy().ravel()
        return np.abs(model.policy.scale_action(model.predict(obs, deterministic=True)[0]).ravel() - own).max()

    model.actor.net[-1].bias.data += 0.5  # as pretraining would
    assert gap_to_the_actor() < 1e-5
    model.learn(30)
    before = model.policy.actor.average.net[-1].bias.clone()
    model.actor.net[-1].bias.data.copy_(before - 1)
    model.actor.update_average(2000)  # it then spans 100 updates, and moves once in 10
    assert_close(model.policy.actor.average.net[-1].bias, before - 0.1)
    assert gap_to_the_actor() > 0.1
    assert_close(model.actor.predict(obs, deterministic=True)[0], model.predict(obs, deterministic=True)[0])
    model.average_actor = False
    model.learn(30)
    assert gap_to_the_actor() < 1e-5


@pytest.mark.parametrize(("n_features", "weigh", "weight"), [(2, True, 1), (36, True, 3), (36, False, 1)])
def test_the_critics_weigh_actions_by_the_number_of_features(n_features, weigh, weight):
    env = ToyEnv(spaces.Box(0, 1, (n_features,)), ACTIONS)
    critic, inputs = DSAC("MlpPolicy", env, policy_kwargs={"weigh_actions": weigh}).critic, []
    critic.q_networks[0].register_forward_pre_hook(lambda _, args: inputs.append(args[0][0, -1].item()))
    critic(th.zeros(1, n_features), th.ones(1, 2))
    critic.load_state_dict({name: value for name, value in critic.state_dict().items() if name != "action_weight"})
    critic(th.zeros(1, n_features), th.ones(1, 2))
    assert inputs == [weight, 1]


def test_the_average_has_the_actors_layers_even_if_they_are_replaced_or_pruned():
    model, obs = DSAC("MlpPolicy", ToyEnv(None, ACTIONS), **TINY), th.rand(5, *ToyEnv().observation_space.shape)
    model.actor.net[1] = th.nn.Tanh()
    for network in (model.actor, model.policy.actor_target):
        prune.l1_unstructured(network.net[0], "weight", 0.5)
    policy = model.learn(30).policy
    assert_close(policy.actor.average(obs, deterministic=True), policy.actor(obs, deterministic=True))


def test_loading_can_drop_the_average_and_the_actor_alone_leaves_the_critics_be(tmp_path):
    model = DSAC("MlpPolicy", ToyEnv(spaces.Box(0, 1, (36,)), ACTIONS), **TINY).learn(30)
    model.save(tmp_path / "model")
    assert model.policy.actor.average and DSAC.load(tmp_path / "model", average_actor=False).policy.actor.average is None
    actor = {name: value for name, value in model.policy.state_dict().items() if name.startswith("actor.net.")}
    model.set_parameters({"policy": actor}, exact_match=False)
    assert model.critic.action_weight == 3


def test_a_stock_model_samples_our_buffer_evenly(tmp_path):
    DSAC("MlpPolicy", ToyEnv(None, ACTIONS), **TINY).learn(10).save_replay_buffer(tmp_path / "buffer")
    stock = SAC("MlpPolicy", ToyEnv(None, ACTIONS), buffer_size=100)
    stock.load_replay_buffer(tmp_path / "buffer")
    assert stock.replay_buffer.recency == 0


def test_recency_does_not_bury_a_prefill():
    model = DSAC("MlpPolicy", ToyEnv(None, ACTIONS), even_fraction=0, gradient_steps=0, **TINY)
    prefill(model, lambda obs: [[20], [25]], n_steps=100)
    buffer = model.learn(400, reset_num_timesteps=False).replay_buffer
    assert (buffer._draw_slots(20_000) < 100).mean() == pytest.approx(0.5 * 100 / buffer.size(), abs=0.01)


def test_recency_applies_in_full_once_a_prefill_is_gone():
    model = DSAC("MlpPolicy", ToyEnv(None, ACTIONS), gradient_steps=0, **TINY | {"buffer_size": 50})
    buffer = prefill(model, lambda obs: [[20], [25]], n_steps=10).replay_buffer
    model.learn(40)
    assert buffer.prefilled
    model.learn(10)
    assert not buffer.prefilled
    prefill(model, lambda obs: [[20], [25]], n_steps=10).replay_buffer.reset()
    assert not buffer.prefilled


def test_a_buffer_subclass_need_not_know_of_recency():
    class Strict(GuidedReplayBuffer):
        def __init__(self, *args, device, n_envs, optimize_memory_usage, n_steps, gamma, best_fraction, novelty_bonus):
            super().__init__(*args, device, n_envs)

    buffer = DSAC("MlpPolicy", ToyEnv(None, ACTIONS), replay_buffer_class=Strict).replay_buffer
    assert (buffer.recency, buffer.even_fraction) == (5, 0.33)


def test_the_same_seed_gives_the_same_weights(algo):
    first, second = (algo("MlpPolicy", ToyEnv(None, ACTIONS), **TINY).learn(40).policy.state_dict() for _ in range(2))
    assert_close(first, second, atol=0, rtol=0)


def test_the_units_of_the_reward_do_not_matter(algo):
    small, large = (algo("MlpPolicy", ToyEnv(None, ACTIONS, reward), **TINY).learn(40) for reward in (2**-7, 2**7))
    assert_close(small.actor.state_dict(), large.actor.state_dict())


def test_the_critics_learn_the_mean_and_the_spread_of_a_gamble():
    class Gamble(ToyEnv):
        def step(self, action):
            self.reward = self.np_random.normal(30, 10)
            return super().step(action)

    env = Gamble(None, ACTIONS, length=1, terminates=True)
    model = DSAC("MlpPolicy", env, 1e-2, **TINY | {"batch_size": 64, "learning_starts": 400}).learn(600)
    mean, sigma = model.return_distribution(env.latest, [[22], [22]])
    assert mean == pytest.approx(30, abs=5) and 4 < sigma < 14


def test_normalised_rewards_set_the_unit(algo):
    env = VecNormalize(make_vec_env(lambda: ToyEnv(None, ACTIONS, 1000.0), 2))
    assert algo("MlpPolicy", env, **TINY).learn(40).critic.unit < 10


def test_a_reward_of_nan_stops_training_before_it_spoils_the_weights(algo):
    model = algo("MlpPolicy", ToyEnv(None, ACTIONS, np.nan), **TINY)
    with pytest.raises(ValueError, match="NaN or inf"):
        model.learn(30)
    assert th.nn.utils.parameters_to_vector(model.policy.parameters()).isfinite().all()


def test_her():
    her = {"replay_buffer_class": HerReplayBuffer, "n_steps": 1, **TINY}
    env = BitFlippingEnv(2, continuous=True)
    assert HDSAC("MultiInputPolicy", env, lambda obs: [1, -1], **her).learn(40)._n_updates == 20
    with pytest.raises(ValueError, match="distillation=0"):
        HDSAC("MultiInputPolicy", env, lambda obs: [1, -1], earn_trust=False, **her)


@pytest.mark.parametrize("setting", [{"policy_delay": 0}, {"tau": "0.1"}, {"n_steps": 1.5}])
def test_bad_settings_are_refused(algo, setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        algo("MlpPolicy", ToyEnv(None, ACTIONS), **setting)
