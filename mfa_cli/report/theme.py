"""Decide how figures look: matplotlib's settings, the pen of each label, and text that fits. Lengths are in points."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path

from mfa_cli.core.output import Figure, Rule, Series
from mfa_cli.report.labels import code_point, visible, words

DPI = 300
POINTS_PER_INCH = 72
FONT = "DejaVu Sans"
TICK_SIZE = 7.0
TEXT_SIZE = 8.0
TITLE_SIZE = 8.5
MARKER_SIZE = 4.2
FILL_OPACITY = 0.3
INK = "#222222"
GREY = "#777777"

COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",  # Okabe and Ito
    "#882255", "#999933", "#332288",  # Paul Tol's muted scheme
)  # fmt: skip
MARKERS = "os^DvPX<>*"
DASHES = (
    (), (5, 2), (1.2, 1.5), (5, 1.5, 1.2, 1.5), (9, 2), (2.5, 2.5), (5, 1.5, 1.2, 1.5, 1.2, 1.5), (1.2, 3.5),
    (9, 2, 3, 2), (3, 1),
)  # fmt: skip

SETTINGS: dict[str, Any] = {
    "font.family": FONT,
    "font.size": TEXT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # A dollar sign in a user's label is a dollar sign.
    "text.hinting": "no_hinting",  # Hinting changes the width of text, and both formats share one layout.
    "svg.hashsalt": "mfa",  # Without a salt, the SVG's ids are random.
    "axes.titlesize": TITLE_SIZE,
    "axes.titlepad": 5,
    "axes.titley": 1.0,  # Otherwise every drawing searches for the title's place.
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.xmargin": 0.04,
    "axes.ymargin": 0.04,
    "axes.formatter.useoffset": False,
    "xtick.color": INK,
    "xtick.labelsize": TICK_SIZE,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "xtick.major.pad": 2.5,
    "ytick.color": INK,
    "ytick.labelsize": TICK_SIZE,
    "ytick.major.size": 2.5,
    "ytick.major.width": 0.6,
    "ytick.major.pad": 2.5,
    "lines.markersize": MARKER_SIZE,
    "lines.markeredgewidth": 0,
    "lines.scale_dashes": False,
    "legend.frameon": False,
    "legend.handlelength": 2.75,
    "legend.borderpad": 0,
}


@dataclass(frozen=True)
class Pen:
    """A pen draws all the marks that share a label."""

    colour: str
    marker: str = "o"
    dashes: tuple[float, ...] = ()
    width: float = 1.2
    styles: frozenset[str] = frozenset({"line"})
    """The legend shows each of these styles in the label's key."""

    def line_options(self) -> dict[str, Any]:
        return {"color": self.colour, "linewidth": self.width, "linestyle": self._linestyle}

    def histogram_options(self) -> dict[str, Any]:
        fill = to_rgba(self.colour, FILL_OPACITY)
        return {"facecolor": fill, "edgecolor": self.colour, "linewidth": 0.9, "linestyle": self._linestyle}

    def legend_key(self) -> Artist:
        if "steps" in self.styles:
            return Patch(**self.histogram_options())
        key = Line2D([], [], **self.line_options())
        if self.styles & {"points", "both"}:
            key.set_marker(self.marker)
        if self.styles == {"points"}:
            key.set_linestyle("none")
        return key

    @property
    def _linestyle(self) -> Any:
        return (0, self.dashes) if self.dashes else "solid"


@dataclass(frozen=True)
class Pens:
    """These are a figure's pens, by label. The empty label has a pen too, but no entry in the legend."""

    series: dict[str, Pen]
    rules: dict[str, Pen]

    @property
    def labelled(self) -> list[tuple[str, Pen]]:
        return [(label, pen) for label, pen in [*self.series.items(), *self.rules.items()] if label]


def choose_pens(figure: Figure) -> Pens:
    """Give each label a pen, in the order in which the labels first appear."""
    marks = [mark for panel in figure.panels for mark in panel.marks]
    series = [mark for mark in marks if isinstance(mark, Series)]
    rules = [mark for mark in marks if isinstance(mark, Rule)]
    return Pens(_series_pens(series), _rule_pens(rules))


def _series_pens(all_series: list[Series]) -> dict[str, Pen]:
    styles_by_label: dict[str, set[str]] = defaultdict(set)
    for series in all_series:
        if series.label:
            styles_by_label[series.label].add(series.style)

    pens = {"": Pen(GREY if styles_by_label else COLOURS[0])}
    for index, (label, styles) in enumerate(styles_by_label.items()):
        # When the colours start again, the markers shift by one, so that no pair repeats.
        lap, colour = divmod(index, len(COLOURS))
        cue = (index + lap) % len(MARKERS)
        # A label without markers has dashes as its cue beside colour.
        dashes = () if styles & {"points", "both"} else DASHES[cue]
        pens[label] = Pen(COLOURS[colour], MARKERS[cue], dashes, styles=frozenset(styles))
    return pens


def _rule_pens(rules: list[Rule]) -> dict[str, Pen]:
    pens = {"": Pen(GREY, dashes=(3, 2), width=0.6)}
    for rule in rules:
        if rule.label not in pens:
            pens[rule.label] = Pen(INK, dashes=DASHES[len(pens) % len(DASHES)], width=0.9)
    return pens


def wrap(text: str, font_size: float, room: float) -> str:
    """Make a user's text drawable, in lines no wider than `room`.

    Matplotlib itself wraps only at the edge of the page, and only at spaces.
    """
    text = "".join(character if _has_glyph(character) else code_point(character) for character in visible(text))
    if text_width(text, font_size) <= room:
        return text

    pieces = []
    for word in words(text):
        if text_width(word.strip(), font_size) <= room:
            pieces.append(word)
        else:
            pieces.extend(word)

    lines = [""]
    for piece in pieces:
        if lines[-1] and text_width((lines[-1] + piece).strip(), font_size) > room:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def text_width(text: str, font_size: float) -> float:
    """Return the width of the longest line of drawable text."""
    font = FontProperties(family=[FONT], size=font_size)
    return max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in text.split("\n"))


@cache
def _has_glyph(character: str) -> bool:
    font = get_font(findfont(FONT))
    return font.get_char_index(ord(character)) != 0
