"""Maps from all real numbers onto the unit cube, on which samplers place their Student-t distributions.

A map is straight in the middle and exponential in a rim along the faces. The rim turns a peak on a bound into an
interior one with an exponential tail, which a Student-t covers.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from mfa_cli.core.arrays import Array, Rng

INSIDE = 1e-14
"""Points keep this far from the faces, where a density may have a pole."""
LEAST_INSET = 1e-9
INSET = 0.02
"""A point on a face has no position, and is moved in by up to this."""


@dataclass(frozen=True)
class Chart:
    rim: float

    def points(self, positions: Array) -> Array:
        """Return the points (..., k) in the cube. The position 0.5 is its centre."""
        points = self.rim * (log_expit((1 - positions) / self.rim) - log_expit(-positions / self.rim))
        return np.asarray(points.clip(INSIDE, 1 - INSIDE))

    def log_volume(self, positions: Array) -> Array:
        """Return ln of the volume of cube per volume of positions, (...)."""
        slopes = log_expit(positions / self.rim) + log_expit((1 - positions) / self.rim)
        return np.asarray((slopes + np.log(-np.expm1(-1 / self.rim))).sum(axis=-1))

    def positions(self, points: Array) -> Array:
        """Invert `points`, for points that lie on no face."""
        from_low = np.log(-np.expm1(-points / self.rim))
        from_high = np.log(-np.expm1((points - 1) / self.rim))
        return points + self.rim * (from_low - from_high)


STRAIGHT = Chart(rim=0.05)
"""This suits a posterior, since it leaves a ridge that crosses the cube straight."""
LOGIT = Chart(rim=1.0)
"""This is all but the logit. It suits an integrand that fills the cube and rises towards its faces."""


def off_faces(points: Array, rng: Rng) -> Array:
    """Move the points on a face a little way in, each by its own distance."""
    inset = INSET * rng.random(points.shape) + LEAST_INSET
    return np.select([points <= 0, points >= 1], [inset, 1 - inset], points)
