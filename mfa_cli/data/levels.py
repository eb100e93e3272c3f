"""This module gives each value of a column that groups rows one spelling."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mfa_cli.data.spelling import MISSING, Lookup, as_identifier, listed, name_key, quoted
from mfa_cli.data.table import DataTable, TextColumn, where_not


def unify_spellings(
    table: DataTable,
    column: TextColumn,
    spell: Callable[[str], str],
    key: Callable[[str], str] = name_key,
    known: Sequence[str] = (),
) -> TextColumn:
    """Return the column with one spelling for each value: the `known` one, else the first. None may be missing."""
    lookup = Lookup(known)
    missing = column.map(lambda text: text.lower() in MISSING and lookup.spelling(text) is None, bool)
    remedy = f"Fill it in, or leave such rows out with {where_not(column, '')}."
    table.refuse(column, missing, "every row needs a value here", remedy)

    column = column.take(np.arange(len(table)))  # This drops the values that no row holds.
    first_spelling: dict[str, str] = {}
    names = []
    for text in column.values:
        name = lookup.spelling(text)
        if name is None:
            spelled = spell(text)
            name = first_spelling.setdefault(key(spelled), spelled)
        names.append(name)
    twins = first_twins(names, map(as_identifier, column.values))
    if twins:
        table.warn(f"{listed(twins)} in column {quoted(column.name)} are read as the same.")
    lookalikes = first_twins([name.rstrip(".,;") for name in names], names)
    if lookalikes:
        table.warn(f"{listed(lookalikes)} in column {quoted(column.name)} are read as two values.")
    return TextColumn.of(column.name, names).at(column.codes)


def first_twins(keys: Iterable[str], texts: Iterable[str]) -> list[str]:
    """Return the first two different texts that have the same key, or none."""
    seen: dict[str, str] = {}
    for key, text in zip(keys, texts):
        if seen.setdefault(key, text) != text:
            return [seen[key], text]
    return []
