"""From delimited text to a table.

The header and the separator are those that bring out most of the columns that the spec asks for. A row of
data must never pass for the header, though counts can equal the names of numbered categories.
"""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, islice, pairwise
from math import isnan
from operator import itemgetter
from typing import Any

import numpy as np

from mfa_cli.core.errors import Fault, InputError
from mfa_cli.data.source import Source
from mfa_cli.data.spelling import MISSING, counted, number, quoted
from mfa_cli.data.table import MAX_FAULTS, Column, Table

SEPARATORS = ",;\t| "
HEADER_LINES = 100
"""The header is among this many lines at the top."""
MAX_COLUMNS = 20_000
_SAMPLE = 20
_CHUNK = 500
"""Rows held as lists at one time: few, so that they stay in the processor's cache."""


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    fields: list[str]
    row_names: bool
    """R's write.table starts each row with a name, and gives that column no header cell."""

    @property
    def names(self) -> list[str]:
        names = [""] * self.row_names + [name.strip() for name in self.fields]
        return names[: _filled(names)]


def read_table(source: Source, wanted: Callable[[str], bool]) -> Table:
    """Only `wanted` columns are held in memory."""
    header = _find_header(source, cache(wanted))
    names = header.names
    kept = [at for at, name in enumerate(names) if wanted(name) or (header.row_names and not at)]
    places: dict[int, dict[str, int]] = {at: defaultdict(count().__next__) for at in kept}
    codes: dict[int, list[int]] = {at: [] for at in kept}
    lines: list[int] = []
    rows = _rows(source, header, lines)
    while chunk := list(islice(rows, _CHUNK)):
        for at in kept:
            codes[at] += map(places[at].__getitem__, map(str.strip, map(itemgetter(at), chunk)))
    if not lines:
        raise source.error("there are no rows below the header", "Check that the file is whole.", header.line)
    columns = {at: Column(names[at], _unguarded(places.pop(at)), np.array(codes.pop(at), np.int32)) for at in kept}
    table = Table(source.file, header.line, names, columns, np.array(lines), np.arange(1, len(lines) + 1))
    if header.row_names:
        _check_row_names(table, source, header)
    _check_numbered_header(source, header, wanted)
    _check_rows_above(table, source, header)
    return table


def _unguarded(texts: Iterable[str]) -> list[str]:
    """Without the apostrophe that keeps a spreadsheet from running a cell, as our own files have it."""
    return [text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text for text in texts]


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _filled(fields: list[str]) -> int:
    """The number of fields, without empty ones at the end."""
    return next((at for at in range(len(fields), 0, -1) if fields[at - 1].strip()), 0)


def _split(line: str, separator: str) -> list[str]:
    """The fields of a line that may be the header, which NumPy's savetxt writes as a comment."""
    try:
        return next(_reader([line.removeprefix("# ")], separator), [])
    except csv.Error:
        return []


def _find_header(source: Source, wanted: Callable[[str], bool]) -> _Header:
    top = list(islice(source.lines(), HEADER_LINES + _SAMPLE))
    best: tuple[tuple[float, ...], _Header] | None = None
    for separator in SEPARATORS:
        rows = [(at, row) for at, line in enumerate(top, 1) if _filled(row := _split(line, separator))]
        for index, (line, fields) in enumerate(rows):
            if line > HEADER_LINES:
                break
            if len(fields) > MAX_COLUMNS:
                cause = f"the row has {len(fields):,} fields, and the limit is {MAX_COLUMNS:,}"
                raise source.error(cause, "Save the data in long form, with a row for each count or trial.", line)
            below = [row for _, row in rows[index + 1 : index + 1 + _SAMPLE]]
            longer = [row for row in below if len(row) == len(fields) + 1]
            row_names = 2 * len(longer) > len(below) and any(row[-1].strip() for row in longer)
            fitting = len(longer) if row_names else sum(_fits(row, _filled(fields)) for row in below)
            asked = _asked(fields, wanted)
            if _are_numbers(asked) and any(_is_as_wide(row, fields) for _, row in rows[:index]):
                continue  # the table has begun above, so these are values
            found = len(set(asked))
            # With no wanted column anywhere, the best guess at a header serves to name the nearest ones.
            plausible = found > 0 or _filled(fields) > 1
            score = (found, plausible, fitting / max(len(below), 1) > 0.5, not row_names, -line, fitting)
            if best is None or score > best[0]:
                best = score, _Header(line, separator, fields, row_names)
    if best is None:
        raise source.error(
            f"found no header in the first {HEADER_LINES} lines",
            "The file needs a row of column names, and the data below it.",
        )
    return best[1]


def _asked(fields: list[str], wanted: Callable[[str], bool]) -> list[str]:
    return [name for name in map(str.strip, fields) if name and wanted(name)]


def _are_numbers(texts: list[str]) -> bool:
    return bool(texts) and not any(isnan(number(text)) for text in texts)


def _is_as_wide(row: list[str], other: list[str]) -> bool:
    """The first row may lack one field, as a header above R's row names does. One field alone is a title."""
    return max(_filled(other) - 1, 2) <= _filled(row) <= _filled(other)


def _check_numbered_header(source: Source, header: _Header, wanted: Callable[[str], bool]) -> None:
    """Columns that are named by numbers alone can be told from a row of counts only if the numbers ascend."""
    asked = _asked(header.fields, wanted)
    if _are_numbers(asked) and any(number(left) >= number(right) for left, right in pairwise(asked)):
        cause = f"the row {quoted(header.separator.join(header.fields))} could be data as well as the header"
        remedy = (
            "If it is data, add a line of column names above it. If it is the header, give the columns names "
            "that are no numbers: category 2 of tree 1 may be written 1_2."
        )
        raise source.error(cause, remedy, header.line)


def _check_rows_above(table: Table, source: Source, header: _Header) -> None:
    """A title may stand above the header, but a row of data there would be lost."""
    width = len(table.header)
    for line, text in enumerate(islice(source.lines(), header.line - 1), 1):
        row = [field.strip() for field in _split(text, header.separator)]
        if not text.startswith("#") and _fits(row, width) and _resembles(row, table):
            cause = f"the row {quoted(text.strip())} looks like data, but stands above the header on line {header.line}"
            remedy = f"Move line {header.line} to the top of the file. If this row is no data, begin it with #."
            raise source.error(cause, remedy, line)


def _resembles(row: list[str], table: Table) -> bool:
    """Whether the row has numbers in most columns of numbers or, if there are none, a value that recurs below."""
    given = {at: column for at, column in table.columns.items() if row[at].lower() not in MISSING}
    numeric = [at for at, column in given.items() if not all(isnan(number(text)) for text in column.values[:_SAMPLE])]
    if numeric:
        return 2 * sum(not isnan(number(row[at])) for at in numeric) > len(numeric)
    return any(row[at] in column.values for at, column in given.items())


def _fits(row: list[str], width: int) -> bool:
    return len(row) >= width and not "".join(row[width:]).strip()


def _rows(source: Source, header: _Header, lines: list[int]) -> Iterator[list[str]]:
    """The rows of data. The line of each is added to `lines`."""
    reader = _reader(islice(source.lines(), header.line, None), header.separator)
    width, end = len(header.names), header.line
    faults: list[Fault] = []
    # Files that are joined end to end repeat their header, but a header of numbers may equal a row of counts.
    repeat = header.fields if any(name and isnan(number(name)) for name in header.fields) else None
    try:
        for row in reader:
            line, end = end + 1, header.line + reader.line_num
            if not "".join(row).strip() or row == repeat:
                continue
            if len(row) == width or _fits(row, width):
                lines.append(line)
                yield row
            elif not row[0].startswith("#"):
                faults.append(_ragged(source, header, row, line))
                if len(faults) == MAX_FAULTS:
                    break
    except csv.Error as error:
        remedy = "Close each quote at the end of its field, and double any quote inside the field."
        faults.append(Fault(f"cannot split the row into fields: {error}", remedy, (), source.file, end + 1))
    if faults:
        raise InputError(*faults)


def _ragged(source: Source, header: _Header, row: list[str], line: int) -> Fault:
    width = len(header.names)
    cause = (
        f"the row {quoted(header.separator.join(row))} has {counted(len(row), 'field')}, "
        f"but the header on line {header.line} calls for {width}"
    )
    if len(row) < width:
        return Fault(cause, "Write NA for a missing value, and remove notes.", file=source.file, line=line)
    remedy = f"Name every column, and put quotes around a value that holds a {header.separator!r}."
    return Fault(cause, remedy, file=source.file, line=line)


def _check_row_names(table: Table, source: Source, header: _Header) -> None:
    """A header that lacks a name for another reason would shift every column."""
    cause = "each row has one field more than the header"
    if len(table.columns[0].values) < len(table):
        remedy = "Name every column. Decimal commas need semicolons or tabs between the fields."
        raise source.error(f"{cause}, and the first field is no row name, as it repeats", remedy, header.line)
    if not next(islice(source.lines(), table.lines[0] - 1, None)).startswith('"'):
        table.warn(f"{cause}, so the first is read as R's row name. If it is not, name every column.")
