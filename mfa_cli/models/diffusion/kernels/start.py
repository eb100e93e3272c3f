"""Integrating over the start point, which is centre + half (2 Beta(alpha, alpha) - 1)."""

from typing import NamedTuple

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.simd.compiled import inline
from mfa_cli.numerics.simd.elementary import log
from mfa_cli.numerics.simd.lanes import Lanes, load, maximum, minimum, sqrt

PROBLEM_ROWS = 7
B, CENTRE, HALF, ALPHA, LOG_BETA, SD_DRIFT, NODES = range(PROBLEM_ROWS)
"""These are the rows of `problems`, which has a column for each. NODES is how many nodes of the grid it needs."""
REACH = 30.0
REACH_PER_ALPHA = 4.0
"""A start matters until its squared distance exceeds the nearest one's by so many variances. A beta density rises
away from its ends, and so reaches further."""


class Starts(NamedTuple):
    """The distribution of start points, as seen from one bound."""

    near: Lanes
    """The distance to the nearest start."""
    width: Lanes
    alpha: Lanes
    log_beta: Lanes
    """This is the log of the beta function at (alpha, alpha)."""


class Reach(NamedTuple):
    """The starts that matter at one time."""

    share: Lanes
    """This is their share of the width."""
    likeliest: Lanes
    """This is the distance of the one from which the bound is likeliest to be reached."""
    log_scale: Lanes
    """This is the log of a factor that `start_node` leaves out of its weights."""


@inline
def seen_from(bound: float, problems: Array, first: int) -> Starts:
    half = load(problems, (HALF, first))
    near = maximum(1.0 - bound * load(problems, (CENTRE, first)) - half, 0.0)
    return Starts(near, 2.0 * half, load(problems, (ALPHA, first)), load(problems, (LOG_BETA, first)))


@inline
def within_reach(starts: Starts, travelled: Lanes, variance: Lanes) -> Reach:
    """Find the starts that matter for a normal displacement towards the bound, of this mean and variance."""
    gap = starts.near - travelled
    ahead = maximum(gap, 0.0)
    furthest = sqrt(ahead * ahead + variance * (REACH + REACH_PER_ALPHA * starts.alpha))
    share = minimum((furthest - gap) / starts.width, 1.0)
    likeliest = minimum(travelled + ahead, starts.near + starts.width)
    return Reach(share, likeliest, starts.alpha * log(share) - starts.log_beta)


@inline
def start_node(starts: Starts, share: Lanes, x: float) -> tuple[Lanes, Lanes]:
    """Return the distance from the bound and the log weight at x in (0, 1), which spans the share within reach."""
    distance = starts.near + starts.width * share * x
    return distance, (starts.alpha - 1.0) * log(x * (1.0 - share * x))
