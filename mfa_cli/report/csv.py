"""Write the stored form of a table, which has every row and column."""

import csv
import re
from collections.abc import Sequence
from functools import lru_cache
from math import isnan
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Table
from mfa_cli.report.display import python_values
from mfa_cli.report.labels import visible

CHUNK = 50_000
"""So many rows are formatted at a time, which bounds the memory that their cells take."""

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


class _UnixFile:
    r"""Collect a writer's rows, with `\n` in place of the `\r\n` that ends each.

    A writer that is itself set to `\n` leaves a cell with `\r` unquoted in some versions of Python.
    """

    def __init__(self) -> None:
        self.rows: list[str] = []

    def write(self, row: str) -> None:
        self.rows.append(row.removesuffix("\r\n"))

    def getvalue(self) -> str:
        return "\n".join(self.rows) + "\n"


def to_csv(table: Table) -> str:
    table = table.rounded()
    file = _UnixFile()
    writer = csv.writer(file)
    writer.writerow(map(_text, table.columns))
    for start in range(0, len(table), CHUNK):
        columns = [_cells(values[start : start + CHUNK]) for values in table.columns.values()]
        writer.writerows(zip(*columns, strict=True))
    return file.getvalue()


def _cells(values: Sequence[Any] | Array) -> list[str]:
    """Format a column. Arrays can be long, so floats skip the checks of type and other values are formatted once."""
    items = python_values(values)
    kind = values.dtype.kind if isinstance(values, np.ndarray) else "O"
    if kind == "f":
        return [_float(item) for item in items]
    if kind in "biuU":
        cells = {item: _cell(item) for item in set(items)}
        return [cells[item] for item in items]
    return [_cell(item) for item in items]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return _float(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    return "" if value is None else _text(str(value))


def _float(value: float) -> str:
    return "" if isnan(value) else f"{value:z.10g}"


@lru_cache(maxsize=4096)
def _text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = visible(text, keep="\t\r\n")
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        return "'" + text
    return text
