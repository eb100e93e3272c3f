"""All the tables of counts that a design can yield, as NML and data priors go through them.

Tables are returned as weights (D, C, categories).
"""

from collections.abc import Iterator
from math import comb, prod
from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design


class Multinomial(NamedTuple):
    """One tree of one cell."""

    cell: int
    categories: slice
    trials: int

    @property
    def size(self) -> int:
        return int(self.categories.stop - self.categories.start)

    @property
    def outcomes(self) -> int:
        return comb(self.trials + self.size - 1, self.size - 1)


def _multinomials(design: Design) -> Iterator[Multinomial]:
    """Yield those that have trials."""
    for cell, row in enumerate(design.trials):
        yield from (Multinomial(cell, part, trials) for part, trials in zip(design.tree_slices, row) if trials)


def count_outcomes(design: Design) -> int:
    return prod(each.outcomes for each in _multinomials(design))


def free_rates(design: Design) -> int:
    """Count the response rates that can vary in one table."""
    return sum(each.size - 1 for each in _multinomials(design))


def listed_tables(design: Design, places: Array) -> Array:
    """Return the tables at these places in the list of all of them."""
    tables = _empty(design, len(places))
    for each in _multinomials(design):
        places, rank = np.divmod(places, each.outcomes)
        tables[:, each.cell, each.categories] = _compositions(each.trials, each.size, rank)
    return tables


def uniform_tables(design: Design, count: int, rng: Rng) -> Array:
    """Draw tables so that each possible one has the same chance."""
    tables = _empty(design, count)
    for each in _multinomials(design):
        tables[:, each.cell, each.categories] = rng.multinomial(each.trials, rng.dirichlet(np.ones(each.size), count))
    return tables


def fractional_tables(design: Design, points: Array) -> tuple[Array, Array]:
    """Turn points (D, free rates) of the unit cube into tables, by breaking a stick in each tree.

    The second result (D,) is the log volume of rates per volume of cube.
    """
    tables = _empty(design, len(points))
    log_volume = np.zeros(len(points))
    axes = iter(points.T)
    for each in _multinomials(design):
        left = np.ones(len(points))
        for category in range(each.categories.start, each.categories.stop - 1):
            share = next(axes)
            log_volume += np.log(left)
            tables[:, each.cell, category] = each.trials * left * share
            left = left * (1 - share)
        tables[:, each.cell, each.categories.stop - 1] = each.trials * left
    return tables, log_volume


def _empty(design: Design, count: int) -> Array:
    return np.zeros((count, len(design.cells), design.tree_slices[-1].stop))


def _compositions(trials: int, size: int, rank: Array) -> Array:
    """Return the ways of these ranks to split the trials into `size` counts, by the combinatorial number system."""
    sums = [np.full(len(rank), trials)]
    for bars in range(size - 1, 0, -1):
        before = np.array([comb(total + bars - 1, bars) for total in range(trials + 1)])
        sums.append(np.searchsorted(before, rank, side="right") - 1)
        rank = rank - before[sums[-1]]
    return -np.diff(np.stack([*sums, np.zeros_like(rank)], axis=1))
