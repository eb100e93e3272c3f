"""This module finds which column of a wide file holds the count of which category, in which cell."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mfa_cli.core.design import Design, Tree, category_names
from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.data.categories import Category, CategoryLookup, categories_of, other_names, own_names
from mfa_cli.data.options import DataOptions
from mfa_cli.data.patterns import ColumnMeaning, ColumnPattern
from mfa_cli.data.spelling import NOT_FOUND, code_key, header_key, is_number, listed, name_key, quoted
from mfa_cli.data.stacking import FILE_COLUMN
from mfa_cli.data.table import DataTable

_HINT = "Name the columns as the model names its categories, or map them with `columns`."


@dataclass(frozen=True)
class CellColumns:
    """These columns hold the counts of one cell."""

    levels: dict[str, str]
    columns: list[str | None]
    """There is one for each category, and `None` throughout a tree that the cell lacks."""


def expected_columns(options: DataOptions, design: Design) -> list[str]:
    """Return the names that the columns of counts may have, unless a pattern gives them."""
    if isinstance(options.columns, list):
        return options.columns
    if isinstance(options.columns, str):
        return []
    names = list((options.columns or {}).values())
    for category in categories_of(design.trees):
        names += [category.unique_name, category.long_name, *category.other_names]
    return names


def find_cell_columns(table: DataTable, options: DataOptions, design: Design) -> list[CellColumns]:
    used = set(map(table.lookup, [*options.participant, *options.factors]))
    if isinstance(options.columns, str):
        cells = _by_pattern(table, ColumnPattern(options.columns, design.trees, options.factors), used, design)
    elif isinstance(options.columns, list):
        cells = columns_by_position(options.columns, options.factors, design, design.trees)
    else:
        cells = [_by_name(table, options.columns or {}, design.trees)]
    names = [name for cell in cells for name in cell.columns if name is not None]
    if not options.columns and not any(name in table for name in names):
        _offer_positions(table, names, used)
    table.require(names, "" if options.columns else _HINT)
    for name in names:
        if table.lookup(name) in used:
            remedy = "Give each category a column of its own."
            raise refuse(f"column {quoted(table[name].name)} is used twice", remedy, "columns")
        used.add(table.lookup(name))
    if not options.columns:
        _refuse_further_ratings(table, design.trees, used)
    return cells


def _offer_positions(table: DataTable, categories: Sequence[str], used: Collection[int]) -> None:
    """Stop with the line to paste, if the file has just as many unused columns as there are categories."""
    spare = [name for at, name in enumerate(table.header) if name not in ("", FILE_COLUMN) and at not in used]
    if len(spare) != len(categories) or any(map(is_number, spare)):
        return
    header = f"the header on line {table.header_line} of {table.file}" if table.header_line else "`header`"
    remedy = (
        f"If they hold the categories {listed(categories, 30)} in that order, add to `data`:\n"
        f"    columns: {json.dumps(spare, ensure_ascii=False)}\n"
        "  If that line is a title, remove it."
    )
    raise refuse(f"no column of {header} is named as a category of the models", remedy, "file")


def _refuse_further_ratings(table: DataTable, trees: tuple[Tree, ...], used: Collection[int]) -> None:
    """A column `old_7` beside the categories `old_1` to `old_6` holds trials that would be lost in silence."""
    stems = set(map(_stem, category_names(trees))) - {""}
    extra = [name for at, name in enumerate(table.header) if at not in used and _stem(name) in stems]
    if extra:
        remedy = "Set `ratings` to the points of the scale, or list the columns to use under `columns`."
        raise refuse(f"the models have no category for {listed(extra)} of {table.file}", remedy, "file")


def _stem(name: str) -> str:
    """Return a name without the number at its end, or nothing if it ends in none."""
    key = header_key(name)
    stem = key.rstrip("0123456789")
    return stem if stem != key else ""


def _by_name(table: DataTable, mapping: Mapping[str, str], trees: tuple[Tree, ...]) -> CellColumns:
    categories = categories_of(trees)
    lookup = CategoryLookup(categories, [own_names, other_names], header_key)
    mapped: dict[int, str] = {}
    faults = Faults()
    for name, column in mapping.items():
        mapped[lookup(name)] = column
        if lookup(name) == NOT_FOUND:
            faults.add(f"the models have no category '{name}'", nearest(name, category_names(trees)), "columns", name)
    faults.raise_any()
    return CellColumns({}, [mapped.get(at) or _own_column(table, each) for at, each in enumerate(categories)])


def _own_column(table: DataTable, category: Category) -> str:
    """Return the column that is named after a category, or the name that it should have."""
    for name in (category.unique_name, category.long_name):
        if name in table:
            return name
    found = [name for name in category.other_names if name in table]
    if len(found) > 1:
        cause = f"more than one column of {table.file} could be '{category.unique_name}': {listed(found)}"
        raise refuse(cause, f"Choose one, as in `columns: {{{category.unique_name}: {found[0]}}}`.", "file")
    return found[0] if found else category.unique_name


def columns_by_position(
    names: Sequence[str], factor_columns: Sequence[str], design: Design, trees: tuple[Tree, ...]
) -> list[CellColumns]:
    """Deal the columns out cell by cell, over the design's factors that no column of the file gives."""
    categories = category_names(trees)
    size = len(categories)
    if len(names) == size:
        return [CellColumns({}, list(names))]
    given = set(map(name_key, factor_columns))
    spread = {at: factor for at, factor in enumerate(design.factors) if name_key(factor) not in given}
    cells = list(dict.fromkeys(tuple(cell[at] for at in spread) for cell in design.cells))
    if len(names) != size * len(cells):
        cause = f"{len(names)} columns are listed, but the models need {size}"
        if spread:
            cause += f", or {size * len(cells)} for the design's {len(cells)} cells"
        raise refuse(cause, f"List them in this order: {listed(categories, 30)}.", "columns")
    starts = range(0, len(names), size)
    return [
        CellColumns(dict(zip(spread.values(), levels)), list(names[start : start + size]))
        for levels, start in zip(cells, starts)
    ]


def _by_pattern(table: DataTable, pattern: ColumnPattern, used: Collection[int], design: Design) -> list[CellColumns]:
    cells: dict[tuple[str, ...], CellColumns] = {}
    for name, meaning in _matches(table, pattern, used):
        empty = CellColumns(dict(zip(pattern.factors, meaning.levels)), [None] * len(pattern.categories))
        cell = cells.setdefault(tuple(map(code_key, meaning.levels)), empty)
        other = cell.columns[meaning.category]
        if other is not None:
            cause = f"columns {listed([other, name])} of {table.file} are the same category and cell"
            raise refuse(cause, "Rename or remove one of them.", "columns")
        cell.columns[meaning.category] = name
    if not cells:
        example = pattern.name(0, dict.fromkeys(pattern.factors, "1"))
        remedy = f"It stands for names such as {quoted(example)}. The file has {listed(table.header, 20)}."
        raise refuse(f"no column of {table.file} fits the pattern '{pattern.text}'", remedy, "columns")
    # A cell may lack a whole tree that another cell has. Any other gap is named, to be found missing.
    for tree in design.tree_slices:
        having = [cell for cell in cells.values() if any(cell.columns[tree])]
        for cell in having or cells.values():
            for category in range(tree.start, tree.stop):
                cell.columns[category] = cell.columns[category] or pattern.name(category, cell.levels)
    return list(cells.values())


def _matches(table: DataTable, pattern: ColumnPattern, used: Collection[int]) -> list[tuple[str, ColumnMeaning]]:
    """Return the columns that fit. A synonym counts only for a category that has no column under its own name."""
    tried = [(name, pattern.match(name)) for at, name in enumerate(table.header) if at not in used]
    found = [(name, meaning) for name, meaning in tried if meaning]
    named = {meaning.category for _, meaning in found if not meaning.by_synonym}
    return [(name, meaning) for name, meaning in found if not (meaning.by_synonym and meaning.category in named)]
