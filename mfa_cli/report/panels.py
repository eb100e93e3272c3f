"""Draw one panel on matplotlib's axes: its size, limits, ticks and labels. Lengths are in points."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, Locator, LogLocator, MaxNLocator, NullLocator

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Matrix, Numbers, Panel, Rule, Series
from mfa_cli.report import plots
from mfa_cli.report.labels import words
from mfa_cli.report.theme import TEXT_SIZE, TICK_SIZE, TITLE_SIZE, Pens, text_width, wrap

HEIGHT_PER_WIDTH = 0.76
OVERHANG = 10.0
"""A title or an axis label may be this much longer than its side of the panel."""
NAME_WIDTH = 100.0
"""A name wraps at this width where it is slanted or stands beside a row."""
NAME_SPACING = 26.0
"""A panel widens, up to `WIDEST_PANEL`, to give each name on its x axis this much room."""
WIDEST_PANEL = 400.0
MOST_UPRIGHT_LINES = 4
LINE_HEIGHT = 1.3 * TICK_SIZE
SMALLEST_CELL = 28.0
LARGEST_CELL = 48.0
CELL_HEIGHT_PER_WIDTH = 0.8
MOST_TICK_INTERVALS = 7
TICK_GAP = 4.0
"""Neighbouring tick labels stay this far apart."""


class Size(NamedTuple):
    width: float
    height: float


def panel_size(panel: Panel, usual_width: float) -> Size:
    """Return the size that the panel's marks need, without the labels around them."""
    for matrix in plots.marks_of(panel, Matrix):
        if matrix.rows and matrix.columns:
            return _matrix_size(matrix, usual_width)
    width = max(usual_width, min(NAME_SPACING * len(panel.x_names), WIDEST_PANEL))
    height = width if panel.square else HEIGHT_PER_WIDTH * usual_width
    return Size(width, height)


def draw_panel(axes: Axes, panel: Panel, size: Size, pens: Pens) -> None:
    """Draw the panel on axes that will have about the given size."""
    all_series = plots.drawable_series(panel)
    x_values = _distinct([series.x for series in all_series])
    y_values = _distinct([series.y for series in all_series])
    # Matplotlib warns of a logarithmic axis without data.
    if panel.log_x and len(x_values):
        axes.set_xscale("log")
    if panel.square:
        axes.set_box_aspect(1)

    plots.draw_data(axes, panel, all_series, pens, min(size))
    _fix_limits(axes, panel)
    plots.draw_to_edges(axes, panel, all_series, pens)

    matrices = plots.marks_of(panel, Matrix)
    x_names = matrices[0].columns if matrices else panel.x_names
    if x_names:
        _name_columns(axes, x_names, size.width)
    elif axes.get_xscale() == "log":
        _tick_logarithms(axes, x_values, size.width)
    else:
        _tick_numbers(axes.xaxis, x_values, size.width)
    if matrices:
        _name_rows(axes, matrices[0].rows)
    else:
        _tick_numbers(axes.yaxis, y_values, size.height)

    axes.set_title(_title(panel, size.width + OVERHANG))
    axes.set_xlabel(wrap(panel.x_label, TEXT_SIZE, size.width + OVERHANG))
    axes.set_ylabel(wrap(panel.y_label, TEXT_SIZE, size.height + OVERHANG))


def _matrix_size(matrix: Matrix, usual_width: float) -> Size:
    cell_width = np.clip(usual_width / len(matrix.columns), SMALLEST_CELL, LARGEST_CELL)
    most_lines = max(_line_count(wrap(name, TICK_SIZE, NAME_WIDTH)) for name in matrix.rows)
    cell_height = max(CELL_HEIGHT_PER_WIDTH * cell_width, most_lines * LINE_HEIGHT + TICK_GAP)
    return Size(cell_width * len(matrix.columns), cell_height * len(matrix.rows))


def _distinct(columns: list[Numbers]) -> Array:
    """Return the distinct finite values of several columns, in ascending order."""
    values = np.concatenate([[], *columns])
    return np.unique(values[np.isfinite(values)])


def _fix_limits(axes: Axes, panel: Panel) -> None:
    """Set the view for good. Given limits take the data's place, so a marker on a limit gets a margin too."""
    data = axes.dataLim
    if any(rule.axis == "diagonal" for rule in plots.marks_of(panel, Rule)):
        mirrored_corners = data.get_points()[:, ::-1].copy()
        axes.update_datalim(mirrored_corners)
    if panel.x_limits:
        data.intervalx = np.where(np.isfinite(panel.x_limits), panel.x_limits, data.intervalx)
    if panel.y_limits:
        data.intervaly = np.where(np.isfinite(panel.y_limits), panel.y_limits, data.intervaly)
    axes.autoscale_view()
    if panel.x_names:
        axes.set_xlim(panel.x_limits or (-0.5, len(panel.x_names) - 0.5))
    axes.set_autoscale_on(False)


def _tick_numbers(axis: Axis, values: Array, length: float) -> None:
    """Set as many round ticks as have room, and only whole ones if the data are whole."""
    whole = len(values) > 1 and bool(np.all(values % 1 == 0))
    label_length = LINE_HEIGHT
    if axis is axis.axes.xaxis:
        densest = _round_numbers(axis, MOST_TICK_INTERVALS, whole)
        labels = axis.get_major_formatter().format_ticks(densest)
        label_length = text_width(max(labels, key=len, default=""), TICK_SIZE)
    intervals = min(int(length / (label_length + TICK_GAP)), MOST_TICK_INTERVALS)
    axis.set_major_locator(FixedLocator(_round_numbers(axis, max(1, intervals), whole)))


def _round_numbers(axis: Axis, most_intervals: int, whole: bool) -> list[float]:
    """Return round numbers within the view. Matplotlib adds one beyond each end, and each tick takes time."""
    low, high = sorted(axis.get_view_interval())
    ticks = MaxNLocator(most_intervals, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    rounding_error = 1e-9 * (high - low)
    return [tick for tick in ticks if low - rounding_error <= tick <= high + rounding_error]


def _tick_logarithms(axes: Axes, values: Array, width: float) -> None:
    """Put the ticks at the data, such as the numbers of trials in a sweep, or else at round numbers."""
    left, right = np.log10(axes.get_xlim())
    decade_width = width / (right - left)
    label_width = text_width(f"{values[-1]:g}", TICK_SIZE) + TICK_GAP
    gaps = np.diff(np.log10(values)) * decade_width
    locator: Locator
    if np.all(values % 1 == 0) and np.all(gaps >= label_width):
        locator = FixedLocator(values.tolist())
    elif np.log10(2) * decade_width >= label_width:
        locator = LogLocator(subs=(1, 2, 5))
    else:
        locator = LogLocator()
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


def _name_columns(axes: Axes, names: Sequence[str], width: float) -> None:
    """Write names along the x axis: upright if they fit side by side, and otherwise slanted."""
    step = ceil(len(names) * (LINE_HEIGHT + TICK_GAP) / width)
    places = range(0, len(names), step)
    names = names[::step]
    room = width / len(names) - TICK_GAP

    upright = [wrap(name, TICK_SIZE, room) for name in names]
    splits_a_word = any("\n" in wrap(word.strip(), TICK_SIZE, room) for name in names for word in words(name))
    if not splits_a_word and max(map(_line_count, upright)) <= MOST_UPRIGHT_LINES:
        axes.set_xticks(places, upright)
        return
    has_room_to_wrap = room >= 2 * LINE_HEIGHT
    slanted = [wrap(name, TICK_SIZE, NAME_WIDTH if has_room_to_wrap else WIDEST_PANEL) for name in names]
    axes.set_xticks(places, slanted, rotation=45, rotation_mode="anchor", ha="right", va="center")
    axes.tick_params("x", pad=LINE_HEIGHT / 2)


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [wrap(name, TICK_SIZE, NAME_WIDTH) for name in names])


def _line_count(text: str) -> int:
    return text.count("\n") + 1


def _title(panel: Panel, room: float) -> str:
    """Wrap the title, and add how many infinite values are left out. Unlike missing values, they are results."""
    title = wrap(panel.title, TITLE_SIZE, room)
    count = 0
    for series in plots.marks_of(panel, Series):
        if series.style != "steps":
            infinite = plots.is_infinite(series.x) | plots.is_infinite(series.y)
            count += int(infinite.sum())
    if not count:
        return title
    noun = "value" if count == 1 else "values"
    return title + "\n" + wrap(f"({count} infinite {noun} not shown)", TITLE_SIZE, room)
