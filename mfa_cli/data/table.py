"""This module holds rows of data as columns of text, with the file and line that each row came from."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import Fault, InputError, nearest
from mfa_cli.data.spelling import (
    LONGEST_QUOTE,
    NO_RESPONSE,
    NOT_FOUND,
    Lookup,
    counted,
    header_key,
    listed,
    number,
    quoted,
)

MAX_FAULTS = 5
"""So many faults of one kind are reported."""

_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SEVERAL_VALUES = re.compile(r"\[.+,.+\]")


@dataclass(frozen=True)
class TextColumn:
    """Each distinct text is held, and interpreted, once."""

    name: str
    values: list[str]
    codes: Array
    """Each row has a place in `values`."""

    @classmethod
    def of(cls, name: str, texts: Iterable[str]) -> "TextColumn":
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(text, len(places)) for text in texts], int)
        return cls(name, list(places), codes)

    @classmethod
    def constant(cls, name: str, text: str, rows: int) -> "TextColumn":
        return cls(name, [text], np.zeros(rows, int))

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes[row]]

    def map(self, function: Callable[[str], Any], dtype: type = int) -> Array:
        """Return the function's value in each row."""
        return np.fromiter(map(function, self.values), dtype, len(self.values))[self.codes]

    def among(self, words: Collection[str]) -> Array:
        """Mark the rows that hold one of these lower-case words."""
        return self.map(lambda text: text.lower() in words, bool)

    @cached_property
    def numbers(self) -> Array:
        """They are NaN where the text is no number."""
        return self.map(number, float)

    def at(self, rows: Array) -> "TextColumn":
        """Return these rows, with all the values."""
        return replace(self, codes=self.codes[rows])

    def take(self, rows: Array) -> "TextColumn":
        """Return these rows, with only the values that they hold, in the same order as before."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        new_place = np.cumsum(used) - 1
        return TextColumn(self.name, list(compress(self.values, used.tolist())), new_place[codes])


@dataclass(frozen=True)
class DataTable:
    file: str
    """Messages about the whole table name this file, or this pattern of files."""
    header_line: int | None
    header: list[str]
    """It names every column, also those that nothing needs and that `columns` leaves out."""
    columns: dict[int, TextColumn]
    """The keys are places in the header."""
    paths: TextColumn
    """Each row comes from this file."""
    lines: Array
    ordinals: Array
    """Each row has a number from 1, which it keeps when others are left out."""
    warnings: list[str] = field(default_factory=list)
    """They are shared with every table that is made from this one."""

    @classmethod
    def of_file(
        cls, path: str, header_line: int | None, header: list[str], columns: dict[int, TextColumn], lines: Array
    ) -> "DataTable":
        paths = TextColumn.constant("", path, len(lines))
        return cls(path, header_line, header, columns, paths, lines, np.arange(1, len(lines) + 1))

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.header, header_key)

    def __contains__(self, name: str) -> bool:
        return bool(self.lookup.all(name))

    def __getitem__(self, name: str) -> TextColumn:
        self.require([name])
        return self.columns[self.lookup(name)]

    def require(self, names: Iterable[str], hint: str = "") -> None:
        """Raise a fault for each name that is not that of exactly one column."""
        unclear = [name for name in dict.fromkeys(names) if self.lookup(name) == NOT_FOUND]
        faults = []
        for name in unclear[: 2 * MAX_FAULTS]:
            alike = [self.header[at] for at in self.lookup.all(name)]
            if alike:
                cause = f"more than one column could be {quoted(name)}: {listed(alike)}"
                remedy = "Give each column a name of its own."
            else:
                cause = f"there is no column {quoted(name)}"
                choices = [each[:LONGEST_QUOTE] for each in self.header if each]
                remedy = f"{nearest(name, choices)} {hint}".strip()
            faults.append(Fault(cause, remedy, file=self.paths.values[0], line=self.header_line))
        if faults:
            raise InputError(*faults)

    def with_column(self, column: TextColumn, at: int | None = None) -> "DataTable":
        """Put a column in place of the one `at`, or else add it."""
        if at is not None:
            return replace(self, columns=self.columns | {at: column})
        return replace(self, header=[*self.header, column.name], columns=self.columns | {len(self.header): column})

    def take(self, keep: Array) -> "DataTable":
        """Return the rows that are marked."""
        if keep.all():
            return self
        columns = {at: column.take(keep) for at, column in self.columns.items()}
        paths = self.paths.at(keep)
        return replace(self, columns=columns, paths=paths, lines=self.lines[keep], ordinals=self.ordinals[keep])

    def fault(self, cause: str, remedy: str, row: int | None = None) -> Fault:
        if row is None:
            return Fault(cause, remedy, file=self.file)
        return Fault(cause, remedy, file=self.paths[row], line=int(self.lines[row]))

    def error(self, cause: str, remedy: str, row: int | None = None) -> InputError:
        return InputError(self.fault(cause, remedy, row))

    def refuse(self, column: TextColumn, bad: Array, cause: str, remedy: str | Callable[[str], str]) -> None:
        """Raise a fault for each of the first few values that the `bad` rows hold, if there are any."""
        if not bad.any():
            return
        rows = np.flatnonzero(bad)
        values = distinct(column.codes[rows])
        faults = []
        for row, copies in zip(rows[values.first_row[:MAX_FAULTS]], np.bincount(values.of_row)):
            text = column[row]
            found = f"holds {quoted(text)}" if text else "is blank"
            if copies > 1:
                found += f" (and in {counted(copies - 1, 'more row')})"
            advice = remedy if isinstance(remedy, str) else remedy(text)
            faults.append(self.fault(f"column {quoted(column.name)} {found}: {cause}", advice, row))
        unreported = len(values.first_row) - MAX_FAULTS
        if unreported > 0:
            faults.append(
                self.fault(f"column {quoted(column.name)} holds {counted(unreported, 'more such value')}", "")
            )
        raise InputError(*faults)

    def place(self, row: int) -> str:
        """Say where a row is, for a warning."""
        line = f"line {self.lines[row]}"
        return line if self.paths[row] == self.file else f"{line} of {self.paths[row]}"

    def warn(self, text: str) -> None:
        self.warnings.append(f"{self.file}: {text}")

    def warn_of(self, rows: Array, noun: str, text: str, advice: str = "") -> None:
        """Report how many rows are marked, if any are. The `text` has `{}` in place of their count."""
        if rows.any():
            some = text.replace("{}", counted(int(rows.sum()), noun), 1)
            self.warn(f"{some} (first on {self.place(int(rows.argmax()))}). {advice}".strip())

    def numbers(self, column: TextColumn) -> Array:
        """Return the column's numbers, with NaN where one is missing. Any other text is a fault."""
        unread = np.isnan(column.numbers)
        if unread.any():
            words = unread & ~column.among(NO_RESPONSE)
            self.refuse(column, words, "not a number", lambda text: _remedy_for_no_number(column, text))
        self.check_marks([column])
        return column.numbers

    def check_marks(self, columns: Sequence[TextColumn]) -> None:
        """Refuse `1,234` beside numbers such as `601`, unless a number shows that the mark is decimal."""
        values = [text for column in columns for text in column.values]
        for mark in ".,":
            marked = [text for text in values if mark in text and text != mark]
            if not marked or not all(map(_GROUPED.fullmatch, marked)):
                continue
            if all(mark in text or text.lower() in NO_RESPONSE for text in values):
                continue
            cause = f"the '{mark}' may be a decimal mark or a thousands separator"
            remedy = "Save the file without thousands separators, or with decimals in every row."
            for column in columns:
                self.refuse(column, column.among(set(marked)), cause, remedy)


def _remedy_for_no_number(column: TextColumn, text: str) -> str:
    if _SEVERAL_VALUES.fullmatch(text):
        return (
            "It is a list of several values, and a trial has one. Keep the one that counts (in PsychoPy, store "
            f"the first key or the last). {advise_missing(column, text)}"
        )
    return f"Write a plain number, without unit or thousands separator. {advise_missing(column, text)}"


def advise_missing(column: TextColumn, text: str) -> str:
    """Return the remedy for a code that may stand for no value."""
    return f"If it stands for no value, add `missing: {{{column.name}: {quoted(text)}}}` under `data`."


def where_not(column: TextColumn, text: str) -> str:
    """Return the condition that leaves out the rows with this text."""
    return f'`where: {column.name} != "{text}"`' if column.name.isidentifier() else "`where`"


class Groups(NamedTuple):
    """Groups of rows are numbered in order of first appearance."""

    of_row: Array
    first_row: Array


def distinct(codes: Array) -> Groups:
    """Group the rows that have the same code."""
    _, first_row, sorted_group = np.unique(codes, return_index=True, return_inverse=True)
    by_appearance = np.argsort(first_row)
    return Groups(np.argsort(by_appearance)[sorted_group], first_row[by_appearance])


def combinations(columns: Sequence[TextColumn], rows: int) -> Groups:
    """Group the rows that agree in all these columns."""
    groups = Groups(np.zeros(rows, np.int64), np.zeros(1, int))
    for column in columns:
        groups = distinct(groups.of_row * len(column.values) + column.codes)
    return groups
