"""Diffusion fits beside dRiftDM, if R has it, and PyDDM."""

import logging
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import (
    COMPARED,
    CONFIGS,
    CONFLICT,
    TIMES,
    Cost,
    Row,
    Rows,
    ratio,
    run,
    simulated,
    spec,
    timed,
    uniform,
)
from mfa_cli import api

COLUMNS = COMPARED
SHARED = uniform(b=(0.3, 0.8), non_dec=(0.25, 0.4))
DMC = SHARED | uniform(muc=(2, 6), tau=(0.02, 0.15), A=(0.02, 0.2))
GENERATING = {
    "ratcliff": {"type": "ratcliff", "parameters": SHARED | {"muc": {"by": "Cond", "prior": {"uniform": [2, 6]}}}},
    "dmc": {"type": "dmc", "parameters": DMC},
    "dmc_variable": {"type": "dmc", "parameters": DMC | uniform(sd_non_dec=(0.01, 0.05), alpha=(2, 8))},
    "ssp": {"type": "ssp", "parameters": SHARED | uniform(p=(2, 5), sd_0=(1, 2.5), range_non_dec=(0.05, 0.2))},
}
RANGES = {
    "muc": (0.5, 9),
    "b": (0.15, 1.2),
    "non_dec": (0.15, 0.6),
    "tau": (0.015, 0.25),
    "A": (0.005, 0.3),
    "sd_non_dec": (0, 0.1),
    "range_non_dec": (0, 0.4),
    "alpha": (2, 8),
    "p": (1, 7),
    "sd_0": (0.5, 3.2),
}
"""These are the default ranges. The peers' fits are bounded, and ours are too once the ranges are stated."""
STATED = {"ratcliff": 8.5, "dmc": 12.6, "dmc_variable": 18.0, "ssp": 71.5}
"""A fit by dRiftDM 0.3.2.9000 takes so many seconds on one core of an AMD EPYC."""
PEOPLE = 40
DATASETS = 200
FITS_IN_RECOVERY_YAML = 4000


class Peer(NamedTuple):
    name: str
    seconds: float
    """One fit takes so long."""

    def __str__(self) -> str:
        return f"{self.name}: {self.seconds:.3g} s"


def rows() -> Rows:
    yield from _beside_driftdm("dmc_variable")
    yield from _beside_driftdm("ssp")
    yield from _recovery_study()
    one = run(CONFIGS / "trials_needed.yaml", jobs=1)
    two = run(CONFIGS / "trials_needed.yaml", jobs=2)
    yield _second_worker("trials_needed.yaml", one, two)
    yield _drift_by_covariate()


def bounded(name: str) -> dict:
    """Return a model as the peers fit it: within fixed ranges, and without contaminants."""
    model = GENERATING[name]
    parameters = {key: setting | {"range": RANGES[key]} for key, setting in model["parameters"].items()}
    return model | {"parameters": parameters | {"contaminants": 0}}


def _people(name: str) -> dict:
    return simulated(bounded(name), CONFLICT, PEOPLE, **TIMES)


def _beside_driftdm(name: str) -> Rows:
    models = {"m": bounded(name)}
    data = _people(name)
    peer = _driftdm(name, data)
    recovery = run(spec(models, {"estimator": "recovery", "datasets": DATASETS}, design=CONFLICT))
    fitting = run(spec(models, {"estimator": "fit"}, data=data))
    for estimator, seconds in (("recovery", recovery.cpu / DATASETS), ("fit", fitting.cpu / PEOPLE)):
        yield f"`{estimator}` of {name}, per fit", f"{1000 * seconds:.0f} ms", str(peer), ratio(peer.seconds, seconds)


def _recovery_study() -> Rows:
    """Time `recovery.yaml`, in which half of the fits are Ratcliff's and half DMC's."""
    ratcliff = _driftdm("ratcliff", _people("ratcliff"))
    dmc_data = _people("dmc")
    dmc = _driftdm("dmc", dmc_data)
    driftdm = Peer(dmc.name, (ratcliff.seconds + dmc.seconds) / 2)
    study = api.load(spec({"m": bounded("dmc")}, {"estimator": "fit"}, data=dmc_data))
    pyddm = Peer("PyDDM", timed(_fit_with_pyddm, study).seconds)

    one = run(CONFIGS / "recovery.yaml", jobs=1, times=3)
    two = run(CONFIGS / "recovery.yaml", jobs=2, times=3)
    per_fit = one.cpu / FITS_IN_RECOVERY_YAML
    for case, seconds, peer in (
        ("`recovery.yaml`, per fit", per_fit, driftdm),
        ("the same, if DMC took all its time", 2 * per_fit, pyddm),
    ):
        yield case, f"{1000 * seconds:.2g} ms", str(peer), ratio(peer.seconds, seconds)
    yield _second_worker("recovery.yaml", one, two)


def _second_worker(config: str, one: Cost, two: Cost) -> Row:
    return f"`{config}` on two workers", str(two), f"one: {one}", f"{one.wall / two.wall:.2f}"


def _drift_by_covariate(people: int = 100, trials: int = 1000) -> Row:
    """Time the whole command for a drift that differs on every trial. All else is left at its default."""
    drift = {"muc": "v0 + v1 * x", "v0": {"range": [-10, 10]}, "v1": {"range": [-10, 10]}}
    fitted = {"type": "ratcliff", "parameters": drift}
    generating = {"type": "ratcliff", "parameters": drift | SHARED | {"v0": [1, 3], "v1": [0.5, 1.5]}}
    design = {"trials": trials, "covariates": {"x": {"normal": [0, 1]}}}
    data = simulated(generating, design, people, **TIMES)
    cost = run(spec({"m": fitted}, {"estimator": "fit"}, data=data))
    case = f"`fit` of `muc: v0 + v1 * x`, {people} people with {trials:,} trials each"
    return case, f"{cost.cpu:.3g} s of CPU", "", ""


def _driftdm(name: str, data: dict) -> Peer:
    script = Path(__file__).with_name("driftdm.R")
    try:
        done = subprocess.run(["Rscript", script, name, data["file"]], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return Peer("dRiftDM (stated, not run)", STATED[name])
    return Peer("dRiftDM", float(done.stdout.split()[-1]))


def _fit_with_pyddm(study: api.Study) -> None:
    """Fit DMC to the first participant, by PyDDM's default differential evolution at a step of 2.5 ms."""
    import pyddm

    def drift(t: float, muc: float, tau: float, A: float, sign: int) -> float:
        automatic = A * np.exp(1 - t / tau) * (1 - t / tau) / tau
        return muc + sign * automatic

    logging.getLogger("pyddm").setLevel(logging.ERROR)
    data = study.observed.participants[0].data
    signs = np.repeat([1, -1], CONFLICT["trials"])
    table = np.column_stack([data.rt.ravel(), data.upper.ravel(), signs])
    model = pyddm.gddm(
        drift=drift,
        bound="b",
        nondecision="non_dec",
        parameters={name: RANGES[name] for name in ("muc", "b", "non_dec", "tau", "A")},
        conditions=["sign"],
        dt=0.0025,
        dx=0.01,
        T_dur=3,
    )
    model.fit(pyddm.Sample.from_numpy_array(table, ["sign"]), verbose=False)
