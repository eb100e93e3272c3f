"""The pen that each label keeps throughout a figure, and the legend that explains them."""

from dataclasses import dataclass, field
from math import ceil

from mfa_cli.core.output import Figure, Rule, Series
from mfa_cli.report.canvas import INK, Box, Canvas, Pen
from mfa_cli.report.lettering import NORMAL, wrap

COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",  # Okabe and Ito
    "#882255", "#999933", "#332288",  # Paul Tol's muted scheme
)  # fmt: skip
MARKERS = "os^DvPX<>*"
DASHES = (
    (), (5, 2), (1.2, 1.5), (5, 1.5, 1.2, 1.5), (9, 2), (2.5, 2.5), (5, 1.5, 1.2, 1.5, 1.2, 1.5), (1.2, 3.5),
    (9, 2, 3, 2), (3, 1),
)  # fmt: skip
LINE_WIDTH = 1.2
MARKER_SIZE = 4.2
FILL_OPACITY = 0.3
KEY_WIDTH = 22.0


@dataclass
class Entry:
    styles: set[str] = field(default_factory=set)
    pen: Pen = field(default_factory=Pen)


class Legend:
    """Rows of entries, no wider than `room`."""

    def __init__(self, figure: Figure, room: float) -> None:
        self._entries = _entries(figure)
        self._shown = [
            (wrap(label, NORMAL, min(150, room - KEY_WIDTH - 16)), entry)
            for (_, label), entry in self._entries.items()
            if label
        ]
        self._step = KEY_WIDTH + 16 + max((label.width for label, _ in self._shown), default=0)
        rows = ceil(len(self._shown) / max(1, room // self._step))
        self._columns = ceil(len(self._shown) / rows) if rows else 1
        self._rows = [self._shown[i : i + self._columns] for i in range(0, len(self._shown), self._columns)]
        self._heights = [max(label.height for label, _ in row) + 3 for row in self._rows]
        self.height = sum(self._heights)

    def pen(self, mark: Series | Rule) -> Pen:
        return self._entries[isinstance(mark, Rule), mark.label].pen

    def draw(self, canvas: Canvas, centre: float, top: float) -> None:
        for row, height in zip(self._rows, self._heights):
            for column, (label, entry) in enumerate(row):
                left = centre + (column - self._columns / 2) * self._step + 6
                _key(canvas, entry, Box(left, top - 8.5, KEY_WIDTH, 7))
                canvas.text(label, left + KEY_WIDTH + 4, top, (0, 1))
            top -= height


def _entries(figure: Figure) -> dict[tuple[bool, str], Entry]:
    """By whether the mark is a rule, and its label. Series come first."""
    series: dict[str, Entry] = {}
    rules: dict[str, Entry] = {}
    for mark in (mark for panel in figure.panels for mark in panel.marks):
        if isinstance(mark, Series):
            series.setdefault(mark.label, Entry()).styles.add(mark.style)
        elif isinstance(mark, Rule):
            rules.setdefault(mark.label, Entry({"line"}, Pen("#888888", 0.6, (3, 2))))
    for i, label in enumerate(filter(None, series)):
        # Where a label has no marker, dashes are the cue beside colour. Beyond ten, the pairs shift.
        cue = (i + i // len(COLOURS)) % len(MARKERS)
        dashes = () if series[label].styles & {"points", "both"} else DASHES[cue]
        series[label].pen = Pen(COLOURS[i % len(COLOURS)], LINE_WIDTH, dashes, MARKERS[cue])
    if "" in series:
        series[""].pen = Pen(COLOURS[0] if len(series) == 1 else "#666666", LINE_WIDTH)
    for i, label in enumerate(filter(None, rules)):
        rules[label].pen = Pen(INK, 0.9, DASHES[(i + 1) % len(DASHES)])
    return {(kind is rules, label): entry for kind in (series, rules) for label, entry in kind.items()}


def _key(canvas: Canvas, entry: Entry, box: Box) -> None:
    middle = box.bottom + box.height / 2
    if "steps" in entry.styles:
        canvas.fill(*box.corners, entry.pen.colour, FILL_OPACITY)
        canvas.line([box.left, box.right], [box.top, box.top], entry.pen)
    if entry.styles & {"line", "both"}:
        canvas.line([box.left, box.right], [middle, middle], entry.pen)
    if entry.styles & {"points", "both"}:
        canvas.markers(box.left + box.width / 2, middle, entry.pen, MARKER_SIZE)
