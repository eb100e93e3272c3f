"""multiTree's `.mdt` files, as a table in long form.

Each data set is a title and then lines of a category and its count. A line of `=` ends it.
"""

import re
from collections.abc import Iterator

import numpy as np

from mfa_cli.core.design import Tree, category_names
from mfa_cli.core.errors import Faults
from mfa_cli.data.source import Source
from mfa_cli.data.spelling import MISSING, Lookup, identifier_key, listed, quoted
from mfa_cli.data.table import MAX_FAULTS, Column, Table
from mfa_cli.data.wide import long_names

HEADER = ["participant", "title", "category", "count"]
NUMBERED = "categories are numbered"
"""The warning that numbers were read as positions says this."""

_RULE = re.compile(r"=+")

Line = tuple[int, str]


def read_mdt(source: Source, trees: tuple[Tree, ...]) -> Table:
    """Participants are named by their titles if those tell them apart, and else numbered."""
    names, faults = category_names(trees), Faults()
    # Numbers stand for places only in a model that gives no category a number as its name.
    places = [] if any(name.isdigit() for name in names) else [str(k + 1) for k in range(len(names))]
    lookup = Lookup([*names, *long_names(trees), *places])

    def category(text: str) -> int:
        found = {at % len(names) for at in lookup.all(text)}
        return found.pop() if len(found) == 1 else -1

    titles: list[str] = []
    rows: list[tuple[int, str]] = []
    by_place = False
    for lines in _datasets(source):
        entries = [(line, text, *_entry(text)) for line, text in lines]
        # A title may look like an entry, but then a later line has that category.
        opening, *others = (category(name) for _, _, name, _ in entries)
        titled = opening < 0 or opening in others
        titles.append(lines[0][1] if titled else "")
        counts: dict[int, tuple[int, str]] = {}
        for line, text, name, count in entries[titled:]:
            with faults.under():
                if not name:
                    remedy = "Write a category and its count, and a line of === between data sets."
                    raise source.error(f"{quoted(text)} is not a category and a count", remedy, line)
                if (k := category(name)) < 0:
                    remedy = f"Use the names {listed(names, 20)}, and a line of === between data sets."
                    raise source.error(f"the models have no category {quoted(name)}", remedy, line)
                if k in counts:
                    remedy = "Put a line of === between data sets."
                    raise source.error(f"category {quoted(name)} occurs twice in a data set", remedy, line)
                counts[k], by_place = (line, count), by_place or name in places
        if len(faults.found) >= MAX_FAULTS:
            break
        if not faults.found:
            with faults.under():
                _check_trees(source, trees, set(counts), lines[0][0])
        rows += [counts.get(k, (lines[0][0], "")) for k in range(len(names))]
    del faults.found[MAX_FAULTS:]
    faults.raise_any()
    if not rows:
        raise source.error("the file holds no data set", "Write a title, then a category and a count on each line.")

    apart = len(set(map(identifier_key, titles)) - MISSING) == len(titles)
    people = titles if apart else [str(at + 1) for at in range(len(titles))]
    texts = [
        [name for name in people for _ in names],
        [title for title in titles for _ in names],
        names * len(titles),
        [count for _, count in rows],
    ]
    columns = dict(enumerate(map(Column.of, HEADER, texts)))
    table = Table(source.file, 1, HEADER, columns, np.array([line for line, _ in rows]), np.arange(len(rows)) + 1)
    if by_place:
        table.warn(f"{NUMBERED}, and are read in the models' order: {listed(names, 30)}.")
    return table


def _datasets(source: Source) -> Iterator[list[Line]]:
    lines: list[Line] = []
    for line, text in enumerate(map(str.strip, source.lines()), 1):
        if _RULE.fullmatch(text):
            yield from [lines] if lines else []
            lines = []
        elif text:
            lines.append((line, text))
    yield from [lines] if lines else []


def _entry(text: str) -> tuple[str, str]:
    """The category and the count. The category is empty if the line has one word."""
    *name, count = text.split()
    return " ".join(name), count


def _check_trees(source: Source, trees: tuple[Tree, ...], given: set[int], line: int) -> None:
    names, start = category_names(trees), 0
    for tree in trees:
        own = range(start, start := start + len(tree.categories))
        if given.intersection(own) and (lacking := [names[k] for k in own if k not in given]):
            cause = f"the data set lacks {listed(lacking)}, but has other categories of tree '{tree.name}'"
            raise source.error(cause, "Add a line for each, with 0 if the response was never given.", line)
