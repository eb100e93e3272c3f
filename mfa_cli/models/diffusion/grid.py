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
"""So many weights of the trapezoid rule are corrected for the square root in the Volterra kernel."""
OCTAVES = 16
"""exp(u) doubles so many times, which takes a grid to 4e18 b^2."""
SPARE_NODES = 4
"""Interpolation needs so many nodes beyond the latest time."""
HALF_BAND = 3
"""The late solver's matrices have so many diagonals on either side of the main one."""


@dataclass(frozen=True)
class TimeGrid:
    """The nodes lie at t = KNEE (exp(u) - 1)^4, in units of b^2, for u = h, 2h, ..."""

    fineness: int
    """This is the number of nodes up to the knee."""
    modes: int
    """This is the number of basis functions of the late solver."""
    handover: float = 0.7
    """The late solver takes over at about this time. With more modes it can do so sooner, which saves the most work."""

    @cached_property
    def early(self) -> int:
        """This is the number of nodes up to the handover."""
        return int(self.times.searchsorted(self.handover))

    @property
    def h(self) -> float:
        return log(2) / self.fineness

    def time_at(self, position: Array) -> Array:
        return KNEE * np.square(np.square(np.expm1(self.h * position)))

    def step_at(self, position: Array) -> Array:
        """Return dt / d position."""
        root = np.expm1(self.h * position)
        return 4 * KNEE * self.h * root * root * root * (1 + root)

    @cached_property
    def times(self) -> Array:
        return self.time_at(np.arange(1, OCTAVES * self.fineness + 3))

    @cached_property
    def steps(self) -> Array:
        return self.step_at(np.arange(1, OCTAVES * self.fineness + 3))

    def nodes_for(self, horizon: Array) -> Array:
        """Return how many nodes it takes to interpolate up to these times."""
        return np.minimum(
            np.maximum(self.times.searchsorted(horizon), self.early) + SPARE_NODES, OCTAVES * self.fineness
        )

    @cached_property
    def pairs(self) -> Array:
        """For t after s, this (early, early, 2) holds the weight of s over sqrt(2 pi (t - s)), and 1 / (t - s).

        The integrand is sqrt(t - s) times a smooth function. The trapezoid rule's error for x^p is
        zeta(-p) (Navot 1961), which the nearest weights cancel for p = 1/2, 3/2, ...
        """
        powers = np.arange(CORRECTED) + 0.5
        index = np.arange(self.early)
        weights = np.ones(self.early)
        weights[1 : CORRECTED + 1] -= np.linalg.solve(index[1 : CORRECTED + 1] ** powers[:, None], zeta(-powers))
        back = np.maximum(index[:, None] - index, 0)
        rate = 1 / np.where(back, self.times[index, None] - self.times[index], np.inf)
        return np.stack([weights[back] * self.steps[index] * np.sqrt(rate / (2 * np.pi)), rate], axis=2)

    @cached_property
    def bands(self) -> Array:
        """These are the late solver's matrices (2, modes, 8), from three left to three right of the diagonal.

        In the first, even diagonals are the mass matrix and odd ones that of q_x + x q / LAG. Its last column is the
        diagonal matrix of -q_xx / 2. The second is for a leak, with (x q)_x on the even diagonals and x q on the odd.
        """
        size = self.modes + 3
        x, weights = leggauss(size + 3)
        legendre = np.polynomial.legendre.legvander(x, size + 1).T
        order = np.arange(size)
        basis = legendre[:-2] - legendre[2:]
        slope = -(2 * order[:, None] + 3) * legendre[1:-1]
        rows = order[: self.modes, None]

        def banded(images: Array) -> Array:
            whole = (basis * weights) @ images.T
            padded = np.pad(whole[: self.modes, : self.modes], ((0, 0), (HALF_BAND, HALF_BAND)))
            return np.hstack([padded[rows, rows + np.arange(2 * HALF_BAND + 1)], 2.0 * rows + 3])

        # The two matrices of each pair fill different diagonals, so one product holds both.
        return np.array([banded(basis + slope + x * basis / LAG), banded(basis + x * slope + x * basis)])


TIME_GRIDS = (
    TimeGrid(fineness=55, modes=18),
    TimeGrid(fineness=70, modes=24, handover=0.5),
    TimeGrid(fineness=90, modes=24, handover=0.25),
    TimeGrid(fineness=125, modes=26, handover=0.12),
    TimeGrid(fineness=175, modes=28, handover=0.08),
    TimeGrid(fineness=250, modes=30, handover=0.08),
    TimeGrid(fineness=350, modes=36, handover=0.08),
    TimeGrid(fineness=500, modes=64),
)
REFINEMENT = 1.4
"""Each grid is about this many times as fine as the one before."""


def gauss_rule(points: int) -> Array:
    """Return Gauss-Legendre nodes and weights (2, points) on (0, 1)."""
    x, weights = leggauss(points)
    return np.array([(x + 1) / 2, weights / 2])


@cache
def start_rule(points: int) -> Array:
    """Return a rule on (0, 1) that crowds towards the ends, where a beta density is not smooth."""
    if points == 1:
        return gauss_rule(1)
    y, weights = gauss_rule(points)
    return np.array([np.sin(np.pi * y / 2) ** 2, weights * np.pi / 2 * np.sin(np.pi * y)])


@cache
def gauss_rules(count: int = 12) -> Array:
    """Return the rules of 8, 16, ... points, padded to (count, 2, 8 count)."""
    return np.array([np.pad(gauss_rule(8 * r), ((0, 0), (0, 8 * (count - r)))) for r in range(1, count + 1)])
