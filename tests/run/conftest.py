import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file where.json"


class Cluster(NamedTuple):
    address: str
    folder: Path
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


@pytest.fixture(scope="session")
def running_cluster():
    """Give a context manager that runs a Dask scheduler and its workers in a folder."""
    pytest.importorskip("distributed")
    if os.name != "posix":
        pytest.skip("in a virtual environment on Windows, the process to be killed is only a launcher")
    return _running_cluster


@contextmanager
def _running_cluster(folder, worker_count, environment=None):
    def dask(words):
        command = [sys.executable, "-m", "dask", *words.split(), *LOOPBACK.split()]
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder, env=environment
        )

    scheduler = dask("scheduler --port 0")
    workers = [dask("worker --nthreads 1 --no-nanny") for _ in range(worker_count)]
    try:
        yield Cluster(_address(folder / "where.json"), folder, scheduler, workers)
    finally:
        for process in [scheduler, *workers]:
            process.kill()
            process.wait()


def _address(scheduler_file):
    """Wait until the scheduler has written the whole of its file, and return its address."""
    deadline = time.monotonic() + 60
    while not (scheduler_file.exists() and scheduler_file.read_text().endswith("}")):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return json.loads(scheduler_file.read_text())["address"]
