"""Learning-curve pictures."""

import textwrap
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sb3_guided.study.statistics import Row, bootstrap

#: Okabe and Ito's palette, which readers with colour blindness can tell apart. Markers do the same in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PX*"
DASHES = ("--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 4)))


def _text(name: str, width: int) -> str:
    return textwrap.fill(textwrap.shorten(name, 3 * width), width).replace("$", r"\$")


def _draw(axes: Any, row: Row, curves: list[Any], style: int) -> Any:
    mean, low, high = bootstrap(curves)
    steps, colour = row.task.checkpoints, COLOURS[style % len(COLOURS)]
    axes.fill_between(steps, low, high, color=colour, alpha=0.14, linewidth=0)
    marker = {"marker": MARKERS[style % len(MARKERS)], "markersize": 4, "markevery": max(len(steps) // 10, 1)}
    return axes.plot(steps, mean, color=colour, linewidth=1.6, clip_on=False, **marker)[0]


def plot_task(rows: list[Row], methods: list[str], path: Path) -> None:
    """The policy alone on the left, and the training return on the right.

    :param methods: All of the study's, so that each has the same colour in every picture
    """
    task = rows[0].task
    figure = Figure(figsize=(9, 3.9), layout="constrained")
    alone, training = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.06})
    lines = []
    for index, row in enumerate(rows):
        if row.learns:
            style = methods.index(row.method)
            lines.append(_draw(alone, row, [result.scores for result in row.results.values()], style))
            _draw(training, row, row.training_curves, style)
        else:
            dashes = DASHES[sum(not earlier.learns for earlier in rows[:index]) % len(DASHES)]
            for axes in (training, alone):
                line = axes.axhline(fmean(row.final_scores), color="0.35", linestyle=dashes, linewidth=1.1)
            lines.append(line)
    labels = [_text(row.method, 24) for row in rows]
    if task.threshold is not None:
        lines.append(alone.axhline(task.threshold, color="0.55", linestyle=":", linewidth=1))
        labels.append("threshold")
    for axes, title in (
        (alone, "Policy alone, held-out episodes"),
        (training, "Training episodes, with guide and exploration"),
    ):
        axes.set_title(title, fontsize=10)
        axes.set(xlabel="Training episodes" if task.n_episodes else "Environment steps", xlim=(0, task.budget))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    alone.set_ylabel("Return")
    figure.suptitle(_text(task.name, 80), fontsize=12)
    n_columns = len(labels) if sum(len(label) + 8 for label in labels) < 130 else 4
    figure.legend(lines, labels, loc="outside lower center", ncols=n_columns, frameon=False, fontsize=9)
    figure.savefig(path, dpi=160)
