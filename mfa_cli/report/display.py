"""A table as the text that the terminal, Markdown, LaTeX and HTML all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Section, Table
from mfa_cli.report.labels import visible
from mfa_cli.report.numbers import format_numbers

IDENTIFIERS = ("participant", "trials", "dataset")
"""Columns that say what a row is about although they may hold numbers."""


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    numeric: bool
    """Every cell is empty or comes from the number formatter."""

    @property
    def prose(self) -> bool:
        """Holds sentences or long names, which have to wrap."""
        return not self.numeric and max(map(len, self.cells), default=0) > 32


@dataclass(frozen=True)
class Display:
    title: str
    columns: list[Column]
    notes: list[str]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns)))

    @property
    def keys(self) -> int:
        """How many leading columns identify a row."""
        measures = (i for i, c in enumerate(self.columns) if c.numeric and c.name not in IDENTIFIERS)
        return max(1, next(measures, 1))


def shown_tables(section: Section) -> list[Table]:
    return [table for table in section.tables if table.role in ("main", "view")]


def display(table: Table, limit: int | None = None) -> Display:
    """Leave out hidden and empty columns, and rows beyond `limit`."""
    columns = [
        _column(name, plain(values[:limit]))
        for name, values in table.columns.items()
        if name not in table.hidden and not all(map(_is_empty, values))
    ]
    notes = [visible(note) for note in table.notes]
    if not columns:
        notes.insert(0, "No rows.")
    elif limit is not None and len(table) > limit:
        # A view has no file of its own.
        where = "the CSV files of this analysis" if table.role == "view" else f"{visible(table.name)}.csv"
        notes.insert(0, f"First {limit} of {len(table):,} rows; all are in {where}.")
    return Display(visible(table.title), columns, notes)


def plain(values: Sequence[Any] | Array) -> list[Any]:
    """Python's own types in place of NumPy's."""
    if isinstance(values, np.ndarray) and values.dtype != object:
        return list(values.tolist())
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def _is_empty(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value)


def _column(name: str, values: list[Any]) -> Column:
    numbers = {
        i: value
        for i, value in enumerate(values)
        if isinstance(value, int | float) and not isinstance(value, bool) and not _is_empty(value)
    }
    formatted = dict(zip(numbers, format_numbers(name, list(numbers.values()))))
    cells = [formatted.get(i) or _words(value) for i, value in enumerate(values)]
    return Column(visible(name), cells, len(numbers) == sum(map(bool, cells)))


def _words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if _is_empty(value) else visible(value)
