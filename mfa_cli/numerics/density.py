"""The joint density of response and time, from a simulated sample.

A plain kernel on skewed times blurs the leading edge and leaves holes in the tail, which costs several log
units per data set. Here times go to a scale on which they are nearly normal, and the kernel estimates only
the ratio to a fitted Student-t (a parametric start; Hjort & Glad 1995), twice over to cancel its smoothing bias.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import stdtr

from mfa_cli.core.arrays import Array

BINS = np.linspace(-6, 6, 193)
"""These are the centres of the bins, on the nearly normal scale."""
BIN_WIDTH = BINS[1] - BINS[0]
DF = 10
START = np.diff(stdtr(DF, np.append(BINS - BIN_WIDTH / 2, BINS[-1] + BIN_WIDTH / 2)))
"""This is the mass of each bin under the Student-t."""
TAIL = 50
"""The scale is fitted to the median and to the quantiles that leave one time in this many outside."""
NORMAL_SPAN = 4.11
"""Those quantiles of a standard normal lie this far apart."""
LEAST_SPREAD = 1e-6
"""This many seconds stand in for the spread of a sample that has none."""
LEAST_SKEW = 0.05
"""The upper tail counts as at least this share longer than the lower, or the shift would be infinite."""
KNEE = 0.2
"""The log turns linear within this share of the distance from the shift to the lower quantile."""
LEAST_CLEARANCE = 1e-3
"""That distance counts as at least this share of the lower tail's length."""
PSEUDOCOUNT = 0.5
LARGEST_EXPONENT = 300
"""A kernel falls no further than exp of minus this, since denormal numbers are slow."""


def sample_log_density(sample_rt: Array, sample_upper: Array, rt: Array, upper: Array) -> Array:
    """Return ln of the density at (rt, upper), which have any one shape."""
    scale = _NormalScale.fitted(sample_rt)
    bins = np.clip(np.rint((scale.score(sample_rt) - BINS[0]) / BIN_WIDTH), 0, len(BINS) - 1).astype(np.intp)
    counts = np.bincount(bins + len(BINS) * sample_upper, minlength=2 * len(BINS)).reshape(2, -1)
    pooled = _corrected(counts.sum(axis=0), START)
    z = scale.score(rt)
    by_response = []
    for own in counts:
        log_mass = np.log(_corrected(own, pooled))
        # Straight lines between the logs enclose a little less than the bins' mass.
        enclosed = np.exp((log_mass[1:] + log_mass[:-1]) / 2) @ (1 + np.diff(log_mass) ** 2 / 24)
        share = (own.sum() + PSEUDOCOUNT) / (len(sample_rt) + 2 * PSEUDOCOUNT)
        by_response.append(np.interp(z, BINS, log_mass) + np.log(share / enclosed))
    at_lower, at_upper = by_response
    # Beyond the bins the density falls as the start does.
    tail = -(DF + 1) / 2 * np.log((DF + np.maximum(z**2, BINS[-1] ** 2)) / (DF + BINS[-1] ** 2))
    return np.where(upper, at_upper, at_lower) + tail - np.log(scale.seconds_per_bin(rt))


@dataclass(frozen=True)
class _NormalScale:
    """The standardised log of shifted times. asinh is that log, continued below the shift."""

    shift: float
    knee: float
    centre: float
    sd: float

    @classmethod
    def fitted(cls, times: Array) -> Self:
        """Choose the shift that makes the logs of three quantiles equally spaced."""
        count = len(times)
        low, median, high = np.sort(times)[[count // TAIL, count // 2, count - 1 - count // TAIL]]
        below = max(median - low, LEAST_SPREAD)
        above = max(high - median, LEAST_SPREAD)
        gap = below * above / max(above - below, LEAST_SKEW * below)
        shift = median - gap
        knee = KNEE * max(gap - below, LEAST_CLEARANCE * below)
        at_low, centre, at_high = np.arcsinh((np.array([median - below, median, median + above]) - shift) / knee)
        return cls(shift, knee, centre, (at_high - at_low) / NORMAL_SPAN)

    def score(self, times: Array) -> Array:
        return (np.arcsinh((times - self.shift) / self.knee) - self.centre) / self.sd

    def seconds_per_bin(self, times: Array) -> Array:
        return BIN_WIDTH * self.sd * np.hypot(times - self.shift, self.knee)


def _corrected(counts: Array, start: Array) -> Array:
    """Multiply the start by the smoothed ratio of observed to expected counts, which is 1 where few are expected."""
    total = max(int(counts.sum()), 1)
    # The bandwidth falls as n^(-1/5), and is rounded so that its kernel can be reused.
    kernel = _kernel(round(2 * total**-0.2, 2))
    for _ in range(2):
        start = start * (kernel @ counts + PSEUDOCOUNT) / (kernel @ start * total + PSEUDOCOUNT)
        start = start / start.sum()
    return start


@cache
def _kernel(bandwidth: float) -> Array:
    return np.exp(-np.minimum(((BINS[:, None] - BINS) / bandwidth) ** 2 / 2, LARGEST_EXPONENT))
