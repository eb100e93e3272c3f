"""Whose each row is, and which cell of the design it belongs to."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from math import isnan

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.observed import Participant
from mfa_cli.core.trials import Trials
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import (
    MISSING,
    Lookup,
    as_identifier,
    as_level,
    counted,
    identifier_key,
    listed,
    name_key,
    number,
    quoted,
)
from mfa_cli.data.table import Column, Table, distinct, exclude

MAX_CELLS = 2_000
MAX_PARTICIPANTS = 100_000
MAX_SLOTS = 50_000_000
"""Places in the arrays of all participants, where every cell is as long as a participant's longest."""

_ROUNDED = re.compile(r"[1-9][.,][0-9]{1,5}E\+(?:1[1-9]|[2-9][0-9])")
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


@dataclass(frozen=True)
class People:
    names: list[str]
    attributes: list[dict[str, str]]
    of_row: Array

    def participants(self, table: Table, data: Sequence[Trials]) -> tuple[Participant, ...]:
        """Return those who have a trial to score."""
        everyone = [Participant(*each) for each in zip(self.names, data, self.attributes)]
        empty = [each.name for each in everyone if not each.data.weights.any()]
        if len(empty) == len(everyone):
            raise table.error("there is no trial to score", "Check the columns that `data` names.")
        if empty:
            table.warn(f"left out {counted(len(empty), 'participant')} with no trial: {listed(empty)}.")
        return tuple(each for each in everyone if each.data.weights.any())


def find_people(table: Table, options: DataOptions, attributes: Sequence[str], by_row: bool = False) -> People:
    """In order of first appearance. Without `participant` there is one, or with `by_row` one in each row."""
    for name in options.participant:
        _limit_people(len(table[name].values), 2 * MAX_PARTICIPANTS)
    columns = [_identifiers(table, table[name]) for name in options.participant]
    if not columns:
        ordinals = table.ordinals.tolist() if by_row else [1]
        columns = [Column("", list(map(str, ordinals)), np.arange(len(table)) * by_row)]
    of_row, first = combine(columns, len(table))
    _limit_people(len(first))
    names = ["/".join(column[row] for column in columns) for row in first]
    faults, shared = Faults(), {}
    for name in attributes:
        with faults.under():
            shared[name] = column = merge(table, table[name], as_level)
            table.refuse(
                table[name],
                column.codes != column.codes[first][of_row],
                "the participant's first row holds another value",
                "Pool only by columns that are constant within a participant. If groups reuse "
                f"identifiers, add {quoted(name)} to `participant`.",
            )
    faults.raise_any()
    return People(names, [{name: column[row] for name, column in shared.items()} for row in first], of_row)


def _identifiers(table: Table, column: Column) -> Column:
    if len(column.values) > 1:
        summary, cause = column.among(_SUMMARIES), "a summary row is no participant"
        table.refuse(column, summary, cause, lambda text: f"Remove it, or add {exclude(column, text)}.")
    table.refuse(
        column,
        column.map(lambda text: bool(_ROUNDED.fullmatch(text)), bool),
        "a spreadsheet has rounded this identifier, so that several people may share it",
        "Export the file again with this column formatted as text.",
    )
    merged = merge(table, column, as_identifier, identifier_key)
    seen: dict[str, str] = {}
    twins = [(seen[key], n) for n in merged.values if seen.setdefault(key := n.lstrip("0"), n) != n]
    if twins:
        table.warn(f"{listed(twins[0])} in column {quoted(column.name)} are read as two participants.")
    return merged


def merge(
    table: Table,
    column: Column,
    spell: Callable[[str], str],
    key: Callable[[str], str] = name_key,
    known: Sequence[str] = (),
) -> Column:
    """The column with one spelling for each value: the `known` one, else the first. None may be missing."""
    lookup = Lookup(known)
    table.refuse(
        column,
        column.map(lambda text: text.lower() in MISSING and lookup(text) < 0, bool),
        "every row needs a value here",
        f"Fill it in, or leave such rows out with {exclude(column, '')}.",
    )
    column = column.take(np.arange(len(table)))
    first: dict[str, str] = {}
    names = [
        known[at] if (at := lookup(text)) >= 0 else first.setdefault(key(name := spell(text)), name)
        for text in column.values
    ]
    written: dict[str, str] = {}
    texts = map(as_identifier, column.values)
    if twins := [(written[n], t) for n, t in zip(names, texts) if written.setdefault(n, t) != t]:
        table.warn(f"{listed(twins[0])} in column {quoted(column.name)} are read as the same.")
    merged = Column.of(column.name, names)
    return replace(merged, codes=merged.codes[column.codes])


def combine(columns: Sequence[Column], rows: int) -> tuple[Array, Array]:
    """Number the combinations of values in order of first appearance, and find the first row of each."""
    codes, first = np.zeros(rows, np.int64), np.zeros(1, int)
    for column in columns:
        codes, first = distinct(codes * len(column.values) + column.codes)
    return codes, first


def find_cells(
    table: Table, options: DataOptions, design: Design, across: Sequence[dict[str, str]] = ({},)
) -> tuple[Design, Array]:
    """The design with the cells that occur, and the cell of each row, (rows, len(across)).

    In a wide file one row holds several cells, which differ in the levels that `across` lists.
    """
    columns = []
    for name in options.factors:
        # Spellings merge, so the count of texts only serves to refuse a continuous column at once.
        _limit_cells(len(table[name].values), options.factors, 10 * MAX_CELLS)
        columns.append(merge(table, table[name], as_level, known=_known(design, name)[1]))
    of_row, first = combine(columns, len(table))
    names = [*options.factors, *across[0]]
    _limit_cells(len(first) * len(across), names)
    cells = [(*(column[row] for column in columns), *levels.values()) for row in first for levels in across]

    appearance = [*(column.values for column in columns), *zip(*(each.values() for each in across))]
    design, places = _arrange(design, dict(zip(names, appearance)), cells)
    return design, places.reshape(len(first), -1)[of_row]


def _arrange(
    design: Design, appearance: dict[str, Sequence[str]], cells: list[tuple[str, ...]]
) -> tuple[Design, Array]:
    """The design of these cells, sorted by their levels, and the place of each cell in it.

    `appearance` holds each factor's levels in the order of the file.
    """
    factors, ranks, levels = [], [], []
    for (name, in_order), found in zip(appearance.items(), zip(*cells)):
        factor, known = _known(design, name)
        lookup = Lookup(known)
        spelled = {level: known[at] if (at := lookup(level)) >= 0 else level for level in in_order}
        others = [level for level in spelled.values() if level not in known]
        if not any(isnan(number(level)) for level in others):
            others.sort(key=number)
        factors.append(factor)
        levels.append([*known, *others])
        rank = {level: at for at, level in enumerate(levels[-1])}
        ranks.append([rank[spelled[level]] for level in found])
    place = {factor: at for at, factor in enumerate(design.factors)}
    order = sorted(range(len(factors)), key=lambda f: place.get(factors[f], len(place)))
    keys = [tuple(ranks[f][c] for f in order) for c in range(len(cells))]
    index = {key: c for c, key in enumerate(sorted(set(keys)))}
    found_design = replace(
        design,
        factors=tuple(factors[f] for f in order),
        cells=tuple(tuple(levels[f][rank] for f, rank in zip(order, key)) for key in index),
        trials=(),
    )
    return found_design, np.array([index[key] for key in keys])


def _known(design: Design, factor: str) -> tuple[str, list[str]]:
    """The design's spelling of a factor, and the levels that it lists."""
    at = Lookup(design.factors, name_key)(factor)
    return (factor, []) if at < 0 else (design.factors[at], design.levels(design.factors[at]))


def _limit_cells(cells: int, factors: Sequence[str], most: int = MAX_CELLS) -> None:
    if cells > most:
        cause = f"the levels of {listed(factors)} make {cells:,} cells, and the limit is {MAX_CELLS:,}"
        raise refuse(cause, "A factor has a few levels. Bin a continuous column with `derive`.", "factors")


def _limit_people(people: int, most: int = MAX_PARTICIPANTS) -> None:
    if people > most:
        cause = f"the file has {people:,} participants, and the limit is {MAX_PARTICIPANTS:,}"
        raise refuse(cause, "Name the column that tells the participants apart.", "participant")


def limit_slots(slots: int) -> None:
    if slots > MAX_SLOTS:
        cause = f"participants by cells by observations make {slots:,} places, and the limit is {MAX_SLOTS:,}"
        raise refuse(cause, "Use fewer factors, or fewer participants at a time with `where`.", "factors")


class Grid:
    """Deals trials out to each participant's (cells, trials) arrays, in the order of the file."""

    def __init__(self, person: Array, cell: Array, people: int, cells: int) -> None:
        limit_slots(people * cells)
        group = person * cells + cell
        sizes = np.bincount(group, minlength=people * cells)
        widths = sizes.reshape(people, cells).max(axis=1)
        self.cells, self.ends = cells, np.cumsum(widths * cells)
        limit_slots(int(self.ends[-1]))
        order = np.argsort(group, kind="stable")
        trial = np.empty_like(order)
        trial[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[group[order]]
        self.slots = self.ends[person] - widths[person] * (cells - cell) + trial

    def deal(self, values: Array, padding: float = 0) -> Iterator[Array]:
        """Yield each participant's values, from (rows, ...) to (1, C, n, ...)."""
        whole = np.full((self.ends[-1], *values.shape[1:]), padding, values.dtype)
        whole[self.slots] = values
        for part in np.split(whole, self.ends[:-1]):
            yield part.reshape(1, self.cells, len(part) // self.cells, *values.shape[1:])

    def deal_covariates(self, values: Array) -> Iterator[Array | None]:
        return self.deal(values, np.nan) if values.shape[1] else repeat(None)
