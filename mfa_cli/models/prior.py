"""The joint prior: independent truncated distributions, restricted by `constraints` and `prior_where`."""

from collections.abc import Sequence
from functools import cached_property
from math import lgamma

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.distributions import Uniform
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.models.space import Free, Space

BATCH = 4096
LEAST_SHARE = 1e-4
TAIL = 1e-9
"""This much at each end of a prior is left out where no stated range bounds it."""


def _truncation(free: Free) -> Sequence[float]:
    """Return the ends at which a parameter's prior is cut. A range that is only a guess cuts no stated prior."""
    if not (free.reach and free.setting.prior):
        return free.setting.range or ()
    distribution = free.setting.prior.distribution
    tails = distribution.quantile(np.array([TAIL, 1 - TAIL]))
    return np.where(np.abs(distribution.support) < np.inf, distribution.support, tails).clip(*free.reach).tolist()


class Prior:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.parts = [
            free.setting.prior.distribution if free.setting.prior else Uniform(low=float(low), high=float(high))
            for free, low, high in zip(space.free, space.low, space.high)
        ]
        supports = np.array([part.support for part in self.parts], float).reshape(-1, 2)
        low, high = np.array([_truncation(free) for free in space.free], float).reshape(-1, 2).T
        self.box = np.maximum(low, supports[:, 0]), np.minimum(high, supports[:, 1])
        self._ends = np.zeros((space.k, 2))
        faults = Faults()
        for j, (free, part, low, high) in enumerate(zip(space.free, self.parts, *self.box)):
            self._ends[j] = part.cdf(np.array([low, high])) if low < high else 0
            if np.diff(self._ends[j]) < 1e-9:
                cause = f"the prior {part} has no mass in the range [{space.low[j]:g}, {space.high[j]:g}]"
                faults.add(cause, "Move the prior or widen the range.", "parameters", free.base, "prior")
        faults.raise_any()
        with faults.under("prior_where" if space.prior_where else "constraints"):
            self.region = space.region_of(space.prior_conditions, self.box)
            # Sorting exchangeable parameters meets their order without rejecting a draw.
            self._sorted = [
                chain
                for chain in self.region.chains()
                if all(self.parts[j] == self.parts[chain[0]] for j in chain) and np.ptp(self._ends[chain], 0).max() == 0
            ]
            if space.prior_conditions:
                self.sample(1, np.random.default_rng(0))
        faults.raise_any()

    @property
    def exact_log_mass(self) -> float | None:
        """ln of the share of the unrestricted prior that meets the conditions, where that has a closed form."""
        ordered = [j for chain in self._sorted for j in chain]
        if all(c.row is not None and not np.delete(c.row, ordered).any() for c in self.space.prior_conditions):
            return -sum(lgamma(len(chain) + 1) for chain in self._sorted)
        return None

    @property
    def masses(self) -> Array:
        """The share of each parameter's distribution that lies within its range."""
        return np.diff(self._ends)[:, 0]

    @cached_property
    def by_quantile(self) -> list[int]:
        """Parameters whose prior has a pole. Much of its mass can lie nearer to that than a float can tell,
        so their coordinate in the cube is the prior's quantile."""
        return [j for j, part in enumerate(self.parts) if part.pole < 1 and not self.region.rows[:, j].any()]

    def from_cube(self, points: Array) -> Array:
        x = self.region.from_cube(points)
        for j in self.by_quantile:
            quantile = self._ends[j, 0] + points[..., j] * self.masses[j]
            x[..., j] = np.clip(self.parts[j].quantile(quantile), self.box[0][j], self.box[1][j])
        return x

    def to_cube(self, x: Array) -> Array:
        points = self.region.to_cube(x)
        for j in self.by_quantile:
            below = self.parts[j].cdf(np.clip(x[..., j], self.box[0][j], self.box[1][j]))
            points[..., j] = (below - self._ends[j, 0]) / self.masses[j]
        return points

    def log_density(self, points: Array) -> Array:
        """On the cube, (n, k) to (n,); not yet renormalised over the conditions."""
        x, total = self.from_cube(points), self.region.log_volumes(points) - np.log(self.masses)
        for j, part in enumerate(self.parts):
            total[:, j] = 0 if j in self.by_quantile else total[:, j] + part.log_density(x[:, j])
        walls = [condition for condition in self.space.prior_conditions if condition.row is None]
        return np.where(self.space.meets(walls, list(x.T)), total.sum(axis=1), -np.inf)

    def sample(self, count: int, rng: Rng) -> Array:
        """(count, k), by rejection."""
        kept, tried = np.empty((0, self.space.k)), 0
        while len(kept) < count:
            size = BATCH if tried else count
            x = rng.uniform(self._ends[:, 0], self._ends[:, 1], (size, self.space.k))
            for j, part in enumerate(self.parts):
                x[:, j] = np.clip(part.quantile(x[:, j]), self.box[0][j], self.box[1][j])
            for chain in self._sorted:
                x[:, chain] = np.sort(x[:, chain], axis=1)
            met = np.broadcast_to(self.space.meets(self.space.prior_conditions, list(x.T)), size)
            kept, tried = np.vstack([kept, x[met]]), tried + size
            if len(kept) + 20 < LEAST_SHARE * tried:
                cause = f"fewer than 1 in {1 / LEAST_SHARE:,.0f} draws from the prior meet the conditions"
                raise refuse(cause, "Narrow the ranges or priors to where the conditions hold.")
        return kept[:count]
