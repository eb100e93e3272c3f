"""Maximum likelihood for a batch of data sets."""

import warnings
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Self

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.task import Result
from mfa_cli.core.trials import Trials
from mfa_cli.inference.starts import population, shared_values, starting_points
from mfa_cli.models.faults import Inaccurate
from mfa_cli.models.model import Model
from mfa_cli.numerics.newton import Ascent
from mfa_cli.numerics.noisy import maximise_noisy
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.optimise import Extras, Maxima, best_of, maximise
from mfa_cli.numerics.peaks import highest_distinct

STATUS = np.array(["ok", "at_bound", "failed"])
OK = 0
AT_BOUND = 1
FAILED = 2
QUICK_TOLERANCE = 1e-4
"""A fit to simulated data ends when less log-likelihood than this is left to gain, which decides no comparison."""
THOROUGH_TOLERANCE = 1e-8
"""A fit to observed data goes on to this, since its estimates are printed."""
KEPT_PEAKS = 8
"""Saved fits keep this many maxima, from which evidence and cross-validation start."""
NOISY_SHORTFALL = 0.05
"""The search of a simulated likelihood ends about a third of a standard error off, and loses this per parameter."""
COARSE_RECHECKS = 16
"""So many fresh samples of the search's size measure its noise and bias."""
FINE_RECHECKS = 4
FINE_FACTOR = 10
"""The maximum is scored with FINE_RECHECKS samples of this many times that size."""


@dataclass(frozen=True)
class Fits:
    """The fits of one model to D data sets."""

    x: Array
    """These are the estimates, (D, k)."""
    log_likelihood: Array
    informed: Array
    """Marks the parameters (D, k) that each data set says anything about."""
    on_bound: Array
    """Marks those of them that the end of a range or a constraint holds."""
    status: Array
    """This is the index into STATUS of each fit."""
    maxima: Maxima
    """This is the same in the model's cube, with the lower maxima that the search met."""
    noise: Array
    """This is the standard error of a simulated log-likelihood; 0 for an exact one."""
    bias: Array
    """This is a bound on how far a simulated maximum falls short of the exact one."""
    roughness: Array
    """The root mean square error of a single log-likelihood in the search."""

    @property
    def error(self) -> Array:
        """How far the log-likelihood may be from the exact one, by noise and bias together."""
        return np.hypot(self.noise, self.bias)

    def packed(self) -> Result:
        """Return the fits as plain arrays with a row per data set. Only the highest maxima are kept."""
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "maxima"}
        peaks = highest_distinct(self.maxima.local, KEPT_PEAKS)
        return own | {f"peak_{field.name}": getattr(peaks, field.name) for field in fields(peaks)}

    @classmethod
    def unpacked(cls, arrays: Result) -> Self:
        own = {field.name: arrays[field.name] for field in fields(cls) if field.name != "maxima"}
        peaks = Ascent(*(arrays[f"peak_{field.name}"] for field in fields(Ascent)))
        return cls(maxima=best_of(peaks), **own)


def fit(
    model: Model,
    data: Trials,
    rng: Rng,
    thorough: bool = False,
    also: Array | None = None,
    tolerance: float = QUICK_TOLERANCE,
) -> Fits:
    """Fit within the model's own space. `thorough` is for observed data, and `also` (D, S, k) adds starts."""
    objective = model.objective(data)
    maxima = search(model, data, objective, rng, thorough, also, THOROUGH_TOLERANCE if thorough else tolerance)
    if thorough and not model.noisy:
        # A solver that is inaccurate at the estimates says so here.
        objective.values(maxima.point[:, None], np.arange(len(data)))
    informed = model.informed(data.trials())
    x = model.space.region.from_cube(maxima.point)
    on_bound = objective.held(maxima.point) & informed & ~model.space.at_end_of_reach(x)
    status = np.select([~maxima.converged, on_bound.any(axis=1)], [FAILED, AT_BOUND], OK)
    exact = np.zeros(len(data))
    log_likelihood = maxima.value + data.constant()
    fits = Fits(x, log_likelihood, informed, on_bound, status, maxima, noise=exact, bias=exact, roughness=exact)
    return _rechecked(model, data, fits, rng) if model.noisy else fits


def search(
    model: Model, data: Trials, objective: Objective, rng: Rng, thorough: bool, also: Array | None, tolerance: float
) -> Maxima:
    """Maximise an objective on the model's cube, from starts that suit the data."""
    if not model.k:
        return _without_parameters(objective, len(data))
    with warnings.catch_warnings(action="ignore", category=Inaccurate):
        if model.noisy:
            return maximise_noisy(objective, population(model, data, 10 + 5 * model.k, rng), rng)
        starts = starting_points(model, data, thorough, rng)
        if also is not None:
            starts = np.concatenate([starts, also], axis=1)
        has_contaminants = len(model.cleaned_samples(data.take([0]))) > 1
        # A quick search that is given the maxima of nearly the same data need not look for more beside them.
        rugged = has_contaminants and (thorough or also is None)
        table = partial(shared_values, model, data) if model.family.tabulated else None
        return maximise(objective, starts, tolerance, rng, Extras(faces=thorough, rugged=rugged, table=table))


def _without_parameters(objective: Objective, count: int) -> Maxima:
    """Return the one value of each problem as its maximum, which stands even where it is -inf."""
    no_points = np.zeros((count, 1, 0))
    values = objective.values(no_points, np.arange(count))
    ends = Ascent(no_points, values, curvature=np.zeros((count, 1, 0, 0)), converged=np.ones((count, 1), bool))
    return replace(best_of(ends), converged=np.ones(count, bool))


def confined_maxima(narrow: Model, data: Trials, fits: Fits, rng: Rng, thorough: bool = False) -> Array:
    """Return the highest log-likelihood (D,) within a narrower model's ranges, given the fits of a wider one."""
    beyond = (fits.x < narrow.space.low) | (fits.x > narrow.space.high)
    outside = np.flatnonzero((beyond & fits.informed).any(axis=1) & np.isfinite(fits.log_likelihood))
    values = fits.log_likelihood.copy()
    if outside.size:
        nearest = narrow.space.region.to_cube(fits.x[outside, None])
        values[outside] = fit(narrow, data.take(outside), rng, thorough, nearest).log_likelihood
    return values


def _rechecked(model: Model, data: Trials, fits: Fits, rng: Rng) -> Fits:
    """Score the estimates with fresh draws, since the search favours the lucky ones."""

    def scores(factor: int, times: int) -> Array:
        fresh = (model.resampled(rng, factor) for _ in range(times))
        return np.array([each.log_likelihood(fits.x[:, None], data)[:, 0] for each in fresh])

    coarse = scores(1, COARSE_RECHECKS)
    fine = scores(FINE_FACTOR, FINE_RECHECKS)
    value = fine.mean(axis=0)
    coarse_variance = coarse.var(axis=0, ddof=1)
    # The variance falls as 1/N or, in sparse tails, more slowly; the larger of the two estimates is kept.
    fine_variance = np.maximum(fine.var(axis=0, ddof=1), coarse_variance / FINE_FACTOR)
    noise = np.sqrt(fine_variance / FINE_RECHECKS)
    # The search ends beside the maximum, and its sample's own error costs n / 2N for each parameter.
    sample_shortfall = data.trials().max(axis=(1, 2)) / (2 * model.family.simulations)
    shortfall = fits.informed.sum(axis=1) * (NOISY_SHORTFALL + sample_shortfall)
    bias = np.hypot(coarse.mean(axis=0) - value, shortfall)
    return replace(fits, log_likelihood=value, noise=noise, bias=bias, roughness=np.sqrt(coarse_variance + bias**2))
