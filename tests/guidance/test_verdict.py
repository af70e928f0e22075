import pytest

from sb3_guided.guidance.verdict import Likeness, Score, Verdict


def test_the_interval_is_students():
    assert Score((1.0, 2.0, 3.0)).interval == pytest.approx((-0.48414, 4.48414), abs=1e-4)


@pytest.mark.parametrize(
    ("policy", "rule", "outcome"),
    [
        ((5, 6, 7), (1, 2, 3), "better"),
        ((1, 2, 3), (5, 6, 7), "worse"),
        ((3, 4, 5), (1, 2, 3), "level"),  # t is 2.45, and 2.78 is needed
        ((500,) * 3, (500,) * 3, "level"),
        ((500,) * 3, (9,) * 3, "better"),
        ((500, 500), (1, 2, 3), "too early"),
        ((), (), "too early"),
    ],
)
def test_outcomes(policy, rule, outcome):
    verdict = Verdict(Score(policy), Score(rule))
    assert verdict.outcome == outcome and ("too thin" in str(verdict)) == (outcome == "too early")


def test_the_summary_has_the_figures_and_names_a_rule_that_cannot_be_copied():
    text = str(Verdict.of((5, 6, 7), (1, 2, 3), Likeness(5000, 100, 40, 25), per_step=False))
    assert "6 (95% interval 3.516 to 8.484), over 3 episodes" in text
    assert "overrules the rule on 25%" in text and "cannot be copied" in text and "misses 40%" in text
