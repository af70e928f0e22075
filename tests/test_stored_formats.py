"""What a release wrote must open in every later one. Never regenerate the files in tests/stored/."""

import gymnasium as gym
import pytest

from sb3_guided import C51, HC51, IRCRReplayBuffer, RRDReplayBuffer
from sb3_guided.study.model import Result, Run, Task
from sb3_guided.study.store import Store
from tests.helpers import ROOT

STORED = ROOT / "tests" / "stored" / "0.1.0"


def test_a_checkpoint_and_its_buffer_predict_and_train_on():
    model = HC51.load(STORED / "hc51.zip", gym.make("CartPole-v1"))
    atoms, probs = model.return_distribution([0, 0, 0.1, 0])
    assert probs @ atoms == pytest.approx([29.1446, 51.2195], abs=1e-3)
    model.load_replay_buffer(STORED / "replay_buffer.pkl")
    assert model.replay_buffer.rewards.sum() == model.replay_buffer.advice.sum() == 200
    assert model.learn(500, reset_num_timesteps=False).guidance_weight == pytest.approx(0.7)


def test_a_finished_run_still_counts_as_finished():
    run = Run(Task("CartPole-v1", "CartPole-v1", 100, n_evaluations=1), "m", "c51", {"policy": "MlpPolicy"}, 0)
    assert Store(STORED / "study").load(run) == Result([9.0, 20.0], [0.0, 1.0], [None, 15.0])


@pytest.mark.parametrize(
    ("name", "buffer_class", "returns", "n_finished"),
    [("ircr", IRCRReplayBuffer, (8, 32), 89), ("rrd", RRDReplayBuffer, (21, 40), 60)],
)
def test_an_episodic_buffer_keeps_its_episodes_and_trains_on(name, buffer_class, returns, n_finished):
    model = C51("MlpPolicy", "CartPole-v1", replay_buffer_class=buffer_class, learning_starts=0)
    model.load_replay_buffer(STORED / f"{name}_buffer.pkl")
    assert (model.replay_buffer.return_range, model.replay_buffer.finished.sum()) == (returns, n_finished)
    assert model.learn(40)._n_updates == 10
