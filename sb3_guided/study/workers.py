"""Spreads runs over local processes or a Dask cluster. Both yield each run with its outcome, or its error."""

import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
import uuid
import warnings
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import gymnasium as gym

from sb3_guided.study.experiment import Outcome, execute
from sb3_guided.study.model import Run, StudyError

Finished = Generator[tuple[Run, Outcome | BaseException]]
# Seeding is global to a process, so two runs in one would change each other's scores.
_ONE_RUN_AT_A_TIME = threading.Lock()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker() -> None:
    # The Zoo would take Ctrl-C for the end of training, and hand in half a run.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def run_locally(runs: list[Run], n_jobs: int) -> Finished:
    """Each process is a pool of its own, so that one which dies takes only its run with it."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    context = multiprocessing.get_context("spawn")
    others = set(multiprocessing.active_children())
    waiting = deque(runs)
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future[Outcome], tuple[Run, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < n_jobs:
                pool = idle.pop() if idle else ProcessPoolExecutor(1, context, _start_worker)
                run = waiting.popleft()
                running[pool.submit(execute, run)] = run, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run, pool = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(pool)
                yield run, future.exception() or future.result()
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()


@contextmanager
def _importing(sources: dict[str, bytes]) -> Iterator[None]:
    """Make the user's modules these very files, whatever this worker has imported for earlier runs."""
    packages = {re.split(r"[/.]", name)[0] for name in sources}

    def take_out() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}

    with tempfile.TemporaryDirectory() as folder:
        for name, content in sources.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        before, registered = take_out(), dict(gym.registry)
        sys.path.insert(0, folder)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*Overriding environment")
                yield
        finally:
            sys.path.remove(folder)
            take_out()
            sys.modules.update(before)
            gym.registry.update(registered)


def _execute_alone(run: Run, sources: dict[str, bytes]) -> Outcome:
    with _ONE_RUN_AT_A_TIME, _importing(sources):
        return execute(run)


def run_on_cluster(runs: list[Run], address: str, sources: dict[str, Path]) -> Finished:
    """Dask hands the run of a lost worker to another. Code and results travel over its connection."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise StudyError("--scheduler needs Dask. Install it with: pip install 'distributed>=2027.1'") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudyError(f"No Dask scheduler answers at {address} ({error}). Start one, or leave out --scheduler.") from None
    with client:
        files = {name: file.read_bytes() for name, file in sources.items()}
        running = {
            client.submit(_execute_alone, run, files, key=f"run-{uuid.uuid4().hex}", priority=-index): run
            for index, run in enumerate(runs)
        }
        for future in as_completed(running, loop=client.loop):
            outcome: Outcome | BaseException
            try:
                outcome = future.result()
            except Exception as error:
                outcome = error
            yield running.pop(future), outcome
            future.release()
