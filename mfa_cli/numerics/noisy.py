"""Maximising a simulated likelihood.

The best point seen is mostly the luckiest one. A quadratic through many points averages the luck away.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.evolution import evolve
from mfa_cli.numerics.newton import Ascent
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.optimise import Maxima, best_of
from mfa_cli.numerics.quadratic import bounded_step

TOP_SHARE = 0.75
"""This share of the evolved population outlines the peak. The rest may be stragglers."""
LEAST_VARIANCE = 1e-8
"""This keeps the cloud open along a coordinate in which the population has collapsed."""
LEAST_CURVATURE = 0.25
"""In the units of the cloud, a lower curvature is not to be trusted, and would throw the step far."""
LONGEST_STEP = 3
"""In the same units, the quadratic says nothing of points further off than this."""
UNIFORM_PRECISION = 12
"""This is 1 over the variance of a uniform coordinate, and keeps the cloud within about the cube."""
RIDGE = 1e-12
"""This keeps a regression solvable where a bound has flattened the cloud."""


@dataclass(frozen=True)
class _Round:
    pairs: int
    """These are the mirrored pairs of points for each coefficient. Mirroring keeps cubic terms out of the curvature."""
    radius: float
    """This is the width of the cloud, in standard errors."""


ROUNDS = (_Round(pairs=2, radius=1.2), _Round(pairs=3, radius=1.0), _Round(pairs=7, radius=0.8))
"""Later regressions look closer and with more points, once the centre is about right."""


def maximise_noisy(objective: Objective, population: Array, rng: Rng) -> Maxima:
    """Evolve populations (P, N, k) to the top of a noisy likelihood, then locate it by regression."""
    problems, _, k = population.shape
    which = np.arange(problems)
    # Draws from a posterior lie about k / 2 below its top, so the population ends as wide as the peak.
    evolved = evolve(objective, population, which, generations=40 + 10 * k, tolerance=1 + k / 2, rng=rng)
    point = np.empty((problems, 1, k))
    curvature = np.empty((problems, 1, k, k))
    for problem, members in enumerate(evolved.population):
        point[problem], curvature[problem] = _locate(partial(objective.of, problem), members, rng)
    return best_of(Ascent(point, objective.values(point, which), curvature, evolved.settled[:, None]))


def _locate(function: Callable[[Array], Array], members: Array, rng: Rng) -> tuple[Array, Array]:
    """Return the top of the peak that a population (N, k), best first, surrounds, and its curvature."""
    size, k = members.shape
    top = members[: int(TOP_SHARE * size)]
    centre = top.mean(axis=0)
    covariance = np.atleast_2d(np.cov(top.T)) + LEAST_VARIANCE * np.eye(k)
    for round_ in ROUNDS:
        axes = np.linalg.cholesky(covariance)
        gradient, curvature = _regress(function, centre, round_.radius * axes, round_.pairs, rng)
        curvature = _floored(curvature, axes)
        steps, _ = bounded_step(centre[None], gradient[None], curvature[None], damping=np.ones(1))
        length = np.linalg.norm(np.linalg.solve(axes, steps[0]))
        centre = np.clip(centre + steps[0] / max(1, length / LONGEST_STEP), 0, 1)
        covariance = np.linalg.inv(curvature + UNIFORM_PRECISION * np.eye(k))
    is_possible = np.isfinite(function(centre[None])[0])
    return centre if is_possible else members[0], curvature


def _floored(curvature: Array, axes: Array) -> Array:
    eigenvalues, basis = np.linalg.eigh(axes.T @ curvature @ axes)
    directions = np.linalg.inv(axes).T @ basis
    return (directions * np.maximum(eigenvalues, LEAST_CURVATURE)) @ directions.T


def _regress(
    function: Callable[[Array], Array], centre: Array, axes: Array, pairs: int, rng: Rng
) -> tuple[Array, Array]:
    """Fit a quadratic at the points centre +- axes @ z, for normal z, within the cube.

    Return the gradient (k,) and minus the Hessian (k, k) at the centre.
    """
    k = len(centre)
    first, second = np.triu_indices(k)
    unknowns = 1 + k + len(first)
    z = rng.standard_normal((pairs * unknowns, k))
    points = np.clip(centre + np.concatenate([z, -z]) @ axes.T, 0, 1)
    values = function(points)
    usable = np.isfinite(values)
    if usable.sum() <= unknowns:
        return np.zeros(k), np.zeros((k, k))

    whiten = np.linalg.inv(axes)
    z = (points[usable] - centre) @ whiten.T
    values = values[usable] - values[usable].max()
    # Points far below the top say little about it, and a quadratic describes them worst.
    weight = 1 / (1 + (values / (2 + k)) ** 2)
    features = np.column_stack([np.ones(len(z)), z, z[:, first] * z[:, second]]) * weight[:, None]
    gram = features.T @ features + RIDGE * np.eye(unknowns)
    coefficients = np.linalg.solve(gram, features.T @ (values * weight))
    triangle = np.zeros((k, k))
    triangle[first, second] = coefficients[k + 1 :]
    return whiten.T @ coefficients[1 : k + 1], -whiten.T @ (triangle + triangle.T) @ whiten
