"""A box of parameters cut by constraints, as the image of the unit cube.

Linear constraints become bounds on each parameter given the earlier ones (Fourier-Motzkin elimination), so a
search or an integral in the cube never leaves them, and a maximum on a constraint lies on a face of the cube.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import refuse
from mfa_cli.parameters.axes import Axis

MAX_ROWS = 5000
WARP = 5.0
"""A parameter on a log scale lies expm1(WARP u) / expm1(WARP) of the way through its range, at u in the cube."""
INSIDE = 1e-3
"""Points that are spread over the cube keep this far from its faces."""
NEGLIGIBLE = 1e-12
PARALLEL_DECIMALS = 10
STRIDE = 0.4
"""A search moves an open parameter by at most this share of its usual range at a time."""


class Step(NamedTuple):
    """The bounds on one parameter, as rows over the parameters that are set before it."""

    parameter: int
    lower: Array
    upper: Array


class Region:
    def __init__(
        self,
        low: Array,
        high: Array,
        rows: Array,
        log_scale: Array,
        order: Sequence[int] = (),
        axes: Mapping[int, Axis] | None = None,
    ) -> None:
        """rows (m, k + 1) hold the constraints a @ x <= b as (a, b). `order` is that in which parameters are set.

        A region with `axes` for some of its parameters serves searches only, and has no volumes.
        """
        self.low = low
        self.high = high
        self.rows = rows
        self.axes = axes or {}
        self.log_scale = log_scale & ~np.isin(np.arange(len(low)), list(self.axes))
        k = len(low)
        linked = [j for j in order or range(k) if rows[:, j].any()]
        self._steps = _eliminate(rows, low, high, linked)
        if not np.isfinite(self.log_volumes(np.full(k, 0.5)).sum()):
            raise refuse("no values within the ranges meet the constraints", "Widen a range or drop a constraint.")

    @cached_property
    def usual_widths(self) -> Array:
        """Return the share of each side of the cube that the parameter's usual range takes up."""
        widths = np.ones(len(self.low))
        for j, axis in self.axes.items():
            widths[j] = np.ptp(axis.share(self.low[j], self.high[j], np.array(axis.usual)))
        return widths

    @property
    def stride(self) -> Array:
        """Return the longest step of a search. Far beyond the usual ranges, a likelihood is slow and misleads."""
        return np.where(self.usual_widths < 1, STRIDE * self.usual_widths, 1)

    def _bounds(self, x: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Return the least value that a step's rows allow, given the other parameters, and the width from there."""
        flat = x.reshape(-1, x.shape[-1]).T
        shape = x.shape[:-1]
        low = (lower[:, :-1] @ flat - lower[:, -1:]).max(axis=0).reshape(shape)
        high = (upper[:, -1:] - upper[:, :-1] @ flat).min(axis=0).reshape(shape)
        return low, np.maximum(high - low, 0)

    def _warped(self, points: Array) -> Array:
        if not self.log_scale.any():
            return points
        return np.where(self.log_scale, np.expm1(WARP * points) / np.expm1(WARP), points)

    def _unconstrained(self, share: Array) -> Array:
        """Return the values that lie these shares of the way through their ranges."""
        x = np.minimum(self.low + share * (self.high - self.low), self.high)
        for j, axis in self.axes.items():
            x[..., j] = axis.between(self.low[j], self.high[j], share[..., j])
        return x

    def from_cube(self, points: Array) -> Array:
        """Map points (..., k) of the cube to parameters (..., k)."""
        share = self._warped(points)
        x = self._unconstrained(share)
        for j, lower, upper in self._steps:
            low, width = self._bounds(x, lower, upper)
            if j in self.axes:
                x[..., j] = self.axes[j].between(low, low + width, share[..., j])
            else:
                x[..., j] = np.minimum(low + share[..., j] * width, self.high[j])
        return x

    def to_cube(self, x: Array) -> Array:
        """Invert `from_cube`. A point outside the region is moved onto its boundary."""
        x = np.clip(x, self.low, self.high)
        share = (x - self.low) / (self.high - self.low)
        for j, axis in self.axes.items():
            share[..., j] = axis.share(self.low[j], self.high[j], x[..., j])
        for j, lower, upper in self._steps:
            low, width = self._bounds(x, lower, upper)
            x[..., j] = np.clip(x[..., j], low, low + width)
            if j in self.axes:
                share[..., j] = self.axes[j].share(low, low + width, x[..., j])
            else:
                share[..., j] = np.minimum((x[..., j] - low) / np.maximum(width, 1e-300), 1)
        return np.where(self.log_scale, np.minimum(np.log1p(share * np.expm1(WARP)) / WARP, 1), share)

    def log_volumes(self, points: Array) -> Array:
        """Return terms (..., k) whose sum is ln of the volume of parameters per volume of cube."""
        widths = np.broadcast_to(self.high - self.low, points.shape).copy()
        x = self.from_cube(points) if self._steps else points
        for j, lower, upper in self._steps:
            widths[..., j] = self._bounds(x, lower, upper)[1]
        warp = (WARP * points + np.log(WARP / np.expm1(WARP))) * self.log_scale
        with np.errstate(divide="ignore"):
            return np.log(widths) + warp

    def chains(self) -> list[list[int]]:
        """Return the groups of parameters that the constraints put in a full order and no other way, lowest first."""
        k = len(self.low)
        is_order = np.array([_is_order(row) for row in self.rows], bool)
        below = np.eye(k, dtype=bool)
        for row in self.rows[is_order]:
            below[row.argmax(), row.argmin()] = True
        for j in range(k):  # This is Warshall's transitive closure.
            below |= below[:, [j]] & below[j]
        related = below | below.T
        other_rows = self.rows[~is_order]

        groups = {tuple(np.flatnonzero(row).tolist()) for row in related if row.sum() > 1}
        chains = []
        for group in map(list, sorted(groups)):
            is_full_order = (related[group] == related[group[0]]).all()
            if is_full_order and not other_rows[:, group].any():
                chains.append(sorted(group, key=lambda j: below[:, j].sum()))
        return chains

    def spread(self, points: Array) -> Array:
        """Move uniform points of the cube to where parameters usually lie, and spread ordered ones evenly."""
        points = points.copy()
        for j, axis in self.axes.items():
            points[..., j] = axis.usual_share(self.low[j], self.high[j], points[..., j])
        x = self._unconstrained(self._warped(points))
        chains = self.chains()
        for chain in chains:
            x[..., chain] = np.sort(x[..., chain], axis=-1)
        ordered = np.isin(np.arange(len(self.low)), [j for chain in chains for j in chain])
        return np.where(ordered, np.clip(self.to_cube(x), INSIDE, 1 - INSIDE), points)


def _is_order(row: Array) -> bool:
    """Say whether a row states that one parameter is at most another."""
    return bool(row[-1] == 0 and np.count_nonzero(row) == 2 and row.sum() == 0)


def _eliminate(rows: Array, low: Array, high: Array, linked: Sequence[int]) -> list[Step]:
    """Return the bounds of the linked parameters in their order, by eliminating them from the last to the first."""
    linked = list(linked)
    unit = np.eye(len(low))[linked]
    system = np.vstack([rows, np.column_stack([unit, high[linked]]), np.column_stack([-unit, -low[linked]])])
    steps = []
    for j in reversed(linked):
        system = _distinct(system)
        coefficients = system[:, j]
        upper = system[coefficients > 0] / coefficients[coefficients > 0, None]
        lower = system[coefficients < 0] / -coefficients[coefficients < 0, None]
        if len(upper) * len(lower) > MAX_ROWS:
            raise refuse("the constraints are too many and too entangled", "Replace some of them by ties.")
        # Every lower bound must lie below every upper bound, and those sums no longer hold the parameter.
        implied = [above + below for above, below in product(upper, lower)]
        system = np.vstack([system[coefficients == 0], *implied])
        upper[:, j] = 0
        lower[:, j] = 0
        steps.append(Step(j, lower, upper))
    return steps[::-1]


def _distinct(system: Array) -> Array:
    """Drop empty rows, and keep only the tightest of rows that are parallel."""
    system = np.where(np.abs(system) < NEGLIGIBLE, 0, system)
    system = system[system[:, :-1].any(axis=1)]
    system = system / np.abs(system[:, :-1]).max(axis=1, keepdims=True)
    tightest_first = system[np.argsort(system[:, -1])]
    directions = tightest_first[:, :-1].round(PARALLEL_DECIMALS) + 0.0  # Adding 0 turns -0 into 0.
    _, firsts = np.unique(directions, axis=0, return_index=True)
    return tightest_first[firsts]
