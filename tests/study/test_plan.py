import sys

import pytest

from sb3_guided.cli import main
from sb3_guided.study.file import read_study_file
from sb3_guided.study.model import StudyError
from sb3_guided.study.plan import plan_study
from sb3_guided.zoo.config import SHIPPED
from tests.helpers import run

STUDY = """\
envs: [MiniGrid-DoorKey-8x8-v0]
seeds: 5                  # or a list
n_timesteps: 50000
threshold: 0.9
methods:
  guided: {algo: hc51}
  unguided: {algo: c51}
  published: {algo: hc51, conf_file: paper/hc51.yml}
  ppo: {algo: ppo, hyperparams: {n_envs: 4}}
"""
SMALL = "envs: CartPole-v1\nn_timesteps: 100\nmethods:\n  a: {algo: c51}\n"


@pytest.fixture
def plan(workdir):
    def plan(text, **how):
        (workdir / "study.yml").write_text(text, **({"encoding": "utf-8"} | how))
        return plan_study(workdir / "study.yml")

    return plan


def test_each_method_runs_on_each_seed_and_the_heuristic_once(plan):
    runs = plan(STUDY).runs
    methods = ("guided", "unguided", "published", "ppo")
    assert [(run.method, run.seed) for run in runs] == [(m, s) for m in methods for s in range(5)] + [("heuristic alone", 0)]
    assert runs[15].hyperparams == {"env_wrapper": runs[0].hyperparams["env_wrapper"], "policy": "MlpPolicy", "n_envs": 4}
    assert [run.eval_env_kwargs for run in runs] == [{}] * 21


@pytest.mark.parametrize(
    ("text", "how"),
    [
        (SMALL.replace("100", "1e2"), {"encoding": "utf-8-sig", "newline": "\r\n"}),
        (SMALL.replace("100", "1_00") + "# caf\u00e9\nthreshold:\n", {"encoding": "utf-16"}),
        (SMALL.replace("100", "'100'"), {}),
        (SMALL.replace("100", "100.0") + "seeds: [0, 1, 2]\n", {}),
    ],
)
def test_a_file_as_people_save_it(plan, text, how):
    assert plan(text, **how).runs == plan(SMALL).runs


def test_other_keys_keep_their_type(workdir):
    (workdir / "study.yml").write_text(SMALL.replace("c51", "hc51, hyperparams: {heuristic_kwargs: {table: {0: 1}}}"))
    assert read_study_file(workdir / "study.yml").methods[0].hyperparams == {"heuristic_kwargs": {"table": {0: 1}}}


def test_stock_algorithms_get_our_view_of_any_minigrid_env(plan):
    study = plan(SMALL.replace("CartPole-v1", "MiniGrid-LavaGapS7-v0").replace("c51", "ppo"))
    assert study.runs[0].hyperparams["env_wrapper"].endswith("OneHotView")


def test_method_names_stay_as_typed(plan):
    study = plan(SMALL + "  no: {algo: c51}\n  0.10: {algo: c51}\nseeds: 1\n")
    assert [run.method for run in study.runs] == ["a", "no", "0.10"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_timesteps", "timesteps", "Unknown key 'timesteps'. Did you mean 'n_timesteps'"),
        ("algo: c51", "algo: C51", "methods: a: Unknown algorithm 'C51'. Did you mean 'c51'"),
        ("CartPole", "Cartpole", "Did you mean 'CartPole-v1'"),
        ("algo: c51", "algo: c51, params: {}", "Did you mean 'hyperparams'"),
        ("algo: c51", "algo: hc51, hyperparams: {gama: 0.9}", "Did you mean 'gamma'"),
        ("algo: c51", "algo: hc51, hyperparams: {heuristic: math.sqrt}", "The heuristic raised TypeError"),
        ("algo: c51", "algo: hc51, conf_file: defaults.yml", "needs a heuristic"),
        ("algo: c51", "algo: c51, hyperparams: {seed: 1}", "sets 'seed' itself"),
        ("algo: c51", "algo: c51, hyperparams: {n_timesteps: 9}", "same budget"),
        ("algo: c51", "algo: c51, conf_file: nowhere.yml", "Cannot read conf_file"),
        ("algo: c51", "algo: c51, conf_file: paper/c51.yml", "no entry for CartPole-v1"),
        ("algo: c51", "algo: c51, conf_file: ", "'conf_file' has no value"),
        ("algo: c51", "algo: sac", "Cannot start on CartPole-v1.*Box"),
        ("  a: {algo: c51}", "  a: {algo: c51}\n  a: {algo: dqn}", "Line 5: 'a' is given twice"),
        ("algo: c51", "algo: c51, hyperparams: {env_kwargs: 3}", "env_kwargs must be"),
        ("c51}", "c51}\n  b: {algo: c51, hyperparams: {env_kwargs: {sutton_barto_reward: true}}}", "different envs"),
        ("  a:", "\ta:", "indent with spaces"),
        ("100", "50,000", "n_timesteps must be a whole number"),
        ("100", "100\nseeds: [1, 1]", "repeats a seed"),
        ("100", "100\nseeds: 1e9", "from 1 to 1_000"),
        ("100", "100\nthreshold: 0,9", "threshold must be a number"),
        ("100", "100\ngym_packages: [nowhere]", "cannot import 'nowhere'"),
        ("CartPole-v1", "[CartPole-v1, CartPole-v1]", "listed twice"),
        (SMALL, "", "envs and methods"),
    ],
)
def test_mistakes_are_named(plan, old, new, message):
    with pytest.raises(StudyError, match=message):
        plan(SMALL.replace(old, new))


def test_nothing_runs_while_any_method_is_wrong(workdir, capsys):
    (workdir / "study.yml").write_text(SMALL + "  b: {algo: pop}\n")
    assert main(["compare", "study.yml", "--out", "out"]) == 2
    assert "Did you mean 'ppo'" in capsys.readouterr().err and not (workdir / "out").exists()


def test_only_what_can_change_scores_changes_the_fingerprint(plan, workdir, monkeypatch):
    def fingerprints(text, rule="return 0"):
        (workdir / "edited_rules.py").write_text(f"def rule(obs):\n    {rule}\n")
        monkeypatch.delitem(sys.modules, "edited_rules", raising=False)
        return [run.fingerprint for run in plan(text).runs]

    text = SMALL + "  b: {algo: hc51, hyperparams: {heuristic: edited_rules.rule}}\nseeds: 1\n"
    before = fingerprints(text)
    (workdir / "other_rules.py").write_text("rule = lambda obs: 1")
    another = "  c: {algo: hc51, hyperparams: {heuristic: other_rules.rule}}\nseeds"
    assert fingerprints(text.replace("seeds", another))[:2] == before[:2]
    for after, changed in [
        (fingerprints(text + "threshold: 5\n"), [False, False, False]),
        (fingerprints(text.replace("algo: c51", "algo: c51, hyperparams: {gamma: 0.5}")), [True, False, False]),
        (fingerprints(text, "return None"), [False, True, True]),
    ]:
        assert [old != new for old, new in zip(before, after, strict=True)] == changed


@pytest.mark.parametrize("path", sorted((SHIPPED / "studies").glob("*.yml")), ids=lambda path: path.stem)
def test_shipped_studies_can_start(path, workdir):
    if path.stem == "own_inputs":
        pytest.importorskip("JSSEnv", reason="it needs the studies extra")
        run("python", path.with_name("pilot_logs.py"), cwd=workdir)
    assert sum(each.algo is not None for each in plan_study(path).runs) >= 6


def test_each_seed_can_have_its_own_map_and_a_heuristic_can_be_a_method(plan):
    text = "envs: [{id: Maze-3x3-v0, env_kwargs: {map_seed: $seed}}]\nseeds: [4, 7]\nn_timesteps: 100\nmethods:\n"
    runs = plan(
        text + "  a: {algo: c51}\n  b: {algo: heuristic, hyperparams: {heuristic: sb3_guided.envs.maze.utilities}}"
    ).runs
    expected = [(algo, {"map_seed": seed}) for algo in ("c51", None) for seed in (4, 7)]
    assert [(run.algo, run.eval_env_kwargs) for run in runs] == expected and runs[1].env_kwargs == {"map_seed": 7}
    with pytest.raises(StudyError, match="Name the heuristic"):
        plan(text + "  b: {algo: heuristic}")
