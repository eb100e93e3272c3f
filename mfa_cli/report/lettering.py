"""Measure and wrap the text of figures, in the font that ships with matplotlib. Lengths are in points."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontProperties, get_font

from mfa_cli.report.labels import break_lines, code_point, visible

FONT = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
SMALL, NORMAL, LARGE = 7.0, 8.0, 8.5
LEADING = 1.22


@dataclass(frozen=True)
class Label:
    lines: tuple[str, ...]
    size: float

    @property
    def width(self) -> float:
        return max((width(line, self.size) for line in self.lines), default=0.0)

    @property
    def height(self) -> float:
        return len(self.lines) * self.size * LEADING


def wrap(text: str, size: float, room: float = float("inf")) -> Label:
    drawable = "".join(c if ord(c) in _glyphs() else code_point(c) for c in visible(text))
    return Label(tuple(break_lines(drawable, lambda line: width(line, size), room)), size)


def width(text: str, size: float) -> float:
    """Leaves out kerning, which only tightens a line."""
    return size * sum(map(_advance, text))


@cache
def font(size: float) -> FontProperties:
    return FontProperties(fname=FONT, size=size)


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(get_font(FONT).get_charmap())


@cache
def _advance(character: str) -> float:
    """In ems."""
    face = get_font(FONT)
    face.set_size(100, 72)
    return face.load_char(ord(character) if ord(character) in _glyphs() else ord("M")).linearHoriAdvance / 65536 / 100
