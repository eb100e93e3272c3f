"""Fit a table's columns into a line: text wraps, and what still does not fit moves to a further block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mfa_cli.report.display import Column

Block = dict[int, int]
"""The width of each column that a block holds, by the column's index."""


@dataclass(frozen=True)
class Span:
    """The widths between which a column reads well."""

    least: int
    most: int


def span(column: Column, measure: Callable[[str], int], breakable: Callable[[str], bool]) -> Span:
    """`measure` gives a text's width, and `breakable` says whether a very long word may be split."""
    prose, longest_word = measure("n" * 18), measure("n" * 28)
    words = {word for text in (column.name, *column.cells) for word in text.split(" ")}
    widest_word = max(
        min(measure(word), longest_word) if breakable(word) else measure(word) for word in words
    )
    widest_cell = max(map(measure, {"n", *column.cells}))
    least = max(widest_word, widest_cell if column.numeric else min(widest_cell, prose))
    return Span(least, max(least, widest_cell, measure(column.name)))


def arrange(spans: Sequence[Span], keys: int, room: int, gap: int) -> list[Block]:
    """Blocks no wider than `room`, unless a single column is. Each repeats the first `keys` columns."""

    def fits(indices: Sequence[int]) -> bool:
        return sum(spans[i].least + gap for i in indices) - gap <= room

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
