"""Constant drift: the series solution (Feller 1968; Navarro & Fuss 2009), with normal drift across trials."""

import math

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.start import CENTRE, SD_DRIFT, B, seen_from, start_node, within_reach
from mfa_cli.numerics.simd.compiled import inline, kernel
from mfa_cli.numerics.simd.elementary import cos_sin, exp, log
from mfa_cli.numerics.simd.lanes import WIDTH, Lanes, load, spread, sqrt, store, where

DECAY = math.pi**2 / 8
"""This is the rate at which a process without drift leaves the strip in the long run."""
TRIAL_B, TRIAL_CENTRE, TRIAL_DRIFT, TRIAL_SD_DRIFT, TRIAL_TIME, TRIAL_BOUND = range(6)
"""These are the rows of `trials` in `separate_log_densities`. The time is that of the decision."""


@inline
def drift_exponent(t: Lanes, distance: Lanes, drift: Lanes, variance: Lanes) -> Lanes:
    """Return ln E exp(v distance - v^2 t / 2) for normal v (Girsanov), without its term -ln(1 + variance t) / 2."""
    return (distance * (variance * distance + 2.0 * drift) - drift * drift * t) / (2.0 + 2.0 * variance * t)


@inline
def _images(distance: Lanes, q: Lanes, r: Lanes) -> Lanes:
    """Return the small-time series over its first exponential, with q and r the ratios of the next two to that."""
    return distance - q * (4.0 - distance + q * q * r * (8.0 - distance)) + (4.0 + distance) * r


@inline
def _modes(distance: Lanes, q: Lanes) -> Lanes:
    """Return the sum of k q^(k^2 - 1) sin(k a) up to k = 4, with a = pi distance / 2: the large-time series."""
    # sin(k a) / sin(a) is a polynomial in cos(a).
    sine, cosine = cos_sin(math.pi / 2 * (1.0 - distance))
    square = cosine * cosine
    q3 = q * q * q
    q8 = q3 * q3 * q * q
    third_and_fourth = 12.0 * square - 3.0 + q3 * q3 * q * cosine * (32.0 * square - 16.0)
    return sine * (1.0 + 4.0 * cosine * q3 + q8 * third_and_fourth)


@inline
def passage(t: Lanes, distance: Lanes, drift: Lanes, variance: Lanes) -> tuple[Lanes, Lanes]:
    """Return the density at a bound as (exponent, factor). Either series is within 1e-10 on its side of t = 1."""
    early = t < 1.0
    rate = 1.0 / t
    # Each lane uses only one of the series, so one exponential serves both.
    q = exp(where(early, (4.0 * distance - 8.0) * rate, -DECAY * t))
    r = exp((-4.0 * distance - 8.0) * rate)
    series = where(early, _images(distance, q, r), _modes(distance, q))
    scale = sqrt(where(early, rate * rate * rate * (0.5 / math.pi), math.pi**2 / 16) / (1.0 + variance * t))
    exponent = where(early, -0.5 * distance * distance * rate, -DECAY * t)
    return exponent + drift_exponent(t, distance, drift, variance), scale * series


@inline
def log_density(t: Lanes, side: Lanes, centre: Lanes, drift: Lanes, variance: Lanes, rate: Lanes) -> Lanes:
    """Return ln of the density at bound `side`, with the time, start and drift in units of b, and rate 1 / b^2."""
    exponent, factor = passage(t, 1.0 - side * centre, side * drift, variance)
    return where((t > 0.0) * (factor > 0.0), exponent + log(factor * rate), -math.inf)


@kernel
def log_densities(problems: Array, drift: Array, non_dec: Array, rt: Array, bound: Array, out: Array) -> None:
    """Fill out (D V, n) for a fixed start and non-decision time. `rt` and `bound` (+-1) are (D, n)."""
    variants = len(out) // len(rt)
    for row in range(len(out)):
        b = problems[B, row]
        data = row // variants
        variance = spread((problems[SD_DRIFT, row] * b) ** 2)
        rate = 1 / (b * b)
        for at in range(0, rt.shape[1], WIDTH):
            t = (load(rt, (data, at)) - non_dec[row]) * rate
            side = load(bound, (data, at))
            store(out, (row, at), log_density(t, side, problems[CENTRE, row], drift[row] * b, variance, rate))


@kernel
def separate_log_densities(trials: Array, out: Array) -> None:
    """Fill out (n,) for trials (6, n) that each have parameters of their own."""
    for at in range(0, len(out), WIDTH):
        b = load(trials, (TRIAL_B, at))
        centre = load(trials, (TRIAL_CENTRE, at))
        drift = load(trials, (TRIAL_DRIFT, at)) * b
        sd = load(trials, (TRIAL_SD_DRIFT, at)) * b
        rate = 1.0 / (b * b)
        t = load(trials, (TRIAL_TIME, at)) * rate
        store(out, at, log_density(t, load(trials, (TRIAL_BOUND, at)), centre, drift, sd * sd, rate))


@kernel
def tabulate(problems: Array, drift: Array, times: Array, rule: Array, out: Array) -> None:
    """Fill out (2, N, J) with the log density at the lower and upper bound, averaged over the starts."""
    for first in range(0, len(drift), WIDTH):
        b = load(problems, (B, first))
        sd = load(problems, (SD_DRIFT, first)) * b
        for side in range(2):
            bound = 2.0 * side - 1.0
            starts = seen_from(bound, problems, first)
            towards = bound * b * load(drift, first)
            for node in range(out.shape[1]):
                t = spread(times[node])
                reach = within_reach(starts, towards * t, t * (1.0 + sd * sd * t))
                top, _ = passage(t, reach.likeliest, towards, sd * sd)
                total = spread(0.0)
                for k in range(rule.shape[1]):
                    distance, log_weight = start_node(starts, reach.share, rule[0, k])
                    exponent, factor = passage(t, distance, towards, sd * sd)
                    total += rule[1, k] * factor * exp(exponent - top + log_weight)
                store(out, (side, node, first), top + reach.log_scale + log(total))
