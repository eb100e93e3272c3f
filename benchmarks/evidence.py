"""Marginal likelihoods beside nested samplers, which are given our likelihood; and sampled NML."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.diffusion import GENERATING, RANGES
from benchmarks.harness import (
    BASE_RATES,
    COMPARED,
    CONFLICT,
    THRESHOLD,
    TIMES,
    Row,
    Rows,
    computed,
    ratio,
    run,
    simulated,
    spec,
    timed,
)
from mfa_cli import api
from mfa_cli.core.arrays import Array

COLUMNS = COMPARED
SE = 0.02
LOWEST = -1e100
"""The samplers are given this in place of the log of 0."""
DMC_RANGES = {name: RANGES[name] for name in ("muc", "b", "non_dec", "tau", "A")}
DMC = {"type": "dmc", "parameters": DMC_RANGES | {"contaminants": 0}}
RATCLIFF = {"type": "ratcliff", "parameters": {"muc": {"by": "Cond"}}}


class Sampled(NamedTuple):
    sampler: str
    seconds: float
    log_evidence: float

    def __str__(self) -> str:
        return f"{self.sampler}: {self.seconds:.3g} s, {self.log_evidence:.2f}"


def rows() -> Rows:
    yield _evidence("threshold model", THRESHOLD, simulated(THRESHOLD, BASE_RATES, 1))
    yield _evidence("DMC", DMC, simulated(GENERATING["dmc"], CONFLICT, 1, **TIMES))
    yield _nml("threshold model", THRESHOLD, BASE_RATES)
    yield _nml("Ratcliff", RATCLIFF, CONFLICT)


def _evidence(name: str, model: dict, data: dict) -> Row:
    study = api.load(spec({"m": model}, {"estimator": "compare", "criteria": "evidence"}, data=data))
    seconds, row = computed(study)
    peers = [_nautilus(study), _dynesty(study)]
    fastest = min(peer.seconds for peer in peers)
    ours = f"{seconds:.2g} s, {-row['score'] / 2:.2f}"
    return f"evidence of {name}", ours, "; ".join(map(str, peers)), ratio(fastest, seconds)


def _nml(name: str, model: dict, design: dict) -> Row:
    cost = run(spec({"m": model}, {"estimator": "nml"}, design=design), jobs=2)
    return f"NML of {name}, two workers", str(cost), "", ""


def _log_likelihood(study: api.Study) -> Callable[[Array], Array]:
    """Return the log-likelihood as a function of points in the unit cube, on which the prior is uniform."""
    model = study.models["m"]
    data = study.observed.participants[0].data
    widths = model.space.high - model.space.low
    objective = model.objective(data, lambda points: model.space.low + points * widths)
    constant = data.constant()[0]

    def log_likelihood(points: Array) -> Array:
        return np.maximum(objective.of(0, np.atleast_2d(points)) + constant, LOWEST)

    return log_likelihood


def _nautilus(study: api.Study) -> Sampled:
    """Run with a quarter of its default live points, which is faster, until its effective sample gives our error."""
    from nautilus import Sampler

    k = study.models["m"].k
    sampler = Sampler(lambda u: u, _log_likelihood(study), n_dim=k, n_live=500, vectorized=True, seed=0)
    seconds = timed(sampler.run, n_eff=1 / SE**2, discard_exploration=True).seconds
    return Sampled("nautilus", seconds, sampler.log_z)


def _dynesty(study: api.Study) -> Sampled:
    """Run with 300 live points. Its time to our error is extrapolated, as the square of the errors' ratio."""
    from dynesty import NestedSampler

    k = study.models["m"].k
    log_likelihood = _log_likelihood(study)
    rng = np.random.default_rng(0)
    sampler = NestedSampler(lambda u: log_likelihood(u)[0], lambda u: u, k, nlive=300, rstate=rng)
    with warnings.catch_warnings(action="ignore"):
        seconds = timed(sampler.run_nested, print_progress=False).seconds
    se = sampler.results.logzerr[-1]
    return Sampled("dynesty", seconds * (se / SE) ** 2, sampler.results.logz[-1])
