"""The regression check: tables just computed, against those stored in a folder."""

import csv
import io
from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfa_cli.core.errors import refuse
from mfa_cli.core.output import Table
from mfa_cli.core.precision import tolerance
from mfa_cli.report.text import to_csv
from mfa_cli.run.folder import earlier_record

STRAYS = 0.01
"""This share of a `detail` table's rows may move: single fits can end on another of two near-equal maxima."""
HEADER = 0
"""A change of the table's shape is reported at this row."""
NAMING = (
    "label", "participant", "trials", "measure", "check", "criterion", "model", "other", "simulated", "fitted",
    "transform", "parameter", "cell", "statistic",
)  # fmt: skip
"""These columns say which row a message is about."""


class Change(NamedTuple):
    row: int
    text: str


def reference_folder(folder: Path, name: str) -> Path:
    """Return `folder`, or the one in it that is named after the spec. Raise InputError where neither has tables."""
    for candidate in (folder / name, folder):
        if any(candidate.glob("*.csv")):
            return candidate
    raise refuse(f"{folder} holds no tables to check against", f"Write them with `mfa run --out {folder}` first.")


def drift(tables: Mapping[str, Table], folder: Path, whole: bool = True) -> list[str]:
    """Return a line for each cell that moved. `whole` says that the tables are all that the spec gives."""
    found = []
    for name, table in tables.items():
        found += _drift_of(table, folder / f"{name}.csv")
    if whole:
        for file in earlier_record(folder).get("files", ()):
            path = folder / file
            if path.suffix == ".csv" and path.stem not in tables and path.exists():
                found.append(f"{path}: the spec no longer gives this table")
    return found


def _drift_of(table: Table, path: Path) -> list[str]:
    is_detail = table.role == "detail"
    if not path.is_file():
        return [] if is_detail else [f"{path}: the table is new; it is not stored"]
    try:
        stored = _rows(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        return [f"{path}: cannot be read: {error}"]
    changes = list(_changes(table, stored))
    rows = {change.row for change in changes}
    if is_detail and HEADER not in rows and len(rows) <= STRAYS * len(table):
        return []
    return [f"{path}:{change.row + 1}: {change.text}" for change in changes]


def _rows(text: str) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(text)) if row] or [[]]


def _changes(table: Table, stored: list[list[str]]) -> Iterator[Change]:
    """Compare cell by cell. A column that only the new table has is no change."""
    header, *rows = _rows(to_csv(table))
    stored_header, *stored_rows = stored
    if not stored_header or len(stored_rows) != len(rows):
        yield Change(HEADER, f"{len(stored_rows)} rows are stored, and there are now {len(rows)}")
        return
    for stored_at, column in enumerate(stored_header):
        if column not in header:
            yield Change(HEADER, f"column '{column}' is stored, and no longer computed")
            continue
        at = header.index(column)
        errors = table.errors_of(list(table.columns)[at])
        for number, (stored_row, row, error) in enumerate(zip(stored_rows, rows, errors), HEADER + 1):
            before = stored_row[stored_at] if stored_at < len(stored_row) else ""
            if not _agree(before, row[at], error):
                moved = f"{column} was {before or 'empty'}, and is now {row[at] or 'empty'}"
                yield Change(number, f"{_row_name(header, row)}: {moved}")


def _row_name(header: list[str], row: list[str]) -> str:
    return ", ".join(cell for column, cell in zip(header, row) if cell and column in NAMING)


def _agree(old: str, new: str, error: float) -> bool:
    if old == new or error == inf:
        return True
    try:
        change = abs(float(old) - float(new))
    except ValueError:
        return False
    is_count = old.isdigit() and new.isdigit()
    size = 0.0 if is_count else float(new)  # A count gets no allowance for rounding.
    return bool(change <= tolerance(np.array(size), np.array(error)))
