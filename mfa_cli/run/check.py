"""The regression check: tables just computed, against those stored in a folder."""

import csv
import io
from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path

import numpy as np

from mfa_cli.core.errors import refuse
from mfa_cli.core.output import Table
from mfa_cli.report.text import to_csv
from mfa_cli.run.folder import earlier_record

RELATIVE = 1e-6
STRAYS = 0.01
"""The share of a `detail` table's rows that may move: single fits can end on another of two near-equal maxima."""


def reference_folder(folder: Path, name: str) -> Path:
    """`folder`, or the one in it that is named after the spec. Raises InputError where neither has tables."""
    for candidate in (folder / name, folder):
        if any(candidate.glob("*.csv")):
            return candidate
    raise refuse(f"{folder} holds no tables to check against", f"Write them with `mfa run --out {folder}` first.")


def drift(tables: Mapping[str, Table], folder: Path, whole: bool = True) -> list[str]:
    """A line for each cell that moved. `whole` says that the tables are all that the spec gives."""
    found = []
    for name, table in tables.items():
        path = folder / f"{name}.csv"
        if not path.is_file():
            found += [f"{path}: the table is new; it is not stored"] * (table.role != "detail")
            continue
        try:
            stored = _rows(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError, csv.Error) as error:
            found.append(f"{path}: cannot be read: {error}")
            continue
        moved = list(_compare(table, stored, _rows(to_csv(table))))
        rows = {row for row, _ in moved}
        if table.role != "detail" or 0 in rows or len(rows) > STRAYS * len(table):
            found += [f"{path}:{row + 1}: {text}" for row, text in moved]
    gone = [
        name for name in earlier_record(folder).get("files", ()) if name.endswith(".csv") and name[:-4] not in tables
    ]
    return found + [
        f"{folder / name}: the spec no longer gives this table" for name in gone if whole and (folder / name).exists()
    ]


def _rows(text: str) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(text)) if row] or [[]]


def _compare(table: Table, stored: list[list[str]], now: list[list[str]]) -> Iterator[tuple[int, str]]:
    """Rows count from the header, 0. A column that only the new table has is no drift."""
    if not stored[0] or len(stored) != len(now):
        yield 0, f"{len(stored) - 1} rows are stored, and there are now {len(now) - 1}"
        return
    for was, column in enumerate(stored[0]):
        if column not in now[0]:
            yield 0, f"column '{column}' is stored, and no longer computed"
            continue
        at = now[0].index(column)
        tolerance = np.broadcast_to(table.tolerance.get(list(table.columns)[at], 0.0), len(table))
        for row, (old, new, slack) in enumerate(zip(stored[1:], now[1:], tolerance), 1):
            before = "".join(old[was : was + 1])
            if before != new[at] and not _agree(before, new[at], slack):
                names = [cell for cell, key in zip(new, now[0]) if cell and key in NAMING]
                yield (row, f"{', '.join(names)}: {column} was {before or 'empty'}, and is now {new[at] or 'empty'}")


NAMING = (
    "label",
    "participant",
    "trials",
    "measure",
    "check",
    "criterion",
    "model",
    "other",
    "simulated",
    "fitted",
    "transform",
    "parameter",
    "cell",
    "statistic",
)


def _agree(old: str, new: str, slack: float) -> bool:
    try:
        a, b = float(old), float(new)
    except ValueError:
        return slack == inf
    digits = 0 if old.isdigit() and new.isdigit() else RELATIVE * min(abs(a), abs(b)) + 1e-9
    return slack == inf or abs(a - b) <= slack + digits
