"""A map from all real numbers onto the unit cube that is straight but for a thin rim.

The logit bends a ridge that crosses the cube, and no single Student-t then covers it. This map leaves it straight.
"""

import numpy as np
from scipy.special import log_expit

from mfa_cli.core.arrays import Array

RIM = 0.04
"""Within about this distance of a face, the map turns into an exponential."""
INSIDE = 1e-12
"""Points keep this far from the faces."""


def to_cube(positions: Array) -> tuple[Array, Array]:
    """Return the points (..., k) in the cube, and ln of the volume of cube per volume of positions."""
    past_low = log_expit(positions / RIM)
    before_high = log_expit((1 - positions) / RIM)
    points = positions + RIM * (before_high - past_low)
    return points.clip(INSIDE, 1 - INSIDE), (past_low + before_high + np.log1p(-np.exp(-1 / RIM))).sum(axis=-1)


def to_positions(points: Array) -> Array:
    """Invert `to_cube`, for points that lie on no face."""
    return points + RIM * (np.log(-np.expm1(-points / RIM)) - np.log(-np.expm1((points - 1) / RIM)))
