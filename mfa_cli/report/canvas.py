"""The few shapes that figures are made of, drawn straight onto one of matplotlib's renderers.

Importing and building matplotlib's Figure, Axes and tick objects takes longer than a small run computes.
Lengths are in points, from the bottom left.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from io import BytesIO, StringIO
from math import cos, radians, sin
from typing import Self

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_rgba
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from numpy.typing import ArrayLike
from PIL import Image

from mfa_cli.core.arrays import Array
from mfa_cli.report.lettering import LEADING, Label, font, width

DPI = 300
PIXELS_PER_POINT = DPI / 72
INK = "#222222"


@dataclass(frozen=True)
class Box:
    left: float
    bottom: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def top(self) -> float:
        return self.bottom + self.height

    @property
    def corners(self) -> tuple[list[float], list[float]]:
        return [self.left, self.right, self.right, self.left], [self.bottom, self.bottom, self.top, self.top]

    @property
    def pixels(self) -> tuple[int, int]:
        return max(1, round(self.width * PIXELS_PER_POINT)), max(1, round(self.height * PIXELS_PER_POINT))


@dataclass(frozen=True)
class Pen:
    colour: str = INK
    width: float = 0.6
    dashes: tuple[float, ...] = ()
    marker: str = "o"


@dataclass(frozen=True)
class Canvas:
    renderer: RendererBase
    scale: float
    """The renderer's units in a point."""
    clip: Box | None = None

    def within(self, box: Box) -> Self:
        return replace(self, clip=box)

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        """NaN leaves a gap."""
        context = self._context(pen.colour, pen.width)
        if pen.dashes:
            context.set_dashes(0, pen.dashes)
        else:
            context.set_capstyle("round")
        self.renderer.draw_path(context, _path(x, y), self._transform)

    def fill(self, x: ArrayLike, y: ArrayLike, colour: str, opacity: float = 1.0) -> None:
        self.renderer.draw_path(self._context(colour, 0), _path(x, y), self._transform, to_rgba(colour, opacity))

    def markers(self, x: ArrayLike, y: ArrayLike, pen: Pen, size: float, opacity: float = 1.0) -> None:
        shape = MarkerStyle(pen.marker)
        # These factors give the shapes about the same weight.
        size *= {"o": 1.0, "s": 0.88, "D": 0.82, "*": 1.5}.get(pen.marker, 1.15) * self.scale
        self.renderer.draw_markers(
            self._context(pen.colour, 0),
            shape.get_path(),
            shape.get_transform() + Affine2D().scale(size),
            _path(x, y),
            self._transform,
            to_rgba(pen.colour, opacity),
        )

    def text(
        self, label: Label, x: float, y: float, anchor: tuple[float, float], angle: float = 0, colour: str = INK
    ) -> None:
        """`anchor` is the label's point at (x, y): (0, 0) its bottom left, (1, 1) its top right."""
        context, c, s = self._context(colour, 0), cos(radians(angle)), sin(radians(angle))
        for number, line in enumerate(label.lines):
            along = -anchor[0] * width(line, label.size)
            up = (1 - anchor[1]) * label.height - label.size * (number * LEADING + 0.96)
            left, baseline = (x + c * along - s * up) * self.scale, (y + s * along + c * up) * self.scale
            # Renderers measure the place of text, and of nothing else, from the top.
            from_top = self.renderer.get_canvas_width_height()[1] - baseline
            self.renderer.draw_text(context, left, from_top, line, font(label.size), angle, ismath=False)

    def image(self, rgba: Array, box: Box) -> None:
        """`rgba` has the size `box.pixels`, and its first row at the bottom."""
        x, y = box.left * self.scale, box.bottom * self.scale
        self.renderer.draw_image(self._context(INK, 0), x, y, np.ascontiguousarray(rgba))

    @property
    def _transform(self) -> Affine2D:
        return Affine2D(np.diag([self.scale, self.scale, 1.0]))

    def _context(self, colour: str, line_width: float) -> GraphicsContextBase:
        context = self.renderer.new_gc()
        context.set_foreground(colour)
        context.set_linewidth(line_width)
        if box := self.clip:
            context.set_clip_rectangle(Bbox(np.array([[box.left, box.bottom], [box.right, box.top]]) * self.scale))
        return context


Drawing = Callable[[Canvas], None]


def rasterise(draw: Drawing, page: Box) -> Array:
    """RGBA pixels, with the first row on top."""
    renderer = RendererAgg(*page.pixels, DPI)
    draw(Canvas(renderer, PIXELS_PER_POINT))
    return np.asarray(renderer.buffer_rgba())


def to_png(draw: Drawing, page: Box) -> bytes:
    file = BytesIO()
    Image.fromarray(rasterise(draw, page)).convert("RGB").save(file, "png", dpi=(DPI, DPI), compress_level=2)
    return file.getvalue()


def to_svg(draw: Drawing, page: Box) -> bytes:
    file = StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    renderer = RendererSVG(page.width, page.height, file, image_dpi=DPI, metadata=metadata)
    draw(Canvas(renderer, 1.0))
    renderer.finalize()
    return file.getvalue().encode()


def _path(x: ArrayLike, y: ArrayLike) -> Path:
    return Path(np.column_stack([np.ravel(x), np.ravel(y)]))
