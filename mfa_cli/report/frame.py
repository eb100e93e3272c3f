"""What surrounds a panel's marks: axes, ticks, labels and title, and the room that they take."""

from math import sqrt

import numpy as np

from mfa_cli.core.output import Matrix, Panel, Raster, Series
from mfa_cli.report.axis import axes
from mfa_cli.report.canvas import Canvas, Pen
from mfa_cli.report.labels import words
from mfa_cli.report.lettering import LARGE, LEADING, NORMAL, SMALL, Label, width, wrap
from mfa_cli.report.marks import Plot

TICK = 2.5
GAP = 3.0
NAME_WIDTH = 100.0
SLANT = sqrt(0.5)
"""The sine and cosine of the 45 degrees at which names are set that do not fit side by side."""


class Frame:
    """`left`, `right`, `bottom` and `top` are the margins around a box of `width` by `height` points."""

    def __init__(self, panel: Panel, usual_width: float) -> None:
        self.panel = panel
        self.x_axis, self.y_axis = axes(panel)
        self.width, self.height = self._size(usual_width)
        x_ticks, y_ticks = self.x_axis.ticks(self.width, True), self.y_axis.ticks(self.height, False)
        self._y_ticks = {at: wrap(text, SMALL, NAME_WIDTH) for at, text in y_ticks.items()}
        self._x_ticks, self._slanted = self._x_labels(x_ticks)
        self._title = wrap(panel.title, LARGE, self.width + 10)
        self._remark = wrap(_remark(panel), SMALL, self.width + 10)
        self._x_label = wrap(panel.x_label, NORMAL, self.width + 10)
        self._y_label = wrap(panel.y_label, NORMAL, self.height + 10)

        labels = self._x_ticks.values()
        places = self.x_axis.share(list(self._x_ticks)) * self.width
        if self._slanted:
            depths = reaches = [SLANT * (label.width + label.size) for label in labels]
        else:
            depths, reaches = [label.height for label in labels], [label.width / 2 for label in labels]
        self._below = TICK + 2 * GAP + max(depths, default=0)
        self._beside = TICK + 2 * GAP + max((label.width for label in self._y_ticks.values()), default=0)
        self.left = max([self._beside + self._y_label.height, *(reaches - places)])
        self.right = max([5, *([] if self._slanted else places + reaches - self.width)])
        self.bottom = self._below + self._x_label.height
        self.top = self._title.height + self._remark.height + 5

    def draw(self, canvas: Canvas, plot: Plot) -> None:
        box, pen = plot.box, Pen()
        xs, ys = plot.x(list(self._x_ticks)), plot.y(list(self._y_ticks))
        if not self._has(Matrix):
            canvas.line([box.left, box.left, box.right], [box.top, box.bottom, box.bottom], pen)
            canvas.line(np.repeat(xs, 3), [box.bottom, box.bottom - TICK, np.nan] * len(xs), pen)
            canvas.line([box.left, box.left - TICK, np.nan] * len(ys), np.repeat(ys, 3), pen)
        if self._has(Raster):
            canvas.line([box.left, box.right, box.right], [box.top, box.top, box.bottom], pen)
        for x, label in zip(xs, self._x_ticks.values()):
            if self._slanted:
                canvas.text(label, x, box.bottom - TICK - SLANT * label.height / 2, (1, 0.5), angle=45)
            else:
                canvas.text(label, x, box.bottom - TICK - 1.5, (0.5, 1))
        for y, label in zip(ys, self._y_ticks.values()):
            canvas.text(label, box.left - TICK - 2, y, (1, 0.5))
        centre = box.left + box.width / 2
        canvas.text(self._title, centre, box.top + 4 + self._remark.height, (0.5, 0))
        canvas.text(self._remark, centre, box.top + 3, (0.5, 0), colour="#666666")
        canvas.text(self._x_label, centre, box.bottom - self._below, (0.5, 1))
        canvas.text(self._y_label, box.left - self._beside, box.bottom + box.height / 2, (0.5, 0), angle=90)

    def _has(self, kind: type) -> bool:
        return any(isinstance(mark, kind) for mark in self.panel.marks)

    def _size(self, usual: float) -> tuple[float, float]:
        columns, rows = len(self.x_axis.names), len(self.y_axis.names)
        if self._has(Matrix):
            cell = max(28, min(48, usual / max(1, columns)))
            tallest = max((wrap(name, SMALL, NAME_WIDTH).height for name in self.y_axis.names), default=0)
            return cell * max(1, columns), max(0.8 * cell, tallest + 3) * max(1, rows)
        wide = max(usual, min(26 * columns, 400))
        return (wide, wide) if self.panel.square else (wide, 0.76 * usual)

    def _x_labels(self, ticks: dict[float, str]) -> tuple[dict[float, Label], bool]:
        """The labels, and whether they are slanted."""
        if not self.x_axis.names:
            return {at: wrap(text, SMALL) for at, text in ticks.items()}, False
        slot = self.width / len(ticks)
        widest = max(width(word.strip(), SMALL) for text in ticks.values() for word in words(text))
        upright = {at: wrap(text, SMALL, slot - 3) for at, text in ticks.items()}
        if widest <= slot - 3 and all(len(label.lines) <= 4 for label in upright.values()):
            return upright, False
        lines = max(1, int(SLANT * slot / (SMALL * LEADING)))
        return {at: _in_lines(text, lines) for at, text in ticks.items()}, True


def _in_lines(text: str, lines: int) -> Label:
    room = 0.8 * NAME_WIDTH
    while len((label := wrap(text, SMALL, room)).lines) > lines:
        room *= 1.15
    return label


def _remark(panel: Panel) -> str:
    """An infinite value is a result, unlike a missing one, so the reader learns that it is left out."""
    series = [mark for mark in panel.marks if isinstance(mark, Series) and mark.style != "steps"]
    count = sum(np.isinf(np.array([s.x, s.y], float)).any(axis=0).sum() for s in series)
    return f"{count} infinite value{'s' * int(count > 1)} not shown" if count else ""
