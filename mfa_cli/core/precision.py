"""What a number's error implies: the digits that are written, and how far a check lets it move.

The error meant here is that of the computation: of a search, a solver or a Monte Carlo estimate.
"""

import numpy as np

from mfa_cli.core.arrays import Array

ERRORS_ALLOWED = 5
"""A result has changed once it moves by more than this many times its error."""
EXACT_SHARE = 1e-6
"""A number without an error may move by this share of itself, which covers rounding in another library."""
ARBITRARY_DIGITS = 6
"""So many digits are written of a number whose error is infinite, as one of many equally good estimates."""
WHOLE_BELOW = 1e6
"""Smaller numbers keep at least one decimal, so that no count is rounded to tens."""
SEARCH_ERROR = 2e-4
"""This is the error of a log-likelihood that has been maximised."""
SE_SHARE = 0.2
"""A Monte Carlo standard error is itself known to this share."""


def tolerance(values: Array, errors: Array) -> Array:
    """Return how far each value may lie from a stored one."""
    return ERRORS_ALLOWED * errors + EXACT_SHARE * np.abs(np.nan_to_num(values, posinf=0, neginf=0)) + 1e-9


def decimals(values: Array, errors: Array) -> Array:
    """Return the decimals down to the largest power of ten that is at most half each error. Exact values have inf."""
    with np.errstate(all="ignore"):
        supported = np.ceil(-np.log10(errors / 2))
        supported = np.where(np.abs(values) < WHOLE_BELOW, np.maximum(supported, 1), supported)
        arbitrary = ARBITRARY_DIGITS - np.ceil(np.log10(np.abs(values)))
    return np.where(errors == np.inf, arbitrary, supported)


def rounded(values: Array, errors: Array) -> Array:
    with np.errstate(all="ignore"):
        scale = 10 ** decimals(values, errors)
        short = np.rint(values * scale) / scale
    return np.where(np.isfinite(short), short, values)
