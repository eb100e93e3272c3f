"""The one optimiser: maximise a likelihood in the unit cube, for many data sets at once."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.evolution import evolve
from mfa_cli.numerics.newton import Ascent, ascend, bounded_step
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.surface import quadratic_surface

MOST_BORROWED = 500
NEGLIGIBLE = 0.01
IDLE_VALUES = np.array([0, 0.15, 0.55, 1])


@dataclass(frozen=True)
class Maxima:
    point: Array
    """(P, k)."""
    value: Array
    curvature: Array
    """(P, k, k), positive semi-definite: near minus the Hessian where the model fits."""
    converged: Array
    local: Ascent
    """Where every start ended."""


def best_of(local: Ascent) -> Maxima:
    rows, best = np.arange(len(local.value)), local.value.argmax(axis=1)
    value = local.value[rows, best]
    confirmed = (local.converged & (local.value >= value[:, None] - 1e-3)).any(axis=1)
    return Maxima(local.point[rows, best], value, local.curvature[rows, best], confirmed & np.isfinite(value), local)


def maximise(
    objective: Objective, starts: Array, tolerance: float, rng: Rng, table: Callable[[Array], Array] | None = None
) -> Maxima:
    """Newton steps from every start (P, S, k), then differential evolution for the problems that fail.

    `table` gives every problem's value (P, V) at points (V, k), where that is cheap. Each problem then tries
    the others' maxima too, which finds peaks that are too narrow for any start to see.
    """
    problems = len(starts)
    local = ascend(objective, starts, np.arange(problems), tolerance)
    if objective.slack:
        inside = _along_walls(objective, starts, tolerance)
        local = Ascent(*(np.concatenate(pair, axis=1) for pair in zip(astuple(local), astuple(inside))))

    def climb_again(which: Array, points: Array) -> Ascent:
        """From points (len(which), S, k). The best end takes the place of the problem's worst."""
        again = ascend(objective, points, which, tolerance)
        best, worst = (np.arange(len(which)), again.value.argmax(axis=1)), local.value[which].argmin(axis=1)
        kept = again.value[best] >= local.value[which, worst]
        for name in ("point", "value", "curvature", "converged"):
            getattr(local, name)[which[kept], worst[kept]] = getattr(again, name)[best][kept]
        return again

    # On a bound, one parameter can switch another off, as a weight of 0 does a learning rate. Whether that
    # is a maximum then depends on the idle parameter's value, so other values are tried.
    found = best_of(local)
    idle = np.diagonal(found.curvature, axis1=1, axis2=2) < 1e-6
    if (stuck := np.flatnonzero(idle.any(axis=1) & np.isfinite(found.value))).size:
        climb_again(stuck, np.where(idle[stuck, None], IDLE_VALUES[:, None], found.point[stuck, None]))
    if table and problems > 1:
        found = best_of(local)
        others = found.point[:: -(-problems // MOST_BORROWED)]
        values = table(others)
        if (beaten := np.flatnonzero(values.max(axis=1) > found.value + 1e-3)).size:
            climb_again(beaten, others[values[beaten].argmax(axis=1), None])
    found = best_of(local)
    if not (failed := np.flatnonzero(~found.converged)).size:
        return found
    point, value, settled = _evolve_around(objective, found.point[failed], failed, tolerance, rng)
    stalled, again = found.value[failed], climb_again(failed, point[:, None]).value[:, 0]
    # A maximum on a kink or a flat, curved ridge keeps a gradient. It stands if neither method gains on it.
    found = best_of(local)
    found.converged[failed] |= again < np.where(settled, value, stalled) + NEGLIGIBLE
    return found


def _along_walls(objective: Objective, starts: Array, tolerance: float) -> Ascent:
    """Newton steps stall against a wall. A log barrier that fades by stages lets them slide along it."""
    which, points = np.arange(len(starts)), starts
    for barrier in 10.0 ** -np.arange(2, np.log10(objective.weights.sum(axis=1).max() + 1) + 6.5):
        path = ascend(replace(objective, barrier=barrier), points, which, tolerance / 10)
        points = path.point
    value, _, curvature = objective.derivatives(points.reshape(-1, points.shape[2]), which.repeat(points.shape[1]))
    return Ascent(points, value.reshape(path.value.shape), curvature.reshape(path.curvature.shape), path.converged)


def _evolve_around(
    objective: Objective, stalled: Array, which: Array, tolerance: float, rng: Rng
) -> tuple[Array, Array, Array]:
    """The best point and value of each problem, and whether its population has settled."""
    k = stalled.shape[1]
    population = rng.random((len(stalled), 20 + 6 * k, k))
    # Half the population surrounds the point that stalled, at distances of every order.
    distance = 10 ** -rng.uniform(0, 5, (*population[:, ::2].shape[:2], 1))
    population[:, ::2] = np.clip(stalled[:, None] + (population[:, ::2] - 0.5) * distance, 0, 1)
    population[:, 0] = stalled
    spread, patience = max(tolerance, 1e-5), 10 + 3 * k
    population, values, settled = evolve(objective, population, which, 100 + 40 * k, spread, rng, patience)
    return population[:, 0], values[:, 0], settled


def maximise_by_evolution(objective: Objective, population: Array, generations: int, rng: Rng) -> Maxima:
    """Differential evolution alone, for a set number of generations."""
    which = np.arange(len(population))
    population, values, _ = evolve(objective, population, which, generations, 0, rng)
    curvature = objective.derivatives(population[:, 0], which)[2]
    return best_of(Ascent(population[:, :1], values[:, :1], curvature[:, None], np.isfinite(values[:, :1])))


def maximise_noisy(objective: Objective, population: Array, rng: Rng) -> Maxima:
    """Evolve populations (P, N, k) to the top of a noisy likelihood, then locate it by regression.

    The best point seen is mostly the luckiest one; a quadratic through many points averages the luck away.
    """
    problems, _, k = population.shape
    which = np.arange(problems)
    population, _, settled = evolve(objective, population, which, 40 + 10 * k, 1 + k / 2, rng)
    point, curvature = np.empty((problems, k)), np.empty((problems, k, k))
    for p in range(problems):
        top = population[p, : population.shape[1] * 3 // 4]
        centre, covariance = top.mean(axis=0), np.atleast_2d(np.cov(top.T)) + 1e-8 * np.eye(k)
        for pairs, radius in ((2, 1.2), (3, 1.0), (7, 0.8)):
            axes = np.linalg.cholesky(covariance)
            gradient, matrix = quadratic_surface(partial(objective.of, p), centre, radius * axes, pairs, rng)
            # In the units of the cloud, curvature below 1/4 is not to be trusted, and would throw the step far.
            size, basis = np.linalg.eigh(axes.T @ matrix @ axes)
            whitened = np.linalg.inv(axes).T @ basis
            matrix = (whitened * np.maximum(size, 0.25)) @ whitened.T
            step = bounded_step(centre[None], gradient[None], matrix[None], np.ones(1))[0][0]
            centre = np.clip(centre + step / max(1, np.linalg.norm(np.linalg.solve(axes, step)) / 3), 0, 1)
            covariance = np.linalg.inv(matrix + 12 * np.eye(k))
        possible = np.isfinite(objective.of(p, centre[None])[0])
        point[p], curvature[p] = centre if possible else population[p, 0], matrix
    return best_of(
        Ascent(point[:, None], objective.values(point[:, None], which), curvature[:, None], settled[:, None])
    )
