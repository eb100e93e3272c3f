"""Time-varying drift, later times: the forward equation in a Legendre basis (Shen 1994), stepped by BDF6.

The density of the process is written exp(v x + a) q(x, t). The tilt v follows the drift, v' = (mu - v) / LAG,
and a' = v^2 / 2 - mu v - DECAY. With w = mu - v that leaves

    q_t = q_xx / 2 - w (q_x + x q / LAG) + DECAY q,   q(+-1) = 0,

whose solution neither dies away nor piles up at one bound. So both responses keep their relative accuracy
however late, and the steps can grow with t. In the basis P(k) - P(k + 2) each step is a banded system.

A leak k adds k ((x q)_x + v x q), and changes the rate at which q drains. DECAY then gives way to a rate that follows
the measured one, as the tilt follows the drift.
"""

from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.series import DECAY
from mfa_cli.models.diffusion.kernels.start import Starts, seen_from, start_node
from mfa_cli.numerics.simd.compiled import inline, routine
from mfa_cli.numerics.simd.elementary import exp, log
from mfa_cli.numerics.simd.lanes import WIDTH, Lanes, absolute, load, spread, store

LAG = 0.25
"""The tilt follows the drift with this time constant, in units of b^2."""
NOW = 49 / 20
"""In BDF6, the step times the derivative is NOW times the value, less `_history`."""
RING = 8
"""Past steps are kept at their number modulo this."""
LEFT3, LEFT2, LEFT1, DIAGONAL, RIGHT1, RIGHT2, RIGHT3, STIFFNESS = range(8)
PLAIN, LEAKY = range(2)
"""These are the columns and the layers of `TimeGrid.bands`."""


class _Row(NamedTuple):
    """A row of the banded system after elimination: its entries right of a unit diagonal, and its right-hand side."""

    right1: Lanes
    right2: Lanes
    right3: Lanes
    target: Lanes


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
def _following(past: Array, row: int, node: int, step: float, target: Lanes) -> Lanes:
    """Return the next value of something that follows a target with the time constant LAG."""
    return (_history(past, row, node) + step / LAG * target) * (1 / (NOW + step / LAG))


@inline
def _entry(bands: Array, k: int, diagonal: int, plain: Lanes, leaky: Lanes) -> Lanes:
    return plain * bands[PLAIN, k, diagonal] - leaky * bands[LEAKY, k, diagonal]


class _Step(NamedTuple):
    """One step's length, and the coefficients of the equation at its end."""

    length: float
    w: Lanes
    decay: Lanes
    leak: Lanes
    tilt: Lanes


@inline
def _eliminate(bands: Array, step: _Step, node: int, past: Array, rows: Array) -> None:
    """Bring one step's system to triangular form, and put each `_Row` into `rows` (modes, 4, 8)."""
    mass = NOW - step.decay * step.length
    push = step.w * step.length
    pull = step.leak * step.length
    tilted_pull = pull * step.tilt
    zero = spread(0.0)
    third = second = last = _Row(zero, zero, zero, zero)
    for k in range(bands.shape[1]):
        left3 = _entry(bands, k, LEFT3, push, tilted_pull)
        left2 = _entry(bands, k, LEFT2, mass, pull) - left3 * third.right1
        left1 = _entry(bands, k, LEFT1, push, tilted_pull) - left3 * third.right2 - left2 * second.right1
        diagonal = _entry(bands, k, DIAGONAL, mass, pull) + step.length * bands[PLAIN, k, STIFFNESS]
        scale = 1.0 / (diagonal - left3 * third.right3 - left2 * second.right2 - left1 * last.right1)
        row = _Row(
            (_entry(bands, k, RIGHT1, push, tilted_pull) - left2 * second.right3 - left1 * last.right2) * scale,
            (_entry(bands, k, RIGHT2, mass, pull) - left1 * last.right3) * scale,
            _entry(bands, k, RIGHT3, push, tilted_pull) * scale,
            (_history(past, k, node) - left3 * third.target - left2 * second.target - left1 * last.target) * scale,
        )
        for entry in range(4):
            store(rows, (k, entry), row[entry])
        third, second, last = second, last, row


@inline
def _substitute(rows: Array, q: Array) -> None:
    """Solve the triangular system for the coefficients, which start at q[2] and are padded with zeros."""
    next1 = next2 = next3 = spread(0.0)
    for k in range(len(rows) - 1, -1, -1):
        row = _Row(load(rows, (k, 0)), load(rows, (k, 1)), load(rows, (k, 2)), load(rows, (k, 3)))
        value = row.target - row.right3 * next3 - row.right2 * next2 - row.right1 * next1
        store(q, k + 2, value)
        next1, next2, next3 = value, next1, next2


@inline
def _remember(bands: Array, q: Array, slot: int, past: Array) -> None:
    """Keep the mass matrix times q, which is what later steps need of it."""
    for k in range(bands.shape[1]):
        weighted = bands[PLAIN, k, LEFT2] * load(q, k) + bands[PLAIN, k, DIAGONAL] * load(q, k + 2)
        store(past, (k, slot), weighted + bands[PLAIN, k, RIGHT2] * load(q, k + 4))


@inline
def _project(starts: Starts, tilt: Lanes, shift: Lanes, rule: Array, modes: int, past: Array) -> None:
    """Add the integral of each basis function over the tilted starts to the first slot of `past`."""
    for point in range(rule.shape[1]):
        distance, log_weight = start_node(starts, spread(1.0), rule[0, point])
        x = distance - 1.0 + shift
        # These are the weight times P(k), P(k + 1) and P(k + 2), by Bonnet's recursion.
        low = rule[1, point] * exp(log_weight - starts.log_beta - tilt * x)
        middle = low * x
        for k in range(modes):
            high = (2 * k + 3) / (k + 2) * x * middle - (k + 1) / (k + 2) * low
            store(past, k, load(past, k) + low - high)
            low, middle = middle, high


@routine
def solve_late(
    problems: Array, first: int, drift: Array, leak: Array, is_leaky: bool, tilt: Lanes, shift: Lanes,
    steps: Array, bands: Array, rule: Array, since: int, growth: Array, out: Array,
) -> None:  # fmt: skip
    """Fill out (2, N, 8) from node `since` on with the log densities less a, and `growth` with a'.

    `tilt` is v at first, and `shift` is added to the start point.
    """
    modes = bands.shape[1]
    # After the modes, `past` has a row each for the tilt, the decay and the integrals of q and of x q.
    tilt_row = modes
    decay_row = modes + 1
    total_row = modes + 2
    mean_row = modes + 3
    past = np.zeros((modes + 4, RING, WIDTH))
    rows = np.zeros((modes, 4, WIDTH))
    q = np.zeros((modes + 5, WIDTH))
    _project(seen_from(-1.0, problems, first), tilt, shift, rule, modes, past)
    store(past, tilt_row, tilt)
    decay = spread(DECAY)
    store(past, decay_row, decay)
    # The first steps span next to no time, so the state before them counts as constant.
    for row in range(decay_row + 1):
        for slot in range(1, RING):
            store(past, (row, slot), load(past, row))
    for node in range(len(drift)):
        step = steps[node]
        mu = load(drift, node)
        slot = node & (RING - 1)
        k = load(leak, node)
        v = _following(past, tilt_row, node, step, mu)
        w = mu - v
        for attempt in range(1 + is_leaky):
            if attempt:
                draining = decay - (NOW - _history(past, total_row, node) / (2.0 * load(q, 2))) * (1 / step)
                decay = _following(past, decay_row, node, step, draining if node >= RING else decay)
            _eliminate(bands, _Step(step, w, decay, k, v), node, past, rows)
            _substitute(rows, q)
        _remember(bands, q, slot, past)
        # Only the first three coefficients enter the integrals of q, x q and x^2 q.
        total = 2.0 * load(q, 2)
        mean = 2 / 3 * load(q, 3)
        square = 0.4 * load(q, 2) + 4 / 15 * load(q, 4)
        if node >= since:
            # The flux is the equation tested with (1 +- x) / 2, which converges far faster than q_x(+-1).
            gain = k * v - w / LAG
            even = (_history(past, total_row, node) - NOW * total) * (1 / step) + decay * total + gain * mean
            odd = (_history(past, mean_row, node) - NOW * mean) * (1 / step) + (decay - k) * mean
            odd += w * total + gain * square
            store(out, (0, node), log(0.5 * absolute(even - odd)) - v)
            store(out, (1, node), log(0.5 * absolute(even + odd)) + v)
        store(past, (tilt_row, slot), v)
        store(past, (decay_row, slot), decay)
        store(past, (total_row, slot), total)
        store(past, (mean_row, slot), mean)
        store(growth, node, v * (0.5 * v - mu) - decay)
