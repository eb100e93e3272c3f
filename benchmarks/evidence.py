"""Marginal likelihoods beside nested samplers, which are given our likelihood; and sampled NML."""

import warnings

import numpy as np

from benchmarks.diffusion import MODELS
from benchmarks.harness import (
    BASE_RATES,
    COMPARED,
    CONFLICT,
    THRESHOLD,
    TIMES,
    Rows,
    ratio,
    run,
    simulated,
    spec,
    timed,
)
from mfa_cli import api

COLUMNS = COMPARED
SE = 0.02


def rows() -> Rows:
    for name, generator, model, design, reading in (
        ("threshold model", THRESHOLD, THRESHOLD, BASE_RATES, {}),
        ("DMC", MODELS["dmc"], {"type": "dmc"}, CONFLICT, TIMES),
    ):
        data = simulated(generator, design, 1, **reading)
        study = api.load(spec({"m": model}, {"estimator": "compare", "criteria": "evidence"}, data=data))
        ours, row = timed(lambda: api.run(study, jobs=1).tables["a"].rows[0], 3)  # noqa: B023
        peers = {peer.__name__: peer(study) for peer in (nautilus, dynesty)}
        beside = "; ".join(f"{peer}: {seconds:.3g} s, {value:.2f}" for peer, (seconds, value) in peers.items())
        yield (
            f"evidence of {name}",
            f"{ours:.2g} s, {-row['score'] / 2:.2f}",
            beside,
            ratio(min(peers.values())[0], ours),
        )
    ratcliff = {"type": "ratcliff", "parameters": {"muc": {"by": "Cond"}}}
    for name, model, design in (("threshold model", THRESHOLD, BASE_RATES), ("Ratcliff", ratcliff, CONFLICT)):
        yield (
            f"NML of {name}, two workers",
            str(run(spec({"m": model}, {"estimator": "nml"}, design=design), 2)),
            "",
            "",
        )


def _likelihood(study: api.Study):
    model, data = study.models["m"], study.observed.participants[0].data
    objective, constant = (
        model.objective(data, lambda u: model.space.low + u * (model.space.high - model.space.low)),
        data.constant()[0],
    )
    return model.k, lambda points: np.maximum(objective.of(0, np.atleast_2d(points)) + constant, -1e100)


def nautilus(study: api.Study) -> tuple[float, float]:
    """With a quarter of its default live points, which is faster, until its effective sample gives the error."""
    from nautilus import Sampler

    k, likelihood = _likelihood(study)
    sampler = Sampler(lambda u: u, likelihood, n_dim=k, n_live=500, vectorized=True, seed=0)
    return timed(lambda: sampler.run(n_eff=1 / SE**2, discard_exploration=True))[0], sampler.log_z


def dynesty(study: api.Study) -> tuple[float, float]:
    """Run with 300 live points. Its time to our error is extrapolated, as the square of the errors' ratio."""
    from dynesty import NestedSampler

    k, likelihood = _likelihood(study)
    sampler = NestedSampler(lambda u: likelihood(u)[0], lambda u: u, k, nlive=300, rstate=np.random.default_rng(0))
    with warnings.catch_warnings(action="ignore"):
        seconds = timed(lambda: sampler.run_nested(print_progress=False))[0]
    return seconds * (sampler.results.logzerr[-1] / SE) ** 2, sampler.results.logz[-1]
