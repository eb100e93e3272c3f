"""The scales on which parameters are searched where they may go far past their default range."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mfa_cli.core.arrays import Array
from mfa_cli.parameters.parameter import Parameter

LOG_KNEE = 1 / 75
"""A parameter on a log scale is searched linearly within this share of its usual range from 0."""
OVERSHOOT = 0.8
"""A quarter of the random starts lie beyond the usual range, by up to this many of its half-widths."""


@dataclass(frozen=True)
class Axis(ABC):
    """A monotone map from a parameter's values to positions, along which a search moves evenly."""

    usual: tuple[float, float]

    @abstractmethod
    def position(self, x: Array | float) -> Array:
        """Return where a value lies on the axis."""

    @abstractmethod
    def value(self, position: Array) -> Array:
        """Invert `position`."""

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


@dataclass(frozen=True)
class LogOdds(Axis):
    """The axis of a probability whose model is undefined at 0 and 1, and changes ever faster towards them."""

    def position(self, x: Array | float) -> Array:
        return np.asarray(logit(x))

    def value(self, position: Array) -> Array:
        return np.asarray(expit(position))


@dataclass(frozen=True)
class Asinh(Axis):
    """The position asinh(((x - centre) / scale)^power), which is linear over the usual range and logarithmic beyond."""

    centre: float
    scale: float
    power: float

    def position(self, x: Array | float) -> Array:
        return np.arcsinh(((np.asarray(x) - self.centre) / self.scale) ** self.power)

    def value(self, position: Array) -> Array:
        return self.centre + self.scale * np.sinh(position) ** (1 / self.power)


def axis_of(parameter: Parameter, low: float, high: float) -> Axis:
    """Return the axis of a parameter with this usual range."""
    if parameter.is_open_probability:
        return LogOdds((low, high))
    if parameter.power != 1:
        return Asinh((low, high), 0.0, high / 2 if parameter.power > 0 else low, parameter.power)
    if parameter.log_scale:
        return Asinh((low, high), 0.0, (high - low) * LOG_KNEE, 1)
    return Asinh((low, high), (low + high) / 2, (high - low) / 2, 1)
