"""Maximum likelihood for a batch of data sets."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data
from mfa_cli.inference.starts import population, shared_values, starting_points
from mfa_cli.models.model import Model
from mfa_cli.numerics.newton import Ascent
from mfa_cli.numerics.optimise import Maxima, best_of, maximise, maximise_noisy

STATUS = np.array(["ok", "at_bound", "failed"])
AT_BOUND = 1
FAILED = 2
SEARCH_ERROR = 0.05
RECHECKS = 4
RECHECK_FACTOR = 10


@dataclass(frozen=True)
class Fits:
    x: Array
    """(D, k)."""
    log_likelihood: Array
    touched: Array
    """(D, k): the parameters that each data set says anything about."""
    status: Array
    """Indices into STATUS."""
    maxima: Maxima
    """In the cube."""
    noise: Array
    """The standard error of a simulated log-likelihood; 0 for an exact one."""
    bias: Array
    """A bound on how far a simulated maximum falls short of the exact one."""
    roughness: Array
    """The root mean square error of a single log-likelihood in the search."""

    @property
    def k(self) -> Array:
        return self.touched.sum(axis=1)

    @property
    def error(self) -> Array:
        """Noise and bias together: how far the log-likelihood may be from the exact one."""
        return np.hypot(self.noise, self.bias)


def fit(
    model: Model, data: Data, rng: Rng, thorough: bool = False, also: Array | None = None, tolerance: float = 1e-4
) -> Fits:
    """`thorough` is for observed data: more starts and more digits. `also` (D, S, k) adds starts in the cube."""
    objective, count = model.objective(data), len(data)
    if not model.k:
        none = np.zeros((count, 1, 0))
        values = objective.values(none, np.arange(count))
        maxima = best_of(Ascent(none, values, np.zeros((count, 1, 0, 0)), np.ones((count, 1), bool)))
        maxima = replace(maxima, converged=np.ones(count, bool))
    elif model.noisy:
        maxima = maximise_noisy(objective, population(model, data, 10 + 5 * model.k, rng), rng)
    else:
        starts = starting_points(model, data, thorough, rng)
        starts = starts if also is None else np.concatenate([starts, also], axis=1)
        table = partial(shared_values, model, data) if model.family.tabulated else None
        maxima = maximise(objective, starts, 1e-8 if thorough else tolerance, rng, table)
    x, touched = model.space.region.from_cube(maxima.point), model.touched(data.trials())
    at_bound = (objective.held(maxima.point) & touched).any(axis=1)
    status = np.where(maxima.converged, at_bound.astype(int), FAILED)
    exact = np.zeros(count)
    fits = Fits(x, maxima.value + data.constant(), touched, status, maxima, exact, exact, exact)
    return _rechecked(model, data, fits, rng) if model.noisy else fits


def _rechecked(model: Model, data: Data, fits: Fits, rng: Rng) -> Fits:
    """Score the estimates with fresh draws, since the search favours the lucky ones."""

    def scores(factor: int, times: int) -> Array:
        fresh = (model.resampled(rng, factor) for _ in range(times))
        return np.array([each.log_likelihood(fits.x[:, None], data)[:, 0] for each in fresh])

    coarse, fine = scores(1, 4 * RECHECKS), scores(RECHECK_FACTOR, RECHECKS)
    value, spread = fine.mean(axis=0), coarse.var(axis=0, ddof=1)
    # The variance falls as 1/N or, in sparse tails, more slowly; the larger of the two estimates is kept.
    noise = np.sqrt(np.maximum(fine.var(axis=0, ddof=1), spread / RECHECK_FACTOR) / RECHECKS)
    # The search ends beside the maximum: by its sample's error, and by about a third of a standard error besides.
    missed = fits.k * (SEARCH_ERROR + data.trials().max(axis=(1, 2)) / (2 * model.family.simulations))
    bias = np.hypot(coarse.mean(axis=0) - value, missed)
    return replace(fits, log_likelihood=value, noise=noise, bias=bias, roughness=np.sqrt(spread + bias**2))
