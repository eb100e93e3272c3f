"""Draw a figure's description as PNG and SVG, with its panels in a grid and one legend below them."""

from io import BytesIO
from math import ceil
from typing import Any

import matplotlib.figure
import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from mfa_cli.core.output import Figure
from mfa_cli.report.panels import Size, draw_panel, panel_size
from mfa_cli.report.theme import DPI, POINTS_PER_INCH, SETTINGS, TEXT_SIZE, Pens, choose_pens, text_width, wrap

PANEL_WIDTHS = {1: 240.0, 2: 190.0, 3: 124.0, 4: 104.0}
"""A panel's width in points depends on the number of columns. Up to three fill a journal's page at full size."""
PADDING = 5.0
"""This many points stay free on each side of a panel and of the legend."""
LEGEND_TEXT_WIDTH = 150.0
LEGEND_KEY_WIDTH = 44.0
"""An entry of the legend takes this many points beside its text."""


def render(figure: Figure) -> dict[str, bytes]:
    """Return the contents of the figure's files, by suffix.

    Matplotlib's settings belong to the process, so two threads must not render at once.
    """
    with matplotlib.style.context(["default", SETTINGS]):
        page = draw(figure)
        return {"png": _to_png(page), "svg": _to_svg(page)}


def draw(figure: Figure) -> matplotlib.figure.Figure:
    """Draw the panels and the legend on a page that is just large enough for them."""
    page = matplotlib.figure.Figure(dpi=DPI)
    FigureCanvasAgg(page)
    if not figure.panels:
        return page

    columns = min(figure.columns, len(figure.panels))
    rows = ceil(len(figure.panels) / columns)
    usual_width = PANEL_WIDTHS[min(columns, max(PANEL_WIDTHS))]
    size = _largest([panel_size(panel, usual_width) for panel in figure.panels])

    # At first the panels fill the page, so that their labels are measured at the final size.
    _resize(page, Size(columns * size.width, rows * size.height))
    grid = page.add_gridspec(rows, columns, left=0, right=1, bottom=0, top=1, wspace=0, hspace=0)
    pens = choose_pens(figure)
    for index, panel in enumerate(figure.panels):
        draw_panel(page.add_subplot(grid[index]), panel, size, pens)

    labelled = _measure_with_labels(page)
    width = columns * (labelled.width + 2 * PADDING)
    height = rows * (labelled.height + 2 * PADDING)
    legend_height = _add_legend(page, pens, width)
    _resize(page, Size(width, height + legend_height))

    # A page that owned the engine would be laid out again for each format.
    padding = PADDING / POINTS_PER_INCH
    ConstrainedLayoutEngine(w_pad=padding, h_pad=padding, wspace=0, hspace=0).execute(page)
    return page


def _largest(sizes: list[Size]) -> Size:
    return Size(max(size.width for size in sizes), max(size.height for size in sizes))


def _resize(page: matplotlib.figure.Figure, size: Size) -> None:
    page.set_size_inches(size.width / POINTS_PER_INCH, size.height / POINTS_PER_INCH)


def _measure_with_labels(page: matplotlib.figure.Figure) -> Size:
    """Return the room that the largest panel takes with its title, ticks and labels."""
    sizes = []
    for axes in page.axes:
        box: Any = axes.get_tightbbox(bbox_extra_artists=[], for_layout_only=True)
        sizes.append(Size(_to_points(box.width), _to_points(box.height)))
    return _largest(sizes)


def _add_legend(page: matplotlib.figure.Figure, pens: Pens, room: float) -> float:
    """Add a legend that is no wider than `room`, and return the height that it takes."""
    entries = pens.labelled
    if not entries:
        return 0.0
    labels = [wrap(label, TEXT_SIZE, LEGEND_TEXT_WIDTH) for label, _ in entries]
    keys = [pen.legend_key() for _, pen in entries]
    entry_width = LEGEND_KEY_WIDTH + max(text_width(label, TEXT_SIZE) for label in labels)
    most_columns = max(1, int(room / entry_width))
    rows = ceil(len(entries) / most_columns)
    legend = page.legend(keys, labels, loc="outside lower center", ncols=ceil(len(entries) / rows))
    return _to_points(legend.get_window_extent().height) + 2 * PADDING


def _to_points(pixels: float) -> float:
    return pixels / DPI * POINTS_PER_INCH


def _to_png(page: matplotlib.figure.Figure) -> bytes:
    """Write the pixels without an alpha channel, which `savefig` would add and some journals refuse."""
    canvas = FigureCanvasAgg(page)
    canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    file = BytesIO()
    image.convert("RGB").save(file, "png", dpi=(DPI, DPI), compress_level=2)
    return file.getvalue()


def _to_svg(page: matplotlib.figure.Figure) -> bytes:
    file = BytesIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    page.savefig(file, format="svg", dpi=DPI, metadata=no_metadata)
    return file.getvalue()
