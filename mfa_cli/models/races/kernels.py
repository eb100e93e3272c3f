"""The likelihoods of the built-in races, eight trials at a time.

Scalar calls of exp and erfc would take five times as long. Each model has two functions: one that prepares an
accumulator from its values, and one that gives its density and its survivor function at times above 0.
"""

import math
from typing import Any, NamedTuple

from numba import njit

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.simd.compiled import inline, kernel
from mfa_cli.numerics.simd.elementary import log
from mfa_cli.numerics.simd.lanes import WIDTH, Lanes, absolute, largest, load, maximum, spread, sqrt, store, where
from mfa_cli.numerics.simd.normal import Normal, between, mills, normal_at

NARROWEST = 3e-4
"""A range of starts counts as at least this share of B, around the same mean, since the formulas divide by it."""
LEAST_B = 1e-9
SLOW_DRIFT = 1e-3
"""Below this drift, a difference quotient in the drift gives way to its limit."""


class _Distances(NamedTuple):
    """The distance from the start to the threshold is uniform from `near` on, over `width`."""

    near: Lanes
    width: Lanes
    density: Lanes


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
def _ballistic(drift: Lanes, sd: Lanes, start_range: Lanes, gap: Lanes) -> _Ballistic:
    zero = -drift / sd
    shift = maximum(zero, 0.0)
    tail = normal_at(zero, shift).tail
    cut_off = where(zero > 0.0, 1.0 - tail, tail)
    kept = where(zero > 0.0, tail, 1.0 - tail)
    return _Ballistic(_distances(start_range, gap), drift, sd, 1.0 / sd, shift, cut_off, 1.0 / kept)


@inline
def _ballistic_at(own: _Ballistic, t: Lanes) -> tuple[Lanes, Lanes]:
    """These are equations 1 and 2 of Brown & Heathcote (2008), for drifts that are truncated at 0."""
    near_distance, width, per_distance = own.distances
    per_time = own.precision / t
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
def _wald(drift: Lanes, start_range: Lanes, gap: Lanes, _: Lanes) -> _Wald:
    return _Wald(_distances(start_range, gap), drift, 0.5 / drift, gap, largest(start_range) == 0)


@inline
def _wald_at(own: _Wald, t: Lanes) -> tuple[Lanes, Lanes]:
    """The time to a distance d is inverse Gaussian. Its mean over d is in Logan et al. (2014), appendix A."""
    root = sqrt(t)
    per_root = 1.0 / root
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
def _lognormal(mean: Lanes, sd: Lanes, _: Lanes, __: Lanes) -> tuple[Lanes, Lanes]:
    return mean, 1.0 / sd


@inline
def _lognormal_at(own: tuple[Lanes, Lanes], t: Lanes) -> tuple[Lanes, Lanes]:
    mean, precision = own
    point = normal_at((log(t) - mean) * precision, 0.0)
    return point.density * precision / t, where(point.z > 0.0, point.tail, 1.0 - point.tail)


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
def _race(prepare: Any, evaluate: Any, values: Array, times: Array, given: Array, out: Array) -> None:
    """Fill out (R, G, n) with ln of the density of the option `given` (D, n) times the others' survivor functions.

    `values` (options, parameters, R, 1 or n) are the accumulators', and the decision times have the shape of `out`.
    """
    rows, nodes, trials = out.shape
    variants = rows // len(given)
    for row in range(rows):
        data = row // variants
        for option in range(len(values)):
            own = prepare(*_values(values, option, row, 0))
            for at in range(0, trials, WIDTH):
                if values.shape[3] > 1:
                    own = prepare(*_values(values, option, row, at))
                wins = absolute(load(given, (data, at)) - option) < 0.5
                for node in range(nodes):
                    t = load(times, (row, node, at))
                    density, survivor = evaluate(own, where(t > 0.0, t, 1.0))
                    factor = where(t > 0.0, maximum(where(wins, density, survivor), 0.0), 1.0 - wins)
                    store(out, (row, node, at), factor * load(out, (row, node, at)) if option else factor)
        for node in range(nodes):
            for at in range(0, trials, WIDTH):
                product = load(out, (row, node, at))
                store(out, (row, node, at), where(product > 0.0, log(product), -math.inf))


@kernel
def lba(values: Array, times: Array, given: Array, out: Array) -> None:
    _race(_ballistic, _ballistic_at, values, times, given, out)


@kernel
def racing_diffusion(values: Array, times: Array, given: Array, out: Array) -> None:
    _race(_wald, _wald_at, values, times, given, out)


@kernel
def lognormal_race(values: Array, times: Array, given: Array, out: Array) -> None:
    _race(_lognormal, _lognormal_at, values, times, given, out)
