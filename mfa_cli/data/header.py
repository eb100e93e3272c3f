"""This module finds the header of delimited text, and the separator between its fields.

They are those that bring out most of the columns that the spec asks for. A row of data must never pass for the
header, though counts can equal the names of numbered categories.
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple

from mfa_cli.data.files import TextFile
from mfa_cli.data.spelling import MISSING, is_number, number, quoted
from mfa_cli.data.table import DataTable

HEADER_LINES = 100
"""The header is among this many lines at the top."""
MAX_COLUMNS = 20_000
SAMPLE = 20
"""So many rows below a line show whether it fits them as their header."""

Wanted = Callable[[str], bool]
"""It says whether the spec has a use for a column of this name."""


@dataclass(frozen=True)
class Header:
    line: int
    """It is 0 where the spec gives the names."""
    separator: str
    fields: list[str]
    row_names: bool = False
    """R's write.table starts each row with a name, and gives that column no header cell."""

    @property
    def names(self) -> list[str]:
        names = [name.strip() for name in self.fields]
        if self.row_names:
            names.insert(0, "")
        return names[: _width(names)]


class _Score(NamedTuple):
    """This is the evidence that a line is the header, with the weightiest first."""

    wanted_columns: int
    is_plausible: bool
    """With no wanted column anywhere, the best guess at a header serves to name the nearest ones."""
    fits_most_rows: bool
    names_every_column: bool
    earliness: int
    fitting_rows: int


def evenly_spaced(lines: Iterable[str], separator: str) -> Iterable[str]:
    """Where white space parts the fields, turn tabs into spaces and drop it at the ends of each line."""
    if separator != " ":
        return lines
    return (line.replace("\t", " ").strip() + "\n" for line in lines)


def row_reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(evenly_spaced(lines, separator), delimiter=separator, skipinitialspace=True, strict=True)


def fits(row: list[str], width: int) -> bool:
    """Say whether a row has this many fields, apart from empty ones beyond them."""
    return len(row) >= width and not "".join(row[width:]).strip()


def given_header(file: TextFile, names: Sequence[str]) -> Header:
    """Return the header for a file that has none, with the separator that gives its rows a field for each name."""
    top = list(islice(file.lines(), HEADER_LINES))

    def evidence(separator: str) -> tuple[int, int, bool]:
        rows = [_split(line, separator) for line in top]
        whole = sum(fits(row, len(names)) for row in rows)
        parted = sum(len(row) > 1 for row in rows)
        # Commas and spaces also occur within values, so they yield to any other separator that does as well.
        return whole, parted, separator not in ", "

    return Header(0, max(file.separators, key=evidence), list(names))


def find_header(file: TextFile, wanted: Wanted) -> Header:
    top = list(islice(file.lines(), HEADER_LINES + SAMPLE))
    candidates = [each for separator in file.separators for each in _candidates(file, top, separator, wanted)]
    if not candidates:
        cause = f"found no header in the first {HEADER_LINES} lines"
        raise file.error(cause, "The file needs a row of column names, and the data below it.")
    score, header = max(candidates, key=lambda candidate: candidate[0])
    if not score.wanted_columns:
        _refuse_data_as_header(file, header, top[header.line :])
    _refuse_unordered_numbers(file, header, wanted)
    return header


def _candidates(file: TextFile, top: list[str], separator: str, wanted: Wanted) -> Iterator[tuple[_Score, Header]]:
    """Yield each line that could be the header under this separator, with its score."""
    by_line = {line: _split(text, separator) for line, text in enumerate(top, 1)}
    lines = [line for line, fields in by_line.items() if _width(fields)]
    rows = [by_line[line] for line in lines]
    for at, (line, fields) in enumerate(zip(lines, rows)):
        if line > HEADER_LINES:
            break
        if len(fields) > MAX_COLUMNS:
            cause = f"the row has {len(fields):,} fields, and the limit is {MAX_COLUMNS:,}"
            raise file.error(cause, "Save the data in long form, with a row for each count or trial.", line)
        asked = _asked(fields, wanted)
        if _are_numbers(asked) and any(_is_as_wide(row, fields) for row in rows[:at]):
            continue  # The table has begun above, so these are values.
        below = rows[at + 1 : at + 1 + SAMPLE]
        longer = [row for row in below if len(row) == len(fields) + 1]
        row_names = len(longer) > len(below) / 2 and any(row[-1].strip() for row in longer)
        width = _width(fields)
        fitting = len(longer) if row_names else sum(fits(row, width) for row in below)
        score = _Score(
            wanted_columns=len(set(asked)),
            is_plausible=bool(asked) or width > 1,
            fits_most_rows=fitting > len(below) / 2,
            names_every_column=not row_names,
            earliness=-line,
            fitting_rows=fitting,
        )
        yield score, Header(line, separator, fields, row_names)


def _split(line: str, separator: str) -> list[str]:
    """Return the fields of a line that may be the header, which NumPy's savetxt writes as a comment."""
    try:
        return next(row_reader([line.removeprefix("# ")], separator), [])
    except csv.Error:
        return []


def _width(fields: list[str]) -> int:
    """Count the fields, without empty ones at the end."""
    width = len(fields)
    while width and not fields[width - 1].strip():
        width -= 1
    return width


def _asked(fields: list[str], wanted: Wanted) -> list[str]:
    return [name for name in map(str.strip, fields) if name and wanted(name)]


def _are_numbers(texts: list[str]) -> bool:
    return bool(texts) and all(map(is_number, texts))


def _is_as_wide(row: list[str], other: list[str]) -> bool:
    """The first row may lack one field, as a header above R's row names does. One field alone is a title."""
    return max(_width(other) - 1, 2) <= _width(row) <= _width(other)


def _refuse_data_as_header(file: TextFile, header: Header, below: list[str]) -> None:
    """Stop if the best line has a number, or a value that recurs in its column, as a row of data has."""
    rows = [_split(line, header.separator) for line in below]
    others = [row for row in rows if row != header.fields]
    recurs = any(name and name == value for row in others for name, value in zip(header.fields, row))
    if recurs or any(map(is_number, header.fields)):
        cause = f"the file seems to have no header, as {quoted(header.separator.join(header.fields))} looks like data"
        names = ", ".join(f"name{at + 1}" for at in range(min(len(header.names), SAMPLE)))
        raise file.error(cause, f"Name all its columns in order under `data`: `header: [{names}]`.", header.line)


def _refuse_unordered_numbers(file: TextFile, header: Header, wanted: Wanted) -> None:
    """Columns that are named by numbers alone can be told from a row of counts only if the numbers ascend."""
    asked = _asked(header.fields, wanted)
    if _are_numbers(asked) and any(number(left) >= number(right) for left, right in pairwise(asked)):
        cause = f"the row {quoted(header.separator.join(header.fields))} could be data as well as the header"
        remedy = (
            "If it is data, name the columns with `header: [...]` under `data`. If it is the header, give the "
            "columns names that are no numbers: category 2 of tree 1 may be written 1_2."
        )
        raise file.error(cause, remedy, header.line)


def check_rows_above(file: TextFile, header: Header, table: DataTable) -> None:
    """A title may stand above the header, but a row of data there would be lost."""
    for line, text in zip(range(1, header.line), file.lines()):
        row = [field.strip() for field in _split(text, header.separator)]
        if not text.startswith("#") and fits(row, len(table.header)) and _resembles(row, table):
            cause = f"the row {quoted(text.strip())} looks like data, but stands above the header on line {header.line}"
            remedy = f"Move line {header.line} to the top of the file. If this row is no data, begin it with #."
            raise file.error(cause, remedy, line)


def _resembles(row: list[str], table: DataTable) -> bool:
    """Say whether the row has numbers in most columns of numbers or, if there are none, a value that recurs below."""
    given = {at: column for at, column in table.columns.items() if row[at].lower() not in MISSING}
    numeric = [at for at, column in given.items() if any(map(is_number, column.values[:SAMPLE]))]
    if numeric:
        return sum(is_number(row[at]) for at in numeric) > len(numeric) / 2
    return any(row[at] in column.values for at, column in given.items())


def check_row_names(file: TextFile, header: Header, table: DataTable) -> None:
    """A header that lacks a name for another reason than R's would shift every column."""
    cause = "each row has one field more than the header"
    if len(table.columns[0].values) < len(table):
        remedy = "Name every column. Decimal commas need semicolons or tabs between the fields."
        raise file.error(f"{cause}, and the first field is no row name, as it repeats", remedy, header.line)
    first_row = next(islice(file.lines(), table.lines[0] - 1, None))
    if not first_row.startswith('"'):
        table.warn(f"{cause}, so the first is read as R's row name. If it is not, name every column.")
