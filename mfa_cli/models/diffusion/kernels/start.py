"""Integrating over the start point, which is centre + half (2 Beta(alpha, alpha) - 1)."""

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.compiled import inline
from mfa_cli.models.diffusion.kernels.elementary import log
from mfa_cli.models.diffusion.kernels.lanes import Lanes, load, maximum, minimum, sqrt

B, CENTRE, HALF, ALPHA, LOG_BETA, SD_DRIFT, NODES = range(7)
"""The rows of `problems`, which has a column for each. NODES is how many nodes of the grid it needs."""

Start = tuple[Lanes, Lanes, Lanes, Lanes]
"""Seen from one bound: the distance to the nearest start, their width, alpha, ln B(alpha, alpha)."""


@inline
def seen_from(bound: float, problems: Array, first: int) -> Start:
    half = load(problems, (HALF, first))
    near = maximum(1.0 - bound * load(problems, (CENTRE, first)) - half, 0.0)
    return near, 2.0 * half, load(problems, (ALPHA, first)), load(problems, (LOG_BETA, first))


@inline
def within_reach(start: Start, travelled: Lanes, variance: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Which starts matter for a normal displacement towards the bound.

    Returns their share of the width, the distance of the likeliest, and the log of a factor that
    `start_node` leaves out of its weights.
    """
    near, width, alpha, log_beta = start
    gap = near - travelled
    ahead = maximum(gap, 0.0)
    share = minimum((sqrt(ahead * ahead + variance * (30.0 + 4.0 * alpha)) - gap) / width, 1.0)
    return share, minimum(travelled + ahead, near + width), alpha * log(share) - log_beta


@inline
def start_node(start: Start, share: Lanes, x: float) -> tuple[Lanes, Lanes]:
    """The distance from the bound and the log weight at x in (0, 1), which spans the share within reach."""
    near, width, alpha, _ = start
    return near + width * share * x, (alpha - 1.0) * log(x * (1.0 - share * x))
