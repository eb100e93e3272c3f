"""Start-up, the report, saved work and long studies."""

import tempfile
import time
from unittest.mock import patch

from benchmarks.harness import CHOICES, CONFIGS, CONFLICT, TIMES, Rows, mfa, run, simulated, spec
from mfa_cli import api
from mfa_cli.run.saved import SavedWork

COLUMNS = ("case", "measured")


def rows() -> Rows:
    yield "`mfa --help`", f"{mfa('--help', times=7).wall:.2f} s"
    yield "Table 1, whole process", str(run(CONFIGS / "table1.yaml", 2, times=5))
    small = spec(
        {"a": {"type": "sdt"}, "b": {"type": "sdt", "parameters": {"c": 0}}},
        {"estimator": "recovery"},
        design={"trials": 50},
    )
    extra = run(small, times=5).wall - run(small, 1, "--no-report", times=5).wall
    yield "three figures and the report add", f"{extra:.2f} s"

    path = spec(
        {"r": {"type": "ratcliff"}, "d": {"type": "dmc"}}, {"estimator": "recovery", "datasets": 2}, design=CONFLICT
    )
    with tempfile.TemporaryDirectory() as cache:
        first, second = (
            mfa("run", path, "--out", "out", "--force", "--jobs", 1, NUMBA_CACHE_DIR=cache) for _ in range(2)
        )
    yield "compiling the diffusion solver, once", f"{first.wall - second.wall:.1f} s"
    yield "saving work, share of `recovery.yaml`", f"{_share_of_saving():.1%}"

    models = {"r": {"type": "ratcliff", "parameters": {"muc": {"by": "Cond"}}}, "d": {"type": "dmc"}}
    study = spec(models, {"estimator": "recovery", "datasets": 25_000}, design=CONFLICT)
    yield "recovery of Ratcliff and DMC, 100,000 fits, two workers", str(run(study, 2))
    for kind, design, reading in (
        ("ratcliff", {"trials": 10_000}, TIMES),
        ("bias", {"bandit": {"probabilities": [0.2, 0.8], "trials": 10_000}}, CHOICES),
    ):
        data = simulated({"type": kind}, design, 100, **reading)
        cost = mfa("validate", spec({"m": {"type": kind}}, {"estimator": "fit"}, data=data))
        yield f"`validate` on 1,000,000 trials of `{kind}`", str(cost)


def _share_of_saving() -> float:
    save, spent = SavedWork.save, []

    def clocked(*arguments: object) -> None:
        began = time.perf_counter()
        save(*arguments)
        spent.append(time.perf_counter() - began)

    study, began = api.load(CONFIGS / "recovery.yaml"), time.perf_counter()
    with patch.object(SavedWork, "save", clocked):
        api.run(study, "saving", jobs=1, report=False)
    return sum(spent) / (time.perf_counter() - began)
