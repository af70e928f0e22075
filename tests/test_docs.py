import re

import pytest

import sb3_guided
from sb3_guided.study.plan import plan_study
from tests.helpers import ROOT, run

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


def test_the_guided_td3_of_the_contributing_page_copies_its_rule():
    scope = {}
    exec(blocks(ROOT / "docs" / "contributing.md", "python")[0], scope)
    scope["model"].policy.rule_copy.dial.rung = 0
    assert scope["model"].predict([-1.0, 0.0, 1.0], deterministic=True)[0] == pytest.approx([-0.2], abs=0.1)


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
