"""Time-varying drift, later times: the forward equation in a Legendre basis (Shen 1994), stepped by BDF6.

The density of the process is written exp(v x + a) q(x, t). The tilt v follows the drift, v' = (mu - v) / LAG,
and a' = v^2 / 2 - mu v - DECAY. With w = mu - v that leaves

    q_t = q_xx / 2 - w (q_x + x q / LAG) + DECAY q,   q(+-1) = 0,

whose solution neither dies away nor piles up at one bound. So both responses keep their relative accuracy
however late, and the steps can grow with t. In the basis P(k) - P(k + 2) each step is a banded system.
"""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.compiled import inline, routine
from mfa_cli.models.diffusion.kernels.elementary import exp, log
from mfa_cli.models.diffusion.kernels.lanes import WIDTH, Lanes, absolute, load, spread, store
from mfa_cli.models.diffusion.kernels.series import DECAY
from mfa_cli.models.diffusion.kernels.start import seen_from, start_node

LAG = 0.25
NOW = 49 / 20
"""BDF6: the step times the derivative is NOW times the value, less `_history`."""
RING = 8
"""Past steps are kept at their number modulo this."""


@inline
def _history(past: Array, k: int, node: int) -> Lanes:
    return (
        6.0 * load(past, (k, (node - 1) & (RING - 1)))
        - 15 / 2 * load(past, (k, (node - 2) & (RING - 1)))
        + 20 / 3 * load(past, (k, (node - 3) & (RING - 1)))
        - 15 / 4 * load(past, (k, (node - 4) & (RING - 1)))
        + 6 / 5 * load(past, (k, (node - 5) & (RING - 1)))
        - 1 / 6 * load(past, (k, (node - 6) & (RING - 1)))
    )


@inline
def _step(bands: Array, step: float, w: Lanes, node: int, past: Array, factors: Array, q: Array) -> None:
    """Solve for the coefficients q, which are padded with zeros, and remember the mass matrix times q."""
    modes, mass, push = len(bands), NOW - DECAY * step, w * step
    zero = spread(0.0)
    # The last three rows of the elimination: three entries right of the diagonal and the right-hand side.
    third = second = last = (zero, zero, zero, zero)
    for k in range(modes):
        left3 = push * bands[k, 0]
        left2 = mass * bands[k, 1] - left3 * third[0]
        left1 = push * bands[k, 2] - left3 * third[1] - left2 * second[0]
        pivot = 1.0 / (mass * bands[k, 3] + step * bands[k, 7] - left3 * third[2] - left2 * second[1] - left1 * last[0])
        row = (
            (push * bands[k, 4] - left2 * second[2] - left1 * last[1]) * pivot,
            (mass * bands[k, 5] - left1 * last[2]) * pivot,
            push * bands[k, 6] * pivot,
            (_history(past, k, node) - left3 * third[3] - left2 * second[3] - left1 * last[3]) * pivot,
        )
        for entry in range(4):
            store(factors, (k, entry), row[entry])
        third, second, last = second, last, row
    next1 = next2 = next3 = zero
    for k in range(modes - 1, -1, -1):
        value = load(factors, (k, 3)) - load(factors, (k, 2)) * next3 - load(factors, (k, 1)) * next2
        next1, next2, next3 = value - load(factors, (k, 0)) * next1, next1, next2
        store(q, k + 2, next1)
    for k in range(modes):
        weighted = bands[k, 1] * load(q, k) + bands[k, 3] * load(q, k + 2) + bands[k, 5] * load(q, k + 4)
        store(past, (k, node & (RING - 1)), weighted)


@routine
def solve_late(
    problems: Array, first: int, drift: Array, tilt: Lanes, shift: Lanes, steps: Array, bands: Array,
    rule: Array, since: int, growth: Array, out: Array,
) -> None:  # fmt: skip
    """Fill out (2, N, 8) from node `since` on with the log densities less a, and `growth` with a'.

    `tilt` is v at first, and `shift` is added to the start point.
    """
    modes = len(bands)
    # After the modes, `past` has the tilt and the integrals of q and x q.
    past, factors, q = (np.zeros((modes + 3, RING, WIDTH)), np.zeros((modes, 4, WIDTH)), np.zeros((modes + 5, WIDTH)))
    start = seen_from(-1.0, problems, first)
    for point in range(rule.shape[1]):
        distance, log_weight = start_node(start, spread(1.0), rule[0, point])
        x = distance - 1.0 + shift
        low = rule[1, point] * exp(log_weight - start[3] - tilt * x)
        middle = low * x
        for k in range(modes):
            high = (2 * k + 3) / (k + 2) * x * middle - (k + 1) / (k + 2) * low
            store(past, k, load(past, k) + low - high)
            low, middle = middle, high
    store(past, modes, tilt)
    for k in range(modes + 1):
        for slot in range(1, RING):
            store(past, (k, slot), load(past, k))
    for node in range(len(drift)):
        step, mu, slot = steps[node], load(drift, node), node & (RING - 1)
        v = (_history(past, modes, node) + step / LAG * mu) * (1 / (NOW + step / LAG))
        w = mu - v
        _step(bands, step, w, node, past, factors, q)
        total, mean, square = 2.0 * load(q, 2), 2 / 3 * load(q, 3), 0.4 * load(q, 2) + 4 / 15 * load(q, 4)
        if node >= since:
            # The flux is the equation tested with (1 +- x) / 2, which converges far faster than q_x(+-1).
            even = (_history(past, modes + 1, node) - NOW * total) * (1 / step) + DECAY * total - w * mean / LAG
            odd = (_history(past, modes + 2, node) - NOW * mean) * (1 / step) + DECAY * mean
            odd += w * (total - square / LAG)
            store(out, (0, node), log(0.5 * absolute(even - odd)) - v)
            store(out, (1, node), log(0.5 * absolute(even + odd)) + v)
        store(past, (modes, slot), v)
        store(past, (modes + 1, slot), total)
        store(past, (modes + 2, slot), mean)
        store(growth, node, v * (0.5 * v - mu) - DECAY)
