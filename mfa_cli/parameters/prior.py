"""The joint prior: independent truncated distributions, restricted by `constraints` and `prior_where`."""

from collections.abc import Sequence
from functools import cached_property
from math import lgamma

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.distributions import Uniform
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.parameters.slots import Free
from mfa_cli.parameters.space import Space

BATCH = 4096
LEAST_SHARE = 1e-4
"""Conditions that fewer of the prior's draws meet are refused."""
SPARE_DRAWS = 20
"""So many draws are granted before that share is judged, so that chance alone refuses no prior."""
LEAST_MASS = 1e-9
TAIL = 1e-9
"""This much at each end of a prior is left out where no stated range bounds it."""


def _truncation(free: Free) -> Sequence[float]:
    """Return the ends at which a parameter's prior is cut. A range that is only a guess cuts no stated prior."""
    if not (free.reach and free.setting.prior):
        return free.setting.range or ()
    distribution = free.setting.prior.distribution
    tails = distribution.quantile(np.array([TAIL, 1 - TAIL]))
    ends = np.where(np.isfinite(distribution.support), distribution.support, tails)
    return ends.clip(*free.reach).tolist()


class Prior:
    """The prior over a space's free parameters. Faults are raised with keys relative to the model."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.parts = [
            free.setting.prior.distribution if free.setting.prior else Uniform(low=float(low), high=float(high))
            for free, low, high in zip(space.free, space.low, space.high)
        ]
        supports = np.array([part.support for part in self.parts], float).reshape(-1, 2)
        cuts = np.array([_truncation(free) for free in space.free], float).reshape(-1, 2)
        self.low = np.maximum(cuts[:, 0], supports[:, 0])
        self.high = np.minimum(cuts[:, 1], supports[:, 1])
        self._ends = self._cumulative_at_ends()

        faults = Faults()
        with faults.under("prior_where" if space.prior_where else "constraints"):
            self.region = space.region_of(space.prior_conditions, self.box)
            # Sorting exchangeable parameters meets their order without rejecting a draw.
            self._sorted = [chain for chain in self.region.chains() if self._is_exchangeable(chain)]
            if space.prior_conditions:
                self.sample(1, np.random.default_rng(0))
        faults.raise_any()

    def _cumulative_at_ends(self) -> Array:
        """Return each distribution function at the two ends of its range, (k, 2), and refuse an empty range."""
        space = self.space
        ends = np.zeros((space.k, 2))
        faults = Faults()
        for j, part in enumerate(self.parts):
            if self.low[j] < self.high[j]:
                ends[j] = part.cdf(np.array([self.low[j], self.high[j]]))
            if ends[j, 1] - ends[j, 0] < LEAST_MASS:
                cause = f"the prior {part} has no mass in the range [{space.low[j]:g}, {space.high[j]:g}]"
                faults.add(cause, "Move the prior or widen the range.", "parameters", space.free[j].base, "prior")
        faults.raise_any()
        return ends

    def _is_exchangeable(self, chain: list[int]) -> bool:
        first = chain[0]
        return all(self.parts[j] == self.parts[first] and (self._ends[j] == self._ends[first]).all() for j in chain)

    @property
    def box(self) -> tuple[Array, Array]:
        return self.low, self.high

    @property
    def exact_log_mass(self) -> float | None:
        """Return ln of the share of the unrestricted prior that meets the conditions, if that has a closed form."""
        ordered = [j for chain in self._sorted for j in chain]
        for condition in self.space.prior_conditions:
            if condition.row is None or np.delete(condition.row, ordered).any():
                return None
        return -sum(lgamma(len(chain) + 1) for chain in self._sorted)

    @property
    def masses(self) -> Array:
        """Return the share of each parameter's distribution that lies within its range."""
        return np.diff(self._ends)[:, 0]

    @cached_property
    def by_quantile(self) -> list[int]:
        """Return the parameters whose coordinate in the cube is their prior's quantile.

        Their prior has a pole, and much of its mass can lie nearer to that than a float can tell.
        """
        return [j for j, part in enumerate(self.parts) if part.pole < 1 and not self.region.rows[:, j].any()]

    def from_cube(self, points: Array) -> Array:
        x = self.region.from_cube(points)
        for j in self.by_quantile:
            quantile = self._ends[j, 0] + points[..., j] * self.masses[j]
            x[..., j] = np.clip(self.parts[j].quantile(quantile), self.low[j], self.high[j])
        return x

    def to_cube(self, x: Array) -> Array:
        points = self.region.to_cube(x)
        for j in self.by_quantile:
            below = self.parts[j].cdf(np.clip(x[..., j], self.low[j], self.high[j]))
            points[..., j] = (below - self._ends[j, 0]) / self.masses[j]
        return points

    def log_density(self, points: Array) -> Array:
        """Return the density (n,) at points (n, k) of the cube, not yet renormalised over the conditions."""
        x = self.from_cube(points)
        terms = self.region.log_volumes(points) - np.log(self.masses)
        for j, part in enumerate(self.parts):
            if j in self.by_quantile:
                terms[:, j] = 0
            else:
                terms[:, j] += part.log_density(x[:, j])
        nonlinear = [condition for condition in self.space.prior_conditions if condition.row is None]
        return np.where(self.space.meets(nonlinear, list(x.T)), terms.sum(axis=1), -np.inf)

    def sample(self, count: int, rng: Rng) -> Array:
        """Draw parameters (count, k), rejecting those that break a condition."""
        kept = np.empty((0, self.space.k))
        tried = 0
        while len(kept) < count:
            x = self._unrestricted(BATCH if tried else count, rng)
            met = np.broadcast_to(self.space.meets(self.space.prior_conditions, list(x.T)), len(x))
            kept = np.vstack([kept, x[met]])
            tried += len(x)
            if len(kept) + SPARE_DRAWS < LEAST_SHARE * tried:
                cause = f"fewer than 1 in {1 / LEAST_SHARE:,.0f} draws from the prior meet the conditions"
                raise refuse(cause, "Narrow the ranges or priors to where the conditions hold.")
        return kept[:count]

    def _unrestricted(self, count: int, rng: Rng) -> Array:
        x = rng.uniform(self._ends[:, 0], self._ends[:, 1], (count, self.space.k))
        for j, part in enumerate(self.parts):
            x[:, j] = np.clip(part.quantile(x[:, j]), self.low[j], self.high[j])
        for chain in self._sorted:
            x[:, chain] = np.sort(x[:, chain], axis=1)
        return x
