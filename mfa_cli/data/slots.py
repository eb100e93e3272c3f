"""This module deals the rows of a table out to each participant's arrays."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import refuse

MAX_SLOTS = 50_000_000
"""The arrays of all participants have at most so many places, with every cell as long as a participant's longest."""


def limit_slots(slots: int) -> None:
    if slots > MAX_SLOTS:
        cause = f"participants by cells by observations make {slots:,} places, and the limit is {MAX_SLOTS:,}"
        raise refuse(cause, "Use fewer factors, or fewer participants at a time with `where`.", "factors")


class TrialSlots:
    """It gives each trial a place in its participant's (cells, trials) array, in the order of the file.

    The arrays of all participants lie end to end in one long array.
    """

    def __init__(self, person: Array, cell: Array, people: int, cells: int) -> None:
        limit_slots(people * cells)
        group = person * cells + cell
        group_sizes = np.bincount(group, minlength=people * cells)
        longest_cell = group_sizes.reshape(people, cells).max(axis=1)
        array_sizes = longest_cell * cells
        self.cells = cells
        self.ends = np.cumsum(array_sizes)
        limit_slots(int(self.ends[-1]))
        starts = self.ends - array_sizes
        self.slots = starts[person] + cell * longest_cell[person] + _place_in_group(group, group_sizes)

    def deal(self, values: Array, padding: float = 0) -> Iterator[Array]:
        """Yield each participant's values, from (rows, ...) to (1, C, n, ...)."""
        whole = np.full((self.ends[-1], *values.shape[1:]), padding, values.dtype)
        whole[self.slots] = values
        for part in np.split(whole, self.ends[:-1]):
            yield part.reshape(1, self.cells, len(part) // self.cells, *values.shape[1:])

    def deal_covariates(self, values: Array) -> Iterator[Array | None]:
        """Yield each participant's covariates, or None where there are none."""
        return self.deal(values, np.nan) if values.shape[1] else repeat(None)


def _place_in_group(group: Array, sizes: Array) -> Array:
    """Count for each row the earlier rows of its group."""
    order = np.argsort(group, kind="stable")
    starts = np.cumsum(sizes) - sizes
    place = np.empty_like(order)
    place[order] = np.arange(len(order)) - starts[group[order]]
    return place
