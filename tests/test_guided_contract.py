"""What every guided algorithm promises: on trust, resuming, deploying and bad input."""

import json
import pickle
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
SCHEDULED = ALGOS[:-1]
every = pytest.mark.parametrize("algo", ALGOS)
scheduled = pytest.mark.parametrize("algo", SCHEDULED)


def actions_of(algo):
    return spaces.Box(0, 2, (1,)) if algo in (HDSAC, DTSAC) else spaces.Discrete(3)


def one(obs):
    return 1


def make(algo, env=None, heuristic=one, policy="MlpPolicy", **kwargs):
    quick = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0} if algo is DTPPO else TINY | {"train_freq": 8}
    quick = quick | ({"prefill_steps": 16} if algo is DTSAC else {})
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


def listening(algo):
    """Settings under which the agent learns nothing, so that its actions show only the advice."""
    own = {DTPPO: {"n_steps": 1000, "batch_size": 100}, DTSAC: {"prefill_steps": 600}}.get(algo, {"learning_starts": 1000})
    return own | ({} if algo is DTSAC else {"schedule_timesteps": 10**6})


@every
def test_good_advice_earns_trust_and_is_followed(algo):
    env = Quiz(algo)
    model = make(algo, env, right, **listening(algo)).learn(600)
    errors = np.abs(np.ravel(env.actions) - [right(obs) for obs in env.shown])
    assert model.trust.level == 1 and errors[300:600].mean() < 0.4
    model.logger.dump = lambda *_, **__: None  # it would clear the values
    model.dump_logs()
    assert model.logger.name_to_value["guidance/trust"] == 1


@every
def test_reversed_advice_is_dropped_early_unless_the_schedule_is_fixed(algo):
    for earn_trust, low, high in ((True, 0.7, 1.2), (False, 1.6, 2)):
        env = Quiz(algo)
        model = make(algo, env, lambda obs: 2 - right(obs), earn_trust=earn_trust, **listening(algo)).learn(600)
        assert low < np.abs(np.ravel(env.actions) - [right(obs) for obs in env.shown])[100:600].mean() <= high
        assert model.trust.failed if earn_trust else model.trust is None


@scheduled
def test_half_right_advice_is_dropped_where_it_is_wrong(algo):
    env = Quiz(algo)
    trust = make(algo, env, lambda obs: 0, **listening(algo)).learn(1000).trust
    region = trust.bad_regions[0]
    assert trust.lead > 1 and (region.feature, region.above) == (0, False) and abs(region.threshold) < 0.5


@every
@pytest.mark.parametrize("device", DEVICES)
def test_the_same_seed_gives_the_same_weights(algo, device):
    first, second = (make(algo, heuristic=right, device=device).learn(100).policy.parameters_to_vector() for _ in range(2))
    assert np.array_equal(first, second)


def schedules(model):
    found = {
        name: getattr(model, name, None)
        for name in ("exploration_rate", "guidance_weight", "_handed_over", "_waited", "prefilled")
    }
    found |= {"trust": model.trust.level, "lead": model.trust.lead}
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
    assert algo is DTSAC or (loaded.clock.steps, loaded.clock.length) == (96, 1000)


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
    assert json.loads(zipfile.ZipFile(tmp_path / "model.zip").read("data"))["checkpoint_format"] == 1
    with pytest.raises(ValueError, match="Upgrade sb3-guided"):
        algo.load(tmp_path / "model", custom_objects={"checkpoint_format": 2})


DEPLOY = """
import pathlib, numpy as np, pytest, sb3_guided
for file in sorted(pathlib.Path().glob("*.zip")):
    name, form = file.stem.split("-")
    algo, env_id = getattr(sb3_guided, name), "Pendulum-v1" if "SAC" in name else "CartPole-v1"
    model = algo.load(file, sb3_guided.envs.gym.make(env_id))
    print(model.predict(np.full(model.observation_space.shape, 0.1), deterministic=True)[0])
    if name != "DTSAC":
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
    ],
)
def test_a_fault_stops_at_once_and_the_model_can_be_saved_and_go_on(algo, fault, error, message, tmp_path):
    env = ToyEnv(action_space=actions_of(algo))
    model = make(algo, env, lambda obs: fault(env) if len(env.actions) == 11 else 1)
    with pytest.raises(error, match=message):
        model.learn(100)
    assert len(env.actions) <= 12
    model.save(tmp_path / "model")
    env.reward, env.actions = 0.0, [0] * 20
    for each in (model, algo.load(tmp_path / "model", env, heuristic=one)):
        assert np.isfinite(each.learn(48).policy.parameters_to_vector()).all()


@every
def test_a_nan_reward_does_not_spoil_the_normalisation(algo):
    toy = ToyEnv(action_space=actions_of(algo), reward=np.nan)
    model = make(algo, VecNormalize(make_vec_env(lambda: toy)))
    with pytest.raises(ValueError, match="reward of NaN"):
        model.learn(48)
    toy.reward = 1.0
    assert np.isfinite(model.learn(48, reset_num_timesteps=False).policy.parameters_to_vector()).all()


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
    other, remedy = (HC51, "HC51") if algo in (HDSAC, DTSAC) else (HDSAC, "HDSAC")
    with pytest.raises(ValueError, match=remedy):
        make(algo, Quiz(other))
    with pytest.raises(ValueError, match="MultiDiscrete"):
        make(algo, ToyEnv(action_space=spaces.MultiDiscrete([2, 2])))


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
