"""MFA beside numpy.unique, NML beside the paper's recipe on SciPy, and formulas beside built-in models."""

import numpy as np
from scipy.optimize import Bounds, differential_evolution
from scipy.special import gammaln, ndtr, xlogy

from benchmarks.harness import COMPARED, Row, Rows, computed, ratio, run, spec, timed
from mfa_cli import api

COLUMNS = COMPARED
FORMULA = {
    "type": "formula",
    "trees": {
        "signal": {"hit": "pnorm((d_prime / 2 - c) / sigma)", "miss": "rest"},
        "noise": {"fa": "pnorm(-d_prime / 2 - c)", "cr": "rest"},
    },
}
GRID_RANGES = {"d_prime": (0, 3.25), "c": (-1.55, 1.55), "sigma": (0.3, 3)}
POINTS = 150
"""The grid has so many on each axis."""
NML_RANGES = {"d_prime": (0, 5), "c": (-2, 2), "sigma": (0, 5)}
TRIALS = 40
SAMPLES = 500
PARTICLES = 50
ITERATIONS = 300


def rows() -> Rows:
    yield _mfa_beside_unique()
    large_grid = spec(_unequal_variance(600), {"estimator": "mfa"})
    yield "MFA, 600³ grid, whole process", str(run(large_grid)), "", ""
    yield _nml_beside_recipe()
    yield _formula_beside_built_in("mfa")
    yield _formula_beside_built_in("nml")


def _unequal_variance(points: int, **changes: object) -> dict:
    parameters = {name: {"range": ends, "points": points} for name, ends in GRID_RANGES.items()}
    return {"m": {"type": "sdt", "parameters": parameters, **changes}}


def _mfa_beside_unique() -> Row:
    ours, row = computed(api.load(spec(_unequal_variance(POINTS), {"estimator": "mfa"})))
    theirs, occupied = timed(_occupied_by_unique)
    assert occupied == row["occupied"]
    to_nanoseconds_per_point = 1e9 / POINTS**3
    return (
        f"MFA, per point of a {POINTS}³ grid",
        f"{ours * to_nanoseconds_per_point:.0f} ns",
        f"`numpy.unique`: {theirs * to_nanoseconds_per_point:,.0f} ns",
        ratio(theirs, ours),
    )


def _occupied_by_unique() -> int:
    axes = [np.linspace(low, high, POINTS) for low, high in GRID_RANGES.values()]
    d_prime, c, sigma = (grid.ravel() for grid in np.meshgrid(*axes))
    rates = np.column_stack(_rates(d_prime, c, sigma))
    cells = np.floor(rates * len(rates) ** 0.5 + 1e-6).astype(int)
    return len(np.unique(cells, axis=0))


def _rates(d_prime: np.ndarray, c: np.ndarray, sigma: np.ndarray) -> list[np.ndarray]:
    """Return the rates of hits and of false alarms."""
    return [ndtr((d_prime / 2 - c) / sigma), ndtr(-d_prime / 2 - c)]


def _nml_beside_recipe() -> Row:
    models = {"m": {"type": "sdt", "parameters": NML_RANGES}}
    path = spec(models, {"estimator": "nml", "scale": "integral"}, design={"trials": TRIALS})
    ours, row = computed(api.load(path))
    theirs, se = timed(_paper_s_recipe)
    beside = f"the paper's recipe on SciPy: {theirs:.0f} s, se {se:.2g}"
    return "NML, unequal variance", f"{ours:.2g} s, se {row['se']:.1g}", beside, ratio(theirs, ours)


def _paper_s_recipe() -> float:
    """Fit uniform samples of counts by differential evolution, and return the standard error of the log mean."""
    rng = np.random.default_rng(0)
    low, high = np.array(list(NML_RANGES.values()), float).T
    low[-1] = 1e-9  # The rates are undefined at a sigma of 0.
    options = {"tol": 0, "atol": -1, "polish": False, "vectorized": True, "updating": "deferred", "seed": rng}

    def cost(x: np.ndarray, counts: np.ndarray) -> np.ndarray:
        rates = np.clip(_rates(*x), 1e-300, 1 - 1e-16)
        return -(xlogy(counts, rates) + xlogy(TRIALS - counts, 1 - rates)).sum(axis=0)

    maxima = []
    for counts in TRIALS * rng.random((SAMPLES, 2, 1)):
        particles = rng.uniform(low, high, (PARTICLES, len(low)))
        found = differential_evolution(
            cost, Bounds(low, high), (counts,), init=particles, maxiter=ITERATIONS, **options
        )
        log_binomials = gammaln(TRIALS + 1) - gammaln(counts + 1) - gammaln(TRIALS + 1 - counts)
        maxima.append(np.exp(log_binomials.sum() - found.fun))
    return np.std(maxima) / np.mean(maxima) / SAMPLES**0.5


def _formula_beside_built_in(estimator: str) -> Row:
    def seconds(models: dict) -> float:
        return computed(api.load(spec(models, {"estimator": estimator}, design={"trials": 100}))).seconds

    built_in = seconds(_unequal_variance(POINTS))
    formula = seconds(_unequal_variance(POINTS, **FORMULA))
    beside = f"the built-in model: {built_in:.2g} s"
    return f"{estimator.upper()} of a formula", f"{formula:.2g} s", beside, ratio(built_in, formula)
