"""Writes ``summary.csv``, ``report.md`` and the pictures."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from sb3_guided.study.model import Run, Study
from sb3_guided.study.plots import plot_task
from sb3_guided.study.statistics import Estimate, Row
from sb3_guided.study.store import file_name

FIGURES = ("final_score", "area_under_curve", "training_return", "steps_to_threshold", "seconds_to_threshold")
METHOD = (
    "A score is the mean true return of the deterministic policy alone, on held-out episodes that all methods share. "
    "The heuristic alone acts at random where it has no advice. Final score and area (the curve's mean height) are means "
    "over seeds. Steps and seconds are medians, at the first checkpoint that reaches the threshold; seconds leave out "
    "evaluation. Brackets and bands are 95% bootstrap intervals over seeds. "
    '"In training" is the return of the last training episodes, with the help of the guide and the noise of exploration.'
)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#&~$!])", r"\\\1", " ".join(text.split()))


def csv_text(text: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def number(value: float) -> str:
    if not math.isfinite(value):
        return "never" if value == math.inf else "none"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def write_summary(rows: list[Row], path: Path) -> None:
    figures = [f"{figure}{part}" for figure in FIGURES for part in ("", "_low", "_high")]
    columns = ["env", "method", "n_seeds", *figures, "n_reached", "final_median", "final_by_seed", "steps_by_seed", "unit"]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        for row in rows:
            cells = {"env": csv_text(row.task.name), "method": csv_text(row.method), "unit": row.task.unit}
            for figure, estimate in row.estimates().items():
                cells |= {figure + part: f"{value:.8g}" for part, value in zip(("", "_low", "_high"), estimate, strict=True)}
            if row.learns or len(row.results) > 1:
                cells |= {"n_seeds": str(len(row.results)), "final_median": f"{np.median(row.final_scores):.8g}"}
                cells["final_by_seed"] = _by_seed(row, row.final_scores)
            if steps := row.steps_to_threshold:
                cells |= {"n_reached": str(np.isfinite(steps).sum()), "steps_by_seed": _by_seed(row, steps)}
            writer.writerow(cells)


def _by_seed(row: Row, values: list[float]) -> str:
    return " ".join(f"{seed}={value:.8g}" for seed, value in zip(row.results, values, strict=True))


def _with_interval(estimate: Estimate) -> str:
    value, low, high = map(number, estimate)
    return value if low == high else f"{value} ({low} to {high})"


def table(rows: list[Row]) -> list[list[str]]:
    """One task's header and rows, as plain text."""
    header = ["Method", "Final score", "Each seed", "Area", "In training"]
    if (threshold := rows[0].task.threshold) is not None:
        header += [f"{rows[0].task.unit.title()} to {threshold:g}", "Seconds", "Reached"]
    lines = [header]
    for row in rows:
        final, *others = map(_with_interval, row.estimates().values())
        cells = [row.method, final]
        if row.learns:
            cells += [", ".join(map(number, row.final_scores)), *others]
        if steps := row.steps_to_threshold:
            cells.append(f"{np.isfinite(steps).sum()} of {len(steps)}")
        lines.append(cells + [""] * (len(header) - len(cells)))
    return lines


def write_report(study: Study, rows: list[Row], failures: list[tuple[Run, str]], folder: Path) -> None:
    write_summary(rows, folder / "summary.csv")
    methods = list(dict.fromkeys(run.method for run in study.runs if run.algo))
    seeds = ", ".join(dict.fromkeys(str(run.seed) for run in study.runs if run.algo))
    parts = [f"# {markdown_text(study.title)}", f"Seeds: {seeds}. {METHOD}"]
    if failures:
        parts += ["## Failed runs", "These are missing from the figures below. `failures.log` has the tracebacks."]
        parts.append("\n".join(f"- Run {markdown_text(f'{run}: {reason}')}" for run, reason in failures))
    for task in study.tasks:
        if not (task_rows := [row for row in rows if row.task.name == task.name]):
            continue
        picture = f"{file_name(task.name, keep_case=task.name == task.env_id)}.png"
        plot_task(task_rows, methods, folder / picture)
        lines = [f"| {' | '.join(map(markdown_text, cells))} |" for cells in table(task_rows)]
        lines.insert(1, "|---" * len(table(task_rows)[0]) + "|")
        parts += [
            f"## {markdown_text(task.name)}",
            f"{task.budget:,} {task.unit}. The final score is from {task.final_episodes} episodes, "
            f"and each earlier point from {task.eval_episodes}.",
            "\n".join(lines),
            f"![Learning curves]({picture})",
        ]
    (folder / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
