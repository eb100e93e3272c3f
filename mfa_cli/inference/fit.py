"""Maximum likelihood for a batch of data sets."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.task import Result
from mfa_cli.core.trials import Trials
from mfa_cli.inference.search import search_for
from mfa_cli.models.model import Model
from mfa_cli.numerics.newton import Ascent
from mfa_cli.numerics.optimise import Maxima, best_of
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
    data = data.condensed()
    objective = model.objective(data)
    search = search_for(model, thorough)
    maxima = search.maximise(data, objective, rng, also, THOROUGH_TOLERANCE if thorough else tolerance)
    height = search.height(data, maxima, rng)
    informed = model.informed(data.trials())
    x = model.space.region.from_cube(maxima.point)
    held = objective.held(maxima.point) | model.space.at_limit(x)
    on_bound = held & informed & ~model.space.at_end_of_reach(x)
    status = np.select([~maxima.converged, on_bound.any(axis=1)], [FAILED, AT_BOUND], OK)
    return Fits(x=x, informed=informed, on_bound=on_bound, status=status, maxima=maxima, **height._asdict())


def confined_maxima(narrow: Model, data: Trials, fits: Fits, rng: Rng, thorough: bool = False) -> Array:
    """Return the highest log-likelihood (D,) within a narrower model's ranges, given the fits of a wider one."""
    beyond = (fits.x < narrow.space.low) | (fits.x > narrow.space.high)
    outside = np.flatnonzero((beyond & fits.informed).any(axis=1) & np.isfinite(fits.log_likelihood))
    values = fits.log_likelihood.copy()
    if outside.size:
        nearest = narrow.space.region.to_cube(fits.x[outside, None])
        values[outside] = fit(narrow, data.take(outside), rng, thorough, nearest).log_likelihood
    return values
