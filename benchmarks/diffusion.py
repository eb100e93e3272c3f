"""Diffusion fits beside dRiftDM, if R has it, and PyDDM."""

import logging
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import COMPARED, CONFIGS, CONFLICT, TIMES, Rows, ratio, run, simulated, spec, timed, uniform
from mfa_cli import api

COLUMNS = COMPARED
SHARED = uniform(b=(0.3, 0.8), non_dec=(0.25, 0.4))
DMC = SHARED | uniform(muc=(2, 6), tau=(0.02, 0.15), A=(0.02, 0.2))
MODELS = {
    "ratcliff": {"type": "ratcliff", "parameters": SHARED | {"muc": {"by": "Cond", "prior": {"uniform": [2, 6]}}}},
    "dmc": {"type": "dmc", "parameters": DMC},
    "dmc_variable": {"type": "dmc", "parameters": DMC | uniform(sd_non_dec=(0.01, 0.05), alpha=(2, 8))},
    "ssp": {"type": "ssp", "parameters": SHARED | uniform(p=(2, 5), sd_0=(1, 2.5), range_non_dec=(0.05, 0.2))},
}
STATED = {"ratcliff": 8.5, "dmc": 12.6, "dmc_variable": 18.0, "ssp": 71.5}
"""Seconds per fit of dRiftDM 0.3.2.9000 on one core of an AMD EPYC."""


def driftdm(name: str) -> tuple[float, str]:
    """On the file that was simulated last."""
    command = ["Rscript", str(Path(__file__).with_name("driftdm.R")), name, "data/a.csv"]
    try:
        return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]), "dRiftDM"
    except (OSError, subprocess.CalledProcessError):
        return STATED[name], "dRiftDM (stated, not run)"


def rows() -> Rows:
    peers = {}
    for name, model in MODELS.items():
        data = simulated(model, CONFLICT, 40, **TIMES)
        peers[name], peer = driftdm(name)
        if name == "dmc":
            pyddm = timed(partial(_pyddm, api.load(spec({"m": model}, {"estimator": "fit"}, data=data))))[0]
        elif name != "ratcliff":
            beside = f"{peer}: {peers[name]:.3g} s"
            for case, count, path in (
                ("recovery", 200, lambda m=model: spec({"m": m}, {"estimator": "recovery"}, design=CONFLICT)),
                ("fit", 40, lambda m=model, d=data: spec({"m": m}, {"estimator": "fit"}, data=d)),
            ):
                each = run(path()).cpu / count
                yield (f"`{case}` of {name}, per fit", f"{1000 * each:.0f} ms", beside, ratio(peers[name], each))
    one, two = (run(CONFIGS / "recovery.yaml", jobs, times=3) for jobs in (1, 2))
    each, theirs = one.cpu / 4000, (peers["ratcliff"] + peers["dmc"]) / 2
    yield "`recovery.yaml`, per fit", f"{1000 * each:.2g} ms", f"{peer}: {theirs:.3g} s", ratio(theirs, each)
    yield (
        "the same, if DMC took all its time",
        f"{2000 * each:.2g} ms",
        f"PyDDM: {pyddm:.3g} s",
        ratio(pyddm, 2 * each),
    )
    yield "`recovery.yaml` on two workers", str(two), f"one: {one}", f"{one.wall / two.wall:.2f}"
    one, two = (run(CONFIGS / "trials_needed.yaml", jobs) for jobs in (1, 2))
    yield "`trials_needed.yaml` on two workers", str(two), f"one: {one}", f"{one.wall / two.wall:.2f}"


def _pyddm(study: api.Study) -> None:
    """One fit of DMC, by its default differential evolution, at a step of 2.5 ms."""
    import pyddm

    logging.getLogger("pyddm").setLevel(logging.ERROR)
    data = study.observed.participants[0].data
    table = np.column_stack([data.rt.ravel(), data.upper.ravel(), np.repeat([1, -1], data.rt.shape[2])])
    model = pyddm.gddm(
        drift=lambda t, muc, tau, peak, sign: muc + sign * peak * np.exp(1 - t / tau) * (1 - t / tau) / tau,
        bound="b",
        nondecision="non_dec",
        parameters={
            "muc": (0.5, 9),
            "b": (0.15, 1.2),
            "non_dec": (0.15, 0.6),
            "tau": (0.015, 0.25),
            "peak": (0.005, 0.3),
        },
        conditions=["sign"],
        dt=0.0025,
        dx=0.01,
        T_dur=3,
    )
    model.fit(pyddm.Sample.from_numpy_array(table, ["sign"]), verbose=False)
