"""The likelihoods of the built-in races, eight trials at a time.

Scalar calls of exp and erfc would take five times as long. Each model has three functions. One computes what all
accumulators need of a time above 0, one prepares an accumulator from its values, and one gives its density and its
survivor function.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.simd.compiled import inline, kernel
from mfa_cli.numerics.simd.elementary import log
from mfa_cli.numerics.simd.lanes import (
    WIDTH,
    Lanes,
    absolute,
    largest,
    load,
    maximum,
    spread,
    sqrt,
    store,
    summed,
    where,
)
from mfa_cli.numerics.simd.normal import Normal, between, mills, normal_at

NARROWEST = 3e-4
"""A range of starts counts as at least this share of B, around the same mean, since the formulas divide by it."""
LEAST_B = 1e-9
SLOW_DRIFT = 1e-3
"""Below this drift, a difference quotient in the drift gives way to its limit."""


Pair = tuple[Lanes, Lanes]


class _Distances(NamedTuple):
    """The distance from the start to the threshold is uniform from `near` on, over `width`."""

    near: Lanes
    width: Lanes
    per_width: Lanes


@inline
def _distances(start_range: Lanes, gap: Lanes) -> _Distances:
    gap = maximum(gap, LEAST_B)
    width = maximum(start_range, NARROWEST * gap)
    return _Distances(gap - 0.5 * (width - start_range), width, 1.0 / width)


@inline
def _mean_below(near: Normal, far: Normal, per_width: Lanes) -> Lanes:
    """Return the mean of Phi between two points, as the integral of Phi(z) is loss(|z|) + max(z, 0)."""
    return (far.loss - near.loss + (maximum(far.z, 0.0) - maximum(near.z, 0.0))) * per_width


class _Ballistic(NamedTuple):
    distances: _Distances
    drift: Lanes
    sd: Lanes
    precision: Lanes
    shift: Lanes
    """Where most drifts are cut off, all tails are divided by exp(-shift^2 / 2), or they would underflow."""
    cut_off: Lanes
    """This is the mass of the negative drifts, or its counterpart under that scaling."""
    per_kept: Lanes


@inline
def _time_and_reciprocal(t: Lanes) -> Pair:
    return t, 1.0 / t


@inline
def _ballistic(drift: Lanes, sd: Lanes, start_range: Lanes, gap: Lanes) -> _Ballistic:
    zero = -drift / sd
    shift = maximum(zero, 0.0)
    tail = normal_at(zero, shift).tail
    cut_off = where(zero > 0.0, 1.0 - tail, tail)
    kept = where(zero > 0.0, tail, 1.0 - tail)
    return _Ballistic(_distances(start_range, gap), drift, sd, 1.0 / sd, shift, cut_off, 1.0 / kept)


@inline
def _ballistic_at(own: _Ballistic, t: Lanes, reciprocal: Lanes) -> Pair:
    """It has finished if its drift exceeds distance / t, which is averaged over the distances."""
    near_distance, width, per_distance = own.distances
    per_time = own.precision * reciprocal
    z = near_distance * per_time - own.drift * own.precision
    near = normal_at(z, own.shift)
    far = normal_at(z + width * per_time, own.shift)
    density = (own.drift * between(near, far) + own.sd * (near.density - far.density)) * per_distance
    per_width = t * own.sd * per_distance
    positive_share = where(near.z > 0.0, 1.0, maximum(far.z, 0.0) * per_width)
    survivor = (far.loss - near.loss) * per_width + (positive_share - own.cut_off)
    return density * own.per_kept, survivor * own.per_kept


class _Wald(NamedTuple):
    distances: _Distances
    drift: Lanes
    half_per_drift: Lanes
    gap: Lanes
    has_fixed_start: bool


@inline
def _root_and_reciprocal(t: Lanes) -> Pair:
    return _time_and_reciprocal(sqrt(t))


@inline
def _wald(drift: Lanes, start_range: Lanes, gap: Lanes, _: Lanes) -> _Wald:
    return _Wald(_distances(start_range, gap), drift, 0.5 / drift, gap, largest(start_range) == 0)


@inline
def _wald_at(own: _Wald, root: Lanes, per_root: Lanes) -> Pair:
    """The time to a distance d is inverse Gaussian. Its density and survivor function are averaged over d."""
    drifted = own.drift * root
    if own.has_fixed_start:
        scaled = own.gap * per_root
        point = normal_at(scaled - drifted, 0.0)
        below = where(point.z > 0.0, 1.0 - point.tail, point.tail)
        return point.density * scaled * per_root * per_root, below - point.density * mills(scaled + drifted)[0]

    near_distance, width, per_distance = own.distances
    near = normal_at(near_distance * per_root - drifted, 0.0)
    far = normal_at(near.z + width * per_root, 0.0)
    mass = between(near, far)
    density = (own.drift * mass + (near.density - far.density) * per_root) * per_distance
    # The paths that have crossed and come back make up exp(2 v d) Q(z + 2 v sqrt t), which is integrated over d.
    is_slow = own.drift < SLOW_DRIFT
    offset = where(is_slow, drifted, 2.0 * drifted)
    near_ratio, near_slope = mills(near.z + offset)
    far_ratio, far_slope = mills(far.z + offset)
    quotient = (far.density * far_ratio - near.density * near_ratio + mass) * own.half_per_drift
    limit = (near.density * near_slope - far.density * far_slope) * root
    returned = where(is_slow, limit, quotient) * per_distance
    return density, _mean_below(near, far, root * per_distance) - returned


@inline
def _log_and_reciprocal(t: Lanes) -> Pair:
    return log(t), 1.0 / t


@inline
def _lognormal(mean: Lanes, sd: Lanes, _: Lanes, __: Lanes) -> Pair:
    return mean, 1.0 / sd


@inline
def _lognormal_at(own: Pair, log_time: Lanes, reciprocal: Lanes) -> Pair:
    mean, precision = own
    point = normal_at((log_time - mean) * precision, 0.0)
    return point.density * precision * reciprocal, where(point.z > 0.0, point.tail, 1.0 - point.tail)


@inline
def _value(values: Array, option: int, parameter: int, row: int, at: int) -> Lanes:
    if parameter >= values.shape[1]:
        return spread(0.0)
    if values.shape[3] == 1:
        return spread(values[option, parameter, row, 0])
    return load(values, (option, parameter, row, at))


@inline
def _values(values: Array, option: int, row: int, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    first = _value(values, option, 0, row, at)
    second = _value(values, option, 1, row, at)
    return first, second, _value(values, option, 2, row, at), _value(values, option, 3, row, at)


@njit(inline="always")
def _race(transform: Any, prepare: Any, evaluate: Any, values: Array, given: Array, times: Array) -> None:
    """Replace decision times (R, G, n) by ln of the density of the option `given` times the others' survivors.

    `given` is (D, n) and the accumulators' `values` (options, parameters, R, 1 or n), with n padded to whole lanes.
    """
    rows, nodes, trials = times.shape
    padded = given.shape[1]
    variants = rows // len(given)
    t = np.ones(padded)
    first = np.ones(padded)
    second = np.ones(padded)
    product = np.ones(padded)
    for row in range(rows):
        data = row // variants
        for node in range(nodes):
            for trial in range(trials):
                t[trial] = times[row, node, trial]
            for at in range(0, padded, WIDTH):
                started = load(t, at) > 0.0
                transformed = transform(where(started, load(t, at), 1.0))
                store(first, at, transformed[0])
                store(second, at, transformed[1])
                store(product, at, spread(1.0))

            for option in range(len(values)):
                own = prepare(*_values(values, option, row, 0))
                for at in range(0, padded, WIDTH):
                    if values.shape[3] > 1:
                        own = prepare(*_values(values, option, row, at))
                    wins = absolute(load(given, (data, at)) - option) < 0.5
                    winners = summed(wins)
                    # Trials that are sorted by response mostly need only one of the two, and the other is not computed.
                    if winners == WIDTH:
                        factor = evaluate(own, load(first, at), load(second, at))[0]
                    elif winners == 0:
                        factor = evaluate(own, load(first, at), load(second, at))[1]
                    else:
                        density, survivor = evaluate(own, load(first, at), load(second, at))
                        factor = where(wins, density, survivor)
                    store(product, at, load(product, at) * maximum(factor, 0.0))

            for at in range(0, padded, WIDTH):
                nobody_wins = load(given, (data, at)) < 0.0
                whole = where(load(t, at) > 0.0, load(product, at), nobody_wins)
                store(product, at, where(whole > 0.0, log(whole), -math.inf))
            for trial in range(trials):
                times[row, node, trial] = product[trial]


@kernel
def lba(values: Array, given: Array, times: Array) -> None:
    _race(_time_and_reciprocal, _ballistic, _ballistic_at, values, given, times)


@kernel
def racing_diffusion(values: Array, given: Array, times: Array) -> None:
    _race(_root_and_reciprocal, _wald, _wald_at, values, given, times)


@kernel
def lognormal_race(values: Array, given: Array, times: Array) -> None:
    _race(_log_and_reciprocal, _lognormal, _lognormal_at, values, given, times)
