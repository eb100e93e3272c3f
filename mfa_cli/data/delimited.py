"""This module reads delimited text as a table.

pandas pads a short row in silence and knows no line numbers. So the rows are checked first, and pandas gets only
those that are whole.
"""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, islice

import numpy as np
import pandas as pd

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import Fault, InputError
from mfa_cli.data.files import TextFile
from mfa_cli.data.header import (
    Header,
    Wanted,
    check_row_names,
    check_rows_above,
    evenly_spaced,
    find_header,
    fits,
    given_header,
    row_reader,
)
from mfa_cli.data.spelling import counted, is_number, quoted
from mfa_cli.data.table import MAX_FAULTS, DataTable, TextColumn

_CLOSING_LINE = re.compile(r"\W*(end[ _]of[ _](file|data|experiment|session|log)|eof|\x1a)\W*", re.IGNORECASE)
"""Only these words close a file, since any other short line may be a row that was cut off."""
_LINE_WITH_ESCAPE = re.compile(rb'^.*\\".*', re.MULTILINE)
_GUARDED = ("'=", "'+", "'-", "'@")
"""An apostrophe keeps a spreadsheet from running a cell that starts so. Our own files have it."""


@dataclass(frozen=True)
class _WholeRows:
    starts: Array
    """Each row begins on this line."""
    is_data: bytearray
    """It marks each line below the header that belongs to a row."""


def read_table(file: TextFile, wanted: Wanted, names: Sequence[str] = ()) -> DataTable:
    """Read the `wanted` columns. `names` stand in for the header of a file that has none."""
    wanted = cache(wanted)
    try:
        return _read(file, wanted, names)
    except InputError as as_written:
        # R writes a quote within quotes as \". That reading comes second, since a Windows path may end so too.
        content = _LINE_WITH_ESCAPE.sub(_with_doubled_quotes, file.content)
        if content == file.content:
            raise
        try:
            return _read(replace(file, content=content), wanted, names)
        except InputError as unescaped:
            # The reading that got further is the right one.
            raise max(as_written, unescaped, key=lambda error: error.faults[0].line or 0) from None


def _with_doubled_quotes(line: re.Match[bytes]) -> bytes:
    """Undo R's escapes, unless that leaves a quote open, which would swallow the rows below."""
    doubled = line[0].replace(b'\\"', b'""')
    return line[0] if doubled.count(b'"') % 2 else doubled


def _read(file: TextFile, wanted: Wanted, names: Sequence[str]) -> DataTable:
    header = given_header(file, names) if names else find_header(file, wanted)
    rows = _whole_rows(file, header)
    places = {at for at, name in enumerate(header.names) if wanted(name)}
    if header.row_names:
        places.add(0)
    columns = _columns(file, header, rows, sorted(places))
    table = DataTable.of_file(file.path, header.line or None, header.names, columns, rows.starts)
    if header.row_names:
        check_row_names(file, header, table)
    check_rows_above(file, header, table)
    return table


def _whole_rows(file: TextFile, header: Header) -> _WholeRows:
    """Find the rows of data. Raise InputError for those with too few or too many fields."""
    reader = row_reader(islice(file.lines(), header.line, None), header.separator)
    width = len(header.names)
    # Files that are joined end to end repeat their header, but a header of numbers may equal a row of counts.
    may_repeat = any(name and not is_number(name) for name in header.fields)
    is_data = bytearray(b"\1") * (file.content.count(b"\n") + 1)
    starts: list[int] = []
    faults: list[Fault] = []
    end = 0
    try:
        for row in reader:
            start = end
            end = reader.line_num
            text = " ".join(row).strip()
            is_filler = not text or _CLOSING_LINE.fullmatch(text) or (may_repeat and row == header.fields)
            if not starts and not header.line and text.startswith("# "):
                is_filler = True  # Without a header, nothing else tells a note at the top from the data.
            if not is_filler and (len(row) == width or fits(row, width)):
                starts.append(start)
                continue
            is_data[start:end] = bytes(end - start)
            if not is_filler and not row[0].startswith("#"):
                faults.append(_ragged(file, header, row, header.line + start + 1))
            if len(faults) == MAX_FAULTS:
                break
    except csv.Error as error:
        cause = f"cannot split the row into fields: {error}"
        remedy = "Close each quote at the end of its field, and double any quote inside the field."
        faults.append(Fault(cause, remedy, file=file.path, line=header.line + end + 1))
    if faults:
        raise InputError(*faults)
    if not starts:
        raise file.error("there are no rows below the header", "Check that the file is whole.", header.line or None)
    return _WholeRows(np.array(starts) + header.line + 1, is_data)


def _ragged(file: TextFile, header: Header, row: list[str], line: int) -> Fault:
    width = len(header.names)
    origin = f"the header on line {header.line}" if header.line else "`header`"
    shown = quoted(header.separator.join(row))
    cause = f"the row {shown} has {counted(len(row), 'field')}, but {origin} calls for {width}"
    if len(row) < width:
        remedy = "Write NA for a missing value, and begin a note with #."
    else:
        remedy = f"Name every column, and put quotes around a value that holds a {header.separator!r}."
    return Fault(cause, remedy, file=file.path, line=line)


def _columns(file: TextFile, header: Header, rows: _WholeRows, places: list[int]) -> dict[int, TextColumn]:
    """Return the columns at these places of the header."""
    if not places:
        return {}
    lines = compress(islice(file.lines(), header.line, None), rows.is_data)
    buffer = io.BytesIO()
    buffer.writelines(map(str.encode, evenly_spaced(lines, header.separator)))
    buffer.seek(0)
    frame = pd.read_csv(
        buffer,
        sep=header.separator,
        header=None,
        usecols=places,
        dtype=object,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    names = header.names
    return {at: _text_column(names[at], frame.pop(at)) for at in places}


def _text_column(name: str, fields: pd.Series) -> TextColumn:
    codes, written = pd.factorize(fields.to_numpy())
    stripped = map(str.strip, written)
    texts = [text[1:] if text.startswith(_GUARDED) else text for text in stripped]
    if texts == written.tolist():
        return TextColumn(name, texts, codes)
    return TextColumn.of(name, texts).at(codes)
