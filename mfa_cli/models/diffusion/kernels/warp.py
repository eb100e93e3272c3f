"""The kernels of `clock`: placing its nodes, and reading between them."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.simd.compiled import inline, kernel

LEAST_BOUND = 1e-100
"""Bounds below this have met."""


@inline
def _elapsed(span: float, left: float, middle: float, right: float) -> tuple[float, float]:
    """Return the integral of 1 / b^2 over a span if b is straight, and by Richardson's extrapolation if it is not."""
    straight = span / (left * right)
    halved = 0.5 * span * (left + right) / (left * middle * right)
    return straight, max(halved + (halved - straight) / 3, 0.5 * halved)


@kernel
def move_nodes(nodes: Array, seconds: Array, bounds: Array, middles: Array, moved: Array) -> float:
    """Fill moved (R, N) with the real times at which the solver's time reaches the `nodes` (N,).

    The bounds are known at `seconds` and midway between them. Return how far, in proportion, those were off.
    """
    count = len(nodes)
    mismatch = 0.0
    for row in range(len(seconds)):
        reached = 0.0
        slope = 0.0
        node = 0
        for at in range(count):
            left = bounds[row, at]
            is_last = at == count - 1
            if not is_last and bounds[row, at + 1] > LEAST_BOUND and middles[row, at] > LEAST_BOUND:
                span = seconds[row, at + 1] - seconds[row, at]
                straight, elapsed = _elapsed(span, left, middles[row, at], bounds[row, at + 1])
                if not span > 0:
                    continue
                slope = (bounds[row, at + 1] - left) / span
                stretch = straight / elapsed
                mismatch = max(mismatch, abs((reached + elapsed) / nodes[at + 1] - 1))
            else:
                # All the remaining nodes lie on a straight line, which ends within this span if the bounds meet in it.
                slope = min(slope, 0.0)
                if not is_last:
                    slope = min(slope, -left / (seconds[row, at + 1] - seconds[row, at]))
                    mismatch = np.inf
                elapsed = np.inf
                stretch = 1.0
            while node < count and nodes[node] <= reached + elapsed:
                gone = (nodes[node] - reached) * stretch
                moved[row, node] = seconds[row, at] + left * left * gone / (1 - left * slope * gone)
                node += 1
            if node == count:
                break
            reached += elapsed
        for rest in range(node, count):
            moved[row, rest] = np.nan
    return mismatch


@kernel
def interpolate(x: Array, y: Array, slopes: Array, rows: Array, at: Array, values: Array, derivatives: Array) -> None:
    """Fill the values and derivatives of Hermite's cubics at (len(rows), n). Outside the nodes they are level."""
    last = x.shape[1] - 1
    for index in range(len(rows)):
        row = rows[index]
        node = 0
        for trial in range(at.shape[1]):
            u = at[index, trial]
            if not x[row, 0] < u < x[row, last]:
                values[index, trial] = y[row, last if u > 0 else 0]
                derivatives[index, trial] = 0
                continue
            # Times mostly come in order, so the last interval is tried first.
            if not x[row, node] <= u < x[row, node + 1]:
                node = min(np.searchsorted(x[row], u, side="right") - 1, last - 1)
            rate = 1 / (x[row, node + 1] - x[row, node])
            since = u - x[row, node]
            share = since * rate
            secant = (y[row, node + 1] - y[row, node]) * rate
            square = 3 * secant - 2 * slopes[row, node] - slopes[row, node + 1]
            cube = slopes[row, node] + slopes[row, node + 1] - 2 * secant
            values[index, trial] = y[row, node] + since * (slopes[row, node] + share * (square + share * cube))
            derivatives[index, trial] = slopes[row, node] + share * (2 * square + 3 * share * cube)
