"""A file's rows as columns of text, with the line that each row came from."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import Fault, InputError, nearest
from mfa_cli.data.spelling import NO_RESPONSE, Lookup, counted, header_key, listed, number, quoted

MAX_FAULTS = 5
"""Of one kind."""

_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True)
class Column:
    """Each distinct text is held, and interpreted, once."""

    name: str
    values: list[str]
    codes: Array
    """(rows,): places in `values`."""

    @classmethod
    def of(cls, name: str, texts: Iterable[str]) -> "Column":
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(text, len(places)) for text in texts], int)
        return cls(name, list(places), codes)

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes[row]]

    def map(self, function: Callable[[str], Any], dtype: type = int) -> Array:
        """The function's value in each row."""
        return np.fromiter(map(function, self.values), dtype, len(self.values))[self.codes]

    def among(self, words: Collection[str]) -> Array:
        return self.map(lambda text: text.lower() in words, bool)

    @cached_property
    def numbers(self) -> Array:
        """NaN where the text is no number."""
        return self.map(number, float)

    def take(self, rows: Array) -> "Column":
        """These rows alone, and only the values that they hold, in the same order as before."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        return Column(self.name, list(compress(self.values, used.tolist())), (np.cumsum(used) - 1)[codes])


@dataclass(frozen=True)
class Table:
    file: str
    header_line: int
    header: list[str]
    """Every column's name, also of those that nothing needs and that `columns` leaves out."""
    columns: dict[int, Column]
    """By place in the header."""
    lines: Array
    ordinals: Array
    """Each row's number from 1, which it keeps when others are left out."""
    warnings: list[str] = field(default_factory=list)
    """Shared with every table that is made from this one."""

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.header, header_key)

    def __contains__(self, name: str) -> bool:
        return bool(self.lookup.all(name))

    def __getitem__(self, name: str) -> Column:
        self.require([name])
        return self.columns[self.lookup(name)]

    def require(self, names: Iterable[str], hint: str = "") -> None:
        """Raise a fault for each name that is not that of exactly one column."""
        faults = []
        for name in [name for name in dict.fromkeys(names) if self.lookup(name) < 0][: 2 * MAX_FAULTS]:
            if alike := [self.header[at] for at in self.lookup.all(name)]:
                cause = f"more than one column could be {quoted(name)}: {listed(alike)}"
                remedy = "Give each column a name of its own."
            else:
                cause = f"there is no column {quoted(name)}"
                remedy = f"{nearest(name, (each[:40] for each in self.header if each))} {hint}".strip()
            faults.append(Fault(cause, remedy, file=self.file, line=self.header_line))
        if faults:
            raise InputError(*faults)

    def with_column(self, column: Column, at: int | None = None) -> "Table":
        """With this column in place of the one `at`, or else added."""
        if at is None:
            at, header = len(self.header), [*self.header, column.name]
            return replace(self, header=header, columns=self.columns | {at: column})
        return replace(self, columns=self.columns | {at: column})

    def take(self, keep: Array) -> "Table":
        if keep.all():
            return self
        columns = {at: column.take(keep) for at, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[keep], ordinals=self.ordinals[keep])

    def error(self, cause: str, remedy: str, row: int | None = None) -> InputError:
        line = None if row is None else int(self.lines[row])
        return InputError(Fault(cause, remedy, file=self.file, line=line))

    def refuse(self, column: Column, bad: Array, cause: str, remedy: str | Callable[[str], str]) -> None:
        """Raise a fault for each of the first few values that the `bad` rows hold, if there are any."""
        if not bad.any():
            return
        rows = np.flatnonzero(bad)
        kinds, first = distinct(column.codes[rows])
        faults = []
        for row, times in zip(rows[first[:MAX_FAULTS]], np.bincount(kinds)):
            text = column[row]
            found = f"holds {quoted(text)}" if text else "is blank"
            again = f" (and in {counted(times - 1, 'more row')})" if times > 1 else ""
            advice = remedy if isinstance(remedy, str) else remedy(text)
            whole = f"column {quoted(column.name)} {found}{again}: {cause}"
            faults.append(Fault(whole, advice, file=self.file, line=int(self.lines[row])))
        if (more := len(first) - MAX_FAULTS) > 0:
            faults.append(
                Fault(f"column {quoted(column.name)} holds {counted(more, 'more such value')}", file=self.file)
            )
        raise InputError(*faults)

    def warn(self, text: str) -> None:
        self.warnings.append(f"{self.file}: {text}")

    def warn_of(self, rows: Array, noun: str, text: str, advice: str = "") -> None:
        """Report how many rows are flagged, if any are. The `text` has `{}` in place of their count."""
        if rows.any():
            some = text.replace("{}", counted(int(rows.sum()), noun), 1)
            self.warn(f"{some} (first on line {self.lines[rows.argmax()]}). {advice}".strip())

    def numbers(self, column: Column) -> Array:
        """The column's numbers, with NaN where one is missing. Any other text is a fault."""
        if (unread := np.isnan(column.numbers)).any():
            self.refuse(
                column,
                unread & ~column.among(NO_RESPONSE),
                "not a number",
                lambda text: f"Write a plain number, without unit or thousands separator. {declare(column, text)}",
            )
        self.check_marks([column])
        return column.numbers

    def check_marks(self, columns: Sequence[Column]) -> None:
        """Refuse `1,234` beside numbers such as `601`, unless a number shows that the mark is decimal."""
        values = [text for column in columns for text in column.values]
        for mark in ".,":
            marked = [text for text in values if mark in text and text != mark]
            if not marked or not all(map(_GROUPED.fullmatch, marked)):
                continue
            if any(mark not in text and text.lower() not in NO_RESPONSE for text in values):
                for column in columns:
                    self.refuse(
                        column,
                        column.among(set(marked)),
                        f"the '{mark}' may be a decimal mark or a thousands separator",
                        "Save the file without thousands separators, or with decimals in every row.",
                    )


def declare(column: Column, text: str) -> str:
    """The remedy for a code that may stand for no value."""
    return f"If it stands for no value, add `missing: {{{column.name}: {quoted(text)}}}` under `data`."


def exclude(column: Column, text: str) -> str:
    """The condition that leaves out the rows with this text."""
    return f'`where: {column.name} != "{text}"`' if column.name.isidentifier() else "`where`"


def distinct(codes: Array) -> tuple[Array, Array]:
    """Number the distinct codes in order of first appearance. Also returns the first row of each."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[inverse], first[order]
