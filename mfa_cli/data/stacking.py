"""This module puts the tables of several files one below the other."""

from collections.abc import Sequence

import numpy as np

from mfa_cli.core.errors import Faults
from mfa_cli.data.files import distinguishing_names
from mfa_cli.data.spelling import Lookup, header_key
from mfa_cli.data.table import MAX_FAULTS, DataTable, TextColumn

FILE_COLUMN = "(file)"
"""This added column holds what tells each row's file from the others."""


def stack(tables: Sequence[DataTable], title: str) -> DataTable:
    """Match the columns by name. Every file needs each column that the spec uses in any of them."""
    used = _union([[column.name for column in table.columns.values() if column.name] for table in tables])
    faults = Faults()
    for table in tables:
        with faults.under():
            table.require(used, "Other files have it, and all need the same columns.")
    del faults.found[MAX_FAULTS:]
    faults.raise_any()

    header = _union([used, *(table.header for table in tables)])
    columns = {at: _joined(name, [table[name] for table in tables]) for at, name in enumerate(used)}
    paths = _joined("", [table.paths for table in tables])
    lines = np.concatenate([table.lines for table in tables])
    ordinals = np.arange(1, len(lines) + 1)
    warnings = [text for table in tables for text in table.warnings]
    whole = DataTable(title, tables[0].header_line, header, columns, paths, lines, ordinals, warnings)
    return whole.with_column(TextColumn(FILE_COLUMN, distinguishing_names(paths.values), paths.codes))


def _union(headers: Sequence[list[str]]) -> list[str]:
    """Return the names of all headers, each as the first header that has it spells it."""
    names: list[str] = []
    for header in dict.fromkeys(map(tuple, headers)):
        known = Lookup(names, header_key)
        names = names + [name for name in dict.fromkeys(header) if not known.all(name)]
    return names


def _joined(name: str, parts: Sequence[TextColumn]) -> TextColumn:
    values = TextColumn.of(name, (text for part in parts for text in part.values))
    offsets = np.cumsum([0, *(len(part.values) for part in parts)])
    return values.at(np.concatenate([part.codes + offset for part, offset in zip(parts, offsets)]))
