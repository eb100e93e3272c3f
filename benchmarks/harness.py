"""Timing commands and calls. Each part runs in an empty folder of its own."""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mfa_cli import api
from mfa_cli.models.model import Model

CONFIGS = Path(__file__).parent.parent / "configs"
COMPARED = ("case", "mfa", "beside", "ratio")
Row = tuple[str, ...]
Rows = Iterator[Row]
CONFLICT = {"factors": {"Cond": ["comp", "incomp"]}, "trials": 200}
RATES = ("a", "b", "c", "d", "e")
BASE_RATES = {
    "factors": {"rate": RATES},
    "trials": {"old": dict(zip(RATES, (6, 15, 30, 45, 54))), "new": dict(zip(RATES, (54, 45, 30, 15, 6)))},
}
THRESHOLD = {
    "type": "formula",
    "parameters": {"Do": [0, 1], "Dn": [0, 1], "g": {"range": [0, 1], "by": "rate"}},
    "trees": {"old": {"hit": "Do + (1 - Do) * g", "miss": "rest"}, "new": {"fa": "(1 - Dn) * g", "cr": "rest"}},
}
TIMES = {"rt": "rt", "response": "response"}
CHOICES = {"choice": "choice", "reward": "reward", "block": "block"}


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float
    """This is the peak of the largest process."""

    def __str__(self) -> str:
        return f"{self.wall:.3g} s, {self.megabytes:,.0f} MB"


LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status)
"""
"""A child starts with its parent's peak memory, so a small process must stand between it and the benchmark."""


class Timed(NamedTuple):
    seconds: float
    result: Any


def mfa(*words: Any, times: int = 1, **environment: str) -> Cost:
    """Run the command as a whole process, and return the cost of the median run."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "mfa_cli", *map(str, words)]
    costs = []
    for _ in range(times):
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            raise RuntimeError(done.stderr)
        costs.append(Cost(*map(float, done.stdout.split())))
    return sorted(costs, key=lambda cost: cost.wall)[times // 2]


def spec(models: dict[str, Any], analysis: dict[str, Any], **blocks: Any) -> Path:
    """Write a spec with one analysis, named `a`, in place of the last one."""
    path = Path("spec.yaml")
    path.write_text(json.dumps({"seed": 11, "models": models, "analyses": {"a": analysis}, **blocks}))
    return path


def bound(model: dict[str, Any], design: dict[str, Any]) -> Model:
    return api.load(spec({"m": model}, {"estimator": "simulate"}, design=design)).models["m"]


def run(path: Path, jobs: int = 1, *more: str, times: int = 1) -> Cost:
    return mfa("run", path, "--out", "out", "--force", "--jobs", jobs, *more, times=times)


def simulated(model: dict[str, Any], design: dict[str, Any], datasets: int, **reading: Any) -> dict[str, Any]:
    """Simulate a file, and return the `data:` block that reads it."""
    path = spec({"m": model}, {"estimator": "simulate", "datasets": datasets}, design=design)
    mfa("run", path, "--out", "data", "--no-report")
    factors = list(design.get("factors", ()))
    return {"file": "data/a.csv", "participant": "participant", "factors": factors, **reading}


def column(name: str, table: str = "a") -> list[float]:
    with Path(f"out/{table}.csv").open() as stream:
        return [float(row[name]) for row in csv.DictReader(stream)]


def timed(function: Callable[..., Any], *arguments: Any, times: int = 1, **options: Any) -> Timed:
    """Return the median CPU seconds of a call, and its result."""
    seconds = []
    for _ in range(times):
        began = time.process_time()
        result = function(*arguments, **options)
        seconds.append(time.process_time() - began)
    return Timed(sorted(seconds)[times // 2], result)


def computed(study: api.Study) -> Timed:
    """Time a study in this process, without start-up or files. The result is the first row of the table `a`."""
    seconds, results = timed(api.run, study, jobs=1, times=3)
    return Timed(seconds, results.tables["a"].rows[0])


def uniform(**ends: tuple[float, float]) -> dict[str, Any]:
    """Return parameters that have these uniform priors and no stated range."""
    return {name: {"prior": {"uniform": pair}} for name, pair in ends.items()}


def ratio(theirs: float, ours: float) -> str:
    two_digits = float(f"{theirs / ours:.2g}")
    return f"{two_digits:,g}"
