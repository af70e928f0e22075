import sys

from sb3_guided.study.model import Run, Task
from sb3_guided.study.workers import _execute_alone


def test_a_worker_runs_the_text_that_it_is_sent_whatever_it_ran_before():
    run, scores = (
        Run(Task("pole", "CartPole-v1", 100, final_episodes=1), "rule", None, {"heuristic": "mine.rules.rule"}, 0),
        [],
    )
    for advice in (b"0", b"int(obs[2] + 0.5 * obs[3] > 0)"):
        files = {
            "mine/__init__.py": b"",
            "mine/rules.py": b"from helper import rule",
            "helper.py": b"rule = lambda obs: " + advice,
        }
        scores.append(_execute_alone(run, files)[0].scores[-1])
    assert scores[0] < 12 and scores[1] == 500 and "mine" not in sys.modules
