"""The time grids and quadrature rules of the solver. They depend on no parameter, so each is made once."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import log

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import zeta

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.late import LAG
from mfa_cli.models.diffusion.kernels.table import KNEE

CORRECTED = 5
"""Weights of the trapezoid rule that are corrected for the square root in the Volterra kernel."""
OCTAVES = 16
"""Of exp(u), which takes a grid to 4e18 b^2."""


@dataclass(frozen=True)
class Grid:
    """Nodes at t = KNEE (exp(u) - 1)^4, in units of b^2, for u = h, 2h, ..."""

    fineness: int
    """Nodes up to the knee."""
    modes: int
    """Of the late solver."""

    @property
    def early(self) -> int:
        """Nodes up to t = 0.7 or so, where the late solver takes over from the early one."""
        return self.fineness * 6 // 5

    @property
    def h(self) -> float:
        return log(2) / self.fineness

    def time_at(self, position: Array) -> Array:
        return KNEE * np.square(np.square(np.expm1(self.h * position)))

    def step_at(self, position: Array) -> Array:
        """dt / d position."""
        root = np.expm1(self.h * position)
        return 4 * KNEE * self.h * root * root * root * (1 + root)

    @cached_property
    def times(self) -> Array:
        return self.time_at(np.arange(1, OCTAVES * self.fineness + 3))

    @cached_property
    def steps(self) -> Array:
        return self.step_at(np.arange(1, OCTAVES * self.fineness + 3))

    def nodes_for(self, horizon: Array) -> Array:
        """How many nodes it takes to interpolate up to these times."""
        return np.minimum(np.maximum(self.times.searchsorted(horizon), self.early) + 4, OCTAVES * self.fineness)

    @cached_property
    def pairs(self) -> Array:
        """(early, early, 2): for t after s, the weight of s over sqrt(2 pi (t - s)), and 1 / (t - s).

        The integrand is sqrt(t - s) times a smooth function. The trapezoid rule's error for x^p is
        zeta(-p) (Navot 1961), which the nearest weights cancel for p = 1/2, 3/2, ...
        """
        powers, index = np.arange(CORRECTED) + 0.5, np.arange(self.early)
        weights = np.ones(self.early)
        weights[1 : CORRECTED + 1] -= np.linalg.solve(index[1 : CORRECTED + 1] ** powers[:, None], zeta(-powers))
        back = np.maximum(index[:, None] - index, 0)
        rate = 1 / np.where(back, self.times[index, None] - self.times[index], np.inf)
        return np.stack([weights[back] * self.steps[index] * np.sqrt(rate / (2 * np.pi)), rate], axis=2)

    @cached_property
    def bands(self) -> Array:
        """(modes, 8): the late solver's matrices, from three left to three right of the diagonal.

        Even diagonals are the mass matrix and odd ones that of q_x + x q / LAG. The last column is the
        diagonal matrix of -q_xx / 2.
        """
        size = self.modes + 3
        x, weights = leggauss(size + 3)
        legendre = np.polynomial.legendre.legvander(x, size + 1).T
        order = np.arange(size)
        basis, slope = legendre[:-2] - legendre[2:], -(2 * order[:, None] + 3) * legendre[1:-1]
        both = (basis * weights) @ (basis + slope + x * basis / LAG).T
        padded = np.pad(both[: self.modes, : self.modes], ((0, 0), (3, 3)))
        rows = order[: self.modes, None]
        return np.hstack([padded[rows, rows + np.arange(7)], 2.0 * rows + 3])


GRIDS = (
    Grid(55, 18), Grid(70, 24), Grid(90, 32), Grid(125, 36), Grid(175, 36), Grid(250, 40), Grid(350, 48),
    Grid(500, 64),
)  # fmt: skip


def gauss_rule(points: int) -> Array:
    """(2, points): Gauss-Legendre nodes and weights on (0, 1)."""
    x, weights = leggauss(points)
    return np.array([(x + 1) / 2, weights / 2])


@cache
def start_rule(points: int) -> Array:
    """A rule on (0, 1) that crowds towards the ends, where a beta density is not smooth."""
    if points == 1:
        return gauss_rule(1)
    y, weights = gauss_rule(points)
    return np.array([np.sin(np.pi * y / 2) ** 2, weights * np.pi / 2 * np.sin(np.pi * y)])


@cache
def gauss_rules(count: int = 12) -> Array:
    """(count, 2, 8 count): the rules of 8, 16, ... points, padded."""
    return np.array([np.pad(gauss_rule(8 * r), ((0, 0), (0, 8 * (count - r)))) for r in range(1, count + 1)])
