"""Runs what is missing of a study, and reports on all of it."""

import traceback
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from sb3_guided.study.model import Run, Study, StudyError
from sb3_guided.study.plan import plan_study
from sb3_guided.study.report import number, table, write_report
from sb3_guided.study.statistics import Row, group
from sb3_guided.study.store import Store
from sb3_guided.study.workers import run_locally, run_on_cluster, usable_cores


def compare(path: Path, out: Path, n_jobs: int | None = None, scheduler: str | None = None) -> int:
    """Carry out the study file at ``path``, and return how many runs failed.

    :param n_jobs: The number of local processes; by default one per core
    :param scheduler: The address of a Dask scheduler to use instead
    """
    console = Console(markup=False, highlight=False, emoji=False)
    study = plan_study(path)
    try:
        (out / "runs").mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / "runs" / ".lock", timeout=0).acquire()
    except Timeout:
        raise StudyError(f"Another study is writing to {out}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise StudyError(f"Cannot write to {out} ({error}). Choose another --out.") from None
    with lock:
        store = Store(out)
        failures = _run_missing(study, store, n_jobs or usable_cores(), scheduler, console)
        rows = group([(run, result) for run in study.runs if (result := store.load(run))])
        write_report(study, rows, failures, out)
    _print_tables(study, rows, console)
    console.print(f"Report: {out / 'report.md'}", soft_wrap=True)
    if failures:
        console.print(f"{len(failures)} of {len(study.runs)} runs failed. See {out / 'failures.log'}", soft_wrap=True)
    return len(failures)


def _run_missing(study: Study, store: Store, n_jobs: int, scheduler: str | None, console: Console) -> list[tuple[Run, str]]:
    # Long runs first, so that no core is left alone with one at the end.
    missing = [run for run in study.runs if store.load(run) is None]
    missing.sort(key=lambda run: (run.algo is None, -run.task.n_timesteps))
    console.print(f"{len(study.runs) - len(missing)} of {len(study.runs)} runs are already finished.")
    log = store.root / "failures.log"
    log.unlink(missing_ok=True)
    failures = []
    finished = run_on_cluster(missing, scheduler, study.sources) if scheduler and missing else run_locally(missing, n_jobs)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with closing(finished), Progress(*columns, console=console, refresh_per_second=1, transient=True) as progress:
        bar = progress.add_task("Runs", total=len(missing))
        for run, outcome in finished:
            if isinstance(outcome, BaseException):
                failures.append((run, f"{type(outcome).__name__}: {outcome}"[:300]))
                with log.open("a", encoding="utf-8") as file:
                    file.write(f"{run}\n{''.join(traceback.format_exception(outcome))}\n")
                console.print(f"Failed: {run}: {failures[-1][1]}", soft_wrap=True)
            else:
                store.save(run, *outcome)
                console.print(f"Finished: {run}: {number(outcome[0].scores[-1])}", soft_wrap=True)
            progress.advance(bar)
    return failures


def _print_tables(study: Study, rows: list[Row], console: Console) -> None:
    for task in study.tasks:
        if task_rows := [row for row in rows if row.task.name == task.name]:
            header, *lines = table(task_rows)
            shown = Table(*header, title=Text(task.name))
            for cells in lines:
                shown.add_row(*map(Text, cells))
            console.print(shown)
