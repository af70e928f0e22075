"""What a release wrote must open in every later one. Never regenerate the files in tests/stored/."""

import warnings

import gymnasium as gym
import numpy as np
import pytest

from sb3_guided import C51, HC51, IRCRReplayBuffer, RRDReplayBuffer
from sb3_guided.study.model import Result, Run, Task
from sb3_guided.study.store import Store
from tests.helpers import ROOT, run
from tests.stored import cases

STORED = ROOT / "tests" / "stored" / "0.1.0"


def test_a_checkpoint_and_its_buffer_predict_and_train_on():
    model = HC51.load(STORED / "hc51.zip", gym.make("CartPole-v1"))
    atoms, probs = model.return_distribution([0, 0, 0.1, 0])
    assert probs @ atoms == pytest.approx([29.1446, 51.2195], abs=1e-3)
    model.load_replay_buffer(STORED / "replay_buffer.pkl")
    assert model.replay_buffer.rewards.sum() == model.replay_buffer.advice.sum() == 200
    assert model.learn(4, reset_num_timesteps=False).trust.level == 0  # the rule starts with no record
    assert not (model.normalize_observations or model.policy.scalers())


@pytest.mark.parametrize("name", cases.CASES)
def test_every_kind_of_file_opens_whole_trains_on_and_saves_again(name, tmp_path):
    folder, algo = STORED / "every_kind", cases.CASES[name][0]
    expected, shown = np.load(folder / "expected.npz"), cases.observations(name)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Could not deserialize")
        model = algo.load(folder / f"{name}.zip", cases.Task(name))
    actions, weights = cases.outputs(model, shown)
    assert actions == pytest.approx(expected[f"{name}/actions"], abs=1e-5)
    assert weights == pytest.approx(expected[f"{name}/weights"], rel=1e-5)
    assert cases.outputs(model, shown, type(model.policy).load(folder / f"{name}.pth"))[1] == pytest.approx(weights)
    if has_buffer := (folder / f"{name}.pkl").exists():
        model.load_replay_buffer(folder / f"{name}.pkl")
        np.testing.assert_equal(model.replay_buffer.rewards, expected[f"{name}/rewards"])
        np.testing.assert_equal(model.replay_buffer.actions, expected[f"{name}/taken"])
    assert (cases.outputs(model.learn(32, reset_num_timesteps=False), shown)[1][: len(weights)] != weights).any()
    model.save(tmp_path / "model")
    np.testing.assert_equal(cases.outputs(algo.load(tmp_path / "model"), shown), cases.outputs(model, shown))
    if has_buffer:
        model.save_replay_buffer(tmp_path / "buffer")
        assert b"sb3_guided.migration" not in (tmp_path / "buffer.pkl").read_bytes()


def test_an_old_buffer_opens_in_a_program_that_has_imported_nothing(tmp_path):
    code = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb')).network))"
    assert "nn.mlp.Mlp" in run("python", "-c", code, STORED / "rrd_buffer.pkl", cwd=tmp_path).stdout


def test_a_finished_run_still_counts_as_finished():
    finished = Run(Task("CartPole-v1", "CartPole-v1", 100, n_evaluations=1), "m", "c51", {"policy": "MlpPolicy"}, 0)
    assert Store(STORED / "study").load(finished) == Result([9.0, 20.0], [0.0, 1.0], [None, 15.0])


@pytest.mark.parametrize(
    ("name", "buffer_class", "returns", "n_finished"),
    [("ircr", IRCRReplayBuffer, (8, 32), 89), ("rrd", RRDReplayBuffer, (21, 40), 60)],
)
def test_an_episodic_buffer_keeps_its_episodes_and_trains_on(name, buffer_class, returns, n_finished):
    model = C51("MlpPolicy", "CartPole-v1", replay_buffer_class=buffer_class, learning_starts=0)
    model.load_replay_buffer(STORED / f"{name}_buffer.pkl")
    assert (model.replay_buffer.return_range, model.replay_buffer.finished.sum()) == (returns, n_finished)
    assert model.learn(40)._n_updates == 10
