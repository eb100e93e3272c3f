"""The limits and ticks of a panel's axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Matrix, Panel, Raster, Rule, Series
from mfa_cli.report.lettering import SMALL, width

PADDING = 0.04
"""The share of the range that is added at each end, so that a marker on a limit shows whole."""
HUGE = 1e300


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    """Both are logarithms on a logarithmic axis."""
    log: bool = False
    names: Sequence[str] = ()
    whole: bool = False
    """All values are integers, so ticks are too."""
    stops: tuple[float, ...] = ()
    """The distinct values on a logarithmic axis, if they are few enough to be its ticks."""

    def share(self, values: ArrayLike) -> Array:
        """0 at the start, 1 at the end, and NaN for a value that has no place."""
        with np.errstate(over="ignore"):
            return np.clip((_scaled(values, self.log) - self.start) / (self.end - self.start), -1e4, 1e4)

    def ticks(self, length: float, across: bool) -> dict[float, str]:
        """As many as have room along `length` points, where labels run `across` the page or are stacked."""
        if self.names:
            return dict(list(enumerate(self.names))[:: ceil(len(self.names) * 13 / length)])
        low, high = sorted((self.start, self.end))
        choices = _log_ticks(low, high, self.stops) if self.log else []
        ends = (10**low, 10**high) if self.log else (low, high)
        for count in range(min(7, int(length / 13)), 1, -1):
            choices.append(MaxNLocator(count, steps=[1, 2, 5, 10], integer=self.whole).tick_values(*ends))
        for values in choices:
            inside = np.asarray(values)[np.abs(self.share(values) - 0.5) <= 0.5 + 1e-9]
            labels = _labels(inside, self.log)
            needed = max((width(label, SMALL) for label in labels), default=0) + 5 if across else 14
            if len(inside) > 1 and np.abs(np.diff(self.share(inside))).min() * length >= needed:
                break
        return dict(zip(inside.tolist(), labels))


def axes(panel: Panel) -> tuple[Axis, Axis]:
    xs: list[ArrayLike] = []
    ys: list[ArrayLike] = []
    for mark in panel.marks:
        match mark:
            case Matrix():
                rows, columns = max(1, len(mark.rows)), max(1, len(mark.columns))
                return Axis(-0.5, columns - 0.5, names=mark.columns), Axis(rows - 0.5, -0.5, names=mark.rows)
            case Raster():
                xs.append(mark.extent[:2])
                ys.append(mark.extent[2:])
            case Rule(axis="x" | "y"):
                (xs if mark.axis == "x" else ys).append([mark.at])
            case Series():
                xs.append(mark.x)
                ys += [values for values in (mark.y, mark.low, mark.high) if values is not None]
    if any(isinstance(mark, Rule) and mark.axis == "diagonal" for mark in panel.marks):
        xs = ys = xs + ys
    padding = 0.0 if any(isinstance(mark, Raster) for mark in panel.marks) else PADDING
    histogram = any(isinstance(mark, Series) and mark.style == "steps" for mark in panel.marks)
    y = _axis([*ys, [0.0]] if histogram else ys, panel.y_limits, False, (0 if histogram else padding, padding))
    if panel.x_names:
        return Axis(*panel.x_limits or (-0.5, len(panel.x_names) - 0.5), names=panel.x_names), y
    return _axis(xs, panel.x_limits, panel.log_x, (padding, padding)), y


def _axis(parts: list[ArrayLike], limits: tuple[float, float] | None, log: bool, padding: tuple[float, float]) -> Axis:
    values = np.concatenate([np.empty(0), *(np.asarray(part, float) for part in parts)])
    values = np.unique(values[np.isfinite(_scaled(values, log))])
    ends = _scaled(values[[0, -1]], log) if len(values) else np.array([0.0, 1.0])
    if limits:
        given = _scaled(limits, log)
        ends = np.where(np.isfinite(given), given, ends)
    start, end = ends.tolist()
    if abs(end - start) <= 1e-9 * abs(start) + 1 / HUGE:
        half = 0.5 if log or abs(start) < 1e-200 else abs(start) / 10
        start, end = start - half, end + half
    return Axis(
        start - padding[0] * (end - start),
        end + padding[1] * (end - start),
        log,
        whole=len(values) > 0 and abs(end - start) > 1.5 and bool((values % 1 == 0).all()),
        stops=tuple(values) if log and len(values) <= 8 and (values % 1 == 0).all() else (),
    )


def _scaled(values: ArrayLike, log: bool) -> Array:
    with np.errstate(all="ignore"):
        scaled = np.log10(np.asarray(values, float)) if log else np.asarray(values, float)
    bound = 280 if log else HUGE
    return np.where(np.isfinite(scaled), np.clip(scaled, -bound, bound), np.nan)


def _log_ticks(low: float, high: float, stops: tuple[float, ...]) -> list[ArrayLike]:
    """From dense to sparse."""
    decades = 10.0 ** np.arange(floor(low), min(ceil(high), 307) + 1)
    within = [np.outer(decades, multiples).ravel() for multiples in ([1, 2, 5], [1, 3])]
    return [stops, *within, *(decades[::step] for step in (1, 2, 3, 5, 10, 20, 50, 100, 200))]


def _labels(values: Array, log: bool) -> list[str]:
    if log or len(values) < 2:
        labels = [f"{value:zg}" for value in values]
    else:
        step, largest = values[1] - values[0], np.abs(values).max()
        last_digit = floor(log10(step) + 1e-3)
        digits = max(0, floor(log10(largest)) - last_digit)
        form = f".{max(0, -last_digit)}f" if 1e-3 <= largest < 1e6 else f".{digits}e"
        labels = [format(value, form) if abs(value) > step / 2 else "0" for value in values]
    return [label.replace("-", "\N{MINUS SIGN}") for label in labels]
