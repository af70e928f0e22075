import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecCheckNan, VecNormalize

from sb3_guided import C51, DTPPO, HC51, HDSAC, export
from sb3_guided.guidance.logs import read_log
from tests.helpers import IMAGE, TINY, ToyEnv
from tests.test_guided_contract import ALGOS, SHOWN, Quiz, error, make, right

SPACES = spaces.Box(-9, 9, (2,)), spaces.Discrete(3)
CLEAN = """episode,obs_0,obs_1,action_0,reward,terminated
a,0.5,1,2,1.5,False
a,-1,2,0,2,True
b,3,4.25,1,4,False
b,5,6,1,8,False
"""
FORMS = {
    "clean": CLEAN,
    "european": CLEAN.replace(",", ";").replace(".", ","),
    "spreadsheet": "\ufeffShift log\r\n,,,,,\r\n" + CLEAN.replace("False", "FALSE").replace("\n", "\r\n,,,,,\r\n"),
    "typed": CLEAN.replace("obs_", "Obs ").replace("action_0", "ACTION").replace(",", ", ") + "\n\n",
    "title of two lines": '"Shift log\nMarch",,\n' + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
}


def check(log):
    assert log.obs.tolist() == [[0.5, 1], [-1, 2], [3, 4.25], [5, 6]] and log.actions.tolist() == [2, 0, 1, 1]
    assert log.rewards.tolist() == [1.5, 2, 4, 8] and log.ends.tolist() == [False, True, False, True]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "log.csv").write_text(CLEAN)
    return tmp_path / "log.csv"


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_a_clean_one(form, file):
    file.write_bytes(FORMS[form].encode())
    check(read_log(file, *SPACES))


def test_a_long_file_is_read_in_pieces_that_do_not_show(file, monkeypatch):
    monkeypatch.setattr("sb3_guided.guidance.log_files.CHUNK_ROWS", 3)
    for first, second in (("45123.000012", "45123.000023"), ("warm-up", "7"), ("1.1", "1.10")):
        file.write_text(CLEAN.replace("\na,", f"\n{first},").replace("\nb,", f"\n{second},").replace("True", "False"))
        check(read_log(file, *SPACES))
    for cell, message in (("six", "six in the column 'obs_1'"), ("1.234", "its point could mark"), ("6;6", "more cells")):
        file.write_text(FORMS["european"].replace(";6;", f";{cell};").replace("4,25", "4,125"))
        with pytest.raises(ValueError, match=f"Row 5 .*{message}"):
            read_log(file, *SPACES)


def test_observations_come_whole_or_are_refused(file):
    file.write_text("obs_0,obs_1,action_0\n300,0.123456789012,1\n")
    assert read_log(file, spaces.Box(0, 999, (2,), np.float64), SPACES[1]).obs.tolist() == [[300, 0.123456789012]]
    with pytest.raises(ValueError, match=r"Row 2 .* must fit uint8"):
        read_log(file, spaces.Box(0, 255, (2,), np.uint8), SPACES[1])


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("action_0", pd.Categorical(["2", None, "1", "1"]), "Row 1 .* must be a number"),
        ("episode", ["a", "a", None, "b"], "Row 2 .* needs its episode"),
        ("obs_1", pd.date_range("2020-01-01", periods=4), "Row 0 .* must be a number"),
        ("obs_1", [[1.0], [2.0], [3.0], [4.0, 5.0]], "Row 3 .* shape"),
    ],
)
def test_a_fault_in_a_parquet_file_names_its_row(name, cells, message, file, tmp_path):
    pd.read_csv(file).assign(**{name: cells}).to_parquet(tmp_path / "log.parquet")
    with pytest.raises(ValueError, match=message):
        read_log(tmp_path / "log.parquet", *SPACES)


def test_nested_lists_in_a_parquet_file_are_matrices_or_images(tmp_path):
    def read(cells, shape):
        pd.DataFrame({"obs": cells, "action": [0] * len(cells)}).to_parquet(tmp_path / "log.parquet")
        return read_log(tmp_path / "log.parquet", spaces.Box(0, 99, shape), spaces.Discrete(2)).obs

    images = np.arange(48.0).reshape(2, 3, 2, 4)
    assert np.array_equal(read(images[:, 0].tolist(), (2, 4)), images[:, 0])
    assert np.array_equal(read(images.tolist(), (2, 4, 3)), images.transpose(0, 2, 3, 1))
    with pytest.raises(ValueError, match="have the shape"):
        read(images[:, 0].tolist(), (4, 2))
    with pytest.raises(ValueError, match=r"(?s)Row 1 .* shape"):
        read([[[1, 2], [3, 4]], [[1, 2], [3]]], (2, 2))


def test_other_sources_and_names(file, tmp_path):
    table = pd.read_csv(file)
    table.to_parquet(tmp_path / "log.parquet")
    arrays = {"observations": table[["obs_0", "obs_1"]].to_numpy(), "actions": table.action_0, "rewards": table.reward}
    np.savez(tmp_path / "log.npz", **arrays, terminals=table.terminated)
    for source in (table, tmp_path / "log.parquet", str(tmp_path / "log.npz"), arrays | {"episode": [1, 1, 2, 2]}):
        check(read_log(source, *SPACES))
    table.rename(columns={"obs_0": "Level", "obs_1": "flow", "action_0": "pump"}).to_csv(file)
    check(read_log(file, *SPACES, {"obs": ["level", "flow"], "action": "pump"}))


def test_a_saved_replay_buffer_gives_actions_in_the_envs_units(tmp_path):
    env = make_vec_env(ToyEnv, 2, env_kwargs={"action_space": spaces.Box(15, 30, (1,)), "length": 3})
    SAC("MlpPolicy", env, **TINY).learn(8).save_replay_buffer(tmp_path / "buffer")
    log = read_log(tmp_path / "buffer.pkl", env.observation_space, env.action_space)
    assert log.actions == pytest.approx(np.concatenate(env.get_attr("actions")))
    assert log.ends.tolist() == [False, False, True, True] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4.25", "", "Row 4 .* nan in the column 'obs_1'"),
        ("4.25", "high", "Row 4 .* high in the column 'obs_1'"),
        ("4.25", '"1,250"', "decimals or thousands"),
        (",1,8", ",3,8", "Row 5 .* 3 in the column 'action_0': it must be a whole number from 0 to 2"),
        (CLEAN.partition("\n")[2], "", "no rows below its header"),
        ("obs_1", "speed", "has 2 numbers for obs, and the demonstrations have 1"),
        ("terminated", "done", "Say which"),
        ("action_0", "pump", "No line .* 'action_0'"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message, file):
    file.write_text(CLEAN.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_log(file, *SPACES)


def test_the_learner_replays_the_log_for_good_and_no_return_crosses_an_episodes_end(file):
    model = HC51("MlpPolicy", ToyEnv(SPACES[0]), demonstrations=file, gamma=0.5, **TINY | {"buffer_size": 10}).learn(40)
    batch = model.replay_buffer.sample(400)
    columns = (batch.observations[:, 0], batch.rewards[:, 0], batch.dones[:, 0], batch.next_observations[:, 0])
    assert {*zip(*(column[300:].tolist() for column in columns), strict=True)} == {
        (0.5, 2.5, 1, -1),
        (-1, 2, 1, -1),
        (3, 4, 0, 5),
    }
    assert model.num_timesteps == 40


@pytest.mark.parametrize("algo", ALGOS)
def test_the_policy_acts_as_the_log_does_before_any_step_and_goes_on_without_it(algo, tmp_path):
    model = make(
        algo, heuristic=None, demonstrations={"obs": SHOWN, "action": [right(obs) for obs in SHOWN]}, learning_rate=0.0
    )
    assert error(model) < 0.1 and model.num_timesteps == 0
    model.learn(64).save(tmp_path / "model")
    assert algo.load(tmp_path / "model", Quiz(algo)).learn(64).verdict().rule.mean > -0.3


@pytest.mark.parametrize("algo", [HDSAC, DTPPO])
def test_a_log_goes_with_a_rule_and_with_vec_normalize(algo):
    env = VecNormalize(make_vec_env(lambda: Quiz(algo)))
    model = make(algo, env, right, demonstrations={"obs": SHOWN, "action": [right(obs) for obs in SHOWN]}).learn(48)
    model.policy.rule_copy.dial.rung = 0
    assert np.abs(model.predict(env.normalize_obs(SHOWN), deterministic=True)[0].ravel() - [*map(right, SHOWN)]).mean() < 0.2


def test_another_log_or_a_rule_starts_a_new_record(tmp_path):
    def log(rule):
        return {"obs": SHOWN, "action": [rule(obs) for obs in SHOWN]}

    def wrong(obs):
        return 2 - right(obs)

    make(HC51, heuristic=None, demonstrations=log(right), learning_rate=0.0).learn(16).save(tmp_path / "model")
    same, ruled, other = (
        HC51.load(tmp_path / "model", Quiz(HC51), **given).learn(8)
        for given in ({"demonstrations": log(right)}, {"heuristic": wrong}, {"demonstrations": log(wrong)})
    )
    assert [model.trust.steps.sum() for model in (same, ruled, other)] == [24, 8, 8]
    other.policy.rule_copy.dial.rung = 0
    assert error(other, wrong) < 0.1


def test_the_copy_of_a_log_follows_a_normaliser_that_moves(tmp_path):
    env, narrow = VecCheckNan(VecNormalize(make_vec_env(lambda: Quiz(HC51)))), 0.2 * SHOWN + 0.1
    model = make(HC51, env, None, demonstrations={"obs": narrow, "action": [right(obs) for obs in narrow]}, gradient_steps=0)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        export(HC51.load(tmp_path / "model"), tmp_path / "policy.pt2")
    model.learn(400).policy.rule_copy.dial.rung = 0
    assert (model.predict(env.venv.normalize_obs(narrow), deterministic=True)[0] == [*map(right, narrow)]).mean() > 0.9


def test_images_and_goal_keys_come_back_from_a_buffer_as_the_env_gave_them():
    env = ToyEnv(spaces.Dict({"observation": spaces.Box(0, 1, (2,)), "view": IMAGE}))
    log = read_log(C51("MultiInputPolicy", env, **TINY).learn(4).replay_buffer, env.observation_space, env.action_space)
    np.testing.assert_equal(log.obs, {key: np.array([obs[key] for obs in env.shown]) for key in log.obs})


@pytest.mark.filterwarnings("ignore::UserWarning")  # Minari asks for an author, a description and more
def test_a_minari_dataset_is_read_as_it_is_or_by_its_id(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    steps = {"actions": np.array([1, 2]), "rewards": [3.0, 4.0], "terminations": [False, True], "truncations": [False, False]}
    episodes = [
        minari.data_collector.EpisodeBuffer(observations=np.float32([[x, 5], [x, 6], [x, 7]]), **steps) for x in (8, 9)
    ]
    env = ToyEnv()
    both = env.observation_space, env.action_space
    dataset = minari.create_dataset_from_buffers("toy/log-v0", episodes, observation_space=both[0], action_space=both[1])
    for source in (dataset, "minari:toy/log-v0"):
        log = read_log(source, *both)
        assert log.obs.tolist() == [[8, 5], [8, 6], [9, 5], [9, 6]] and log.actions.tolist() == [1, 2, 1, 2]
        assert log.rewards.tolist() == [3, 4, 3, 4] and log.ends.tolist() == log.terminated.tolist() == [False, True] * 2
