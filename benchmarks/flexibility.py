"""MFA beside numpy.unique, NML beside the paper's recipe on SciPy, and formulas beside built-in models."""

import numpy as np
from scipy.optimize import differential_evolution
from scipy.special import gammaln, ndtr, xlogy

from benchmarks.harness import COMPARED, Rows, ratio, run, spec, timed
from mfa_cli import api

COLUMNS = COMPARED
FORMULA = {
    "type": "formula",
    "trees": {
        "signal": {"hit": "pnorm((d_prime / 2 - c) / sigma)", "miss": "rest"},
        "noise": {"fa": "pnorm(-d_prime / 2 - c)", "cr": "rest"},
    },
}


def unequal_variance(points: int, **more: object) -> dict:
    ranges = {"d_prime": [0, 3.25], "c": [-1.55, 1.55], "sigma": [0.3, 3]}
    return {"m": {"type": "sdt", "parameters": {k: {"range": v, "points": points} for k, v in ranges.items()}} | more}


def computed(path, times: int = 3):
    study = api.load(path)
    return timed(lambda: api.run(study, jobs=1).tables["a"].rows[0], times)


def rows() -> Rows:
    ours, row = computed(spec(unequal_variance(150), {"estimator": "mfa"}))
    theirs, occupied = timed(lambda: _unique_rows(150))
    assert occupied == row["occupied"]
    each = 1e9 / 150**3
    yield (
        "MFA, per point of a 150³ grid",
        f"{ours * each:.0f} ns",
        f"`numpy.unique`: {theirs * each:,.0f} ns",
        ratio(theirs, ours),
    )
    yield "MFA, 600³ grid, whole process", str(run(spec(unequal_variance(600), {"estimator": "mfa"}))), "", ""

    model = {"m": {"type": "sdt", "parameters": {"sigma": [0, 5]}}}
    ours, row = computed(spec(model, {"estimator": "nml", "scale": "integral"}, design={"trials": 40}))
    theirs, se = timed(_paper_s_recipe)
    beside = f"the paper's recipe on SciPy: {theirs:.0f} s, se {se:.2g}"
    yield "NML, unequal variance", f"{ours:.2g} s, se {row['se']:.1g}", beside, ratio(theirs, ours)

    for name, analysis in (("MFA", {"estimator": "mfa"}), ("NML", {"estimator": "nml"})):
        own, formula = (
            computed(spec(unequal_variance(150, **more), analysis, design={"trials": 100}))[0] for more in ({}, FORMULA)
        )
        yield (f"{name} of a formula", f"{formula:.2g} s", f"the built-in model: {own:.2g} s", ratio(own, formula))


def _unique_rows(points: int) -> int:
    axes = np.linspace(0, 3.25, points), np.linspace(-1.55, 1.55, points), np.linspace(0.3, 3, points)
    d_prime, c, sigma = (grid.ravel() for grid in np.meshgrid(*axes))
    rates = np.column_stack([ndtr((d_prime / 2 - c) / sigma), ndtr(-d_prime / 2 - c)])
    return len(np.unique(np.floor(rates * len(rates) ** 0.5 + 1e-6).astype(int), axis=0))


def _paper_s_recipe() -> float:
    """500 samples, each fitted by 50 particles for 300 iterations. Returns the standard error."""
    rng, best = np.random.default_rng(0), []
    bounds = np.array([(0, 5), (-2, 2), (1e-9, 5)])

    def cost(x: np.ndarray, counts: np.ndarray) -> np.ndarray:
        rates = ndtr([(x[0] / 2 - x[1]) / x[2], -x[0] / 2 - x[1]]).clip(1e-300, 1 - 1e-16)
        return -(xlogy(counts, rates) + xlogy(40 - counts, 1 - rates)).sum(axis=0)

    for counts in 40 * rng.random((500, 2, 1)):
        options = {"maxiter": 300, "tol": 0, "atol": -1, "polish": False, "vectorized": True, "updating": "deferred"}
        found = differential_evolution(
            cost, bounds, (counts,), init=rng.uniform(*bounds.T, (50, 3)), seed=rng, **options
        )
        best.append(np.exp((gammaln(41) - gammaln(counts + 1) - gammaln(41 - counts)).sum() - found.fun))
    return np.std(best) / np.mean(best) / 500**0.5
