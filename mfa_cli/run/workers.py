"""Where tasks run: here, on joblib's local workers, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mfa_cli.core.errors import RunError
from mfa_cli.core.task import Result, Task
from mfa_cli.run.provenance import PROVENANCE, Provenance, require_side_files
from mfa_cli.run.streams import forgiving
from mfa_cli.run.versions import package_versions, source_digest

WORTH_WORKERS = 2.0
"""With fewer seconds of work than this, starting workers costs more than it saves."""
SURELY_WORTH_WORKERS = 3.0
"""A plan's time is rough, so it must exceed this many seconds to start workers before any task has been timed."""
TASKS_FORETOLD = 4
"""The time of one task stands for that of at most this many tasks after it."""
LARGE_BLOCK = 30_000_000
"""Once glibc has freed a block of this many bytes it keeps that much, and stops returning every batch's arrays to the
system only to fault them in again. That saves up to a fifth of the time."""
ATTEMPTS = 3
MOST_WARNINGS = 5
WARNINGS = "__warnings__"
Item = TypeVar("Item")
Output = TypeVar("Output")


class TimedResult(NamedTuple):
    result: Result
    seconds: float


def call(task: Task, source: str) -> TimedResult:
    """Run a task as a worker does. `source` is the digest of the code that the task was made for."""
    if source_digest() != source:
        raise RunError("a worker runs another version of mfa\n  Install the same one, and restart the workers.")
    require_side_files(task)
    np.empty(LARGE_BLOCK, np.uint8)
    began = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", RuntimeWarning)
        warnings.simplefilter("default", UserWarning)
        result = task()
    # Warnings travel with the result, so that they reach the user from any worker and from saved work.
    messages = sorted({str(each.message) for each in caught})
    result[WARNINGS] = np.array(messages[:MOST_WARNINGS], str)
    result[PROVENANCE] = Provenance.here(task).as_array()
    return TimedResult(result, time.perf_counter() - began)


class Workers(ExitStack):
    def __init__(self, jobs: int | None, scheduler: str | None, seconds: float) -> None:
        """Start nothing yet but the connection to a scheduler. `seconds` is the planned work in all."""
        super().__init__()
        self._jobs = jobs
        self._known_work = seconds if seconds > SURELY_WORTH_WORKERS else 0.0
        self._are_running = False
        self._cluster = None
        if scheduler:
            from mfa_cli.run.cluster import Cluster

            self._cluster = Cluster(scheduler)
            self.callback(self._cluster.client.close)

    def versions(self) -> list[dict[str, str]]:
        """Return the package versions that tasks would run with. A cluster may have several sets."""
        return self._cluster.versions() if self._cluster else [package_versions()]

    def gain_locally(self, seconds: float) -> bool:
        """Say whether workers on this machine pay, for work of which they could save so many seconds."""
        if self._cluster or self._jobs == 1:
            return False
        return seconds > (0 if self._are_running else WORTH_WORKERS)

    def start(self, function: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[Output]:
        """Start the calls on the workers, and return their results in order. Leaving the context cancels the rest."""
        results = self._dispatch(function, items)
        self.callback(_cancel, results)
        return results

    def run(self, tasks: Sequence[Task]) -> Generator[TimedResult, None, None]:
        """Yield the results in order. Tasks run here until the work, done and ahead, is worth starting workers for."""
        done = 0
        while done < len(tasks) and self._runs_here(tasks):
            timed = call(tasks[done], source_digest())
            done += 1
            # The first task's time may be that of loading or compiling, and so foretells nothing.
            foretold = min(len(tasks) - done, TASKS_FORETOLD) if done > 1 else 0
            self._known_work += timed.seconds * (1 + foretold)
            yield timed
        yield from self._run_on_workers(tasks[done:])

    def _runs_here(self, tasks: Sequence[Task]) -> bool:
        if self._cluster:
            return False
        return self._jobs == 1 or len(tasks) == 1 or self._known_work < WORTH_WORKERS

    def _run_on_workers(self, tasks: Sequence[Task]) -> Iterator[TimedResult]:
        """Yield the results in order. When a worker dies, new workers take the tasks that are left."""
        done = 0
        deaths_in_a_row = 0
        while done < len(tasks):
            try:
                with ExitStack() as stack:
                    results = self._dispatch(partial(call, source=source_digest()), tasks[done:])
                    stack.callback(_cancel, results)
                    for timed in results:
                        done += 1
                        deaths_in_a_row = 0
                        yield timed
            except BrokenExecutor:
                deaths_in_a_row += 1
                if deaths_in_a_row == ATTEMPTS:
                    remedy = "It may be out of memory: try fewer --jobs. Finished work is saved."
                    raise RunError(f"a worker was killed {ATTEMPTS} times in a row\n  {remedy}") from None

    def _dispatch(self, function: Callable[[Item], Output], items: Sequence[Item]) -> Generator[Output, None, None]:
        from joblib import Parallel, delayed, parallel_config

        if self._cluster:
            backend = parallel_config(self._cluster)
        else:
            backend = parallel_config("loky", inner_max_num_threads=1, initializer=_prepare, initargs=(os.getpid(),))
        self._are_running = True
        with backend:
            parallel = Parallel(self._jobs or -1, return_as="generator", batch_size=1, max_nbytes=None)
            return parallel(delayed(function)(item) for item in items)


def _cancel(results: Generator[Any, None, None]) -> None:
    """Drop the calls that have not finished, without joblib's warning about them."""
    with warnings.catch_warnings(action="ignore"):
        results.close()


def _prepare(parent: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and end when that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = forgiving(sys.stdout)
    sys.stderr = forgiving(sys.stderr)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    process = multiprocessing.parent_process()
    if process and sys.platform == "win32":  # There an orphan keeps the id of its parent.
        process.join()
    else:
        while os.getppid() == parent:
            time.sleep(1)
    os._exit(1)
