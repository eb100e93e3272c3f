"""The one optimiser: maximise a likelihood in the unit cube, for many data sets at once."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from math import ceil

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.evolution import Evolved, evolve, population_size
from mfa_cli.numerics.newton import FIRST_DAMPING, Ascent, ascend
from mfa_cli.numerics.objective import Objective

NEGLIGIBLE = 0.01
"""A gain in log-likelihood of less than this does not count as a higher maximum."""
SAME_HEIGHT = 1e-3
"""Two climbs that end within this of each other have reached the same height."""
MOST_BORROWED = 500
"""A problem is tried at so many of the others' maxima at most, which keeps the cost linear in their number."""
IDLE_CURVATURE = 1e-6
"""A parameter with a lower curvature has no effect."""
IDLE_VALUES = np.array([0, 0.15, 0.55, 1])
"""An idle parameter is tried at these places in its usual range."""
BESIDE = 1e-9
JUMP = 0.01
"""A likelihood jumps at a face if it is this much higher there than BESIDE it."""
HOPS = np.array([1.5, 2.5, 4, 6.5, 10])
"""These are the distances, in standard errors, at which a ridge is scanned."""
HOP_POWER = 1.5
"""A smooth peak falls with the square of the distance. Points that fall by a lower power lie near another."""
HOP_STARTS = 3
MOST_HOPS = 5
MOST_RESCUES = 5
RESCUE_TOLERANCE = 1e-5
"""Evolution is slow to gather a population more closely than this, and Newton steps follow it anyway."""
RESCUE_DECADES = 5
"""Members surround a stalled point at distances from 1 down to 10 to the minus this."""
FIRST_BARRIER = 2
"""The barrier starts at 10 to the minus this share of the total weight, and falls tenfold at each stage."""
LAST_BARRIER = 6.5
"""It ends just above 10 to the minus this, in units of log-likelihood."""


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
    """This is the highest point (P, k) of each problem."""
    value: Array
    curvature: Array
    """This is a positive semi-definite matrix (P, k, k), which is near minus the Hessian where the model fits."""
    converged: Array
    local: Ascent
    """Where every start ended."""


def best_of(local: Ascent) -> Maxima:
    """Return each problem's highest end. It has converged if any climb that reached its height has."""
    rows = np.arange(len(local.value))
    best = local.value.argmax(axis=1)
    value = local.value[rows, best]
    as_high = local.value >= value[:, None] - SAME_HEIGHT
    converged = (local.converged & as_high).any(axis=1) & np.isfinite(value)
    return Maxima(local.point[rows, best], value, local.curvature[rows, best], converged, local)


def maximise(objective: Objective, starts: Array, tolerance: float, rng: Rng, extras: Extras = NO_EXTRAS) -> Maxima:
    """Take Newton steps from every start (P, S, k), look for higher maxima, and evolve the problems that fail."""
    local = ascend(objective, starts, np.arange(len(starts)), tolerance)
    if objective.slack:
        inside = _along_constraints(objective, starts, tolerance)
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
        rows = np.arange(len(which))
        best = again.value.argmax(axis=1)
        worst = self.local.value[which].argmin(axis=1)
        kept = again.value[rows, best] >= self.local.value[which, worst]
        source = rows[kept], best[kept]
        target = which[kept], worst[kept]
        self.local.point[target] = again.point[source]
        self.local.value[target] = again.value[source]
        self.local.curvature[target] = again.curvature[source]
        self.local.converged[target] = again.converged[source]
        return again.value[rows, best]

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
            points = _along_ridges(found.point[which], found.curvature[which])
            drops = found.value[which, None] - self.objective.values(points, which)
            steepness = drops / np.resize(HOPS, drops.shape[1]) ** HOP_POWER
            best = np.argsort(steepness, axis=1)[:, :HOP_STARTS, None]
            reached = self.climb(which, np.take_along_axis(points, best, axis=1))
            which = which[reached > found.value[which] + NEGLIGIBLE]

    def borrow(self, table: Callable[[Array], Array]) -> None:
        """Try each problem at the others' maxima, which finds peaks that are too narrow for any start to see."""
        found = best_of(self.local)
        others = found.point[:: ceil(len(found.point) / MOST_BORROWED)]
        values = table(others)
        beaten = np.flatnonzero(values.max(axis=1) > found.value + SAME_HEIGHT)
        self.climb(beaten, others[values[beaten].argmax(axis=1), None])

    def confirmed(self, rng: Rng) -> Maxima:
        """Return the maxima, after differential evolution for those that Newton steps could not confirm."""
        found = best_of(self.local)
        unsure = np.flatnonzero(~found.converged)
        confirmed = found.converged
        for _ in range(MOST_RESCUES):
            if not unsure.size:
                break
            evolved = _evolve_around(self.objective, found.point[unsure], unsure, self.tolerance, rng)
            again = self.climb(unsure, evolved.population[:, :1])
            # A maximum on a kink or a flat, curved ridge keeps a gradient. It stands if neither method gains on it.
            stands = again < np.where(evolved.settled, evolved.values[:, 0], found.value[unsure]) + NEGLIGIBLE
            found = best_of(self.local)
            confirmed[unsure] = found.converged[unsure] | stands
            unsure = unsure[~confirmed[unsure] & np.isfinite(found.value[unsure])]
        return replace(found, converged=confirmed)


def _along_ridges(point: Array, curvature: Array) -> Array:
    """Return points (P, 2 k len(HOPS), k) on either side of maxima (P, k), along each parameter's ridge."""
    problems, k = point.shape
    covariance = np.linalg.inv(curvature + FIRST_DAMPING * np.eye(k))
    ridges = covariance / np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))[..., None]
    steps = np.concatenate([ridges, -ridges], axis=1)[:, :, None] * HOPS[:, None]
    return np.clip(point[:, None, None] + steps, 0, 1).reshape(problems, -1, k)


def _along_constraints(objective: Objective, starts: Array, tolerance: float) -> Ascent:
    """Climb under a log barrier that fades by stages. Plain steps stall at a constraint, and these slide along it."""
    problems, per_problem, k = starts.shape
    which = np.arange(problems)
    total_weight = objective.weights.sum(axis=1).max()
    points = starts
    for barrier in 10.0 ** -np.arange(FIRST_BARRIER, np.log10(total_weight + 1) + LAST_BARRIER):
        stage = ascend(replace(objective, barrier=barrier), points, which, tolerance / 10)
        points = stage.point
    plain = objective.derivatives(points.reshape(-1, k), which.repeat(per_problem))
    value = plain.value.reshape(stage.value.shape)
    return replace(stage, value=value, curvature=plain.curvature.reshape(stage.curvature.shape))


def _evolve_around(objective: Objective, stalled: Array, which: Array, tolerance: float, rng: Rng) -> Evolved:
    """Evolve populations of which half surround the points (P, k) that stalled, at distances of every order."""
    problems, k = stalled.shape
    population = objective.spread(rng.random((problems, population_size(k), k)))
    half = population[:, ::2]
    distance = 10 ** -rng.uniform(0, RESCUE_DECADES, (*half.shape[:2], 1))
    population[:, ::2] = np.clip(stalled[:, None] + (half - 0.5) * distance, 0, 1)
    population[:, 0] = stalled
    tolerance = max(tolerance, RESCUE_TOLERANCE)
    return evolve(objective, population, which, 100 + 40 * k, tolerance, rng, patience=10 + 3 * k)


def maximise_by_evolution(objective: Objective, population: Array, generations: int, rng: Rng) -> Maxima:
    """Maximise by differential evolution alone, for a set number of generations."""
    which = np.arange(len(population))
    evolved = evolve(objective, population, which, generations, tolerance=0, rng=rng)
    point = evolved.population[:, :1]
    value = evolved.values[:, :1]
    curvature = objective.derivatives(point[:, 0], which).curvature
    return best_of(Ascent(point, value, curvature[:, None], np.isfinite(value)))
