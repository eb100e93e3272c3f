"""Where tasks run: here, on joblib's local workers, or on a Dask cluster."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfa_cli.core.errors import RunError, refuse
from mfa_cli.core.task import Result, Task
from mfa_cli.run.versions import source_digest

WORTH_WORKERS = 2.0
"""Seconds of work below which starting workers costs more than it saves."""
ATTEMPTS = 3
WARNINGS = "__warnings__"
Timed = tuple[Result, float]


@dataclass(frozen=True)
class Call:
    """A task as a function without arguments. Dask would scatter large arguments, and lose them with a
    worker."""

    task: Task
    source: str

    def __call__(self) -> Timed:
        if source_digest() != self.source:
            raise RunError(
                "a worker runs another version of mfa\n  Install the same one everywhere, "
                "and restart the workers."
            )
        began = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default", RuntimeWarning)
            warnings.simplefilter("default", UserWarning)
            result = self.task()
        # Warnings travel with the result, so that they reach the user from any worker and from saved work.
        said = sorted({str(each.message) for each in caught})[:5]
        return result | {WARNINGS: np.array(said, str)}, time.perf_counter() - began


class Workers(ExitStack):
    def __init__(self, jobs: int | None, scheduler: str | None, seconds: float) -> None:
        """`seconds` is the expected work in all."""
        super().__init__()
        self.jobs, self.scheduler, self.work = (
            jobs,
            scheduler,
            seconds if seconds > 1.5 * WORTH_WORKERS else 0.0,
        )
        if scheduler:
            self._connect(scheduler)

    def run(self, tasks: Sequence[Task]) -> Generator[Timed, None, None]:
        """In order."""
        calls, done, lost = [Call(task, source_digest()) for task in tasks], 0, 0
        while done < len(calls):
            if not self.scheduler and (self.jobs == 1 or self.work < WORTH_WORKERS or len(calls) == 1):
                result, seconds = calls[done]()
                done += 1
                self.work += seconds * (1 + min(len(calls) - done, 4) * (done > 1))
                yield result, seconds
                continue
            from joblib.externals.loky.process_executor import BrokenProcessPool

            try:
                for timed in self._fan_out(calls[done:]):
                    done, lost = done + 1, 0
                    yield timed
            except BrokenProcessPool:
                if (lost := lost + 1) == ATTEMPTS:
                    remedy = "It may be out of memory: try fewer --jobs. Finished work is saved."
                    raise RunError(f"a worker was killed {ATTEMPTS} times in a row\n  {remedy}") from None

    def _fan_out(self, calls: Sequence[Call]) -> Iterator[Timed]:
        from joblib import Parallel, delayed, parallel_config

        local: dict[str, Any] = {
            "backend": "loky",
            "inner_max_num_threads": 1,
            "initializer": _prepare,
            "initargs": (os.getpid(),),
        }
        with parallel_config(
            **{"backend": "dask", "wait_for_workers_timeout": 3600} if self.scheduler else local
        ):
            # On a cluster, enough tasks wait in the queue for the workers that join later.
            parallel = Parallel(
                self.jobs or -1,
                return_as="generator",
                batch_size=1,
                pre_dispatch=2000 if self.scheduler else "2*n_jobs",
            )
            results = parallel(delayed(call)() for call in calls)
        try:
            for timed in results:  # noqa: UP028  (`yield from` would close the generator before the filter below)
                yield timed
        except Exception as error:
            if self.scheduler and type(error).__module__.startswith(("distributed", "concurrent", "asyncio")):
                raise RunError(
                    f"the cluster failed: {error}\n  Finished work is saved. Run the same command again."
                ) from None
            raise
        finally:
            with warnings.catch_warnings(
                action="ignore"
            ):  # joblib warns of the tasks that an interruption cancels
                results.close()

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise refuse(
                "--scheduler needs Dask",
                'Install the extra `cluster`: pip install ".[cluster]" in the checkout.',
            ) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self.enter_context(Client(address, timeout=10))
        except (OSError, ValueError) as error:
            raise refuse(
                f"cannot reach a Dask scheduler at {address}: {error}", "Start one with `dask scheduler`."
            ) from None


def _prepare(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
