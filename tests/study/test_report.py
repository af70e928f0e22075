import csv
import math

import numpy as np
import pytest

from sb3_guided.study.model import Result, Run, Study, Task
from sb3_guided.study.report import write_report
from sb3_guided.study.statistics import area_under_curve, bootstrap, group
from sb3_guided.study.store import Store, file_name

TASK = Task("CartPole-v1", "CartPole-v1", 100, threshold=5, n_evaluations=2)
AWKWARD = ["=1+1", "../../up", "a|b *c* <i>", "_$x^$", "NUL", "A", "a", "a/b", "a-b", "\u00e9", "x" * 300]


def report(folder, method="m"):
    curves = [[0, 6, 8], [0, 2, 6], [0, 0, 1]]
    finished = [
        (Run(TASK, method, "c51", {}, seed), Result(curve, [0, 1.5, 3], [None, 1, None])) for seed, curve in enumerate(curves)
    ]
    write_report(Study("title", [TASK], [run for run, _ in finished], {}), group(finished), [], folder)
    with open(folder / "summary.csv", encoding="utf-8") as file:
        return next(csv.DictReader(file))


def test_summary_figures(tmp_path):
    row = report(tmp_path)
    assert [row[f"final_score{part}"] for part in ("", "_low", "_high")] == ["5", "1", "8"]
    assert float(row["area_under_curve"]) == pytest.approx((5 + 2.5 + 0.25) / 3)
    assert [row[f"steps_to_threshold{part}"] for part in ("", "_low", "_high")] == ["100", "50", "inf"]
    assert (row["seconds_to_threshold"], row["n_reached"], row["final_by_seed"]) == ("3", "2", "0=8 1=6 2=1")
    assert row["training_return"] == "1"
    assert "| m | 5 (1 to 8) | 8, 6, 1 |" in (tmp_path / "report.md").read_text()
    assert (tmp_path / "CartPole-v1.png").read_bytes()[1:4] == b"PNG"


def test_area_weighs_each_stretch_by_its_length():
    assert area_under_curve([0, 1, 4], [0, 2, 2]) == 1.75


def test_the_interval_matches_the_normal_one_for_many_seeds():
    values = np.random.default_rng(1).normal(size=400)
    mean, low, high = bootstrap(values)
    assert (mean - low, high - mean) == pytest.approx([1.96 * values.std() / math.sqrt(400)] * 2, rel=0.1)


def test_a_name_stays_text_in_csv_markdown_and_pictures(tmp_path):
    assert report(tmp_path, "=a|b *c* $x^$ <i>")["method"] == "'=a|b *c* $x^$ <i>"
    assert r"| =a\|b \*c\* \$x^\$ \<i\> | 5" in (tmp_path / "report.md").read_text()


def test_names_make_distinct_folders_inside_the_output(tmp_path):
    folders = [Store(tmp_path).folder(Run(TASK, name, "c51", {}, 0)).resolve() for name in AWKWARD]
    assert {folder.parents[2] for folder in folders} == {tmp_path / "runs"}
    assert len({str(folder).lower() for folder in folders}) == len(AWKWARD)
    assert file_name("no-gap_2") == "no-gap_2" and len(file_name("x" * 300)) < 70
