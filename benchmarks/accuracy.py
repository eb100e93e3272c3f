"""How often fits fall short, whether standard errors are right, and the error of simulated likelihoods."""

from dataclasses import replace

import numpy as np

from benchmarks.diffusion import MODELS
from benchmarks.harness import BASE_RATES, CONFIGS, CONFLICT, THRESHOLD, Rows, bound
from mfa_cli import api
from mfa_cli.inference.evidence import evidence
from mfa_cli.inference.fia import fia
from mfa_cli.inference.fit import fit
from mfa_cli.inference.nml import nml
from mfa_cli.inference.standard_errors import standard_errors
from mfa_cli.run.runner import TaskRunner
from mfa_cli.run.workers import Workers

COLUMNS = ("case", "measured")
SEEDS = 100


def rows() -> Rows:
    rng = np.random.default_rng(2)
    yield ("Ratcliff and DMC fits, 50 to 1,000 trials", _shortfalls("recovery", {50: 400, 200: 400, 1000: 100}, rng))
    yield "learning fits", _shortfalls("wilson_collins", {1000: 30}, rng)
    yield "threshold-model fits", _shortfalls("criteria_recovery", {30: 300}, rng)

    threshold, ratcliff, dmc = (
        bound(THRESHOLD, BASE_RATES),
        bound(MODELS["ratcliff"], CONFLICT),
        bound({"type": "dmc"}, CONFLICT),
    )
    small = threshold.design.with_trials([[3, 9], [6, 6], [9, 3], [0, 0], [0, 0]])
    yield (
        "NML of the threshold model (exact: 5.975)",
        _spread(
            [
                nml(threshold, small, 0.03, TaskRunner(seed, Workers(1, None, 0)), "sampled").estimate
                for seed in range(SEEDS)
            ]
        ),
    )
    yield ("FIA of the threshold model", _spread([fia(threshold, threshold.design, 0.01, rng) for _ in range(SEEDS)]))
    for name, model, generator in (("the threshold model", threshold, threshold), ("DMC", dmc, ratcliff)):
        data = generator.simulate(generator.prior.sample(1, rng), model.design, rng)
        found = [evidence(model, data, fit(model, data, rng, thorough=True), 0.02, rng)[0] for _ in range(SEEDS)]
        yield f"evidence of {name}", _spread(found)

    for name, model in (
        ("Ratcliff", ratcliff),
        ("SDT", bound({"type": "sdt", "parameters": {"d_prime": [0.5, 2.5], "c": [-0.5, 0.5]}}, {"trials": 200})),
    ):
        data = model.simulate(model.prior.sample(20, rng), model.design, rng)
        exact = fit(model, data, rng, thorough=True)
        for size in (1000, 10_000, 100_000):
            hidden = replace(model, recipe=replace(model.recipe, simulated=size))
            errors = np.array([hidden.resampled(rng).log_likelihood(exact.x[:, None], data)[:, 0] for _ in range(20)])
            errors -= exact.log_likelihood
            bias, se = errors.mean(), errors.mean(axis=1).std(ddof=1) / 20**0.5
            yield (f"{name}, 400 trials, {size:,} simulations", f"bias {bias:.2f} ± {se:.2f}, sd {errors.std():.2f}")
        found = fit(replace(model, recipe=replace(model.recipe, simulated=10_000)), data, rng)
        distance = np.nanmax(np.abs(found.x - exact.x) / standard_errors(model, data, exact))
        gap = np.abs(found.log_likelihood - exact.log_likelihood).max()
        yield f"{name}, 20 fits with 10,000", f"estimates within {distance:.2f} se, maxima within {gap:.2f}"


def _shortfalls(config: str, datasets: dict[int, int], rng: np.random.Generator) -> str:
    """Fits as a recovery study makes them, against the search for observed data with 30 random starts more."""
    models, gaps = list(api.load(CONFIGS / f"{config}.yaml").models.values()), []
    for trials, count in datasets.items():
        for generator in models:
            data = generator.simulate(generator.prior.sample(count, rng), generator.design.scaled(trials), rng)
            for model in models:
                longer = fit(model, data, rng, thorough=True, also=rng.random((count, 30, model.k)))
                gaps += list(longer.log_likelihood - fit(model, data, rng).log_likelihood)
    return f"{np.count_nonzero(np.array(gaps) > 0.02)} of {len(gaps):,} over 0.02 short; the worst by {max(gaps):.2g}"


def _spread(estimates: list) -> str:
    values, se = np.array([each.value for each in estimates]), np.mean([each.se for each in estimates])
    return f"mean {values.mean():.3f}; sd over {len(values)} seeds {values.std(ddof=1) / se:.2f} times the stated se"
