"""The non-decision time: fixed, uniform or normal, and never negative."""

from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.models.faults import ModelError
from mfa_cli.models.public import Values

NEGLIGIBLE = 1e-9
"""Seconds of variability that count as none."""


def shortest(p: Values) -> Any:
    uniform = np.maximum(p["non_dec"] - p["range_non_dec"] / 2, 0)
    return np.where(p["sd_non_dec"] > NEGLIGIBLE, 0, uniform)


def varies(p: Values) -> bool:
    uniform, normal = p["range_non_dec"] > NEGLIGIBLE, p["sd_non_dec"] > NEGLIGIBLE
    if np.count_nonzero(uniform & normal):
        raise ModelError(
            "`range_non_dec` makes the non-decision time uniform and `sd_non_dec` makes it normal: set one of them to 0"
        )
    return bool(np.count_nonzero(uniform | normal))


def delays(p: Values) -> Array:
    """(5, R) for values (R,): the mean, the two limits, the precision and the log height of the density."""
    mean, width, sd = p["non_dec"], p["range_non_dec"], p["sd_non_dec"]
    rows = np.zeros((5, len(mean)))
    rows[:3] = mean
    if not varies(p):
        return rows
    from scipy.special import log_ndtr

    at = width > NEGLIGIBLE
    rows[1, at], rows[2, at] = shortest(p)[at], (mean + width / 2)[at]
    rows[4, at] = -np.log(rows[2, at] - rows[1, at])
    at = sd > NEGLIGIBLE
    rows[1, at], rows[2, at], rows[3, at] = 0, np.inf, sd[at] ** -2.0
    rows[4, at] = -np.log(np.sqrt(2 * np.pi) * sd[at]) - log_ndtr(mean[at] / sd[at])
    return rows


def draw(p: Values, trials: int, rng: Rng) -> Array:
    """Times that broadcast to (R, trials), for values (R, 1)."""
    mean, sd = p["non_dec"], p["sd_non_dec"]
    if not varies(p):
        return np.asarray(mean)
    from scipy.special import ndtr, ndtri

    share, earliest = 1 - rng.random((len(mean), trials)), shortest(p)
    uniform = earliest + share * (mean + p["range_non_dec"] / 2 - earliest)
    if not (normal := sd > NEGLIGIBLE).any():
        return np.asarray(uniform)
    return np.where(normal, mean - sd * ndtri(share * ndtr(mean / np.maximum(sd, NEGLIGIBLE))), uniform)
