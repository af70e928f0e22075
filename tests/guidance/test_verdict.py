import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from sb3_guided import DTDQN, DTPPO, HC51, HDSAC, HeuristicError, check_heuristic
from sb3_guided.guidance.verdict import Likeness, Score, Verdict
from tests.helpers import IMAGE, TINY, ToyEnv


def test_the_interval_is_students():
    assert Score((1.0, 2.0, 3.0)).interval == pytest.approx((-0.48414, 4.48414), abs=1e-4)


@pytest.mark.parametrize(
    ("policy", "rule", "outcome"),
    [
        ((5, 6, 7), (1, 2, 3), "better"),
        ((1, 2, 3), (5, 6, 7), "worse"),
        ((3, 4, 5), (1, 2, 3), "level"),  # t is 2.45, and 2.78 is needed
        ((500,) * 3, (500,) * 3, "level"),
        ((500,) * 3, (9,) * 3, "better"),
        ((500, 500), (1, 2, 3), "too early"),
        ((), (), "too early"),
    ],
)
def test_outcomes(policy, rule, outcome):
    verdict = Verdict(Score(policy), Score(rule))
    assert verdict.outcome == outcome and ("too thin" in str(verdict)) == (outcome == "too early")


def test_the_summary_has_the_figures_and_names_a_rule_that_cannot_be_copied():
    text = str(Verdict.of((5, 6, 7), (1, 2, 3), Likeness(5000, 100, 40, 25), per_step=False))
    assert "6 (95% interval 3.516 to 8.484), over 3 episodes" in text
    assert "overrules the rule on 25%" in text and "cannot be copied" in text and "misses 40%" in text


def test_the_summary_has_no_exponents_and_no_interval_from_two_episodes():
    text = str(Verdict(Score((53_120.0,)), Score((1000.0, 90_000.0))))
    assert "53,120, over 1 episode\n" in text and "45,500, over 2 episodes" in text and "verdict(env)" in text


def test_pairs_tell_a_small_lead_among_large_differences_between_episodes():
    policy, rule = Score((11, 52, 103)), Score((9, 50, 100))
    assert Verdict(policy, rule).outcome == "level"
    assert Verdict(rule, policy, paired=True).outcome == "worse" and Verdict(rule, rule, paired=True).outcome == "level"
    paired = Verdict(policy, rule, paired=True)
    assert paired.outcome == "better" and "lead: 2.333 (95% interval 0.8991 to 3.768)" in str(paired)


def lean(obs):
    return int(obs[2] > 0)


@pytest.mark.parametrize("earn_trust", [True, False])
def test_with_an_env_a_loaded_model_plays_the_same_episodes_as_its_rule(tmp_path, earn_trust):
    model = HC51("MlpPolicy", "CartPole-v1", lean, earn_trust=earn_trust, **TINY).learn(100)
    model.save(tmp_path / "model")
    verdict = HC51.load(tmp_path / "model").verdict("CartPole-v1", n_episodes=4, seed=7)
    assert verdict.paired and verdict.rule.returns == check_heuristic(lean, "CartPole-v1", n_episodes=4, seed=7).returns
    assert verdict.policy.returns == check_heuristic(model, "CartPole-v1", n_episodes=4, seed=7).returns


def test_the_policy_sees_what_vec_normalize_would_show_it():
    normalizer, env = (
        VecNormalize(make_vec_env(lambda: ToyEnv(None, spaces.Box(0, 9, (1,))))),
        ToyEnv(None, spaces.Box(0, 9, (1,))),
    )
    model = HDSAC("MlpPolicy", normalizer, lambda obs: obs[0], **TINY).learn(100)
    model.verdict(env, n_episodes=1)
    assert env.actions[-1] == pytest.approx(model.predict(normalizer.normalize_obs(env.shown[-1]), deterministic=True)[0])


@pytest.mark.parametrize(("algo", "settings"), [(HC51, TINY), (DTDQN, TINY), (DTPPO, {})])
@pytest.mark.parametrize("legal", range(3))
def test_the_policy_heeds_masks(algo, settings, legal):
    env = ToyEnv()
    env.action_masks = lambda: np.arange(3) == legal
    algo("MlpPolicy", env, lambda obs: None, **settings).verdict(env, n_episodes=1)
    assert set(env.actions) == {legal}


@pytest.mark.parametrize(
    ("policy", "observations", "actions"),
    [("CnnPolicy", IMAGE, None), ("MultiInputPolicy", spaces.Dict(image=IMAGE), spaces.MultiBinary(2))],
)
def test_a_match_on_images(policy, observations, actions):
    env = ToyEnv(observations, actions, reward=2.0)
    assert HC51(policy, env, lambda obs: None, buffer_size=100).verdict(env, n_episodes=3).policy.returns == (14,) * 3


def test_what_a_match_cannot_play_is_refused():
    model = HC51("MlpPolicy", VecFrameStack(make_vec_env("CartPole-v1"), 2), lean, **TINY)
    with pytest.raises(TypeError, match="one Gymnasium env"):
        model.verdict(model.env)
    with pytest.raises(ValueError, match="Wrap it as for training"):
        model.verdict(gym.make("CartPole-v1"))
    with pytest.raises(HeuristicError, match="no rule to play against"):
        HC51("MlpPolicy", "CartPole-v1", **TINY).verdict("CartPole-v1")


def test_a_rule_that_holds_an_env_plays_in_that_one_only():
    env = gym.make("CartPole-v1")
    model = HC51("MlpPolicy", env, lambda obs: int(env.unwrapped.state[2] > 0), **TINY)
    assert model.verdict(env, n_episodes=3).rule.mean > 20
    with pytest.raises(ValueError, match="holds another env"):
        model.verdict("CartPole-v1")


def test_a_match_needs_the_vec_normalize_that_a_model_trained_under(tmp_path):
    HC51("MlpPolicy", VecNormalize(make_vec_env("CartPole-v1")), lean, **TINY).learn(30).save(tmp_path / "model")
    with pytest.raises(ValueError, match="under VecNormalize"):
        HC51.load(tmp_path / "model").verdict("CartPole-v1")


def test_training_goes_on_with_new_episodes_after_a_match_in_its_env():
    model, starts = HC51("MlpPolicy", env := ToyEnv(), lambda obs: 0, **TINY), set()
    for _ in range(3):
        model.learn(4, reset_num_timesteps=False).verdict(env, n_episodes=1)
        starts.add(float(env.latest[0]))
    assert len(starts) == 3


def test_episodes_that_are_cut_off_count_in_the_monitors_rewards_like_the_others():
    env = gym.wrappers.TransformReward(Monitor(ToyEnv(reward=1.0)), lambda reward: 100 * reward)
    assert [check_heuristic(lambda obs: 0, env, max_episode_steps=limit).mean_return for limit in (5, 9)] == [5, 7]


def test_a_match_that_fails_leaves_the_envs_random_numbers_as_they_were():
    model, env = HC51("MlpPolicy", ToyEnv(), lambda obs: 1 // 0, **TINY), ToyEnv()
    generator = env.np_random
    with pytest.raises(HeuristicError, match="ZeroDivisionError"):
        model.verdict(env)
    assert env.np_random is generator
