"""Which estimates the data leave open: those that could be quite different and fit as well."""

import warnings

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.trials import Trials
from mfa_cli.inference.fit import FAILED, THOROUGH_TOLERANCE, Fits
from mfa_cli.inference.standard_errors import rough_errors
from mfa_cli.models.faults import Inaccurate
from mfa_cli.models.model import Model
from mfa_cli.numerics.newton import ascend
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.optimise import Maxima

AS_GOOD = 1e-4
"""A log-likelihood within this of the maximum ties with it."""
PUSH = 0.2
"""To look for a tie, a parameter is moved by this share of its usual range, and the search starts again."""
DIFFERENT = 0.01
"""Tied estimates differ if they are this share of the usual range apart, and half a standard error."""


def undetermined(model: Model, data: Trials, fits: Fits, se: Array) -> Array:
    """Mark the estimates (D, k) that tie with others, that run off without end, or whose error spans their range."""
    found = model.space.at_end_of_reach(fits.x)
    if model.k and model.likelihood.is_exact:
        # The observed information can fail on a kink, where the search's own curvature still holds.
        errors = np.fmin(se, rough_errors(model, fits))
        doubtful = np.flatnonzero((np.isnan(se) & fits.informed).any(axis=1))
        found |= ~fits.on_bound & _vague(model, fits.x, errors)
        found |= tied(model, model.objective(data), fits.maxima, doubtful, np.nan_to_num(errors))
    return found & fits.informed & (fits.status != FAILED)[:, None]


def runaway(model: Model, fits: Fits) -> Array:
    """Mark the undetermined estimates (D, k) of fits that have run off past a default range."""
    low, high = model.space.usual
    outside = (fits.x < low) | (fits.x > high)
    if not model.likelihood.is_exact or not outside.any():
        return model.space.at_end_of_reach(fits.x)
    vague = ~fits.on_bound & _vague(model, fits.x, rough_errors(model, fits))
    return model.space.at_end_of_reach(fits.x) | (vague & (outside & vague).any(axis=1, keepdims=True))


def tied(model: Model, objective: Objective, maxima: Maxima, doubtful: Array, errors: Array | float = 0.0) -> Array:
    """Mark the parameters (D, k) that have another value at an equally high point.

    Such points are sought among the search's own ends, and for the `doubtful` problems by further climbs.
    """
    region = model.space.region
    x = region.from_cube(maxima.point)
    least = np.maximum(DIFFERENT * np.ptp(model.space.usual, axis=0), np.broadcast_to(errors, x.shape) / 2)

    def differing(which: Array, points: Array, values: Array) -> Array:
        as_good = values >= maxima.value[which, None] - AS_GOOD
        apart = np.abs(region.from_cube(points) - x[which, None]) > least[which, None]
        return np.asarray((apart & as_good[..., None]).any(axis=1))

    found = differing(np.arange(len(x)), maxima.local.point, maxima.local.value)
    if doubtful.size:
        pushes = np.diag(PUSH * region.usual_widths)
        starts = np.clip(maxima.point[doubtful, None] + np.vstack([pushes, -pushes]), 0, 1)
        # Each start is a problem of its own, so that none is given up for trailing another.
        with warnings.catch_warnings(action="ignore", category=Inaccurate):
            ends = ascend(objective, starts.reshape(-1, 1, model.k), doubtful.repeat(2 * model.k), THOROUGH_TOLERANCE)
        found[doubtful] |= differing(doubtful, ends.point.reshape(starts.shape), ends.value.reshape(starts.shape[:2]))
    return found


def _vague(model: Model, x: Array, errors: Array) -> Array:
    """Mark the estimates whose error is unknown, or exceeds both the usual range and half the estimate itself."""
    return ~(errors < np.maximum(np.ptp(model.space.usual, axis=0), np.abs(x) / 2))
