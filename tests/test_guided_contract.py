"""What every guided algorithm promises: on trust, resuming, deploying and bad input."""

import json
import pickle
import threading
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

from sb3_guided import DTDQN, DTPPO, DTSAC, HC51, HDSAC, HeuristicError
from tests.helpers import DEVICES, IMAGE, TINY, ToyEnv, run

ALGOS = [HC51, HDSAC, DTPPO, DTDQN, DTSAC]
every = pytest.mark.parametrize("algo", ALGOS)


def actions_of(algo):
    return spaces.Box(0, 2, (1,)) if algo in (HDSAC, DTSAC) else spaces.Discrete(3)


def one(obs):
    return 1


def make(algo, env=None, heuristic=one, policy="MlpPolicy", **kwargs):
    quick = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0} if algo is DTPPO else TINY | {"train_freq": 8}
    return algo(policy, env or Quiz(algo), heuristic, **quick | kwargs)


class Quiz(ToyEnv):
    """Episodes of one step, which pays for nearness to action 0 where the first number is positive, and else to 2."""

    def __init__(self, algo):
        super().__init__(spaces.Box(-1, 1, (2,)), actions_of(algo), length=1, terminates=True)

    def step(self, action):
        self.reward = -abs(float(np.sum(action)) - right(self.latest))
        return super().step(action)


def right(obs):
    return 0 if obs[0] > 0 else 2


SHOWN = np.random.default_rng(0).uniform(-1, 1, (200, 2)).astype(np.float32)


def error(model, rule=right, scale=1):
    return np.abs(model.predict(scale * SHOWN, deterministic=True)[0].ravel() - [rule(obs) for obs in SHOWN]).mean()


def quick(algo):
    """Settings under which a learner solves the quiz within a few hundred steps."""
    return {"learning_rate": 0.01} | ({"n_epochs": 4} if algo is DTPPO else {"train_freq": 2})


@every
def test_a_good_rule_is_copied_without_any_help_from_the_learner(algo, tmp_path):
    model = make(algo, heuristic=right, learning_rate=0.0, seed=1).learn(400)
    model.save(tmp_path / "model")
    model.policy.save(str(tmp_path / "policy"))
    for each in (model, algo.load(tmp_path / "model"), type(model.policy).load(str(tmp_path / "policy"))):
        assert error(each) < 0.15
    assert model.trust.level > 0 and model.verdict().overrule_rate < 0.5
    model.logger.dump = lambda *_, **__: None  # it would clear the values
    model.dump_logs()
    assert model.logger.name_to_value["guidance/trust"] == model.trust.level


@every
@pytest.mark.parametrize("rule", [lambda obs: 2 - right(obs), lambda obs: 0], ids=["reversed", "half right"])
def test_a_wrong_rule_is_outgrown(algo, rule):
    model = make(algo, heuristic=rule, **quick(algo)).learn(1500)
    assert error(model) < 0.35 and model.verdict().overrule_rate > 0.3


@every
def test_where_a_rule_is_silent_the_learner_decides(algo):
    model = make(algo, heuristic=lambda obs: 0 if obs[0] > 0 else None, **quick(algo)).learn(1000)
    model.policy.rule_copy.dial.rung = 0
    assert error(model) < 0.3


@every
def test_the_length_of_the_run_makes_no_difference(algo):
    found = []
    for budget in (200, 10**7):
        model = make(algo, heuristic=right, **{} if algo is DTSAC else {"compile_updates": False})
        found.append(model.learn(budget, lambda *_, m=model: m.num_timesteps < 150).policy.parameters_to_vector())
    assert np.array_equal(*found)


@every
def test_observations_in_any_units_and_many_envs(algo):
    def far():
        return gym.wrappers.TransformObservation(Quiz(algo), lambda obs: 1e5 * obs, spaces.Box(-1e5, 1e5, (2,)))

    assert error(make(algo, make_vec_env(far, 64), right).learn(640), scale=1e5) < 0.3


def test_statistics_that_the_learner_has_swamped_do_not_blind_the_copy():
    model = make(HC51, heuristic=right, learning_rate=0.0).learn(300)
    model.policy.rule_copy.dial.rung = 0
    model.policy.observe(1e6 * SHOWN)
    assert error(model) < 0.15


def test_a_heuristic_that_had_to_be_passed_again_keeps_its_record(tmp_path):
    lock = threading.Lock()
    model = make(HC51, heuristic=lambda obs: right(obs) + lock.locked(), learning_rate=0.0, seed=1).learn(400)
    model.save(tmp_path / "model")
    loaded = HC51.load(tmp_path / "model", Quiz(HC51), heuristic=model.heuristic).learn(16)
    assert loaded.trust.steps.sum() == 416 and error(loaded) < 0.15


def test_calling_a_ppo_policy_gives_the_actions_of_predict_also_with_frames_stacked_outside_the_normaliser():
    env = VecFrameStack(VecNormalize(make_vec_env(lambda: Quiz(DTPPO))), 2)
    model, obs = make(DTPPO, env, right, learning_rate=0.0).learn(64), th.randn(50, 4)
    model.policy.rule_copy.dial.rung = 0
    assert model.policy(obs, deterministic=True)[0].tolist() == model.predict(obs.numpy(), deterministic=True)[0].tolist()


@pytest.mark.parametrize("algo", [HC51, DTPPO, DTDQN])
def test_advice_is_heard_among_a_thousand_actions(algo):
    envs = [ToyEnv(spaces.Box(-1, 1, (2,)), spaces.Discrete(1000)) for _ in range(2)]
    waiting = {"n_steps": 304} if algo is DTPPO else {"learning_starts": 999}
    assert error(make(algo, envs[0], right, **waiting).learn(300)) < 0.2
    make(algo, envs[1], right, earn_trust=False, schedule_timesteps=10**6, compile_updates=False, **waiting).learn(300)
    assert np.mean(np.array(envs[1].actions) == [right(obs) for obs in envs[1].shown]) > 0.35


@pytest.mark.parametrize("algo", [HC51, HDSAC])
def test_a_rule_that_uses_what_the_policy_cannot_see_is_reported(algo, capsys):
    env = ToyEnv(action_space=actions_of(algo), length=50)
    model = make(algo, env, lambda obs, info: 2 * (info["t"] % 2), gradient_steps=0, verbose=1).learn(2100, log_interval=None)
    assert not model.verdict().copyable and capsys.readouterr().out.endswith(f"{model.verdict()}\n")


def test_a_fixed_schedule_has_no_verdict_and_a_race_has_no_schedule():
    with pytest.raises(ValueError, match="earn_trust=True"):
        make(HC51, earn_trust=False).verdict()
    with pytest.warns(UserWarning, match="guidance_fraction: only the fixed schedule"):
        assert make(HC51, guidance_fraction=0.5).verdict().outcome == "too early"


@every
def test_the_record_stays_with_its_heuristic(algo, tmp_path):
    model = make(algo, heuristic=right).learn(96)
    model.save(tmp_path / "model")
    for heuristic, kept in ((None, 96), (right, 96), (one, 0)):
        loaded = algo.load(tmp_path / "model", Quiz(algo), **{"heuristic": heuristic} if heuristic else {}).learn(16)
        assert loaded.trust.steps.sum() == kept + 16
    algo.load(tmp_path / "model", heuristic=one).save(tmp_path / "swapped")
    assert not algo.load(tmp_path / "swapped").verdict().rule.returns
    assert model.learn(16).trust.steps.sum() == 112
    model.heuristic = one
    assert model.learn(16).trust.steps.sum() == 16


@every
@pytest.mark.parametrize("device", DEVICES)
def test_the_same_seed_gives_the_same_weights(algo, device):
    first, second = (make(algo, heuristic=right, device=device).learn(100).policy.parameters_to_vector() for _ in range(2))
    assert np.array_equal(first, second)


def schedules(model):
    found = {name: getattr(model, name, None) for name in ("guidance_weight", "prefilled")}
    found |= {"trust": model.trust.level, "verdict": model.verdict().rule, "steps": model.trust.steps.tolist()}
    found |= {"support": (model.support.low, model.support.high)} if isinstance(model, HC51) else {}
    return found | ({"sigma": model.critic.mean_sigma.tolist(), "alpha": model._alpha} if isinstance(model, HDSAC) else {})


@every
@pytest.mark.parametrize("reset_num_timesteps", [True, False], ids=["zoo", "python"])
def test_a_resumed_run_goes_on_from_where_it_was(algo, reset_num_timesteps, tmp_path):
    model = make(algo, heuristic=right)
    model.learn(1000, lambda *_: model.num_timesteps < 97).save(tmp_path / "model")
    loaded, seen = algo.load(tmp_path / "model", Quiz(algo)), []
    if algo is not DTPPO:
        model.save_replay_buffer(tmp_path / "buffer")
        loaded.load_replay_buffer(tmp_path / "buffer")
    loaded.learn(900, lambda *_: seen.append(schedules(loaded)), reset_num_timesteps=reset_num_timesteps)
    assert seen == [schedules(model)] and loaded.num_timesteps == (1 if reset_num_timesteps else 98)
    assert (loaded.clock.steps, loaded.clock.length) == (96, 1000)


@every
def test_a_failed_save_leaves_the_previous_files_whole(algo, tmp_path, monkeypatch):
    model = make(algo).learn(32)
    saves = [(model.save, "model.zip")] + ([] if algo is DTPPO else [(model.save_replay_buffer, "buffer.pkl")])
    for save, name in saves:
        save(tmp_path / name.partition(".")[0])
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    def interrupt(_, file, **kwargs):
        file.write(b"half")
        assert all(path.read_bytes() == content for path, content in before.items())  # a kill would come here
        raise KeyboardInterrupt

    monkeypatch.setattr(th, "save", interrupt)
    monkeypatch.setattr(pickle, "dump", interrupt)
    for save, name in saves:
        with pytest.raises(KeyboardInterrupt):
            save(tmp_path / name)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before and len(before) == len(saves)


@every
def test_checkpoints_carry_their_format_and_newer_ones_are_refused(algo, tmp_path):
    make(algo).save(tmp_path / "model")
    assert json.loads(zipfile.ZipFile(tmp_path / "model.zip").read("data"))["checkpoint_format"] == 4
    with pytest.raises(ValueError, match="Upgrade sb3-guided"):
        algo.load(tmp_path / "model", custom_objects={"checkpoint_format": 5})


DEPLOY = """
import pathlib, numpy as np, pytest, sb3_guided
for file in sorted(pathlib.Path().glob("*.zip")):
    name, form = file.stem.split("-")
    algo, env_id = getattr(sb3_guided, name), "Pendulum-v1" if "SAC" in name else "CartPole-v1"
    model = algo.load(file, sb3_guided.envs.gym.make(env_id))
    print(model.predict(np.full(model.observation_space.shape, 0.1), deterministic=True)[0])
    with pytest.raises(sb3_guided.HeuristicError, match="heuristic="):
        model.learn(1)
    algo.load(file, model.env, heuristic=lambda obs: 0).learn(1)
"""


def test_checkpoints_predict_where_the_heuristics_code_is_missing(tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "gone.py").write_text("def rule(obs): return 1\nclass Rule:\n    def __call__(self, obs): return 1")
    monkeypatch.syspath_prepend(tmp_path / "code")
    import gone

    expected = []
    for algo in sorted(ALGOS, key=lambda algo: algo.__name__):
        for form, heuristic in (("class", gone.Rule), ("lambda", lambda obs: gone.rule(obs)), ("path", "gone.rule")):
            model = make(algo, gym.make("Pendulum-v1" if "SAC" in algo.__name__ else "CartPole-v1"), heuristic).learn(32)
            model.save(tmp_path / f"{algo.__name__}-{form}")
            expected.append(str(model.predict(np.full(model.observation_space.shape, 0.1), deterministic=True)[0]))
    assert run("python", "-c", DEPLOY, cwd=tmp_path).stdout.splitlines() == expected


@every
@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (lambda env: 1 / 0, HeuristicError, "ZeroDivisionError"),
        (lambda env: "left", HeuristicError, "not advice"),
        (lambda env: [1.0] * 9, HeuristicError, "shape"),
        (lambda env: setattr(env, "reward", np.nan), ValueError, "reward of NaN"),
        (lambda env: setattr(env, "glitch", np.inf), ValueError, r"observation with obs\[1\] = inf"),
    ],
)
def test_a_fault_stops_at_once_and_the_model_can_be_saved_and_go_on(algo, fault, error, message, tmp_path):
    env = ToyEnv(action_space=actions_of(algo))
    model = make(algo, env, lambda obs: fault(env) if len(env.actions) == 11 else 1)
    with pytest.raises(error, match=message):
        model.learn(100)
    assert len(env.actions) <= 12
    model.save(tmp_path / "model")
    env.reward, env.glitch, env.actions = 0.0, None, [0] * 20
    for each in (model, algo.load(tmp_path / "model", env, heuristic=one)):
        assert np.isfinite(each.learn(48).policy.parameters_to_vector()).all()


@every
@pytest.mark.parametrize("fault", ["reward", "glitch"])
def test_nan_does_not_spoil_the_normalisation(algo, fault):
    toy = ToyEnv(action_space=actions_of(algo), reward=1.0)
    model = make(algo, env := VecNormalize(make_vec_env(lambda: toy))).learn(16)
    setattr(toy, fault, np.nan)
    with pytest.raises(ValueError, match="unharmed"):
        model.learn(48, reset_num_timesteps=False)
    assert (round(env.obs_rms.count), round(env.ret_rms.count)) == (17, 16)
    toy.reward, toy.glitch = 1.0, None
    assert np.isfinite(model.learn(48, reset_num_timesteps=False).policy.parameters_to_vector()).all()


@every
@pytest.mark.parametrize("stacked", [False, True])
def test_whoever_resets_the_env_the_heuristic_sees_where_it_really_is(algo, stacked):
    toy, seen = ToyEnv(action_space=actions_of(algo), length=99), []
    env = VecFrameStack(make_vec_env(lambda: toy), 2) if stacked else make_vec_env(lambda: toy)
    model = make(algo, env, lambda obs, info: seen.append((obs, info["t"])) or None).learn(16).learn(16)
    env.reset()
    model.learn(16, lambda *_: model.num_timesteps != 20 or [env.reset()], reset_num_timesteps=False)
    np.testing.assert_equal([obs for obs, _ in seen], toy.shown)
    assert [t for _, t in seen] == [*range(16), *range(16), *range(4), *range(12)]
    assert algo is DTPPO or (~model.replay_buffer.continues[:47, 0]).nonzero()[0].tolist() == [15, 31, 35]


@every
def test_a_callback_can_copy_the_policy(algo):
    model, copies = make(algo), []
    model.learn(17, lambda *_: copies.append(pickle.loads(pickle.dumps(model.policy))) is None and len(copies) < 2)
    assert model.action_space.contains(copies[-1].predict(np.zeros(2))[0])


class Constant:
    def __init__(self, action=0):
        self.action = action

    def __call__(self, obs):
        return self.action


def test_a_class_that_is_passed_again_keeps_its_arguments_and_a_new_rule_replaces_the_old_advice(tmp_path):
    make(HC51, heuristic=Constant, heuristic_kwargs={"action": 2}).save(tmp_path / "model")
    model = HC51.load(tmp_path / "model", Quiz(HC51), heuristic=Constant).learn(8)
    assert model.replay_buffer.advice.sum(axis=(0, 1)).tolist() == [0, 0, 8]
    model.heuristic, model.heuristic_kwargs = one, None
    model.restart_schedules()
    assert model.learn(8).replay_buffer.advice.sum(axis=(0, 1)).tolist() == [0, 8, 0]


@every
def test_the_wrong_kind_of_action_space_names_the_right_algorithm(algo):
    unfit = {DTDQN: spaces.MultiDiscrete([2, 2]), HC51: spaces.Box(0, 1, (1,)), DTPPO: spaces.Tuple([spaces.Discrete(2)])}
    with pytest.raises(ValueError, match=r"For a Box use HDSAC.* MultiDiscrete or MultiBinary ones use HC51"):
        make(algo, ToyEnv(action_space=unfit.get(algo, spaces.Discrete(2))))


@pytest.mark.parametrize("algo", [HC51, DTPPO, DTDQN])
def test_actions_that_start_elsewhere_work_or_are_refused_with_the_wrapper(algo):
    env = ToyEnv(action_space=spaces.Discrete(3, start=-1))
    if algo is HC51:
        make(algo, env).learn(50)
        assert set(env.actions) == {-1, 0, 1}
    else:
        with pytest.raises(ValueError, match="TransformAction"):
            make(algo, env)


@every
def test_a_misspelt_hyperparameter_gets_the_nearest_name(algo, tmp_path):
    with pytest.raises(TypeError, match="Did you mean 'learning_rate'"):
        make(algo, learnig_rate=0.1)
    make(algo).save(tmp_path / "model")
    with pytest.raises(TypeError, match="Did you mean 'heuristic'"):
        algo.load(tmp_path / "model", heuristik=one)


@every
@pytest.mark.parametrize("kind", ["images", "stacked", "dict"])
def test_the_heuristic_sees_raw_observations_behind_any_wrapper(algo, kind):
    space = {"images": IMAGE, "dict": spaces.Dict({"a": spaces.Box(5, 9, (2,)), "b": spaces.Discrete(4)})}.get(kind)
    toy, seen = ToyEnv(space, actions_of(algo)), []
    env = make_vec_env(lambda: toy)
    env = env if kind == "dict" else VecFrameStack(env, 2)
    env = env if kind == "images" else VecNormalize(env, norm_obs_keys=["a"] if kind == "dict" else None)
    policy = {"images": "CnnPolicy", "dict": "MultiInputPolicy"}.get(kind, "MlpPolicy")
    assert make(algo, env, seen.append, policy).learn(32)._n_updates > 0
    assert len(seen) >= 16
    np.testing.assert_equal(seen, toy.shown[: len(seen)])


@every
def test_subprocess_envs_pass_their_infos(algo):
    forked = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    env, times = make_vec_env(lambda: ToyEnv(action_space=actions_of(algo)), 2, **forked), []
    make(algo, env, lambda obs, info: times.append(info["t"])).learn(32)
    env.close()
    assert times[:16:2] == [0, 1, 2, 3, 4, 5, 6, 0]
