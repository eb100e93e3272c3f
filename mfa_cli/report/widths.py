"""Fit a table's columns into a line: text wraps, and what still does not fit moves to a further block."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mfa_cli.report.display import Column, Display
from mfa_cli.report.labels import words

LONGEST_WORD = 24
_NUMBER = re.compile(r"\d[.,]\d|^\W*\d+\W*$")

Block = dict[int, int]
"""The width of each column that a block holds, by the column's index."""


@dataclass(frozen=True)
class Span:
    """The widths between which a column reads well."""

    least: int
    most: int


@dataclass(frozen=True)
class Layout:
    blocks: list[Block]
    remarks: Column | None = None
    """A last column of sentences, if it goes beneath the rows of the last block for lack of room."""

    @property
    def parts(self) -> list[tuple[Block, Column | None]]:
        return [(block, self.remarks if block is self.blocks[-1] else None) for block in self.blocks]


def lay_out(shown: Display, measure: Callable[[str], int], room: int, gap: int) -> Layout:
    """`measure` gives a text's width, in the unit of the line's `room` and of the `gap` between columns."""
    spans = [_span(column, measure) for column in shown.columns]
    blocks = _arrange(spans, shown.keys, room, gap)
    if len(blocks) > 1 and shown.columns[-1].prose:
        return Layout(_arrange(spans[:-1], shown.keys, room, gap), shown.columns[-1])
    return Layout(blocks)


def _span(column: Column, measure: Callable[[str], int]) -> Span:
    """Only a very long word that holds no number may have to be split."""
    letter = measure("n")
    pieces = {word.strip(" ") for text in {column.name, *column.cells} for word in words(text)}
    widest_word = max(
        measure(word) if _NUMBER.search(word) else min(measure(word), LONGEST_WORD * letter) for word in pieces
    )
    widest_cell = max(map(measure, {"n", *column.cells}))
    # The longer a text, the wider its lines have to be for it to read well.
    readable = min(widest_cell, max(12 * letter, widest_cell // 3), 26 * letter)
    least = max(widest_word, widest_cell if column.numeric else readable)
    return Span(least, max(least, widest_cell, measure(column.name)))


def _arrange(spans: Sequence[Span], keys: int, room: int, gap: int) -> list[Block]:
    """Blocks no wider than `room`, unless a single column is. Each repeats the first `keys` columns."""

    def fits(indices: Sequence[int]) -> bool:
        return sum(spans[i].least + gap for i in indices) - gap <= room

    keys = max(0, min(keys, len(spans) - 1))
    while keys and not all(fits([*range(keys), i]) for i in range(keys, len(spans))):
        keys -= 1
    groups = [list(range(keys))]
    for i in range(keys, len(spans)):
        if groups[-1] and not fits([*groups[-1], i]):
            groups.append(list(range(keys)))
        groups[-1].append(i)
    return [_widen({i: spans[i] for i in group}, room - gap * (len(group) - 1)) for group in groups if group]


def _widen(spans: dict[int, Span], room: int) -> Block:
    """Share the spare room evenly. Columns that want little go first, and leave the rest to the others."""
    widths = {i: span.least for i, span in spans.items()}
    modest_first = sorted(spans, key=lambda i: spans[i].most - spans[i].least)
    for served, i in enumerate(modest_first):
        share = max(0, room - sum(widths.values())) // (len(spans) - served)
        widths[i] = min(spans[i].most, widths[i] + share)
    return widths
