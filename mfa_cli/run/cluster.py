"""Dask, as a back end of joblib.

joblib's own Dask back end waits for ever once the scheduler is lost or a task has killed its workers, and
runs the tasks in the client while the cluster has a single core. This one uses joblib's public hooks to do neither.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import ParallelBackendBase

from mfa_cli.core.errors import RunError, refuse
from mfa_cli.run.versions import package_versions

CONNECT_SECONDS = 10
QUEUED = 1000
"""So many tasks wait on the scheduler, so that workers which join later find work."""


class Cluster(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, address: str) -> None:
        super().__init__(nesting_level=0)
        try:
            from distributed import Client
        except ImportError:
            remedy = 'Install the extra `cluster`: pip install ".[cluster]" in the checkout.'
            raise refuse("--scheduler needs Dask", remedy) from None
        for logger in ("distributed", "distributed.client"):  # each logs a lost connection with its traceback
            logging.getLogger(logger).setLevel(logging.CRITICAL)
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            cause = f"cannot reach a Dask scheduler at {address}: {error}"
            raise refuse(cause, "Start one with `dask scheduler`.") from None

    def versions(self) -> list[dict[str, str]]:
        """Return the distinct package versions of the workers. The first question waits until there is a worker."""
        with _explained():
            found = [self.client.submit(package_versions, pure=False).result()]
            found += self.client.run(package_versions, on_error="ignore").values()
        distinct = []
        for versions in found:
            if versions not in distinct:
                distinct.append(versions)
        return distinct

    def effective_n_jobs(self, n_jobs: int) -> int:
        return QUEUED // 2  # joblib dispatches twice this many

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        with _explained():
            future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        with _explained():
            return future.result()


@contextmanager
def _explained() -> Iterator[None]:
    """Turn Dask's own errors into a message, and let those of a task pass."""
    try:
        yield
    except BaseException as error:
        if not type(error).__module__.startswith(("distributed", "concurrent", "asyncio")):
            raise
        killed = type(error).__name__ == "KilledWorker"
        cause = "a task killed its workers, which may be out of memory" if killed else "the scheduler was lost"
        raise RunError(f"the cluster failed: {cause}\n  Finished work is saved: run the same command again.") from None
