"""The standard normal distribution in lanes, with a relative error of about 2e-12 however far into its tails."""

import math
from typing import NamedTuple

from mfa_cli.numerics.simd.compiled import inline
from mfa_cli.numerics.simd.elementary import exp
from mfa_cli.numerics.simd.lanes import Lanes, absolute, minimum, polynomial, where

NUMERATOR = (
    21288.355074537245, 23820.80710108435, 13441.280008930695, 4799.4869240733415, 1158.069900140025,
    188.67060209284804, 19.398470446797937, 1.0,
)  # fmt: skip
DENOMINATOR = (
    26680.996375154344, 42006.26917734719, 32331.892071787297, 15640.926205530892, 5170.83136919179,
    1196.866780547555, 190.67060265450428, 19.39847044502356, 1.0,
)  # fmt: skip
"""Their ratio is a minimax fit, in relative error and for all x >= 0, to the hazard less x: phi(x) / Q(x) - x."""
LARGEST = 1e15
"""Up to here the polynomials do not overflow."""
PEAK = 1 / math.sqrt(2 * math.pi)


class Normal(NamedTuple):
    """The distribution at one point."""

    z: Lanes
    density: Lanes
    tail: Lanes
    """This is the smaller tail, Q(|z|)."""
    loss: Lanes
    """This is that tail's integral from |z| on, phi(z) - |z| Q(|z|)."""


@inline
def mills(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return Mills' ratio Q(x) / phi(x) for x >= 0, and minus its slope, which is 1 - x times the ratio."""
    x = minimum(x, LARGEST)
    numerator = polynomial(x, NUMERATOR)
    denominator = polynomial(x, DENOMINATOR)
    scale = 1.0 / (x * denominator + numerator)
    return denominator * scale, numerator * scale


@inline
def normal_at(z: Lanes, shift: Lanes) -> Normal:
    """Evaluate the distribution, with everything divided by exp(-shift^2 / 2)."""
    density = PEAK * exp(0.5 * (shift - z) * (shift + z))
    ratio, slope = mills(absolute(z))
    return Normal(z, density, density * ratio, density * slope)


@inline
def between(low: Normal, high: Normal) -> Lanes:
    """Return the mass between two points, without subtracting numbers near 1."""
    above_low = where(low.z > 0.0, low.tail, -low.tail)
    above_high = where(high.z > 0.0, high.tail, -high.tail)
    return above_low - above_high + ((high.z > 0.0) - (low.z > 0.0))
