"""Whether Monte Carlo standard errors are right, and the error of simulated likelihoods."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.diffusion import GENERATING
from benchmarks.harness import BASE_RATES, CONFLICT, THRESHOLD, Rows, bound
from mfa_cli.core.arrays import Rng
from mfa_cli.inference.evidence import evidence
from mfa_cli.inference.fia import fia
from mfa_cli.inference.fit import fit
from mfa_cli.inference.nml import nml
from mfa_cli.inference.standard_errors import standard_errors
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate
from mfa_cli.run.runner import TaskRunner
from mfa_cli.run.workers import Workers

COLUMNS = ("case", "measured")
SEEDS = 100
DATASETS = 20
RESAMPLINGS = 20
SIMULATIONS = (1000, 10_000, 100_000)
SIMULATIONS_IN_FITS = 10_000
SDT = {"type": "sdt", "parameters": {"d_prime": [0.5, 2.5], "c": [-0.5, 0.5]}}


def rows() -> Rows:
    rng = np.random.default_rng(2)
    threshold = bound(THRESHOLD, BASE_RATES)
    ratcliff = bound(GENERATING["ratcliff"], CONFLICT)
    dmc = bound({"type": "dmc"}, CONFLICT)

    yield "NML of the threshold model (exact: 5.975)", _spread(_sampled_nml(threshold))
    yield "FIA of the threshold model", _spread([fia(threshold, threshold.design, 0.01, rng) for _ in range(SEEDS)])
    yield "evidence of the threshold model", _spread(_evidence(threshold, threshold, rng))
    yield "evidence of DMC", _spread(_evidence(dmc, ratcliff, rng))
    yield from _simulated_likelihoods("Ratcliff", ratcliff, rng)
    yield from _simulated_likelihoods("SDT", bound(SDT, {"trials": 200}), rng)


def _sampled_nml(model: Model) -> list[Estimate]:
    """Sample NML with each seed, on a design so small that the exact value is known."""
    design = model.design.with_trials([[3, 9], [6, 6], [9, 3], [0, 0], [0, 0]])
    workers = Workers(jobs=1, scheduler=None, seconds=0)
    return [nml(model, design, 0.03, TaskRunner(seed, workers), "sampled").estimate for seed in range(SEEDS)]


def _evidence(model: Model, generator: Model, rng: Rng) -> list[Estimate]:
    """Estimate the evidence of one simulated data set again and again."""
    data = generator.simulate(generator.prior.sample(1, rng), model.design, rng)
    estimates = []
    for _ in range(SEEDS):
        fits = fit(model.widened, data, rng, thorough=True)
        estimates += evidence(model, data, fits, 0.02, rng)
    return estimates


def _spread(estimates: Sequence[Estimate]) -> str:
    values = np.array([each.value for each in estimates])
    excess = values.std(ddof=1) / np.mean([each.se for each in estimates])
    return f"mean {values.mean():.3f}; sd over {len(values)} seeds {excess:.2f} times the stated se"


def _simulated_likelihoods(name: str, generator: Model, rng: Rng) -> Rows:
    """Set simulated likelihoods, and the fits that they give, against the exact ones."""
    data = generator.simulate(generator.prior.sample(DATASETS, rng), generator.design, rng)
    model = generator.widened
    exact = fit(model, data, rng, thorough=True)
    for simulations in SIMULATIONS:
        twins = [_simulating(model, simulations).resampled(rng) for _ in range(RESAMPLINGS)]
        values = np.array([twin.log_likelihood(exact.x[:, None], data)[:, 0] for twin in twins])
        errors = values - exact.log_likelihood
        se = errors.mean(axis=1).std(ddof=1) / RESAMPLINGS**0.5
        measured = f"bias {errors.mean():.2f} ± {se:.2f}, sd {errors.std():.2f}"
        yield f"{name}, 400 trials, {simulations:,} simulations", measured

    found = fit(_simulating(model, SIMULATIONS_IN_FITS), data, rng)
    # The yardstick is the exact fit's standard error, since a simulated likelihood has none.
    distance = np.nanmax(np.abs(found.x - exact.x) / standard_errors(model, data, exact))
    gap = np.abs(found.log_likelihood - exact.log_likelihood).max()
    measured = f"estimates within {distance:.2f} se, maxima within {gap:.2f}"
    yield f"{name}, {DATASETS} fits with {SIMULATIONS_IN_FITS:,}", measured


def _simulating(model: Model, simulations: int) -> Model:
    return replace(model, recipe=replace(model.recipe, simulated=simulations))
