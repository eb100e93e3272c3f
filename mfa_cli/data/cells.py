"""This module finds the cell of the design that each row belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import refuse
from mfa_cli.data.levels import unify_spellings
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import Lookup, as_level, is_number, listed, name_key, number
from mfa_cli.data.table import DataTable, combinations

MAX_CELLS = 2_000
SPELLINGS_EACH = 10
"""Spellings merge, so a column is refused unread only if it has this many times too many, as a continuous one has."""


@dataclass(frozen=True)
class _Factor:
    column: str
    """The data call the factor so."""
    name: str
    """The design calls it so."""
    levels: list[str]
    rank: dict[str, int]
    """Each level, as the data spell it, has this place in `levels`."""


def find_cells(
    table: DataTable, options: DataOptions, design: Design, across: Sequence[dict[str, str]] = ({},)
) -> tuple[Design, Array]:
    """Return the design with the cells that occur, and the cell of each row, (rows, len(across)).

    In a wide file one row holds several cells, which differ in the levels that `across` lists.
    """
    columns = {}
    for name in options.factors:
        _limit_cells(len(table[name].values), options.factors, SPELLINGS_EACH * MAX_CELLS)
        columns[name] = unify_spellings(table, table[name], as_level, known=_stated_levels(design, name))
    groups = combinations(list(columns.values()), len(table))
    _limit_cells(len(groups.first_row) * len(across), [*options.factors, *across[0]], MAX_CELLS)

    factors = [_factor(design, name, column.values) for name, column in columns.items()]
    factors += [_factor(design, name, [levels[name] for levels in across]) for name in across[0]]
    cells = []
    for row in groups.first_row:
        of_row = {name: column[row] for name, column in columns.items()}
        cells += [of_row | levels for levels in across]
    design, places = _arrange(design, factors, cells)
    return design, places.reshape(len(groups.first_row), -1)[groups.of_row]


def _stated_name(design: Design, column: str) -> str | None:
    return Lookup(design.factors, name_key).spelling(column)


def _stated_levels(design: Design, column: str) -> list[str]:
    name = _stated_name(design, column)
    return [] if name is None else design.levels(name)


def _factor(design: Design, column: str, in_file: Sequence[str]) -> _Factor:
    """The design's levels come first. Others keep the order of the file, unless they are all numbers."""
    stated = _stated_levels(design, column)
    lookup = Lookup(stated)
    spelled = {level: lookup.spelling(level) or level for level in in_file}
    others = [level for level in spelled.values() if level not in stated]
    if all(map(is_number, others)):
        others.sort(key=number)
    levels = [*stated, *others]
    place = {level: at for at, level in enumerate(levels)}
    rank = {level: place[spelling] for level, spelling in spelled.items()}
    return _Factor(column, _stated_name(design, column) or column, levels, rank)


def _arrange(design: Design, factors: Sequence[_Factor], cells: Sequence[dict[str, str]]) -> tuple[Design, Array]:
    """Return the design of these cells, sorted by their levels, and the place of each cell in it."""
    stated = {name: at for at, name in enumerate(design.factors)}
    factors = sorted(factors, key=lambda factor: stated.get(factor.name, len(stated)))
    ranks = [tuple(factor.rank[cell[factor.column]] for factor in factors) for cell in cells]
    place = {own: at for at, own in enumerate(sorted(set(ranks)))}
    sorted_cells = tuple(tuple(factor.levels[rank] for factor, rank in zip(factors, own)) for own in place)
    found = replace(design, factors=tuple(factor.name for factor in factors), cells=sorted_cells, trials=())
    return found, np.array([place[own] for own in ranks])


def _limit_cells(cells: int, factors: Sequence[str], most: int) -> None:
    if cells > most:
        cause = f"the levels of {listed(factors)} make {cells:,} cells, and the limit is {MAX_CELLS:,}"
        raise refuse(cause, "A factor has a few levels. Bin a continuous column with `derive`.", "factors")
