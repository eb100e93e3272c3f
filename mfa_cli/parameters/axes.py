"""The scales on which parameters are searched where they may go far past their default range."""

from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array

LOG_KNEE = 1 / 75
"""A parameter on a log scale is searched linearly within this share of its usual range from 0."""
OVERSHOOT = 0.8
"""A quarter of the random starts lie beyond the usual range, by up to this many of its half-widths."""


@dataclass(frozen=True)
class Axis:
    """The position asinh(((x - centre) / scale)^power), which is linear over the usual range and logarithmic beyond."""

    usual: tuple[float, float]
    centre: float
    scale: float
    power: float

    @classmethod
    def over(cls, low: float, high: float, log_scale: bool, power: float) -> "Axis":
        """Make the axis for a usual range."""
        if power != 1:
            return cls((low, high), 0.0, high / 2 if power > 0 else low, power)
        if log_scale:
            return cls((low, high), 0.0, (high - low) * LOG_KNEE, 1)
        return cls((low, high), (low + high) / 2, (high - low) / 2, 1)

    def position(self, x: Array | float) -> Array:
        return np.arcsinh(((np.asarray(x) - self.centre) / self.scale) ** self.power)

    def value(self, position: Array) -> Array:
        return self.centre + self.scale * np.sinh(position) ** (1 / self.power)

    def between(self, low: Array | float, high: Array | float, share: Array) -> Array:
        """Return the value that lies this share of the way from low to high."""
        start = self.position(low)
        inner = self.value(start + share * (self.position(high) - start))
        return np.where(share <= 0, low, np.where(share >= 1, high, np.clip(inner, low, high)))

    def share(self, low: Array | float, high: Array | float, x: Array) -> Array:
        """Return how far a value lies on the way from low to high."""
        start = self.position(low)
        length = self.position(high) - start
        return np.clip((self.position(x) - start) / np.where(length, length, 1), 0, 1)

    def usual_share(self, low: float, high: float, uniform: Array) -> Array:
        """Turn uniform numbers into shares of the way from low to high that lie mostly in the usual range."""
        first, last = self.share(low, high, np.array(self.usual))
        centred = 2 * uniform - 1
        stretched = centred + OVERSHOOT * centred**5
        return np.clip((first + last + stretched * (last - first)) / 2, 0, 1)
