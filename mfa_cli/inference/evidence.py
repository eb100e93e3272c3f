"""Marginal likelihoods."""

from dataclasses import replace

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data
from mfa_cli.inference.fit import Fits
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate, log_integral
from mfa_cli.numerics.mixture import Mixture, StudentT, clouds, to_logits

MOST_DRAWS = 2_000_000
MOST_NOISY_DRAWS = 20_000
MOST_PEAKS = 4


def _log_prior(model: Model, points: Array) -> Array:
    region = model.prior.region
    return model.prior.log_density(region.from_cube(points)) + region.log_volume(points)


def _around_prior(model: Model, rng: Rng) -> Mixture:
    points = model.prior.region.to_cube(model.prior.sample(100 + 20 * model.k, rng))
    return Mixture.equal(StudentT.around(to_logits(points, rng)[None]))


def prior_mass(model: Model, rng: Rng) -> Estimate:
    """ln of the share of the prior that the constraints and `prior_where` leave."""
    if (exact := model.prior.exact_log_mass) is not None:
        return Estimate(exact)
    return log_integral(
        lambda points: _log_prior(model, points), _around_prior(model, rng), 0.001, MOST_DRAWS, rng
    )


def evidence(model: Model, data: Data, fits: Fits, precision: float, rng: Rng) -> list[Estimate]:
    """ln p(data) of each data set, still to be renormalised: subtract `prior_mass`."""
    if not model.k:
        return [Estimate(float(value), float(se)) for value, se in zip(fits.log_likelihood, fits.error)]
    objective, constant = model.objective(data, model.prior.region), data.constant()
    prior, found = _around_prior(model, rng), []
    for d in range(len(data)):
        if fits.log_likelihood[d] == -np.inf:
            found.append(Estimate(-np.inf))
            continue

        def log_joint(points: Array, d: int = d) -> Array:
            points = points.clip(1e-15, 1 - 1e-15)
            return objective.of(d, points) + _log_prior(model, points) + constant[d]

        # A simulated likelihood has an error of its own, below which more draws gain nothing.
        wanted, most = max(precision, fits.roughness[d] / 3), MOST_NOISY_DRAWS if model.noisy else MOST_DRAWS
        estimate = log_integral(
            log_joint, _around_peaks(model, fits, d, rng).blended(prior, 0.2), wanted, most, rng
        )
        found.append(replace(estimate, se=float(np.hypot(estimate.se, fits.roughness[d]))))
    return found


def _around_peaks(model: Model, fits: Fits, d: int, rng: Rng) -> Mixture:
    """A component at each distinct maximum that the search found."""
    local = fits.maxima.local
    ends, values, curvatures = local.point[d], local.value[d], local.curvature[d]
    peaks: list[int] = []
    for start in np.argsort(-values, kind="stable"):
        apart = ends[peaks] - ends[start]
        distance = np.einsum("pj,pjk,pk->p", apart, curvatures[peaks], apart) + 8 * (apart**2).sum(axis=1)
        if (distance > 4).all() and values[start] > values.max() - 10 and len(peaks) < MOST_PEAKS:
            peaks.append(start)
    points = clouds(ends[peaks], curvatures[peaks], 60 + 20 * model.k, rng)
    points = model.prior.region.to_cube(model.space.region.from_cube(points))
    return Mixture.equal(StudentT.around(to_logits(points, rng)))
