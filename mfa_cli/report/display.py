"""Turn a table into the text that the terminal, Markdown, LaTeX and HTML all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Section, Table
from mfa_cli.core.precision import decimals
from mfa_cli.report.labels import visible
from mfa_cli.report.numbers import format_numbers

LONGEST_NAME = 32
"""Text that is longer than this counts as prose."""


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    numeric: bool
    """This is true if every cell is empty or comes from the number formatter."""

    @cached_property
    def prose(self) -> bool:
        """Tell whether the column holds sentences or long names, which have to wrap."""
        return not self.numeric and any(len(cell) > LONGEST_NAME for cell in self.cells)


@dataclass(frozen=True)
class Display:
    title: str
    columns: list[Column]
    notes: list[str]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns)))


def shown_tables(section: Section) -> list[Table]:
    return [table for table in section.tables if table.role in ("main", "view")]


def display(table: Table, limit: int | None = None) -> Display:
    """Format a table without its hidden and empty columns, and without the rows beyond `limit`."""
    table = table.rounded()
    columns = []
    for name, values in table.columns.items():
        if name not in table.hidden and not all(map(_is_empty, values)):
            columns.append(_column(name, python_values(values[:limit]), table.errors_of(name)[:limit]))

    notes = [visible(note) for note in table.notes]
    if not columns:
        notes.insert(0, "No rows.")
    elif limit is not None and len(table) > limit:
        # A view has no file of its own.
        where = "the CSV files of this analysis" if table.role == "view" else f"{visible(table.name)}.csv"
        notes.insert(0, f"First {limit} of {len(table):,} rows; all are in {where}.")
    return Display(visible(table.title), columns, notes)


def python_values(values: Sequence[Any] | Array) -> list[Any]:
    """Return the values with Python's own types in place of NumPy's."""
    if isinstance(values, np.ndarray) and values.dtype != object:
        return list(values.tolist())
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def _column(name: str, values: list[Any], errors: Array) -> Column:
    """Format the numbers together, so that they share their decimals, and every other value by itself."""
    is_number = np.array([_is_number(value) for value in values], bool)
    numbers = [value for value in values if _is_number(value)]
    supported = decimals(np.array(numbers, float), errors[is_number])
    formatted = iter(format_numbers(name, numbers, supported.tolist()))
    cells = [next(formatted) if _is_number(value) else _text(value) for value in values]
    numeric = all(_is_number(value) or _is_empty(value) for value in values)
    return Column(visible(name), cells, numeric)


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value
    is_nan = value != value
    return value is None or is_nan


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and not _is_empty(value)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if _is_empty(value) else visible(value)
