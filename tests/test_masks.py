"""An env with action_masks never gets an illegal action, and no target counts on one."""

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from sb3_guided import C51, DTDQN, DTPPO, HC51, IRCRReplayBuffer, VecShowMasks, check_heuristic, export, prefill
from sb3_guided.cli import main
from tests.helpers import ROOT, TINY, MaskedEnv, ToyEnv, run

PARTS = spaces.MultiDiscrete([3, 2, 4])


def build(algo, env, **kwargs):
    settings = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0} if algo is DTPPO else TINY
    heuristic = (lambda obs: [0, None, {1, 2}]) if env.action_space.shape else (lambda obs: 0)
    return algo("MlpPolicy", env, **settings | kwargs, **{"heuristic": heuristic} if hasattr(algo, "heuristic") else {})


@pytest.mark.parametrize(
    ("algo", "space", "settings"),
    [
        (C51, None, {"exploration_temperature": 0.1}),
        (C51, PARTS, {"replay_buffer_class": IRCRReplayBuffer}),
        (HC51, None, {}),
        (HC51, PARTS, {}),
        (HC51, PARTS, {"earn_trust": False, "h_exploitation": "shift"}),
        (DTDQN, None, {}),
        (DTDQN, None, {"earn_trust": False}),
        (DTPPO, PARTS, {}),
        (DTPPO, spaces.MultiBinary(3), {"earn_trust": False}),
    ],
)
def test_no_action_is_illegal_in_training_or_evaluation(algo, space, settings, tmp_path):
    env = make_vec_env(lambda: MaskedEnv(action_space=space), 2)
    if space == spaces.MultiBinary(3):
        model = DTPPO("MlpPolicy", env, lambda obs: [1, 0, None], n_steps=32, **settings)
    else:
        model = build(algo, env, **settings)
    model.learn(256).save(tmp_path / "model")
    for deterministic in (True, False):
        evaluate_masked(algo.load(tmp_path / "model"), env, 4, deterministic=deterministic)
        evaluate_policy(model, VecShowMasks(env), 4, deterministic=deterministic)
    assert len(env.get_attr("actions")[0]) > 150 and env.get_attr("n_illegal") == [0, 0]


def test_a_rule_that_advises_illegal_actions_is_played_legally():
    envs = [MaskedEnv() for _ in range(3)]
    report = check_heuristic(lambda obs: 0, envs[0])
    prefill(DQN("MlpPolicy", envs[1], **TINY), lambda obs: 0, n_steps=50)
    prefill(C51("MlpPolicy", envs[2], **TINY), lambda obs: [4.0, 3, 2, 1, 0], n_steps=50)
    assert [env.n_illegal for env in envs] == [0, 0, 0] and 0.3 < report.advice_rate < 0.8
    assert envs[2].actions == [mask.argmax() for mask in envs[2].masks]  # the best of the legal ones


class Corridor(gym.Env):
    """Action 1 pays 10 in state 0. In state 1, where the time runs out, only action 0 is legal."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return np.float32([0]), {}

    def step(self, action):
        self.t += 1
        return np.float32([1]), 10.0 * action, False, self.t == 2, {}

    def action_masks(self):
        return [True, self.t == 0]


@pytest.mark.parametrize("algo", [C51, DTDQN])
def test_targets_take_only_the_next_states_legal_actions(algo):
    settings = {"n_steps": 1, "gamma": 0.5, "learning_rate": 1e-2, "train_freq": 1, "target_update_interval": 20}
    model = build(
        algo, Corridor(), **settings, **{"action_gap": 0} if algo is C51 else {"earn_trust": False, "distillation": 0}
    )
    values = model.learn(600).q_net(th.tensor([[0.0], [1.0]]))
    assert [values[0, 1].item(), values[1, 0].item()] == pytest.approx([10, 0], abs=0.6)
    batch = model.replay_buffer.sample(50)
    assert not batch.next_legal[:, 1].any() and (batch.legal[:, 1] == (batch.observations[:, 0] == 0)).all()


def test_where_a_final_states_masks_cannot_be_had_the_state_before_it_stands_in():
    env = make_vec_env(
        MaskedEnv, 1, env_kwargs={"length": 1}, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}
    )
    batch = build(C51, env).learn(8).replay_buffer.sample(20)
    env.close()
    assert batch.next_observations.equal(batch.observations) and batch.next_legal.equal(batch.legal) and not batch.dones.any()


def test_a_log_is_replayed_with_its_own_actions_as_the_only_legal_ones():
    log = {"obs": np.full((4, 2), 6.0), "action": [4, 2, 3, 0], "reward": [0.0, 1, 2, 3]}
    buffer = build(HC51, MaskedEnv(), demonstrations=log, n_steps=1).learn(40).replay_buffer
    batch = buffer.log._get_samples(np.arange(2))
    assert [mask.nonzero()[:, 1].tolist() for mask in (batch.legal, batch.next_legal)] == [[4, 2], [2, 3]]


@pytest.mark.parametrize(
    ("masks", "message"),
    [([False] * 3, "no legal action in env 0"), ([True] * 2, "must hold 3 bools"), ([0, 2, 1], "ones and zeros")],
)
def test_bad_masks_are_refused(masks, message):
    env = ToyEnv()
    model = build(HC51, env)
    env.action_masks = lambda: masks
    for call in (
        lambda: model.learn(5),
        lambda: check_heuristic(lambda obs: 0, env),
        lambda: model.predict(env.latest, action_masks=masks),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("algo", [HC51, DTPPO])
def test_masks_are_read_anew_whoever_resets_the_env(algo):
    env = MaskedEnv(length=50)
    model = build(algo, env).learn(32)
    for reset in [env.reset, lambda: model.env.env_method("reset")] * 6:
        reset()
        model.learn(8, reset_num_timesteps=False)
    assert env.n_illegal == 0


def test_the_envs_wrappers_stay_as_they_are():
    env = DummyVecEnv([MaskedEnv])
    build(C51, env).learn(10).env.set_attr("reward", 5.0)
    assert env.step(env.envs[0].legal.argmax()[None])[1] == 5


def test_a_buffer_without_masks_is_refused():
    with pytest.raises(ValueError, match="cannot store"):
        build(C51, MaskedEnv(), replay_buffer_class=ReplayBuffer).learn(5)


@pytest.mark.parametrize(("algo", "name"), [(HC51, "policy.onnx"), (DTPPO, "policy.pt2")])
def test_an_exported_file_takes_masks(algo, name, tmp_path):
    import onnxruntime

    env = VecNormalize(make_vec_env(lambda: MaskedEnv(action_space=PARTS)))
    build(algo, env).learn(64).save(tmp_path / "model")
    export(algo.load(tmp_path / "model"), tmp_path / name, env)
    obs, masks = np.float32([[6, 7]] * 2), np.array([[0, 0, 1, 1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 1, 1, 0, 0, 0]], dtype=bool)
    if name.endswith("onnx"):
        found = onnxruntime.InferenceSession(tmp_path / name).run(None, {"obs": obs, "action_masks": masks})[0]
    else:
        found = th.export.load(tmp_path / name).module()(th.tensor(obs), th.tensor(masks))
    assert found.tolist() == [[2, 0, 3], [1, 1, 0]]


def test_the_zoo_and_compare_honour_masks(tmp_path, monkeypatch):
    (tmp_path / "strict.py").write_text(
        "import gymnasium\nfrom tests.helpers import MaskedEnv\n"
        "gymnasium.register('Strict-v0', MaskedEnv, kwargs={'strict': True})\nfirst = lambda obs: 0\n"
    )
    (tmp_path / "conf.yml").write_text(
        "Strict-v0: {policy: MlpPolicy, n_timesteps: 200, normalize: true, heuristic: strict.first}"
    )
    common = "--algo", "hc51", "--env", "Strict-v0", "--gym-packages", "strict", "-f", "logs"
    trained = run("rl_zoo3", "train", *common, "-conf", "conf.yml", "--eval-freq", 100, cwd=tmp_path, PYTHONPATH=str(ROOT))
    enjoyed = run("rl_zoo3", "enjoy", *common, "--no-render", "-n", 100, cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert "Eval num_timesteps=200" in trained.stdout and "Mean reward" in enjoyed.stdout
    (tmp_path / "study.yml").write_text(
        "gym_packages: [strict]\nseeds: 1\nn_evaluations: 2\nn_timesteps: 200\nenvs: [Strict-v0]\n"
        "methods: {a: {algo: hc51, conf_file: conf.yml}}"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert main(["compare", "study.yml", "--out", "out", "--jobs", "1"]) == 0
