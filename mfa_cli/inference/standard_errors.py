"""Standard errors of estimates, from the observed information."""

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data
from mfa_cli.inference.fit import FAILED, Fits
from mfa_cli.models.model import Model
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.surface import quadratic_surface

FLAT = 0.02
"""A curvature in the cube below which the standard error would be seven times the range."""


def standard_errors(model: Model, data: Data, fits: Fits, rng: Rng) -> Array:
    """(D, k). NaN on a bound, and where the likelihood is flat."""
    objective, errors = model.objective(data), np.full(fits.x.shape, np.nan)
    sloping = np.diagonal(fits.maxima.curvature, axis1=1, axis2=2) > 0
    free = ~objective.held(fits.maxima.point) & fits.touched & sloping
    for d in np.flatnonzero((fits.status != FAILED) & free.any(axis=1)).tolist():
        point, inner = fits.maxima.point[d], np.flatnonzero(free[d])
        information = fits.maxima.curvature[d][np.ix_(inner, inner)]
        if model.noisy:  # the simulated sample has a sampling error too, as if it were a second data set
            information = information / (1 + data.trials()[d].max() / model.family.simulations)
        else:
            information = _observed(objective, d, point, inner, information, rng)
        slopes = (model.space.region.from_cube(point + 1e-9 * np.eye(model.k)[inner]) - fits.x[d]).T / 1e-9
        errors[d] = np.where(fits.touched[d], _propagated(information, slopes), np.nan)
    return errors


def _observed(objective: Objective, d: int, point: Array, inner: Array, rough: Array, rng: Rng) -> Array:
    """Minus the Hessian in the `inner` coordinates, from points a small share of a standard error away."""

    def near(moved: Array) -> Array:
        points = np.tile(point, (len(moved), 1))
        points[:, inner] = moved
        return objective.of(d, points)

    axes = 0.03 * np.linalg.cholesky(np.linalg.inv(rough + np.diag(100 + 1e-9 * rough.diagonal())))
    return quadratic_surface(near, point[inner], axes, 2, rng)[1]


def _propagated(information: Array, slopes: Array) -> Array:
    """The delta method. Flat directions are sought at a unit diagonal, where no parameter's scale matters."""
    scale = np.sqrt(np.maximum(information.diagonal(), FLAT / 100))
    size, basis = np.linalg.eigh(information / scale / scale[:, None])
    directions = basis / scale[:, None]
    curved, loads = size > 1e-7 + FLAT * (directions**2).sum(axis=0), (slopes @ directions) ** 2
    known = loads[:, ~curved].sum(axis=1) < 1e-3 * loads.sum(axis=1)
    return np.where(known, np.sqrt(loads[:, curved] @ (1 / size[curved])), np.nan)
