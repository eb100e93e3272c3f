"""Time-varying drift, early times: two Volterra equations of the second kind (Smith 2000).

With G(y, t) the density of N(0, t), m the integral of the drift mu, and
K(d, s) = G(y, t - s) (y / (t - s) + mu(t)) for y = d - m(t) + m(s), the density at the upper bound is

    f+(t) = K(distance, 0) - integral of f+(s) K(0, s) + f-(s) K(2, s) ds,

and f- is its mirror image. The first term carries the leading edge, so the error is relative there. Later the
terms cancel ever more, and `late` takes over.

A leak is removed by scaling the process by c = exp(integral of the leak). That leaves a drift, bounds at +-c, and a
variance that grows at the rate c^2, and the same equations hold in that variance.
"""

import math
from typing import NamedTuple

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.start import Starts, seen_from, start_node, within_reach
from mfa_cli.numerics.simd.compiled import inline, routine
from mfa_cli.numerics.simd.elementary import exp, log
from mfa_cli.numerics.simd.lanes import Lanes, absolute, largest, load, maximum, minimum, spread, sqrt, store, where

FAINT = 80.0
"""Until distance^2 / 2t falls to this, the integrals are left out."""
LEAST_VARIANCE = 1e-14
"""Under a strong negative leak the variance stops growing, and a step adds at least this share."""


class Frame(NamedTuple):
    """The scaled process at each node. Each field is (N, 8)."""

    scale: Array
    variance: Array
    path: Array
    """This is the mean displacement."""


@inline
def _direct(starts: Starts, t: Lanes, travelled: Lanes, drift: Lanes, rule: Array) -> tuple[Lanes, Lanes]:
    """Return K(distance, 0) averaged over the starts, as (exponent, factor)."""
    reach = within_reach(starts, travelled, t)
    least = reach.likeliest - travelled
    rate = 1.0 / t
    total = spread(0.0)
    for k in range(rule.shape[1]):
        distance, log_weight = start_node(starts, reach.share, rule[0, k])
        y = distance - travelled
        total += rule[1, k] * (y * rate + drift) * exp(log_weight + 0.5 * rate * (least - y) * (least + y))
    return reach.log_scale - 0.5 * rate * least * least, total * sqrt(rate * (0.5 / math.pi))


@inline
def _integrals(node: int, since: int, mu: Lanes, path: Array, pairs: Array, density: Array) -> tuple[Lanes, Lanes]:
    """Return the integrals of the lower and the upper equation, over the nodes from `since` to this one."""
    m = load(path, node)
    lower = upper = spread(0.0)
    for past in range(since, node):
        weight = pairs[node, past, 0]
        rate = pairs[node, past, 1]
        was_lower = load(density, (0, past))
        was_upper = load(density, (1, past))
        moved = m - load(path, past)
        down = 2.0 + moved
        up = 2.0 - moved
        same = exp(-0.5 * rate * moved * moved) * (mu - moved * rate)
        lower += weight * (was_upper * exp(-0.5 * rate * down * down) * (down * rate - mu) - was_lower * same)
        upper += weight * (was_lower * exp(-0.5 * rate * up * up) * (up * rate + mu) + was_upper * same)
    return lower, upper


@inline
def _kernel(y: Lanes, rate: Lanes, slope: Lanes) -> Lanes:
    return exp(-0.5 * rate * y * y) * (y * rate + slope)


@inline
def _leaky_integrals(
    node: int, since: int, slopes: tuple[Lanes, Lanes], frame: Frame, pairs: Array, density: Array
) -> tuple[Lanes, Lanes]:
    """Return `_integrals` where the bounds move, so that no two kernels are alike, and each lane has its own time."""
    scale = load(frame.scale, node)
    variance = load(frame.variance, node)
    m = load(frame.path, node)
    down, up = slopes
    lower = upper = spread(0.0)
    for past in range(since, node):
        rate = 1.0 / maximum(variance - load(frame.variance, past), LEAST_VARIANCE * variance)
        weight = pairs[node, past, 0] * sqrt(rate * (1 / pairs[node, past, 1]))
        was_lower = load(density, (0, past))
        was_upper = load(density, (1, past))
        moved = m - load(frame.path, past)
        same = scale - load(frame.scale, past)
        across = scale + load(frame.scale, past)
        lower += weight * (
            was_lower * _kernel(same + moved, rate, down) + was_upper * _kernel(across + moved, rate, down)
        )
        upper += weight * (was_upper * _kernel(same - moved, rate, up) + was_lower * _kernel(across - moved, rate, up))
    return lower, upper


@routine
def solve_early(
    problems: Array, first: int, drift: Array, leak: Array, is_leaky: bool, frame: Frame, times: Array, pairs: Array,
    rule: Array, density: Array, out: Array,
) -> None:  # fmt: skip
    """Fill out (2, N, 8) with log densities, for the nodes that `pairs` covers. `density` is work space."""
    starts = seen_from(-1.0, problems, first), seen_from(1.0, problems, first)
    nearest = minimum(starts[0].near, starts[1].near)
    onset = nearest * nearest * (0.5 / FAINT)
    earliest_onset = -largest(-onset)
    since = 0
    for node in range(len(pairs)):
        mu = load(drift, node)
        m = load(frame.path, node)
        scale = load(frame.scale, node)
        variance = load(frame.variance, node)
        slopes = (-mu - load(leak, node)) / scale, (mu - load(leak, node)) / scale
        if times[node] < earliest_onset:
            since = node + 1
        if is_leaky:
            lower, upper = _leaky_integrals(node, since, slopes, frame, pairs, density)
        else:
            lower, upper = _integrals(node, since, mu, frame.path, pairs, density)
        for side in range(2):
            travelled = (2.0 * side - 1.0) * m + (1.0 - scale)
            exponent, factor = _direct(starts[side], variance, travelled, slopes[side], rule)
            factor = (factor - (upper if side else lower) * exp(-exponent)) * scale * scale
            store(density, (side, node), where(onset > times[node], 0.0, factor * exp(exponent)))
            # A value lost to cancellation may be negative. Its size keeps the table smooth, unlike a floor.
            store(out, (side, node), exponent + log(absolute(factor)))
