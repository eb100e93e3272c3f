"""Format numbers as every displayed form of a table shows them."""

from collections.abc import Sequence
from itertools import zip_longest
from math import floor, inf, isfinite, log10
from statistics import median_low

LARGE = 1e7
"""From here on a number is in scientific notation."""
SMALL = 1e-4
"""Below this a number is in scientific notation, whatever else its column holds."""
ALWAYS_FIXED = 0.01
"""From here up to `LARGE` a number is never in scientific notation."""
USUAL_DECIMALS = 4
FEWEST_DECIMALS = 2
MOST_DECIMALS = 6
ROUNDING_ERROR = 1e-14


def format_numbers(name: str, values: Sequence[float], supported: Sequence[float] = ()) -> list[str]:
    """Return the cells of the column called `name`, each with no more decimals than `supported`. None may be NaN."""
    if name == "se" or name.endswith("_se"):
        return [_standard_error(value) for value in values]
    if all(isinstance(value, int) for value in values):
        return [str(value) for value in values]

    sizes = [abs(value) for value in values if SMALL <= abs(value) < LARGE]
    decimals = _decimals(sizes)
    smallest_with_two_digits = 10.0 ** (1 - decimals)
    smallest_fixed = min(ALWAYS_FIXED, smallest_with_two_digits)
    decimals = _without_trailing_zeros(decimals, [size for size in sizes if size >= smallest_fixed])

    cells = []
    for value, most in zip_longest(values, supported, fillvalue=inf):
        if value == 0 or smallest_fixed <= abs(value) < LARGE:
            cells.append(f"{value:z.{max(min(decimals, most), 0):.0f}f}")
        else:
            digits = min(2, most + floor(log10(abs(value)))) if isfinite(value) else 0
            cells.append(f"{value:.{max(digits, 0):.0f}e}")
    return cells


def _decimals(sizes: Sequence[float]) -> int:
    """Choose the decimals of a column from the absolute values in it."""
    if not sizes:
        return USUAL_DECIMALS
    largest = max(sizes)
    if largest < 0.1:
        return min(MOST_DECIMALS, _decimals_for(largest, digits=4))
    # The median decides, so that one large value does not cost the others their digits.
    if median_low(sizes) < 10 and largest < 10_000:
        return USUAL_DECIMALS
    return FEWEST_DECIMALS


def _decimals_for(size: float, digits: int) -> int:
    """Return the decimals that show `size` to so many significant digits."""
    return max(0, digits - 1 - floor(log10(size)))


def _without_trailing_zeros(decimals: int, sizes: Sequence[float]) -> int:
    """Drop the decimals that are zero throughout, because a published 0.41 must not pose as 0.4100."""
    for fewer in range(decimals):
        if all(abs(round(size, fewer) - size) <= ROUNDING_ERROR * size for size in sizes):
            return fewer
    return decimals


def _standard_error(value: float) -> str:
    """Show a standard error to two significant digits."""
    if value == 0:
        return "exact"
    scientific = f"{value:.1e}"
    rounded = float(scientific)
    if not SMALL <= abs(rounded) < LARGE:
        return scientific
    decimals = _decimals_for(abs(rounded), digits=2)
    return f"{rounded:.{decimals}f}"
