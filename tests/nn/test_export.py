import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from sb3_guided import C51, DTDQN, DTPPO, DTSAC, HC51, HDSAC, export
from sb3_guided.cli import main
from tests.helpers import IMAGE, TINY, ToyEnv, run

USE = """
import pathlib, sys, numpy as np, onnxruntime, torch
sys.modules["stable_baselines3"] = sys.modules["sb3_guided"] = None
for file in pathlib.Path().glob("*.npz"):
    given = dict(np.load(file))
    expected, found = given.pop("expected"), []
    for rows in (slice(1), slice(None)):
        obs = {key: value[rows] for key, value in given.items()}
        if file.stem.endswith("onnx"):
            found = onnxruntime.InferenceSession(file.stem).run(None, obs)[0]
        else:
            tensors = {key: torch.tensor(value) for key, value in obs.items()}
            found = torch.export.load(file.stem).module()(tensors.get("obs", tensors)).detach().numpy()
        np.testing.assert_allclose(found, expected[rows], atol=1e-3)
    print(file.stem)
"""
MIXED = spaces.Dict({"image": IMAGE, "n": spaces.Discrete(3), "x": spaces.Box(5, 9, (2,))})
#: The file, the algorithm, the observations, and whether it trains under VecNormalize.
CASES = [
    ("a.onnx", HC51, MIXED, False),
    ("b.onnx", HDSAC, None, True),
    ("c.onnx", DTPPO, None, False),
    ("d.pt2", DTDQN, None, True),
    ("e.pt2", DTSAC, None, False),
    ("f.pt2", HDSAC, MIXED, False),
]


def test_exported_files_act_as_predict_does_with_neither_sb3_nor_this_package(tmp_path):
    for name, algo, space, normalized in CASES:
        actions = spaces.Box(15, 30, (1,)) if algo in (HDSAC, DTSAC) else spaces.Discrete(30)
        env = make_vec_env(ToyEnv, 5, env_kwargs={"observation_space": space, "action_space": actions})
        raw, env = env.reset(), VecNormalize(env) if normalized else env
        settings = {"n_steps": 16, "batch_size": 16} if algo is DTPPO else TINY | {"gradient_steps": 0}
        rule = (lambda obs: int(3 * obs["x"][0])) if space else (lambda obs: int(3 * obs[0]))
        model = algo("MultiInputPolicy" if space else "MlpPolicy", env, rule, **settings).learn(40)
        model.policy.rule_copy.dial.rung = 1
        export(model, tmp_path / name)
        expected, _ = model.predict(env.normalize_obs(raw) if normalized else raw, deterministic=True)
        np.savez(tmp_path / f"{name}.npz", expected=expected, **raw if space else {"obs": raw})
    assert sorted(run("python", "-c", USE, cwd=tmp_path).stdout.split()) == [case[0] for case in CASES]


def test_the_command_needs_the_normaliser_that_a_model_trained_under(tmp_path, capsys):
    env = VecNormalize(make_vec_env(ToyEnv))
    model = C51("MlpPolicy", env, **TINY).learn(30)
    model.save(tmp_path / "model")
    env.save(tmp_path / "statistics.pkl")
    command = ["export", "--algo", "c51", str(tmp_path / "model.zip"), str(tmp_path / "policy.pt2")]
    assert main(command) == 2 and "--normalizer" in capsys.readouterr().err
    assert main([*command, "--normalizer", str(tmp_path / "statistics.pkl")]) == 0
    obs = np.random.default_rng(0).uniform(5, 9, (20, 2)).astype(np.float32)
    found = th.export.load(tmp_path / "policy.pt2").module()(th.tensor(obs))
    assert found.tolist() == model.predict(env.normalize_obs(obs), deterministic=True)[0].tolist()


def test_a_file_that_differs_from_predict_is_not_kept(tmp_path):
    model = C51("MlpPolicy", ToyEnv(), **TINY)
    model.predict = lambda obs, **_: (np.full(len(obs), 9), None)
    for name, cause in (("policy.pt2", "does not act as predict"), ("policy.zip", "must end in")):
        with pytest.raises(ValueError, match=cause):
            export(model, tmp_path / name)
    assert not list(tmp_path.iterdir())
