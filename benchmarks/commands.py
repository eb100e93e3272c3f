"""Start-up, the report, saved work and long studies."""

import tempfile
import time
from unittest.mock import patch

from benchmarks.harness import CHOICES, CONFIGS, CONFLICT, TIMES, Cost, Row, Rows, mfa, run, simulated, spec
from mfa_cli import api
from mfa_cli.run.saved import SavedWork

COLUMNS = ("case", "measured")


def rows() -> Rows:
    yield "`mfa --help`", f"{mfa('--help', times=7).wall:.2f} s"
    yield "Table 1, whole process", str(run(CONFIGS / "table1.yaml", 2, times=5))
    yield "three figures and the report add", f"{_seconds_of_report():.2f} s"
    yield "compiling the diffusion solver, once", f"{_seconds_of_compiling():.1f} s"
    yield "saving work, share of `recovery.yaml`", f"{_share_of_saving():.1%}"
    yield "recovery of Ratcliff and DMC, 100,000 fits, two workers", str(_long_recovery())
    yield _validating("ratcliff", {"trials": 10_000}, TIMES)
    yield _validating("bias", {"bandit": {"probabilities": [0.2, 0.8], "trials": 10_000}}, CHOICES)


def _seconds_of_report() -> float:
    models = {"a": {"type": "sdt"}, "b": {"type": "sdt", "parameters": {"c": 0}}}
    path = spec(models, {"estimator": "recovery"}, design={"trials": 50})
    return run(path, times=5).wall - run(path, 1, "--no-report", times=5).wall


def _seconds_of_compiling() -> float:
    models = {"r": {"type": "ratcliff"}, "d": {"type": "dmc"}}
    path = spec(models, {"estimator": "recovery", "datasets": 2}, design=CONFLICT)
    words = ("run", path, "--out", "out", "--force", "--jobs", 1)
    with tempfile.TemporaryDirectory() as cache:
        compiling = mfa(*words, NUMBA_CACHE_DIR=cache)
        cached = mfa(*words, NUMBA_CACHE_DIR=cache)
    return compiling.wall - cached.wall


def _share_of_saving() -> float:
    save = SavedWork.save
    spent = []

    def clocked(*arguments: object) -> None:
        began = time.perf_counter()
        save(*arguments)
        spent.append(time.perf_counter() - began)

    study = api.load(CONFIGS / "recovery.yaml")
    began = time.perf_counter()
    with patch.object(SavedWork, "save", clocked):
        api.run(study, "saving", jobs=1, report=False)
    return sum(spent) / (time.perf_counter() - began)


def _long_recovery() -> Cost:
    models = {"r": {"type": "ratcliff", "parameters": {"muc": {"by": "Cond"}}}, "d": {"type": "dmc"}}
    return run(spec(models, {"estimator": "recovery", "datasets": 25_000}, design=CONFLICT), 2)


def _validating(model_type: str, design: dict, reading: dict) -> Row:
    model = {"type": model_type}
    data = simulated(model, design, 100, **reading)
    cost = mfa("validate", spec({"m": model}, {"estimator": "fit"}, data=data))
    return f"`validate` on 1,000,000 trials of `{model_type}`", str(cost)
