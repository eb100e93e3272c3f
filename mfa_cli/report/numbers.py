"""Numbers as every displayed form shows them."""

from collections.abc import Sequence
from math import floor, isfinite, log10
from statistics import median_low

LARGE = 1e7
"""From here on a number is in scientific notation."""
SMALL = 1e-4
"""Below this a number is in scientific notation, whatever else its column holds."""


def format_numbers(name: str, values: Sequence[float]) -> list[str]:
    """The cells of the column called `name`. No value is NaN."""
    if name == "se" or name.endswith("_se"):
        return [_standard_error(value) for value in values]
    if all(isinstance(value, int) for value in values):
        return [str(value) for value in values]
    sizes = [abs(value) for value in values if SMALL <= abs(value) < LARGE]
    decimals = _decimals(sizes)
    smallest = min(0.01, 10.0 ** (1 - decimals))
    fixed = [size for size in sizes if size >= smallest]
    # A published 0.41 must not pose as 0.4100.
    while decimals and all(abs(round(size, decimals - 1) - size) <= 1e-14 * size for size in fixed):
        decimals -= 1
    return [
        f"{value:z.{decimals}f}" if value == 0 or smallest <= abs(value) < LARGE else f"{value:.2e}" for value in values
    ]


def _decimals(sizes: Sequence[float]) -> int:
    if not sizes:
        return 4
    largest, typical = max(sizes), median_low(sizes)
    if largest < 0.1:
        return min(6, 3 - floor(log10(largest)))
    # The median decides, so that one large value does not cost the others their digits.
    return 4 if typical < 10 and largest < 1e4 else 2


def _standard_error(value: float) -> str:
    if value == 0:
        return "exact"
    scientific = f"{value:.1e}"
    rounded = float(scientific)
    if not isfinite(rounded) or not SMALL <= abs(rounded) < LARGE:
        return scientific
    return f"{rounded:.{max(0, 1 - floor(log10(abs(rounded))))}f}"
