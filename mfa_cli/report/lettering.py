"""Measure and wrap the text of figures, in the font that ships with matplotlib. Lengths are in points."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontProperties, get_font

from mfa_cli.report.labels import code_point, visible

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
    """Break after spaces, underscores and hyphens, and within a word only if it is longer than a line."""
    drawable = "".join(c if ord(c) in _glyphs() else code_point(c) for c in visible(text))
    lines = [""]
    for word in words(drawable):
        for piece in [word] if width(word.rstrip(), size) <= room else word:
            if lines[-1] and width((lines[-1] + piece).rstrip(), size) > room:
                lines.append("")
            lines[-1] += piece
    return Label(tuple(line.strip() for line in lines if line.strip()), size)


def words(text: str) -> list[str]:
    return re.split(r"(?<= )|(?<=\w[_-])(?=[^\W\d])", text)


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
    return (
        face.load_char(ord(character) if ord(character) in _glyphs() else ord("M")).linearHoriAdvance
        / 65536
        / 100
    )
