"""What is maximised and integrated: weighted sums of log-likelihood terms, on the unit cube."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array

IMPOSSIBLE = -1e250
"""Stands for a term of -inf or NaN, so that a weight of 0 cancels it."""
POSSIBLE_SUM = IMPOSSIBLE * 1e-50
"""A sum below this holds an impossible term, however small its weight."""
STEP = 1e-6
BATCH = 200_000
"""Terms evaluated at a time: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Objective:
    terms: Callable[[Array, Array], Array]
    """From points (B, V, k) and the problem (B,) that each row belongs to, to terms (B, V, n)."""
    weights: Array
    """(problems, n)."""
    step: float = STEP
    """Of the differences. Terms that are exact to rounding allow a smaller one."""
    slack: Callable[[Array], Array] | None = None
    """For walls within the cube: points (..., k) to (..., walls), negative beyond a wall."""
    barrier: float = 0.0
    """In `derivatives`, adds this share of the total weight times the log of each slack."""
    spread: Callable[[Array], Array] = np.asarray
    """Moves uniform points (..., k) to the part of the cube where maxima usually lie."""
    stride: Array | float = 1.0
    """The longest step that a climb takes along each coordinate."""

    def _batches(self, count: int, variants: int) -> list[slice]:
        size = max(BATCH // (variants * self.weights.shape[1]), 1)
        return [slice(start, start + size) for start in range(0, count, size)]

    def total(self, sums: Array, points: Array) -> Array:
        """Sums of terms at points (..., k), with -inf where a term was impossible or a wall is crossed."""
        possible = sums > POSSIBLE_SUM
        return np.where(possible & (self.slack(points) >= 0).all(axis=-1) if self.slack else possible, sums, -np.inf)

    def values(self, points: Array, which: Array) -> Array:
        """(B, V)."""
        found = np.empty(points.shape[:2])
        for columns in self._batches(points.shape[1], 1):
            for rows in self._batches(len(points), found[0, columns].size):
                terms = self.terms(points[rows, columns], which[rows])
                found[rows, columns] = (terms @ self.weights[which[rows], :, None])[..., 0]
        return self.total(found, points)

    def of(self, problem: int, points: Array) -> Array:
        """One problem's values at points (V, k)."""
        return self.values(points[None], np.array([problem]))[0]

    def _around(self, point: Array) -> tuple[Array, Array]:
        """Each point (B, k) with its k neighbours, (B, k + 1, k), and the steps to them, which lead inward."""
        k, step = point.shape[1], np.where(point > 1 - 2 * self.step, -self.step, self.step)
        return point[:, None] + np.eye(k + 1, k, -1) * step[:, None], step

    def derivatives(self, point: Array, which: Array, of_density: bool = False) -> tuple[Array, Array, Array]:
        """Value (B,), gradient (B, k) and BHHH matrix (B, k, k) by forward differences.

        `of_density` differences the density and not its log, which stays right where it nears 0 at a bound.
        """
        (count, k), (points, step) = point.shape, self._around(point)
        value, gradient, matrix = np.empty(count), np.empty((count, k)), np.empty((count, k, k))
        for rows in self._batches(count, k + 1):
            terms, weights = self.terms(points[rows], which[rows]), self.weights[which[rows]]
            root = np.sqrt(weights)
            value[rows] = np.einsum("bn,bn->b", terms[:, 0], weights)
            scores = terms[:, 1:] - terms[:, :1]
            if scores.size and max(scores.max(), -scores.min()) > 1e100:
                scores[np.abs(scores) > 1e100] = 0
            if of_density:
                scores = np.expm1(np.minimum(scores, 50))
            scores *= root[:, None]
            gradient[rows] = (scores @ root[..., None])[..., 0]
            matrix[rows] = scores @ scores.transpose(0, 2, 1)
        value, gradient = self.total(value, point), gradient / step
        matrix /= step[:, None] * step[..., None]
        if self.barrier:
            slack, slopes = self._walls(point)
            slack, strength = np.maximum(slack, 1e-30), self.barrier * self.weights[which].sum(axis=1)
            push = slopes / slack[:, None]
            value += strength * np.log(slack).sum(axis=1)
            gradient += strength[:, None] * push.sum(axis=2)
            matrix += strength[:, None, None] * push @ push.transpose(0, 2, 1)
        return value, gradient, matrix

    def _walls(self, point: Array) -> tuple[Array, Array]:
        """The slacks (B, walls) and their gradients (B, k, walls)."""
        assert self.slack is not None
        points, step = self._around(point)
        slack = self.slack(points)
        return slack[:, 0], (slack[:, 1:] - slack[:, :1]) / step[..., None]

    def held(self, point: Array, margin: float = 1e-7) -> Array:
        """The coordinates (B, k) that lie on a face of the cube, or that a wall has stopped."""
        held = np.minimum(point, 1 - point) < margin
        if self.slack:
            slack, slopes = self._walls(point)
            touching = slack <= max(margin, 1e-4) * np.linalg.norm(slopes, axis=1)
            held |= ((slopes != 0) & touching[:, None]).any(axis=2)
        return held
