"""Importance weights, which are held as their logs. The draws lie along the last axis."""

import numpy as np

from mfa_cli.core.arrays import Array

LEAST_ESS = 100
"""An effective sample size below this gives an unreliable standard error."""
LARGEST_SHARE = 0.05
"""So does a single weight that makes up more than this share of the sum."""
COOLING = 0.7
"""Tempering lowers the power of the weights by this factor at a time."""
LOWEST = -1e300
"""This stands for a largest log of -inf, which cannot be subtracted."""


def log_sum_exp(values: Array, axis: int = -1) -> Array:
    """Return ln of the sum of exp(values), several times as fast as SciPy does on small arrays."""
    top = np.maximum(values.max(axis=axis, keepdims=True), LOWEST)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)


def log_mean(log_weights: Array) -> Array:
    return log_sum_exp(log_weights) - np.log(log_weights.shape[-1])


def relative(log_weights: Array) -> Array:
    """Return the weights as multiples of the largest."""
    return np.exp(log_weights - np.maximum(log_weights.max(axis=-1, keepdims=True), LOWEST))


def effective_size(log_weights: Array) -> Array:
    """Return Kish's effective sample size, which is 0 where no draw has any weight or one is undefined."""
    return np.fmax(_kish(relative(log_weights)), 0)


def _kish(relative_weights: Array) -> Array:
    squares = (relative_weights**2).sum(axis=-1)
    return relative_weights.sum(axis=-1) ** 2 / np.maximum(squares, 1)


def log_mean_error(log_weights: Array) -> float:
    """Return the standard error of ln of the mean of the weights (n,)."""
    ess = float(effective_size(log_weights))
    if not ess:
        return np.inf
    return max(1 / ess - 1 / len(log_weights), 0) ** 0.5


def are_sound(log_weights: Array) -> bool:
    """Say whether enough of the weights (n,) share in the sum for its standard error to be trusted."""
    weights = relative(log_weights)
    return bool(_kish(weights) >= LEAST_ESS and weights.max() <= LARGEST_SHARE * weights.sum())


def tempered(log_weights: Array, ess: float) -> Array:
    """Raise each row of weights (..., n) to the highest power up to 1 that leaves about this effective sample size.

    A proposal that is fitted to them then moves toward its target without collapsing onto a few draws.
    """
    attainable = np.minimum(ess, np.isfinite(log_weights).sum(axis=-1) / 2)
    power = np.ones((*log_weights.shape[:-1], 1))
    while True:
        too_few = effective_size(power * log_weights) < attainable
        if not too_few.any():
            return relative(power * log_weights)
        power[too_few] *= COOLING
