"""This module turns a sheet of an Excel workbook into delimited text, so that one reader serves both."""

import io
import warnings
from collections.abc import Callable
from typing import Any

from mfa_cli.core.errors import Fault, InputError, nearest, refuse
from mfa_cli.data.spelling import exact_text, listed, quoted

SIGNATURE = b"PK\x03\x04"
"""An .xlsx file is a ZIP archive, which begins with these bytes."""
SEPARATOR = "\t"
TOP_ROWS = 100
"""A sheet's header is among so many rows."""


def as_text(raw: bytes, path: str, sheet: str | None, wanted: Callable[[str], bool]) -> str:
    """Return a line for each row of the sheet, so that a line's number is that of its row."""
    sheets = _filled_sheets(raw, path)
    if not sheets:
        raise InputError(Fault("the workbook is empty", "Check that it is the right file.", file=path))
    if sheet is None:
        candidates = [name for name, cells in sheets.items() if _has_header(cells, wanted)] or list(sheets)
        sheet = candidates[0]
        if len(candidates) > 1:
            cause = f"the data could be on any of the sheets {listed(candidates)} of '{path}'"
            raise refuse(cause, f"Name one under `data`, such as `sheet: {sheet!r}`.", "file")
    if sheet not in sheets:
        raise refuse(f"'{path}' has no sheet {quoted(sheet)} with data", nearest(sheet, sheets), "sheet")
    return str(sheets[sheet].map(_cell_text).to_csv(sep=SEPARATOR, header=False, index=False, lineterminator="\n"))


def _filled_sheets(raw: bytes, path: str) -> dict[str, Any]:
    """Return a data frame for each sheet that is not empty."""
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, not values.
            sheets = pd.read_excel(
                io.BytesIO(raw), sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except Exception as error:  # A damaged archive fails in the ZIP, XML or workbook layer, each in its own way.
        cause = f"cannot read the file as an .xlsx workbook: {error}"
        raise InputError(Fault(cause, "Save it again as .xlsx or 'CSV UTF-8'.", file=path)) from None
    return {name: cells for name, cells in sheets.items() if not cells.empty}


def _has_header(cells: Any, wanted: Callable[[str], bool]) -> bool:
    """Say whether some row names several wanted columns. A codebook names one in each row."""
    rows = cells.head(TOP_ROWS).to_numpy()
    return any(sum(wanted(_cell_text(value).strip()) for value in row) > 1 for row in rows)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return exact_text(value)
    return " ".join(str(value).splitlines())
