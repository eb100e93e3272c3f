"""The races' likelihoods beside EMC2's, if R has it, and a fit of collapsing bounds beside PyDDM's."""

import logging
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import COMPARED, Row, Rows, bound, ratio, timed
from mfa_cli.core.trials import Trials
from mfa_cli.inference.fit import fit

COLUMNS = COMPARED
TRIALS = 1000
VECTORS = 1000
STIMULI = {"factors": {"S": ["a", "b"]}, "options": ["a", "b"], "correct": "S", "trials": TRIALS // 2}
DRIFTS = {"v.match": 2.5, "v.mismatch": 1.0, "B": 1.0, "non_dec": 0.2}
RACES = {
    "lba": ("LBA", {"type": "lba"}, DRIFTS | {"A": 0.5}),
    "racing_range": ("racing diffusion", {"type": "racing_diffusion", "parameters": {"A": {}}}, DRIFTS | {"A": 0.5}),
    "racing": ("the same with A = 0", {"type": "racing_diffusion"}, DRIFTS),
    "lognormal": (
        "log-normal race",
        {"type": "lognormal_race"},
        {"meanlog.match": -1.0, "meanlog.mismatch": -0.3, "sdlog": 0.6, "non_dec": 0.2},
    ),
}
STATED = {"lba": 233, "racing_range": 279, "racing": 170, "lognormal": 103}
"""EMC2 3.5.0 takes so many nanoseconds per trial on one core of an AMD EPYC."""

RANGES = {"muc": (0, 6), "b0": (0.5, 3), "fall": (0.2, 5), "non_dec": (0, 0.5)}
COLLAPSING = {"type": "ratcliff", "parameters": RANGES | {"b": "b0 * exp(-t / fall)", "contaminants": 0.02}}
TRUTH = {"muc": 1.5, "b0": 1.3, "fall": 0.9, "non_dec": 0.25}
WINDOW = 2.5
"""The contaminants span so many seconds, and PyDDM solves that far."""
DEFAULT_STEP = 0.005
FINER_STEPS = (0.0025, 0.001, 0.0005, 0.00025)
ACCURATE = 0.02
"""Our log-likelihoods are within this of the truth."""


def rows() -> Rows:
    for name in RACES:
        yield _beside_emc2(name)
    yield from _beside_pyddm()


def _beside_emc2(name: str) -> Row:
    title, declared, truth = RACES[name]
    model = bound(declared, STIMULI)
    rng = np.random.default_rng(1)
    x = np.array([[truth[each] for each in model.space.names]])
    data = model.simulate(x, model.design, rng).condensed()
    proposals = x * rng.normal(1, 0.02, (1, VECTORS, model.k))
    ours = 1e9 * timed(model.log_likelihood, proposals, data, times=21).seconds / (TRIALS * VECTORS)
    try:
        script = Path(__file__).with_name("emc2.R")
        done = subprocess.run(["Rscript", script, name], capture_output=True, text=True, check=True)
        peer = "EMC2"
        theirs = float(done.stdout.split()[-1])
    except (OSError, subprocess.CalledProcessError):
        peer = "EMC2 (stated, not run)"
        theirs = STATED[name]
    return f"{title}, per trial", f"{ours:.1f} ns", f"{peer}: {theirs:.0f} ns", ratio(theirs, ours)


def _beside_pyddm() -> Rows:
    """PyDDM fits at its default step. At finer steps, the time of one likelihood scales that of the fit."""
    declared = COLLAPSING | {"parameters": COLLAPSING["parameters"] | {"contaminant_max": WINDOW}}
    model = bound(declared, {"trials": TRIALS, "rt_range": [0, WINDOW]})
    rng = np.random.default_rng(1)
    data = model.simulate(np.array([[TRUTH[each] for each in model.space.names]]), model.design, rng)
    model = bound(declared, {"trials": TRIALS}).widened
    data = Trials(data.response, model.design, data.weights, data.outcome)
    ours, fits = timed(fit, model, data, rng, thorough=True, times=5)
    estimates = dict(zip(model.space.names, fits.x[0]))

    peer, sample = _pyddm(data, DEFAULT_STEP, RANGES)
    fitting = timed(peer.fit, sample, verbose=False).seconds
    at_default = timed(_pyddm_likelihood, *_pyddm(data, DEFAULT_STEP, estimates), times=5).seconds
    for step in (DEFAULT_STEP, *FINER_STEPS):
        seconds, value = timed(_pyddm_likelihood, *_pyddm(data, step, estimates), times=5)
        theirs = fitting * seconds / at_default
        error = abs(value - fits.log_likelihood[0])
        beside = f"PyDDM at steps of {step:g}, off by {error:.2g}: {theirs:,.0f} s"
        yield f"`fit` of collapsing bounds, {TRIALS:,} trials", f"{ours:.2g} s", beside, ratio(theirs, ours)
        if error < ACCURATE:
            return


def _pyddm(data: Trials, step: float, parameters: dict[str, Any]) -> tuple[Any, Any]:
    import pyddm

    logging.getLogger("pyddm").setLevel(logging.ERROR)
    model = pyddm.gddm(
        drift="muc",
        bound=lambda t, b0, fall: b0 * np.exp(-t / fall),
        nondecision="non_dec",
        mixture_coef=0.02,
        parameters=parameters,
        dt=step,
        dx=step,
        T_dur=WINDOW,
    )
    return model, pyddm.Sample.from_numpy_array(np.column_stack([data.rt.ravel(), data.upper.ravel()]))


def _pyddm_likelihood(model: Any, sample: Any) -> float:
    import pyddm

    return -pyddm.get_model_loss(model, sample, pyddm.LossLikelihood)
