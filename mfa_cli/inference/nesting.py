"""Whether one model can do all that another does."""

from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.digest import digest
from mfa_cli.core.trials import Trials
from mfa_cli.inference.fit import THOROUGH_TOLERANCE, fit, search
from mfa_cli.inference.identification import identification
from mfa_cli.inference.matching import match
from mfa_cli.inference.undetermined import tied
from mfa_cli.models.model import Model
from mfa_cli.numerics.evolution import evolve
from mfa_cli.numerics.objective import IMPOSSIBLE, Objective

SLACK = 1e-5
"""The larger model may fall short by this much log-likelihood per trial."""
NEAR_BOUND = 5e-4
NEARLY_ALWAYS = 0.8
INNER_PROBES = 12
CORNER = 1e-6
"""Probes at the corners of the ranges stay this far inside, where every model is defined."""


@dataclass(frozen=True)
class Nesting:
    holds: bool
    worst: str
    """The smaller model's parameters that the larger one matches least."""
    on_bound: tuple[int, ...] = ()
    """The larger model's parameters that lie on a bound wherever it equals the smaller."""
    idle: tuple[str, ...] = ()
    """Those that lose their effect there."""


_known: dict[str, Nesting] = {}


def verify(small: Model, large: Model, design: Design | None = None, observed: Trials | None = None) -> Nesting:
    """At points all over the smaller model's range, fit the larger one to the data that the smaller expects."""
    design = design or (small.design if small.design.trials else small.design.scaled(100))
    key = digest(small, large, design, observed)
    if key not in _known:
        _known[key] = _verify(small, large, design, observed)
    return _known[key]


def _verify(small: Model, large: Model, design: Design, observed: Trials | None) -> Nesting:
    if not (small.can_fit and large.can_fit):
        x = _probes(small, 24, 8)
        return _verdict(small, x, _unmatched_dvs(small, large, x))
    rng = np.random.default_rng(0)
    if small.noisy or large.noisy:
        x = _probes(small, 4, 0)
        data = small.expected(x, design)
        fits = fit(large, data, rng, thorough=True)
        shortfall = small.log_likelihood(x[:, None], data)[:, 0] - fits.log_likelihood
        return _verdict(small, x, shortfall - SLACK * data.n - 4 * fits.roughness - 2 * small.noisy)

    cheap = small.family.tabulated and small.k <= 20
    x = _probes(small, 128, 64) if cheap else _probes(small, INNER_PROBES, 8)
    problems = match(small, x, large, design, observed)
    maxima = search(large, problems.data, problems.objective, rng, True, None, THOROUGH_TOLERANCE)
    verdict = _verdict(small, x, problems.perfect - maxima.value - SLACK * problems.data.n)
    if not (verdict.holds and large.k):
        return verdict

    inner = np.arange(min(INNER_PROBES, len(x)))
    meaningful = large.touched(np.array([design.trials]))[0]
    meaningful &= ~np.isin(large.space.names, identification(large, design, observed).confounded)
    on_bound = problems.objective.held(maxima.point[inner], NEAR_BOUND).mean(axis=0) > NEARLY_ALWAYS
    idle = tied(large, problems.objective, maxima, inner)[inner].mean(axis=0) > NEARLY_ALWAYS
    idle_names = tuple(large.space.names[j] for j in np.flatnonzero(idle & meaningful))
    return Nesting(True, verdict.worst, tuple(np.flatnonzero(on_bound & meaningful).tolist()), idle_names)


def _probes(model: Model, inner: int, corners: int) -> Array:
    """Return parameters (n, k) within the model's ranges, followed by corners of the ranges."""
    points = model.probes(inner)
    extremes = np.unique(points[:corners].round(), axis=0).clip(CORNER, 1 - CORNER)
    x = model.space.region.from_cube(np.vstack([points, extremes]))
    return x[np.broadcast_to(model.space.meets(model.space.nonlinear, list(x.T)), len(x))]


def _verdict(small: Model, x: Array, excess: Array) -> Nesting:
    worst = ", ".join(f"{name} = {value:.4g}" for name, value in zip(small.space.names, x[excess.argmax()]))
    return Nesting(bool((excess <= 0).all()), worst)


def _unmatched_dvs(small: Model, large: Model, x: Array) -> Array:
    """Without a likelihood: how far beyond a tolerance the larger model's nearest DVs stay from the smaller one's."""

    def dvs(model: Model, x: Array) -> Array:
        found = model.dvs(list(np.moveaxis(x, -1, 0)))
        return np.stack([np.broadcast_to(found.get(key, np.nan), x.shape[:-1]) for key in keys], axis=-1)

    keys, rng = list(small.dvs(list(x.T))), np.random.default_rng(0)
    x = x[: len(x) if large.family.closed_form else 3]
    wanted, allowed = (dvs(small, x), 0.05 if large.family.simulates_dvs or small.family.simulates_dvs else 0.005)

    def terms(points: Array, which: Array) -> Array:
        gaps = (dvs(large, large.space.region.from_cube(points)) - wanted[which, None]) / (
            np.abs(wanted[which, None]) + 0.05
        )
        return np.fmax(-((gaps / allowed) ** 2), IMPOSSIBLE)

    objective, which = Objective(terms, np.isfinite(wanted).astype(float)), np.arange(len(x))
    population = rng.random((len(x), 20 + 6 * large.k, large.k))
    values = (
        evolve(objective, population, which, 300, 0.01, rng).values if large.k else objective.values(population, which)
    )
    return -values[:, 0] - len(keys)
