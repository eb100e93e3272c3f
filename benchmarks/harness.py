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
from typing import Any

from mfa_cli import api
from mfa_cli.models.model import Model

CONFIGS = Path(__file__).parent.parent / "configs"
COMPARED = ("case", "mfa", "beside", "ratio")
Rows = Iterator[tuple[str, ...]]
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
    """The peak of the largest process."""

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


def mfa(*words: Any, times: int = 1, **environment: str) -> Cost:
    """The command as a whole process: the median of several runs."""
    command, costs = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "mfa_cli", *map(str, words)], []
    for _ in range(times):
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            raise RuntimeError(done.stderr)
        costs.append(Cost(*map(float, done.stdout.split())))
    return sorted(costs, key=lambda cost: cost.wall)[times // 2]


def spec(models: dict[str, Any], analysis: dict[str, Any], **blocks: Any) -> Path:
    """With one analysis, named `a`."""
    Path("spec.yaml").write_text(json.dumps({"seed": 11, "models": models, "analyses": {"a": analysis}} | blocks))
    return Path("spec.yaml")


def bound(model: dict[str, Any], design: dict[str, Any]) -> Model:
    return api.load(spec({"m": model}, {"estimator": "simulate"}, design=design)).models["m"]


def run(path: Path, jobs: int = 1, *more: str, times: int = 1) -> Cost:
    return mfa("run", path, "--out", "out", "--force", "--jobs", jobs, *more, times=times)


def simulated(model: dict[str, Any], design: dict[str, Any], datasets: int, **reading: Any) -> dict[str, Any]:
    """The `data:` block of a newly simulated file."""
    path = spec({"m": model}, {"estimator": "simulate", "datasets": datasets}, design=design)
    mfa("run", path, "--out", "data", "--no-report")
    return {"file": "data/a.csv", "participant": "participant", "factors": list(design.get("factors", ()))} | reading


def column(name: str, table: str = "a") -> list[float]:
    with Path(f"out/{table}.csv").open() as stream:
        return [float(row[name]) for row in csv.DictReader(stream)]


def timed(function: Callable[[], Any], times: int = 1) -> tuple[float, Any]:
    """The median CPU seconds of a call, and its result."""
    seconds = []
    for _ in range(times):
        began, result = time.process_time(), function()
        seconds.append(time.process_time() - began)
    return sorted(seconds)[times // 2], result


def uniform(**ends: tuple[float, float]) -> dict[str, Any]:
    """Parameters with these priors, and their default ranges."""
    return {name: {"prior": {"uniform": pair}} for name, pair in ends.items()}


def ratio(theirs: float, ours: float) -> str:
    return f"{float(f'{theirs / ours:.2g}'):,g}"
