"""The stored form of a table: every row and column, at full precision."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Table
from mfa_cli.report.display import plain
from mfa_cli.report.labels import visible

CHUNK = 50_000
"""Rows formatted at a time, which bounds the memory that their cells take."""

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def to_csv(table: Table) -> str:
    parts = [",".join(map(_text, table.columns))]
    for start in range(0, len(table), CHUNK):
        columns = [_cells(values[start : start + CHUNK]) for values in table.columns.values()]
        if len(columns) == 1:
            # Readers skip a blank line.
            columns = [[cell or '""' for cell in columns[0]]]
        parts.append("\n".join(map(",".join, zip(*columns, strict=True))))
    return "\n".join(parts) + "\n"


def _cells(values: Sequence[Any] | Array) -> list[str]:
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biufU":
        return list(map(_cell, plain(values)))
    if values.dtype.kind == "f":
        return list(map(_float, values.tolist()))
    items = values.tolist()
    cells = {item: _cell(item) for item in set(items)}
    return list(map(cells.__getitem__, items))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return _float(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    return "" if value is None else _text(str(value))


def _float(value: float) -> str:
    return f"{value:z.10g}" if value == value else ""


@lru_cache(maxsize=4096)
def _text(text: str) -> str:
    text = visible(text, keep="\t\r\n")
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
