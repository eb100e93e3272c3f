"""Tests of fit and of nested models, where a chi-square distribution or a mixture of them applies."""

import numpy as np
from scipy.special import bdtr, chdtrc

from mfa_cli.core.arrays import Array

NOTHING = 1e-3
"""A statistic up to this differs from 0 by no more than the error of a search."""
MOST_SHIFT = 0.3
"""G2 has no p value where small expected counts raise its mean by more than this many standard deviations."""


def tail(df: Array | int, statistic: Array | float) -> Array:
    """Return P(chi-square >= statistic). With no degrees of freedom, the distribution is a point at 0."""
    return np.where(np.asarray(df) > 0, chdtrc(np.maximum(df, 1), statistic), np.asarray(statistic) <= NOTHING)


def chi_bar_tail(df: int, one_sided: int, statistic: float) -> float:
    """Return the tail where `one_sided` of the df belong to independent parameters tested at a bound.

    Each of those ends on its bound half the time, and then adds nothing (Chernoff 1954; Self & Liang 1987).
    """
    on_bound = np.arange(one_sided + 1)
    weights = np.diff(bdtr(on_bound, one_sided, 0.5), prepend=0)
    return float(weights @ tail(df - on_bound, statistic))


def too_sparse(expected: Array, df: Array) -> Array:
    """Mark the tables (D,) of expected counts (D, categories) in which G2 is far from chi-square.

    A category raises the mean of G2 by about 1 / 6E (Williams 1976), and cannot be off by more than its own df.
    NaN stands for the categories of a tree without trials.
    """
    shift = np.nansum(1 / np.maximum(6 * expected, 1), axis=1)
    return np.asarray(shift > MOST_SHIFT * np.sqrt(2 * np.maximum(df, 0)))
