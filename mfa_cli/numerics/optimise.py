"""The one optimiser: maximise a likelihood in the unit cube, for many data sets at once."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.evolution import evolve
from mfa_cli.numerics.newton import FIRST_DAMPING, Ascent, ascend, bounded_step
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.surface import quadratic_surface

MOST_BORROWED = 500
NEGLIGIBLE = 0.01
"""A gain in log-likelihood of less than this does not count as a higher maximum."""
IDLE_CURVATURE = 1e-6
IDLE_VALUES = np.array([0, 0.15, 0.55, 1])
BESIDE = 1e-9
JUMP = 0.01
"""A likelihood jumps at a face if it is this much higher there than BESIDE it."""
HOPS = np.array([1.5, 2.5, 4, 6.5, 10])
"""These are the distances, in standard errors, at which a ridge is scanned."""
HOP_STARTS = 3
MOST_HOPS = 5
MOST_RESCUES = 5


@dataclass(frozen=True)
class Extras:
    """The further ways to look for a higher maximum that suit a problem."""

    faces: bool = False
    rugged: bool = False
    """Whether maxima lie close beside each other."""
    table: Callable[[Array], Array] | None = None
    """Gives every problem's value (P, V) at points (V, k), where that is cheap."""


NO_EXTRAS = Extras()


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


def maximise(objective: Objective, starts: Array, tolerance: float, rng: Rng, extras: Extras = NO_EXTRAS) -> Maxima:
    """Take Newton steps from every start (P, S, k), look for higher maxima, and evolve the problems that fail."""
    local = ascend(objective, starts, np.arange(len(starts)), tolerance)
    if objective.slack:
        inside = _along_walls(objective, starts, tolerance)
        local = Ascent(*(np.concatenate(pair, axis=1) for pair in zip(astuple(local), astuple(inside))))
    search = _Search(objective, tolerance, local)
    search.wake_idle_parameters()
    if extras.faces:
        search.try_faces()
    if extras.rugged:
        search.hop_along_ridges()
    if extras.table and len(starts) > 1:
        search.borrow(extras.table)
    return search.confirmed(rng)


@dataclass
class _Search:
    """Where the climbs of each problem have ended so far, and the ways to look for something higher."""

    objective: Objective
    tolerance: float
    local: Ascent

    def climb(self, which: Array, starts: Array) -> Array:
        """Climb from starts (len(which), S, k), and return the best values. Each replaces its problem's worst end."""
        if not len(which):
            return np.empty(0)
        again = ascend(self.objective, starts, which, self.tolerance)
        best = np.arange(len(which)), again.value.argmax(axis=1)
        worst = self.local.value[which].argmin(axis=1)
        kept = again.value[best] >= self.local.value[which, worst]
        for name in ("point", "value", "curvature", "converged"):
            getattr(self.local, name)[which[kept], worst[kept]] = getattr(again, name)[best][kept]
        return again.value[best]

    def wake_idle_parameters(self) -> None:
        """Try other values of the parameters that have no effect at the best point.

        On a bound, one parameter can switch another off, as a weight of 0 does a learning rate. Whether that is a
        maximum then depends on the idle parameter's value.
        """
        found = best_of(self.local)
        idle = np.diagonal(found.curvature, axis1=1, axis2=2) < IDLE_CURVATURE
        stuck = np.flatnonzero(idle.any(axis=1) & np.isfinite(found.value))
        others = self.objective.spread(IDLE_VALUES[:, None].repeat(idle.shape[1], axis=1))
        self.climb(stuck, np.where(idle[stuck, None], others, found.point[stuck, None]))

    def try_faces(self) -> None:
        """Climb from the most promising faces of the cube, on which a likelihood can jump, as 0^x does at x = 0."""
        found = best_of(self.local)
        problems, k = found.point.shape
        # A coordinate that is crossed in short strides ends where the search does, and not where the model does.
        bounded = np.eye(k, dtype=bool)[np.broadcast_to(self.objective.stride, k) >= 1]
        if not len(bounded):
            return
        moved = bounded.repeat(2, axis=0)
        points = np.where(moved, np.tile([0.0, 1.0], len(bounded))[:, None], found.point[:, None])
        which = np.arange(problems)
        on_face = self.objective.values(points, which)
        beside = self.objective.values(np.where(moved, points.clip(BESIDE, 1 - BESIDE), points), which)
        with np.errstate(invalid="ignore"):
            jumps = on_face - beside > JUMP
        for face in np.flatnonzero(jumps.any(axis=0)):
            rising = np.flatnonzero(jumps[:, face])
            self.climb(rising, points[rising, face, None])

    def hop_along_ridges(self) -> None:
        """Look for a higher maximum nearby, along the ridge on which each parameter moves with the others following."""
        which = np.flatnonzero(np.isfinite(best_of(self.local).value))
        for _ in range(MOST_HOPS):
            if not which.size:
                return
            found = best_of(self.local)
            k = found.point.shape[1]
            covariance = np.linalg.inv(found.curvature[which] + FIRST_DAMPING * np.eye(k))
            ridges = covariance / np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))[..., None]
            steps = np.concatenate([ridges, -ridges], axis=1)[:, :, None] * HOPS[:, None]
            points = np.clip(found.point[which, None, None] + steps, 0, 1).reshape(len(which), -1, k)
            drops = found.value[which, None] - self.objective.values(points, which)
            # A smooth peak falls with the square of the distance. The points that fall far less lie near another.
            promise = drops / np.tile(HOPS, 2 * k) ** 1.5
            best = np.argsort(promise, axis=1)[:, :HOP_STARTS, None]
            reached = self.climb(which, np.take_along_axis(points, best, axis=1))
            which = which[reached > found.value[which] + NEGLIGIBLE]

    def borrow(self, table: Callable[[Array], Array]) -> None:
        """Try each problem at the others' maxima, which finds peaks that are too narrow for any start to see."""
        found = best_of(self.local)
        others = found.point[:: ceil(len(found.point) / MOST_BORROWED)]
        values = table(others)
        beaten = np.flatnonzero(values.max(axis=1) > found.value + 1e-3)
        self.climb(beaten, others[values[beaten].argmax(axis=1), None])

    def confirmed(self, rng: Rng) -> Maxima:
        """Return the maxima, after differential evolution for those that Newton steps could not confirm."""
        found = best_of(self.local)
        unsure = np.flatnonzero(~found.converged)
        confirmed = found.converged
        for _ in range(MOST_RESCUES):
            if not unsure.size:
                break
            point, value, settled = _evolve_around(self.objective, found.point[unsure], unsure, self.tolerance, rng)
            again = self.climb(unsure, point[:, None])
            # A maximum on a kink or a flat, curved ridge keeps a gradient. It stands if neither method gains on it.
            stands = again < np.where(settled, value, found.value[unsure]) + NEGLIGIBLE
            found = best_of(self.local)
            confirmed[unsure] = found.converged[unsure] | stands
            unsure = unsure[~confirmed[unsure] & np.isfinite(found.value[unsure])]
        return replace(found, converged=confirmed)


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
    population = objective.spread(rng.random((len(stalled), 20 + 6 * k, k)))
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
