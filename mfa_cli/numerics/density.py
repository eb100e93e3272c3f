"""The joint density of response and time, from a simulated sample.

A plain kernel on skewed times blurs the leading edge and leaves holes in the tail, which costs several log
units per data set. Here times go to a scale on which they are nearly normal, and the kernel estimates only
the ratio to a fitted Student-t (a parametric start; Hjort & Glad 1995), twice over to cancel its smoothing bias.
"""

from functools import cache

import numpy as np
from scipy.special import stdtr

from mfa_cli.core.arrays import Array

GRID = np.linspace(-6, 6, 193)
WIDTH = GRID[1] - GRID[0]
DF = 10
_START = np.diff(stdtr(DF, np.append(GRID - WIDTH / 2, GRID[-1] + WIDTH / 2)))


def sample_log_density(sample_rt: Array, sample_upper: Array, rt: Array, upper: Array) -> Array:
    """ln of the density at (rt, upper), which have any one shape."""
    count = len(sample_rt)
    ordered = np.sort(sample_rt)
    low, middle, high = ordered[[count // 50, count // 2, count - 1 - count // 50]]
    near, far = max(middle - low, 1e-6), max(high - middle, 1e-6)
    # The shift that makes the logs of these three quantiles equally spaced; asinh is that log, continued below it.
    gap = near * far / max(far - near, 0.05 * near)
    shift, knee = middle - gap, 0.2 * (gap - near) if gap - near > 1e-3 * near else 2e-4 * near
    at_low, centre, at_high = np.arcsinh((np.array([middle - near, middle, middle + far]) - shift) / knee)
    scale = (at_high - at_low) / 4.11

    def standard(times: Array) -> Array:
        return (np.arcsinh((times - shift) / knee) - centre) / scale

    cell = np.clip(np.rint((standard(sample_rt) - GRID[0]) / WIDTH), 0, len(GRID) - 1).astype(np.intp)
    counts = np.bincount(cell + len(GRID) * sample_upper, minlength=2 * len(GRID)).reshape(2, -1)
    pooled = _corrected(counts.sum(axis=0), _START)
    z = standard(rt)
    # Beyond the grid the density falls as the start does.
    tail = -(DF + 1) / 2 * np.log((DF + np.maximum(z**2, GRID[-1] ** 2)) / (DF + GRID[-1] ** 2))
    sides = []
    for own in counts:
        logs = np.log(_corrected(own, pooled))
        # Straight lines between the logs enclose a little less than the bins' mass.
        enclosed = np.exp((logs[1:] + logs[:-1]) / 2) @ (1 + np.diff(logs) ** 2 / 24)
        sides.append(np.interp(z, GRID, logs) + np.log((own.sum() + 0.5) / (count + 1) / enclosed))
    return np.where(upper, sides[1], sides[0]) + tail - np.log(WIDTH * scale * np.hypot(rt - shift, knee))


def _corrected(counts: Array, start: Array) -> Array:
    """The start, times the smoothed ratio of observed to expected counts, shrunk to 1 where few are expected."""
    total = max(int(counts.sum()), 1)
    kernel = _kernel(round(2 * total**-0.2, 2))
    for _ in range(2):
        start = start * (kernel @ counts + 0.5) / (kernel @ start * total + 0.5)
        start = start / start.sum()
    return start


@cache
def _kernel(bandwidth: float) -> Array:
    return np.exp(-np.minimum(((GRID[:, None] - GRID) / bandwidth) ** 2 / 2, 300))
