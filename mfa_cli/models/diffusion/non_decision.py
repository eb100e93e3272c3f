"""The non-decision time: fixed, uniform or normal, and never negative."""

from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.models.diffusion.kernels.delays import DELAY_ROWS, LOG_HEIGHT, LONGEST, MEAN, PRECISION, SHORTEST
from mfa_cli.models.faults import ModelError
from mfa_cli.parameters.parameter import Values

NEGLIGIBLE = 1e-9
"""So many seconds of variability count as none."""


def shortest(p: Values) -> Any:
    uniform = np.maximum(p["non_dec"] - p["range_non_dec"] / 2, 0)
    return np.where(p["sd_non_dec"] > NEGLIGIBLE, 0, uniform)


def varies(p: Values) -> bool:
    uniform = p["range_non_dec"] > NEGLIGIBLE
    normal = p["sd_non_dec"] > NEGLIGIBLE
    if np.count_nonzero(uniform & normal):
        raise ModelError(
            "`range_non_dec` makes the non-decision time uniform and `sd_non_dec` makes it normal: set one of them to 0"
        )
    return bool(np.count_nonzero(uniform | normal))


def delays(p: Values) -> Array:
    """Return the rows that `kernels.delays` names, for values (R,)."""
    mean = p["non_dec"]
    rows = np.zeros((DELAY_ROWS, len(mean)))
    rows[MEAN] = rows[SHORTEST] = rows[LONGEST] = mean
    if not varies(p):
        return rows
    from scipy.special import log_ndtr

    uniform = p["range_non_dec"] > NEGLIGIBLE
    rows[SHORTEST, uniform] = shortest(p)[uniform]
    rows[LONGEST, uniform] += p["range_non_dec"][uniform] / 2
    rows[LOG_HEIGHT, uniform] = -np.log(rows[LONGEST, uniform] - rows[SHORTEST, uniform])

    normal = p["sd_non_dec"] > NEGLIGIBLE
    sd = p["sd_non_dec"][normal]
    rows[SHORTEST, normal] = 0
    rows[LONGEST, normal] = np.inf
    rows[PRECISION, normal] = sd**-2.0
    rows[LOG_HEIGHT, normal] = -np.log(np.sqrt(2 * np.pi) * sd) - log_ndtr(mean[normal] / sd)
    return rows


def draw(p: Values, trials: int, rng: Rng) -> Array:
    """Return times that broadcast to (R, trials), for values (R, 1)."""
    mean = p["non_dec"]
    if not varies(p):
        return np.asarray(mean)
    from scipy.special import ndtr, ndtri

    share = 1 - rng.random((len(mean), trials))
    earliest = shortest(p)
    uniform = earliest + share * (mean + p["range_non_dec"] / 2 - earliest)
    sd = p["sd_non_dec"]
    is_normal = sd > NEGLIGIBLE
    if not is_normal.any():
        return np.asarray(uniform)
    positive_mass = ndtr(mean / np.maximum(sd, NEGLIGIBLE))
    return np.where(is_normal, mean - sd * ndtri(share * positive_mass), uniform)
