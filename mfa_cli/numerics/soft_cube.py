"""A map from all real numbers onto the unit cube that is straight but for a thin rim.

The rim turns a peak on a bound into an interior one with an exponential tail, which a Student-t covers. The logit
would do so too, but it bends a ridge that crosses the cube, and this map leaves that straight.
"""

import numpy as np
from scipy.special import log_expit

from mfa_cli.core.arrays import Array, Rng

RIM = 0.05
"""Within about this distance of a face, the map turns into an exponential."""
INSIDE = 1e-14
"""Points keep this far from the faces, where a density may have a pole."""
LEAST_INSET = 1e-9
INSET = 0.02
"""A point on a face has no position, and is moved in by up to this."""


def to_cube(positions: Array) -> tuple[Array, Array]:
    """Return the points (..., k) in the cube, and ln of the volume of cube per volume of positions."""
    past_low = log_expit(positions / RIM)
    before_high = log_expit((1 - positions) / RIM)
    points = RIM * (before_high - log_expit(-positions / RIM))
    return points.clip(INSIDE, 1 - INSIDE), (past_low + before_high + np.log1p(-np.exp(-1 / RIM))).sum(axis=-1)


def to_positions(points: Array, rng: Rng) -> Array:
    """Invert `to_cube`. Points on a face are moved a little way in, each by its own distance."""
    inset = INSET * rng.random(points.shape) + LEAST_INSET
    points = np.select([points <= 0, points >= 1], [inset, 1 - inset], points)
    return points + RIM * (np.log(-np.expm1(-points / RIM)) - np.log(-np.expm1((points - 1) / RIM)))
