"""The non-decision time: fixed, uniform or normal, and never negative."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.task import chunks
from mfa_cli.models.faults import ModelError
from mfa_cli.numerics.quadrature import gauss_nodes
from mfa_cli.parameters.parameter import Parameter, Values

POSITIVE = (0, inf)
PARAMETERS = {
    "non_dec": Parameter((0.15, 0.6), None, "non-decision time (s)", POSITIVE, reach=(0, 100)),
    "range_non_dec": Parameter(
        (0, 0.4), 0.0, "width of a uniform non-decision time (s)", POSITIVE, reach=(0, 50), power=2
    ),
    "sd_non_dec": Parameter((0, 0.1), 0.0, "sd of a normal non-decision time (s)", POSITIVE, reach=(0, 20), power=2),
}
NEGLIGIBLE = 1e-9
"""So many seconds of variability count as none."""
UNIFORM_NODES = 32
NORMAL_NODES = 48
NORMAL_REACH = 6.0
"""A normal time is integrated over so many standard deviations on either side."""
BATCH = 100_000
"""About so many decision times are evaluated at once."""


class Delays(NamedTuple):
    """Between its limits, a non-decision time x has the log density log_height - precision (x - mean)^2 / 2."""

    mean: Array
    shortest: Array
    longest: Array
    precision: Array
    log_height: Array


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


def delays(p: Values) -> Delays:
    """Describe the distribution at values of any shapes that broadcast. A fixed time has two equal limits."""
    mean, width, sd = np.broadcast_arrays(p["non_dec"], p["range_non_dec"], p["sd_non_dec"])
    found = Delays(mean, mean.copy(), mean.copy(), np.zeros(mean.shape), np.zeros(mean.shape))
    if not varies(p):
        return found
    uniform = width > NEGLIGIBLE
    found.shortest[uniform] = np.maximum(mean - width / 2, 0)[uniform]
    found.longest[uniform] += width[uniform] / 2
    found.log_height[uniform] = -np.log(found.longest[uniform] - found.shortest[uniform])

    normal = sd > NEGLIGIBLE
    found.shortest[normal] = 0
    found.longest[normal] = inf
    found.precision[normal] = sd[normal] ** -2.0
    found.log_height[normal] = -np.log(np.sqrt(2 * np.pi) * sd[normal]) - log_ndtr(mean[normal] / sd[normal])
    return found


def convolved(log_decided: Callable[[Array], Array], p: Values, rt: Array) -> Array:
    """Return ln of a density or a distribution function at response times, from that of the decision time.

    `log_decided` maps decision times (D, V, any, n) to an array of their shape, and is -inf up to 0. Values are
    (D, V, 1 or n), `rt` is (D, 1, n), and the result (D, V, n).
    """
    if not varies(p):
        return log_decided((rt - p["non_dec"])[:, :, None])[:, :, 0]
    delay = Delays(*(each[:, :, None] for each in delays(p)))
    rt = rt[:, :, None]
    reach = NORMAL_REACH / np.sqrt(delay.precision)
    low = np.maximum(delay.shortest, np.minimum(delay.mean, rt) - reach)
    high = np.minimum(np.minimum(delay.longest, delay.mean + reach), rt)
    span = np.maximum(high - low, 0)
    is_normal = delay.precision.any()
    nodes, weights = gauss_nodes(np.array([0.0, 1.0]), NORMAL_NODES if is_normal else UNIFORM_NODES)

    total = np.zeros(low[:, :, 0].shape)
    for start, stop in chunks(len(nodes), max(BATCH // low.size, 1)):
        x = low + span * nodes[start:stop, None]
        values = log_decided(rt - x)
        if is_normal:
            values -= delay.precision / 2 * (x - delay.mean) ** 2
        total += weights[start:stop] @ np.exp(values, out=values)
    width = np.where(delay.shortest == delay.longest, 1, span * np.exp(delay.log_height))
    return np.log(total * width[:, :, 0])


def draw(p: Values, trials: int, rng: Rng) -> Array:
    """Return times that broadcast to (R, trials), for values (R, 1)."""
    mean = p["non_dec"]
    if not varies(p):
        return np.asarray(mean)
    share = 1 - rng.random((len(mean), trials))
    earliest = shortest(p)
    uniform = earliest + share * (mean + p["range_non_dec"] / 2 - earliest)
    sd = p["sd_non_dec"]
    is_normal = sd > NEGLIGIBLE
    if not is_normal.any():
        return np.asarray(uniform)
    positive_mass = ndtr(mean / np.maximum(sd, NEGLIGIBLE))
    return np.where(is_normal, mean - sd * ndtri(share * positive_mass), uniform)
