"""Repeating a random computation until its mean is precise: a fixed-width stopping rule (Chow & Robbins 1965)."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.task import chunks

MARGIN = 1.05
"""A round aims this far past the replicates that look to be needed, so that it is usually the last."""


def until_precise(
    replicate: Callable[[int], Array],
    error: Callable[[Array], float],
    precision: float,
    *,
    least: int,
    most: int,
    batch: int,
    made: Sequence[Array] = (),
) -> Array:
    """Return independent replicates (n, ...) whose `error` is within the precision, or else `most` of them.

    `replicate(count)` makes that many more, or a few over, and is asked for `batch` at most. `error` gives the
    standard error of what the replicates so far estimate, which is infinite while they cannot be trusted.
    At least `least` are added to those that are already `made`.
    """
    parts = list(made)
    wanted = min(least, most)
    while True:
        parts += [replicate(stop - start) for start, stop in chunks(wanted, batch)]
        replicates = np.concatenate(parts)
        count = len(replicates)
        se = error(replicates)
        if se <= precision or count >= most:
            return replicates
        # An error from few replicates is itself rough, so a round no more than doubles them.
        growth = min(2, MARGIN * (se / precision) ** 2)
        wanted = min(ceil(growth * count), most) - count


def standard_error(replicates: Array) -> Array:
    """Return the standard error of the mean over the first axis. A single replicate counts as exact."""
    count = len(replicates)
    if count == 1:
        return np.zeros(replicates.shape[1:])
    return np.asarray(replicates.std(axis=0, ddof=1) / count**0.5)
