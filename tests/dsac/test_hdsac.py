import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from torch.nn.utils import prune
from torch.testing import assert_close

from sb3_guided import DSAC, DTSAC, HDSAC, HeuristicError
from tests.helpers import TINY, Counter, ToyEnv

ACTIONS = spaces.Box(15, 30, (1,))
PAPER = TINY | {"blend": True, "guided_acting": False, "distillation": 0, "final_guidance_weight": 1.0}


def toy(**kwargs):
    return ToyEnv(None, ACTIONS, **kwargs)


def test_the_heuristic_plays_the_warm_up_and_then_a_falling_share():
    env = toy()
    HDSAC(
        "MlpPolicy", env, lambda obs: 22.5, earn_trust=False, advice_noise=0, guidance_fraction=0.5, gradient_steps=0, **TINY
    ).learn(800)
    followed = np.concatenate(env.actions) == 22.5
    assert followed[:20].all() and not followed[400:].any()
    assert followed[:400].reshape(2, -1).mean(axis=1) == pytest.approx([0.75, 0.25], abs=0.1)


def test_each_transition_keeps_its_advice_on_the_raw_observation():
    env = VecNormalize(make_vec_env(toy, 2))
    buffer = HDSAC("MlpPolicy", env, lambda obs: 3 * obs[0] if obs[1] > 7 else None, **TINY).learn(24).replay_buffer
    obs, advice = buffer.observations[:12], buffer.advice[:12]
    given = obs[..., 1] > 7
    assert_close(advice, np.stack([given * (3 * obs[..., 0] - 22.5) / 7.5, given], axis=-1))


def test_distillation_moves_the_advice_into_the_actor():
    env = toy()
    model = HDSAC(
        "MlpPolicy", env, lambda obs: 27, earn_trust=False, learning_rate=1e-2, guidance_fraction=99, distillation=30, **TINY
    ).learn(150)
    model.heuristic = None
    assert model.predict(env.latest, deterministic=True)[0] == pytest.approx(27, abs=1)


def test_without_guidance_it_is_dsac():
    guided = HDSAC("MlpPolicy", toy(), lambda obs: 27, earn_trust=False, guided_acting=False, distillation=0, **TINY).learn(40)
    assert_close(guided.policy.state_dict(), DSAC("MlpPolicy", toy(), **TINY).learn(40).policy.state_dict(), atol=0, rtol=0)


def test_guidance_goes_on_after_loading(tmp_path):
    model = HDSAC("MlpPolicy", toy(length=10), lambda obs: 20, earn_trust=False, guidance_fraction=1, gradient_steps=0, **TINY)
    model.learn(1000, StopTrainingOnMaxEpisodes(50)).save(tmp_path / "model")
    assert HDSAC.load(tmp_path / "model", toy()).learn(100).guidance_weight == pytest.approx(0.4, abs=0.005)


def test_the_published_blend_acts_from_the_first_step():
    env = toy()
    HDSAC("MlpPolicy", env, lambda obs: 29, **PAPER | {"learning_starts": 200}).learn(200)
    assert np.median(env.actions) == pytest.approx(29, abs=0.5)


def test_exploration_keeps_to_the_scale_of_the_advice_and_widens_where_nothing_there_matters():
    class Orders(ToyEnv):
        def step(self, action):
            self.reward = -abs(action[0] - 3 * self.latest[0]) * self.matters
            return super().step(action)

    largest = []
    for Orders.matters in (1, 0):
        env = Orders(None, spaces.Box(0, 3200, (1,)))
        HDSAC("MlpPolicy", env, lambda obs: 3 * obs[0], gradient_steps=0, **TINY).learn(600)
        largest.append(np.max(env.actions))
    assert largest[0] < 200 and largest[1] > 2000


def test_the_copy_finds_the_few_inputs_that_the_rule_reads():
    space = spaces.Box(-1, 1, (60,), seed=0)
    env = gym.wrappers.TransformObservation(gym.make("Pendulum-v1"), lambda obs: space.sample(), space)
    model = HDSAC("MlpPolicy", env, lambda obs: [obs[0] * obs[1]], gradient_steps=0, seed=0).learn(1000)
    lengths = model.policy.rule_copy.net[0].weight.norm(dim=0)
    assert lengths[:2].min() > 10 * lengths[2:].median()


def test_a_pruned_copy_trains_on():
    model = HDSAC("MlpPolicy", "Pendulum-v1", lambda obs: [obs[0]], gradient_steps=0, seed=0).learn(50)
    layer = prune.l1_unstructured(model.policy.rule_copy.net[0], "weight", 0.5)
    before = layer.weight_orig.detach().clone()
    model.learn(100, reset_num_timesteps=False)
    assert not layer.weight_orig.equal(before)


def test_the_window_takes_in_advice_that_comes_late():
    env = ToyEnv(None, spaces.Box(0, 3000, (1,)), length=10**6)
    model = HDSAC("MlpPolicy", env, lambda obs, info: 3000 if info["t"] < 300 else 500, gradient_steps=0, **TINY).learn(290)
    assert model.policy.rule_copy.window_radius < 0.02
    assert model.learn(200, reset_num_timesteps=False).policy.rule_copy.window_radius == 1


@pytest.mark.parametrize("algo", [HDSAC, DTSAC])
def test_no_action_departs_further_from_the_advice_than_allowed(algo):
    env, limit = ToyEnv(None, spaces.Box(295, 330, (2,))), [0.3, 2.0]
    model = algo("MlpPolicy", env, lambda obs: 295 + 3 * obs if obs[0] < 8 else None, max_departure=limit, **TINY).learn(200)
    shown, actions = np.array(env.shown), np.array(env.actions)
    advised, departures = shown[:, 0] < 8, np.abs(actions - (295 + 3 * shown))
    assert (departures[advised] <= limit).all() and departures[advised].max(axis=0) == pytest.approx(limit, abs=1e-3)
    assert departures[~advised].max() > 5
    assert model.policy.unscale_action(model.replay_buffer.actions[:200, 0]) == pytest.approx(actions, abs=1e-3)
    copied, free = (
        model.predict(shown[shown[:, 0] < 7], deterministic=True)[0] for model.policy.rule_copy.dial.rung in (0, 3)
    )
    assert np.abs(free - copied).max(axis=0) == pytest.approx(limit, abs=1e-3)


@pytest.mark.parametrize(
    "setting",
    [
        {"max_departure": -1},
        {"max_departure": [1, 2]},
        {"max_departure": 1, "blend": True},
        {"max_departure": 1, "earn_trust": False},
    ],
)
def test_a_limit_that_cannot_be_kept_is_refused(setting):
    with pytest.raises(ValueError, match="max_departure"):
        HDSAC("MlpPolicy", toy(), lambda obs: 20, **setting)


def test_a_limit_given_to_load_holds_at_once(tmp_path):
    HDSAC("MlpPolicy", toy(), lambda obs: 16, gradient_steps=0, **TINY).learn(100).save(tmp_path / "model")
    model = HDSAC.load(tmp_path / "model", max_departure=0.01)
    model.policy.rule_copy.dial.rung, model.policy.rule_copy.window_radius[:] = 3, 1
    assert model.predict(np.full((50, 2), 7.0))[0] == pytest.approx(16, abs=0.05)


def test_a_lasting_blend_is_what_predict_returns(tmp_path):
    HDSAC("MlpPolicy", toy(), lambda obs: 3 * obs[0], **PAPER).learn(24).save(tmp_path / "model")
    model = HDSAC.load(tmp_path / "model")
    assert model.predict(np.array([6.0, 0]), deterministic=True)[0] == pytest.approx([18])
    assert model.predict(np.array([[6.0, 0], [7, 0]]), deterministic=True)[0][:, 0] == pytest.approx([18, 21])


@pytest.mark.parametrize(
    ("normalize", "heuristic"), [(True, lambda obs: 20), (False, lambda obs, info: 20), (False, Counter())]
)
def test_predict_refuses_a_blend_that_it_cannot_make(normalize, heuristic):
    env = VecNormalize(make_vec_env(toy), norm_obs=normalize)
    with pytest.raises(HeuristicError, match="final_guidance_weight=0"):
        HDSAC("MlpPolicy", env, heuristic, **PAPER).learn(2).predict(env.reset())


def test_blending_is_refused_with_gsde():
    with pytest.raises(ValueError, match="use_sde=False"):
        HDSAC("MlpPolicy", toy(), lambda obs: 20, blend=True, use_sde=True)


@pytest.mark.parametrize(("n_envs", "trained", "weight"), [(1, False, 1), (10, False, 1), (1, True, 0)])
def test_only_an_untrained_actor_gets_a_head_start_however_many_envs_there_are(n_envs, trained, weight):
    env = make_vec_env(
        lambda: gym.wrappers.TransformReward(gym.make("MountainCarContinuous-v0", 200), lambda r: r - 1), n_envs
    )
    model = HDSAC("MlpPolicy", env, lambda obs: 0.0, gradient_steps=0, **TINY)  # doing nothing costs the least
    if trained:
        model.set_parameters(model.get_parameters())
    assert model.learn(200 * max(n_envs, 2))._pull_weight == weight
