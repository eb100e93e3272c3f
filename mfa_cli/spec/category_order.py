"""This module refuses positions that could stand for either of two orders of an .eqn file's categories.

We keep the order of the file. MPTinR sorts trees and categories by name, and data prepared for it follow that.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import yaml

from mfa_cli.core.design import Design, Tree, category_names
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.observed import Observed
from mfa_cli.data.mdt import NUMBERED
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import header_key
from mfa_cli.data.wide import CellColumns, columns_by_position
from mfa_cli.models.counts.formula import FormulaOptions
from mfa_cli.models.kinds.alignment import alignment, is_numbered, layout
from mfa_cli.spec.models import Declared

ONE_LINE = 10**9
"""This width keeps YAML from wrapping a line that is to be pasted."""


@dataclass(frozen=True)
class _Orders:
    """It holds the names of a model file's categories in both orders."""

    file: str
    written: list[str]
    alphabetical: list[str]

    @property
    def readings(self) -> dict[str, list[str]]:
        return {"the order of the file": self.written, "alphabetical order, as in MPTinR": self.alphabetical}

    @property
    def conflict(self) -> str:
        return f"{self.file} has its categories in another order than the alphabetical one that MPTinR takes"


def check_order(
    data: DataOptions, observed: Observed, outline: Design, declared: Mapping[str, Declared], faults: Faults
) -> None:
    """Add a fault wherever data reach the categories of such a file by their position."""
    trees = observed.participants[0].data.design.trees
    readers = {name: each for name, each in declared.items() if trees and each.trees == trees}
    if not readers:
        return
    # The data are read as the first of these models names its categories.
    first = next(iter(readers))
    orders = _two_orders(readers[first])
    with faults.under("data"):
        if orders and isinstance(data.columns, list):
            _refuse_list(columns_by_position(data.columns, data.factors, outline, trees), orders)
        if orders and any(NUMBERED in warning for warning in observed.warnings):
            _refuse_numbers(orders)
    for name, each in readers.items():
        either = _two_orders(each) or orders
        if either and not _matched_by_name(layout(each.recipe.build()), trees):
            cause = f"the categories can be matched to those of model '{first}' only by position, and {either.conflict}"
            remedy = "Give each category the same name in both models. A .model file names them 1, 2, 3 and so on."
            faults.add(cause, remedy, "models", name)


def _two_orders(model: Declared) -> _Orders | None:
    """Return None unless the model comes from a file whose two orders differ."""
    if not (isinstance(model.options, FormulaOptions) and model.options.file):
        return None
    trees = layout(model.recipe.build())
    written = [(tree.name, category) for tree in trees for category in tree.categories]
    names = dict(zip(written, category_names(trees)))
    tree_rank = _ranks(tree for tree, _ in written)
    category_rank = _ranks(category for _, category in written)
    alphabetical = sorted(written, key=lambda pair: (tree_rank[pair[0]], category_rank[pair[1]]))
    if alphabetical == written:
        return None
    return _Orders(model.options.file, list(names.values()), [names[pair] for pair in alphabetical])


def _ranks(column: Iterable[str]) -> dict[str, int]:
    """R sorts a column of numbers by value. In text, letter case only breaks ties, with lower case first."""
    names = set(column)
    if all(name.isdecimal() for name in names):
        return {name: int(name) for name in names}
    in_order = sorted(names, key=lambda name: (name.casefold(), name.swapcase()))
    return {name: rank for rank, name in enumerate(in_order)}


def _matched_by_name(own: tuple[Tree, ...], common: tuple[Tree, ...]) -> bool:
    return is_numbered(own) == is_numbered(common) and alignment(own, common, by_position=False) is not None


def _refuse_list(cells: Sequence[CellColumns], orders: _Orders) -> None:
    if _are_named_after(cells, orders.written) and not _are_named_after(cells, orders.alphabetical):
        return
    lines = ["Replace `columns` with what fits your data."]
    for reading, categories in orders.readings.items():
        lines += [f"For {reading}:", *(f"  {line}" for line in _keys_for(cells, categories))]
    raise refuse(f"a list of columns is ambiguous: {orders.conflict}", "\n  ".join(lines), "columns")


def _are_named_after(cells: Sequence[CellColumns], categories: Sequence[str]) -> bool:
    return all(_says(str(column), category) for cell in cells for category, column in zip(categories, cell.columns))


def _says(column: str, category: str) -> bool:
    """Say whether a column's name gives its category, as `hit_25` does. A number in a name says too little."""
    as_a_word = rf"(^|_){re.escape(header_key(category))}($|_|\d)"
    return not category.isdecimal() and bool(re.search(as_a_word, header_key(column)))


def _keys_for(cells: Sequence[CellColumns], categories: Sequence[str]) -> list[str]:
    """Return the keys that read the columns as these categories. A mapping holds one cell, a pattern many."""
    if len(cells) == 1:
        return [_line("columns", dict(zip(categories, cells[0].columns)))]
    copies = {
        "/".join([category, *cell.levels.values()]): column if column.isidentifier() else f"`{column}`"
        for cell in cells
        for category, column in zip(categories, map(str, cell.columns))
    }
    pattern = "/".join(f"{{{field}}}" for field in ["category", *cells[0].levels])
    return [_line("derive", copies), _line("columns", pattern)]


def _refuse_numbers(orders: _Orders) -> None:
    lines = [f"Write the names in place of the numbers, or the numbers in place of the names in {orders.file}."]
    for reading, categories in orders.readings.items():
        pairs = ", ".join(f"{number} = {category}" for number, category in enumerate(categories, 1))
        lines.append(f"For {reading}: {pairs}")
    raise refuse(f"the numbers of the categories are ambiguous: {orders.conflict}", "\n  ".join(lines), "file")


def _line(key: str, value: object) -> str:
    in_braces = yaml.safe_dump(
        {key: value}, default_flow_style=True, sort_keys=False, allow_unicode=True, width=ONE_LINE
    )
    return in_braces.strip()[1:-1]
