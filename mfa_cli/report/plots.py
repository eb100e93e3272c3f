"""Turn each kind of mark into the matplotlib plot that draws it."""

from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Matrix, Numbers, Panel, Raster, Rule, Series
from mfa_cli.report.theme import COLOURS, DPI, FILL_OPACITY, INK, MARKER_SIZE, POINTS_PER_INCH, Pen, Pens

HUGE = 1e200
"""A larger value counts as infinite, because the arithmetic of an axis would overflow."""
CROWD = 150
"""A panel with more points than this draws them small, translucent and as pixels."""
FEW = 20
"""A series of so few points, such as the observed data, keeps its full size beside a crowd."""
LARGEST_SHIFT = 0.15
TOTAL_SHIFT = 0.7
"""Intervals that share a name spread over at most this share of the distance between two names."""
DARK_CELL = 0.62
"""Above this proportion, a cell of a heat map is dark enough for white text."""
FAINTEST = 0.4
"""A pixel that covers one filled cell among many empty ones has this opacity."""
SAFE_RESOLUTION = 0.85 * DPI / POINTS_PER_INCH
"""A raster has at most this many cells to a point, so each gets a pixel even if the layout shrinks the panel."""

Mark = TypeVar("Mark")


def marks_of(panel: Panel, kind: type[Mark]) -> list[Mark]:
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def is_infinite(values: Numbers) -> Array:
    return np.abs(np.asarray(values, float)) > HUGE


def drawable_series(panel: Panel) -> list[Series]:
    """Return the panel's series that are not empty, with NaN for every value that has no place on its axis."""
    drawable = []
    for series in marks_of(panel, Series):
        x = _without_infinities(series.x)
        if panel.log_x:
            x[x <= 0] = np.nan
        if len(series.y):
            drawable.append(replace(series, x=x, y=_without_infinities(series.y)))
    if panel.x_names and any(series.low is not None for series in drawable):
        return _side_by_side(drawable)
    return drawable


def draw_data(axes: Axes, panel: Panel, all_series: list[Series], pens: Pens, side: float) -> None:
    """Draw the marks that decide the panel's limits. Its shorter side is `side` points long."""
    for index, raster in enumerate(marks_of(panel, Raster)):
        _draw_raster(axes, raster, COLOURS[index % len(COLOURS)], side)
    for matrix in marks_of(panel, Matrix):
        _draw_matrix(axes, matrix)
    for rule in marks_of(panel, Rule):
        _draw_rule(axes, rule, pens.rules[rule.label])

    crowd = sum(len(series.y) for series in all_series if _is_cloud(series))
    for series in all_series:
        pen = pens.series[series.label]
        if series.style == "steps":
            _draw_histogram(axes, series, pen)
            continue
        curve = _draw_curve(axes, series, pen)
        if _is_cloud(series) and crowd > CROWD:
            _thin_out(curve, crowd)
        for end in (series.low, series.high):
            if end is not None:
                axes.update_datalim(np.column_stack([series.x, _without_infinities(end)]))


def draw_to_edges(axes: Axes, panel: Panel, all_series: list[Series], pens: Pens) -> None:
    """Draw the marks that may run to the panel's edges, once its limits are fixed: diagonals and intervals."""
    for rule in marks_of(panel, Rule):
        if rule.axis == "diagonal":
            # On a logarithmic axis the diagonal is a curve.
            values = np.linspace(*axes.get_xlim(), num=200)
            axes.plot(values, values, zorder=1, **pens.rules[rule.label].line_options())
    for series in all_series:
        _draw_intervals(axes, series, pens.series[series.label])


def _without_infinities(values: Numbers) -> Array:
    return np.where(is_infinite(values), np.nan, np.asarray(values, float))


def _side_by_side(all_series: list[Series]) -> list[Series]:
    """Shift each label sideways, because intervals at one name would hide each other."""
    labels = list(dict.fromkeys(series.label for series in all_series))
    step = min(LARGEST_SHIFT, TOTAL_SHIFT / len(labels))
    middle = (len(labels) - 1) / 2
    shifts = {label: (index - middle) * step for index, label in enumerate(labels)}
    return [replace(series, x=np.add(series.x, shifts[series.label])) for series in all_series]


def _is_cloud(series: Series) -> bool:
    return series.style == "points" and len(series.y) > FEW


def _thin_out(points: Line2D, crowd: int) -> None:
    """Make the points smaller and fainter as their number goes from a hundred to ten thousand."""
    magnitude = np.log10(crowd)
    points.set_markersize(float(np.interp(magnitude, [2, 4], [3.2, 1.3])))
    points.set_alpha(float(np.interp(magnitude, [2, 4], [0.65, 0.25])))
    points.set_rasterized(True)
    points.set_zorder(1.5)


def _draw_curve(axes: Axes, series: Series, pen: Pen) -> Line2D:
    (curve,) = axes.plot(series.x, series.y, marker=pen.marker, **pen.line_options())
    if series.style == "points":
        curve.set_linestyle("none")
    elif series.style == "line":
        # A line marks only the points without a neighbour, which would not show otherwise.
        known = np.pad(np.isfinite(np.add(series.x, series.y)), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        curve.set_markevery(alone.tolist())
        curve.set_markersize(MARKER_SIZE / 2)
    return curve


def _draw_intervals(axes: Axes, series: Series, pen: Pen) -> None:
    if series.low is None or series.high is None:
        return
    low = np.clip(np.asarray(series.low, float), *axes.get_ylim())
    high = np.clip(np.asarray(series.high, float), *axes.get_ylim())
    if series.style == "line":
        axes.fill_between(series.x, low, high, color=pen.colour, alpha=FILL_OPACITY / 2, linewidth=0)
    else:
        axes.vlines(series.x, low, high, color=pen.colour, linewidth=0.8)


def _draw_histogram(axes: Axes, series: Series, pen: Pen) -> None:
    edges = np.asarray(series.x)
    heights = np.nan_to_num(series.y)
    # Only the outermost edges can be infinite, so the bins that remain are neighbours.
    known = np.isfinite(edges)
    bounded = known[:-1] & known[1:]
    if bounded.any():
        axes.stairs(heights[bounded], edges[known], fill=True, **pen.histogram_options())


def _draw_rule(axes: Axes, rule: Rule, pen: Pen) -> None:
    if not abs(rule.at) <= HUGE:
        return
    if rule.axis == "x":
        axes.axvline(rule.at, **pen.line_options())
    elif rule.axis == "y":
        axes.axhline(rule.at, **pen.line_options())


def _draw_matrix(axes: Axes, matrix: Matrix) -> None:
    values = np.asarray(matrix.values, float)
    if not values.size:
        return
    x_edges = np.arange(len(matrix.columns) + 1) - 0.5
    y_edges = np.arange(len(matrix.rows) + 1) - 0.5
    colours = colormaps["Blues"].with_extremes(bad="#dddddd")
    axes.pcolormesh(x_edges, y_edges, values, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=4)
    for (row, column), value in np.ndenumerate(values):
        text = f"{value:z.2f}" if np.isfinite(value) else "\N{EN DASH}"
        colour = "white" if DARK_CELL < value < np.inf else INK
        axes.text(column, row, text, color=colour, ha="center", va="center", in_layout=False)


def _draw_raster(axes: Axes, raster: Raster, colour: str, side: float) -> None:
    """Draw each pixel as dark as the share of its cells that are filled, so that a lone cell never vanishes."""
    if not raster.mask.size:
        return
    pixels = int(side * SAFE_RESOLUTION)
    shares = _merge_rows(np.asarray(raster.mask, bool), pixels)
    shares = _merge_rows(shares.T, pixels).T
    opacity = np.where(shares > 0, FAINTEST + (1 - FAINTEST) * shares, 0)
    image = np.tile(to_rgba_array(colour), (*shares.shape, 1))
    image[..., -1] = opacity
    axes.imshow(image, extent=raster.extent, origin="lower", aspect="auto", interpolation="nearest")
    axes.margins(0)
    axes.spines[:].set_visible(True)


def _merge_rows(cells: Array, most_rows: int) -> Array:
    """Average neighbouring rows, so that at most `most_rows` remain."""
    rows = min(len(cells), most_rows)
    edges = np.arange(rows + 1) * len(cells) // rows
    return np.array([cells[start:end].mean(axis=0) for start, end in pairwise(edges)])
