"""Where tasks run: here, on joblib's local workers, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack

import numpy as np

from mfa_cli.core.errors import RunError
from mfa_cli.core.task import Result, Task
from mfa_cli.run.provenance import PROVENANCE, Provenance, require_side_files
from mfa_cli.run.streams import forgiving
from mfa_cli.run.versions import package_versions, source_digest

WORTH_WORKERS = 2.0
"""Seconds of work below which starting workers costs more than it saves."""
ATTEMPTS = 3
WARNINGS = "__warnings__"
Timed = tuple[Result, float]


def call(task: Task, source: str) -> Timed:
    """What a worker does. `source` is the digest of the code that the task was made for."""
    if source_digest() != source:
        raise RunError("a worker runs another version of mfa\n  Install the same one, and restart the workers.")
    require_side_files(task)
    # Once glibc has freed one large block it keeps that much, and stops returning every batch's arrays to the
    # system only to fault them in again. That saves up to a fifth of the time.
    np.empty(30_000_000, np.uint8)
    began = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", RuntimeWarning)
        warnings.simplefilter("default", UserWarning)
        result = task()
    # Warnings travel with the result, so that they reach the user from any worker and from saved work.
    said = sorted({str(each.message) for each in caught})[:5]
    notes = {WARNINGS: np.array(said, str), PROVENANCE: Provenance.here(task).as_array()}
    return result | notes, time.perf_counter() - began


class Workers(ExitStack):
    def __init__(self, jobs: int | None, scheduler: str | None, seconds: float) -> None:
        """`seconds` is the expected work in all."""
        super().__init__()
        self.jobs, self.cluster = jobs, None
        self.work = seconds if seconds > 1.5 * WORTH_WORKERS else 0.0
        if scheduler:
            from mfa_cli.run.cluster import Cluster

            self.cluster = Cluster(scheduler)
            self.callback(self.cluster.client.close)

    def versions(self) -> list[dict[str, str]]:
        """The package versions that tasks would run with. A cluster may have several sets."""
        return self.cluster.versions() if self.cluster else [package_versions()]

    def run(self, tasks: Sequence[Task]) -> Generator[Timed, None, None]:
        """In order. Tasks run here until the work, done and ahead, is worth starting workers for."""
        done = lost = 0
        while done < len(tasks):
            if not self.cluster and (self.jobs == 1 or self.work < WORTH_WORKERS or len(tasks) == 1):
                result, seconds = call(tasks[done], source_digest())
                done += 1
                # The first task's time may be that of loading or compiling, and so foretells nothing.
                self.work += seconds * (1 + min(len(tasks) - done, 4) * (done > 1))
                yield result, seconds
                continue
            try:
                for timed in self._fan_out(tasks[done:]):
                    done, lost = done + 1, 0
                    yield timed
            except BrokenExecutor:
                if (lost := lost + 1) == ATTEMPTS:
                    remedy = "It may be out of memory: try fewer --jobs. Finished work is saved."
                    raise RunError(f"a worker was killed {ATTEMPTS} times in a row\n  {remedy}") from None

    def _fan_out(self, tasks: Sequence[Task]) -> Iterator[Timed]:
        from joblib import Parallel, delayed, parallel_config

        local = {"inner_max_num_threads": 1, "initializer": _prepare, "initargs": (os.getpid(),)}
        with parallel_config(self.cluster) if self.cluster else parallel_config("loky", **local):
            parallel = Parallel(self.jobs or -1, return_as="generator", batch_size=1, max_nbytes=None)
            results = parallel(delayed(call)(task, source_digest()) for task in tasks)
        try:
            for timed in results:  # noqa: UP028  (`yield from` would close it outside the filter below)
                yield timed
        finally:
            with warnings.catch_warnings(action="ignore"):  # of the tasks that an interruption cancels
                results.close()


def _prepare(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that is killed."""

    def watch() -> None:
        process = multiprocessing.parent_process()
        if process and sys.platform == "win32":  # where an orphan keeps the id of its parent
            process.join()
        else:
            while os.getppid() == parent:
                time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = forgiving(sys.stdout)
    sys.stderr = forgiving(sys.stderr)
    threading.Thread(target=watch, daemon=True).start()
