"""The distinct maxima of one problem, all of which an integral must cover."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.newton import Ascent, ascend
from mfa_cli.numerics.objective import Objective

MOST_PEAKS = 64
DEPTH = 10.0
"""Peaks further below the highest than this are left to the sampler."""
SHARP = 400.0
"""A peak with a higher curvature is too narrow for draws from the whole cube to find."""
APART = 4.0
"""Two maxima are distinct where they lie further apart than this, in squared standard errors."""
FLATTEST = 8.0
"""This curvature is added to every direction, so that the ends of a flat ridge count as distinct."""
RIVAL = 1.0
"""A peak within this of the highest rivals it."""
RIDGE = 10
"""Peaks whose lowest curvature is below this lie on a ridge, which runs through much of the cube."""
TOLERANCE = 1e-3
"""A peak only places a component of a proposal, so its climb may be rough."""


def _squared_distance(apart: Array, curvature: Array) -> Array:
    """Return the squared length of differences (..., k), in standard errors."""
    return np.einsum("...j,...jk,...k->...", apart, curvature, apart) + FLATTEST * (apart**2).sum(axis=-1)


def highest_distinct(ends: Ascent, count: int) -> Ascent:
    """Return each problem's highest distinct ends, best first. Where it has too few, the best is repeated."""
    problems = np.arange(len(ends.value))
    best = ends.value.argmax(axis=1)
    left = ends.value.copy()
    chosen = []
    for _ in range(count):
        at = np.where(np.isfinite(left).any(axis=1), left.argmax(axis=1), best)
        chosen.append(at)
        apart = ends.point - ends.point[problems, at, None]
        left[_squared_distance(apart, ends.curvature[problems, at, None]) <= APART] = -np.inf
    kept = problems[:, None], np.stack(chosen, axis=1)
    return Ascent(ends.point[kept], ends.value[kept], ends.curvature[kept], ends.converged[kept])


@dataclass
class Peaks:
    """Distinct maxima, in the order in which they were found."""

    points: Array
    values: Array
    curvatures: Array

    @classmethod
    def of(cls, ends: Ascent, problem: int) -> Self:
        peaks = cls(ends.point[problem, :0], ends.value[problem, :0], ends.curvature[problem, :0])
        peaks._add(ends.point[problem], ends.value[problem], ends.curvature[problem])
        return peaks

    def _add(self, points: Array, values: Array, curvatures: Array) -> int:
        """Add the maxima that are high and distinct enough, and return their number."""
        before = len(self.values)
        floor = self.values.max(initial=values.max()) - DEPTH
        for at in np.argsort(-values, kind="stable"):
            distance = _squared_distance(self.points - points[at], self.curvatures)
            if values[at] > floor and (distance > APART).all() and len(self.values) < MOST_PEAKS:
                self.points = np.vstack([self.points, points[at]])
                self.values = np.append(self.values, values[at])
                self.curvatures = np.vstack([self.curvatures, curvatures[[at]]])
        return len(self.values) - before

    def complete(self, objective: Objective, problem: int, relevant: Array, rng: Rng) -> bool:
        """Where sharp peaks rival each other, as in a symmetric model, search until no new one turns up.

        Only the peaks that are marked as `relevant` can be rivals. Return False if there are too many to hold.
        """
        sharp = np.linalg.eigvalsh(self.curvatures)[:, -1] > SHARP
        high = self.values > self.values.max() - RIVAL
        if np.count_nonzero(sharp & high & relevant) < 2:
            return True
        while len(self.values) < MOST_PEAKS:
            # With a dozen starts for each known peak, one more like them is unlikely to be missed.
            count = 40 + 12 * len(self.values)
            # Each start is a problem of its own, so that none is given up for trailing another.
            starts = objective.spread(rng.random((count, 1, self.points.shape[1])))
            ends = ascend(objective, starts, np.full(count, problem), TOLERANCE)
            if not self._add(ends.point[:, 0], ends.value[:, 0], ends.curvature[:, 0]):
                return True
        # Along a ridge there is no end of maxima, and those found cover it.
        return bool(np.median(np.linalg.eigvalsh(self.curvatures)[:, 0]) < RIDGE)
