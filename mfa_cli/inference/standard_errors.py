"""Standard errors of estimates, from the observed information."""

import warnings

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.task import chunks
from mfa_cli.core.trials import Trials
from mfa_cli.inference.fit import FAILED, Fits
from mfa_cli.models.faults import Inaccurate
from mfa_cli.models.model import Model
from mfa_cli.numerics.objective import Objective

RADIUS = 0.03
"""Of the differences, in standard errors."""
POINTS = 20_000
NUDGE = 1e-9
FLAT = 0.02
"""A curvature in the cube below which the standard error would be seven times the range."""


def standard_errors(model: Model, data: Trials, fits: Fits) -> Array:
    """Return errors (D, k) from the observed information. They are NaN on a bound and where the likelihood is flat.

    A simulated likelihood gets none: its noise hides the long ridges along which parameters trade off.
    """
    free = _free(fits)
    if model.noisy or not free.any():
        return np.full(free.shape, np.nan)
    objective = model.objective(data)
    rough = fits.maxima.curvature * (free[:, None] & free[..., None])
    parts = (np.arange(*span) for span in chunks(len(data), max(POINTS // model.k**2, 1)))
    with warnings.catch_warnings(action="ignore", category=Inaccurate):
        information = [_observed(objective, d, fits.maxima.point[d], rough[d], free[d]) for d in parts]
    return _errors(model, fits, np.concatenate(information))


def rough_errors(model: Model, fits: Fits) -> Array:
    """Return errors (D, k) from the curvature that the search has left, which costs no evaluation."""
    return _errors(model, fits, fits.maxima.curvature) if model.k else np.empty(fits.x.shape)


def _free(fits: Fits) -> Array:
    sloping = np.diagonal(fits.maxima.curvature, axis1=1, axis2=2) > 0
    return fits.touched & ~fits.on_bound & sloping & (fits.status != FAILED)[:, None]


def _errors(model: Model, fits: Fits, information: Array) -> Array:
    """Carry the information about the cube's free coordinates over to the parameters."""
    free = _free(fits)
    moved = model.space.region.from_cube(fits.maxima.point[:, None] + NUDGE * np.eye(model.k))
    slopes = (moved - fits.x[:, None]) / NUDGE * free[..., None]
    errors = _propagated(information * (free[:, None] & free[..., None]), slopes.transpose(0, 2, 1))
    return np.where(fits.touched, errors, np.nan)


def _observed(objective: Objective, which: Array, point: Array, rough: Array, free: Array) -> Array:
    """Minus the Hessian, by central differences along the axes of the `rough` information."""
    k = point.shape[1]
    unit, (first, second) = np.eye(k), np.triu_indices(k, 1)
    axes = RADIUS * np.linalg.cholesky(np.linalg.inv(rough * (1 + 1e-9 * unit) + 100 * unit))
    steps = np.vstack([unit, unit[first] + unit[second]]) @ axes.transpose(0, 2, 1) * free[:, None]
    reach = np.abs(steps).max(axis=1, keepdims=True)
    points = point[:, None].clip(reach, 1 - reach) + np.concatenate([0 * reach, steps, -steps], axis=1)
    values = objective.values(points, which)
    with np.errstate(invalid="ignore"):
        bends = 2 * values[:, :1] - values[:, 1:].reshape(len(point), 2, -1).sum(axis=1)
    bends[~np.isfinite(bends).all(axis=1)] = 0
    matrix = bends[:, :k, None] * unit
    matrix[:, first, second] = matrix[:, second, first] = (bends[:, k:] - bends[:, first] - bends[:, second]) / 2
    whiten = np.linalg.inv(axes)
    return whiten.transpose(0, 2, 1) @ matrix @ whiten


def _propagated(information: Array, slopes: Array) -> Array:
    """The delta method. Flat directions are sought at a unit diagonal, where no parameter's scale matters."""
    scale = np.sqrt(np.maximum(np.diagonal(information, axis1=1, axis2=2), FLAT / 100))[..., None]
    size, basis = np.linalg.eigh(information / scale / scale.transpose(0, 2, 1))
    directions = basis / scale
    curved = (size > 1e-7 + FLAT * (directions**2).sum(axis=1))[:, None]
    loads = (slopes @ directions) ** 2
    known = (loads * ~curved).sum(axis=2) < 1e-3 * loads.sum(axis=2)
    return np.where(known, np.sqrt((loads / np.where(curved, size[:, None], np.inf)).sum(axis=2)), np.nan)
