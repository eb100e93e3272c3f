"""Elementary functions of lanes, from their Taylor series, to about 1e-14."""

import math

from mfa_cli.numerics.simd.compiled import inline
from mfa_cli.numerics.simd.lanes import Lanes, bits_down, bits_up, maximum, minimum, polynomial, where

LN2 = math.log(2)
REACH = 300.0
"""exp is 0 below -REACH and constant above REACH, so that a product of two is an ordinary number."""
SMALLEST = 1e-300
ROUNDER = 2.0**52 + 1023
"""Adding this rounds to a whole number, and leaves it in the lowest bits with an exponent's bias."""
EXP = tuple(1 / math.factorial(k) for k in range(12))
ATANH = tuple(2 / (2 * k + 1) for k in range(9))
COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(10))
SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10))


@inline
def exp(x: Lanes) -> Lanes:
    bounded = minimum(maximum(x, -REACH), REACH)
    twos = bounded * (1 / LN2) + ROUNDER
    return where(x > -REACH, polynomial(bounded - (twos - ROUNDER) * LN2, EXP) * bits_up(twos), 0.0)


@inline
def log(x: Lanes) -> Lanes:
    """Return the log of a positive number. Anything less counts as SMALLEST."""
    x = maximum(x, SMALLEST)
    twos = bits_down(x * math.sqrt(2))
    ratio = (x - bits_up(twos)) / (x + bits_up(twos))
    return (twos - ROUNDER) * LN2 + ratio * polynomial(ratio * ratio, ATANH)


@inline
def cos_sin(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return the cosine and the sine, for |x| <= pi / 2."""
    return polynomial(x * x, COS), x * polynomial(x * x, SIN)
