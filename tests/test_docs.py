import re

import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import sb3_guided
from sb3_guided import DTDQN, DTPPO, DTSAC, HC51, HDSAC
from sb3_guided.study.plan import plan_study
from tests.helpers import ROOT, ToyEnv, run

USE_EXPORTS = """
import glob, sys, torch
sys.modules["stable_baselines3"] = sys.modules["sb3_guided"] = None
for file in sorted(glob.glob("[DH]*.pt2")):
    policy = torch.export.load(file).module()
    print(*(policy(torch.tensor([[x, 7.0]])).item() for x in (5, 7, 99)))
"""
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run_and_train(page, workdir):
    for code in blocks(page, "python"):
        scope = {}
        exec(code, scope)
        assert "model" not in scope or scope["model"]._n_updates > 0
        assert scope.get("policy_score", 1) > scope.get("pid_score", 0)


def test_an_exported_policy_acts_alike_without_sb3(workdir):
    scope, expected = {}, []
    exec(blocks(ROOT / "docs" / "deploying.md", "python")[0], scope)
    for algo in (DTDQN, DTPPO, DTSAC, HC51, HDSAC):
        actions = spaces.Box(15, 30, (1,)) if algo in (DTSAC, HDSAC) else spaces.Discrete(9)
        env = VecNormalize(make_vec_env(ToyEnv, env_kwargs={"action_space": actions}))
        model = algo("MlpPolicy", env, lambda obs: None, seed=0).learn(50, lambda _, __, env=env: env.obs_rms.count < 50)
        scope["export"](model, env, f"{algo.__name__}.pt2")
        expected.append([model.predict(env.normalize_obs(np.array([x, 7])), deterministic=True)[0].item() for x in (5, 7, 99)])
    found = run("python", "-c", USE_EXPORTS, cwd=workdir).stdout
    assert np.loadtxt(found.splitlines()) == pytest.approx(np.array(expected), abs=1e-3)


def test_the_docs_build_without_warnings(tmp_path):
    run("sphinx-build", "--fail-on-warning", "--quiet", ROOT / "docs", tmp_path, cwd=tmp_path)
    reference = (tmp_path / "api.html").read_text(encoding="utf-8")
    assert all(f'id="sb3_guided.{name}"' in reference for name in set(sb3_guided.__all__) - {"envs"})


def test_the_example_study_is_valid(workdir):
    (workdir / "study.yml").write_text(blocks(ROOT / "docs" / "compare.md", "yaml")[0])
    assert len(plan_study(workdir / "study.yml").runs) == 21


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
