"""Draw what lies inside a panel's frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from numpy.typing import ArrayLike

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Matrix, Panel, Raster, Rule, Series
from mfa_cli.report.axis import Axis
from mfa_cli.report.canvas import INK, Box, Canvas, Pen, rasterise
from mfa_cli.report.legend import COLOURS, FILL_OPACITY, MARKER_SIZE, Legend
from mfa_cli.report.lettering import NORMAL, wrap

CROWD = 150
"""A panel with more points than this draws them small, translucent and as pixels."""
FAINTEST = 0.4
"""The opacity of a pixel that covers a single filled cell among many empty ones."""


@dataclass(frozen=True)
class Plot:
    """A panel at its place on the page."""

    panel: Panel
    box: Box
    x_axis: Axis
    y_axis: Axis
    legend: Legend

    def x(self, values: ArrayLike) -> Array:
        return self.box.left + self.box.width * self.x_axis.share(values)

    def y(self, values: ArrayLike) -> Array:
        return self.box.bottom + self.box.height * self.y_axis.share(values)

    def draw(self, canvas: Canvas) -> None:
        canvas = canvas.within(self.box)
        for pixels, box in self._images:
            canvas.image(pixels, box)
        for mark in self.panel.marks:
            if isinstance(mark, Matrix):
                self._matrix(canvas, mark)
            elif isinstance(mark, Rule):
                self._rule(canvas, mark)
        for series in self._series:
            if series.style == "steps":
                self._steps(canvas, series)
            elif not any(series is other for other in self._crowd):
                self._curve(canvas, series, MARKER_SIZE, 1.0)

    @cached_property
    def _series(self) -> list[Series]:
        series = [mark for mark in self.panel.marks if isinstance(mark, Series) and len(mark.y)]
        labels = list(dict.fromkeys(s.label for s in series))
        if not self.panel.x_names or all(s.low is None for s in series):
            return series
        # Intervals at one name would hide each other.
        shifts = (np.arange(len(labels)) - (len(labels) - 1) / 2) * min(0.15, 0.7 / len(labels))
        return [replace(s, x=np.add(s.x, shifts[labels.index(s.label)])) for s in series]

    @cached_property
    def _crowd(self) -> list[Series]:
        # A few points beside a cloud, such as the observed data, keep their full size.
        clouds = [s for s in self._series if s.style == "points" and len(s.y) > 20]
        return clouds if sum(len(s.y) for s in clouds) > CROWD else []

    @cached_property
    def _images(self) -> list[tuple[Array, Box]]:
        """Kept, so that they are made once for all file formats."""
        rasters = [mark for mark in self.panel.marks if isinstance(mark, Raster) and mark.mask.size]
        images = [self._raster(mark, COLOURS[i % len(COLOURS)]) for i, mark in enumerate(rasters)]
        if self._crowd:
            alone = replace(self, box=replace(self.box, left=0, bottom=0))
            images.append((rasterise(alone._cloud, alone.box)[::-1], self.box))
        return images

    def _cloud(self, canvas: Canvas) -> None:
        count = sum(len(series.y) for series in self._crowd)
        size, opacity = (np.interp(np.log10(count), [2, 4], ends) for ends in ([3.2, 1.3], [0.65, 0.25]))
        for series in self._crowd:
            self._curve(canvas, series, float(size), float(opacity))

    def _curve(self, canvas: Canvas, series: Series, size: float, opacity: float) -> None:
        pen, x, y = self.legend.pen(series), self.x(series.x), self.y(series.y)
        if series.low is not None and series.high is not None:
            # An unbounded interval runs to the edge.
            low, high = (self.y(np.clip(np.asarray(e, float), -1e300, 1e300)) for e in (series.low, series.high))
            known = np.isfinite(x + low + high)
            at, low, high = x[known], low[known], high[known]
            if series.style == "line":
                canvas.fill(np.r_[at, at[::-1]], np.r_[low, high[::-1]], pen.colour, FILL_OPACITY / 2)
            else:
                canvas.line(np.repeat(at, 3), np.c_[low, high, at * np.nan], Pen(pen.colour, 0.8))
        marked = np.isfinite(x + y)
        if series.style != "points":
            canvas.line(x, y, pen)
        if series.style == "line":
            # A point with no neighbour would not show.
            marked &= ~np.r_[False, marked[:-1]] & ~np.r_[marked[1:], False]
            size /= 2
        if marked.any():
            canvas.markers(x[marked], y[marked], pen, size, opacity)

    def _steps(self, canvas: Canvas, series: Series) -> None:
        pen, base = self.legend.pen(series), self.y(0)
        x = np.repeat(self.x(series.x), 2)
        y = np.r_[base, np.repeat(np.nan_to_num(self.y(series.y), nan=float(base)), 2), base]
        known = np.isfinite(x)
        canvas.fill(x[known], y[known], pen.colour, FILL_OPACITY)
        canvas.line(x, y, replace(pen, width=0.9))

    def _rule(self, canvas: Canvas, rule: Rule) -> None:
        pen, box = self.legend.pen(rule), self.box
        if rule.axis == "x":
            canvas.line(self.x([rule.at] * 2), [box.bottom, box.top], pen)
        elif rule.axis == "y":
            canvas.line([box.left, box.right], self.y([rule.at] * 2), pen)
        else:
            values = np.linspace(self.y_axis.start, self.y_axis.end, 200 if self.x_axis.log else 2)
            canvas.line(self.x(values), self.y(values), pen)

    def _matrix(self, canvas: Canvas, matrix: Matrix) -> None:
        xs, ys = (self.x(np.arange(len(matrix.columns) + 1) - 0.5), self.y(np.arange(len(matrix.rows) + 1) - 0.5))
        for (i, j), value in np.ndenumerate(np.asarray(matrix.values, float)):
            cell = Box(float(xs[j]) + 0.4, ys[i + 1] + 0.4, xs[j + 1] - xs[j] - 0.8, ys[i] - ys[i + 1] - 0.8)
            known = np.isfinite(value)
            canvas.fill(*cell.corners, to_hex(colormaps["Blues"](value)) if known else "#dddddd")
            label = wrap(f"{value:z.2f}" if known else "\N{EN DASH}", NORMAL)
            centre = (xs[j] + xs[j + 1]) / 2, (ys[i] + ys[i + 1]) / 2
            canvas.text(label, *centre, (0.5, 0.5), colour="#ffffff" if known and value > 0.62 else INK)

    def _raster(self, raster: Raster, colour: str) -> tuple[Array, Box]:
        """Each pixel shows the share of its cells that are filled, and a lone cell never vanishes."""
        share = np.asarray(raster.mask, bool).astype(np.float32)
        columns, rows = self.box.pixels
        places = (self.y_axis.share(raster.extent[2:]) * rows, self.x_axis.share(raster.extent[:2]) * columns)
        for pixels, (start, end) in zip((rows, columns), places):
            share = _resample(share, pixels, start, end).T
        rgba = np.empty((rows, columns, 4), np.uint8)
        rgba[..., :3] = np.round(np.multiply(to_rgb(colour), 255))
        rgba[..., 3] = 255 * np.where(share > 0, FAINTEST + (1 - FAINTEST) * share, 0)
        return rgba, self.box


def _resample(cells: Array, pixels: int, start: float, end: float) -> Array:
    """The mean of the rows under each pixel, where the rows reach from pixel `start` to `end`."""
    if not end > start:
        return np.zeros((pixels, cells.shape[1]), np.float32)
    edges = np.floor((np.arange(pixels + 1) - start) / (end - start) * len(cells) + 1e-9).astype(int)
    first, last = (np.clip(e, 0, len(cells)) for e in (edges[:-1], np.maximum(edges[1:], edges[:-1] + 1)))
    return np.array([cells[a:b].sum(axis=0) / max(1, b - a) for a, b in zip(first.tolist(), last.tolist())])
