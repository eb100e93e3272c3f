"""A figure's description as PNG and SVG: panels in a grid, and one legend below them."""

from math import ceil
from typing import Any

import matplotlib

from mfa_cli.core.output import Figure
from mfa_cli.report.canvas import Box, Canvas, to_png, to_svg
from mfa_cli.report.frame import Frame
from mfa_cli.report.legend import Legend
from mfa_cli.report.marks import Plot

PANEL_WIDTHS = (240.0, 190.0, 124.0, 104.0)
"""In points, for one, two, three and more columns. Up to three columns fill a journal's page at full size."""
SPACE = 8.0

_SETTINGS: dict[Any, Any] = {
    **{key: matplotlib.rcParamsDefault[key] for key in matplotlib.rcParamsDefault if key != "backend"},
    "svg.hashsalt": "mfa",
    # Hinting changes the width of text, which has to be the same in both formats.
    "text.hinting": "no_hinting",
}


def render(figure: Figure) -> dict[str, bytes]:
    """The contents of the figure's files, by suffix."""
    with matplotlib.rc_context(_SETTINGS):
        page, legend, placed = _lay_out(figure)

        def draw(canvas: Canvas) -> None:
            canvas.fill(*page.corners, "#ffffff")
            for frame, plot in placed:
                plot.draw(canvas)
                frame.draw(canvas, plot)
            legend.draw(canvas, page.width / 2, legend.height + SPACE / 2)

        return {"png": to_png(draw, page), "svg": to_svg(draw, page)}


def _lay_out(figure: Figure) -> tuple[Box, Legend, list[tuple[Frame, Plot]]]:
    """Panels in a column share their left edge, and panels in a row their top edge."""
    count = max(1, min(figure.columns, len(figure.panels)))
    frames = [Frame(panel, PANEL_WIDTHS[min(count, len(PANEL_WIDTHS)) - 1]) for panel in figure.panels]
    columns = [frames[j::count] for j in range(min(count, len(frames)))]
    rows = [frames[i : i + count] for i in range(0, len(frames), count)]
    lefts, width = _tracks([[(f.left, f.width + f.right) for f in column] for column in columns])
    tops, height = _tracks([[(f.top, f.height + f.bottom) for f in row] for row in rows])
    legend = Legend(figure, width)
    page = Box(0, 0, ceil(width), ceil(height + (legend.height and legend.height + SPACE)))
    placed = []
    for i, frame in enumerate(frames):
        box = Box(lefts[i % count], page.height - tops[i // count] - frame.height, frame.width, frame.height)
        placed.append((frame, Plot(frame.panel, box, frame.x_axis, frame.y_axis, legend)))
    return page, legend, placed


def _tracks(tracks: list[list[tuple[float, float]]]) -> tuple[list[float], float]:
    """The edge of each row or column, and their total length, from the room needed on either side."""
    edges, end = [], 0.0
    for needs in tracks:
        before, after = map(max, zip(*needs))
        edges.append(end + SPACE / 2 + before)
        end = edges[-1] + after + SPACE / 2
    return edges, max(end, SPACE)
