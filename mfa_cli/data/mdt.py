"""This module reads multiTree's `.mdt` files as a table in long form.

Each data set is a title and then lines of a category and its count. A line of `=` ends it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from mfa_cli.core.design import Tree, category_names
from mfa_cli.core.errors import Faults
from mfa_cli.data.categories import Category, CategoryLookup, categories_of, other_names, own_names
from mfa_cli.data.files import TextFile
from mfa_cli.data.spelling import MISSING, NOT_FOUND, identifier_key, listed, quoted
from mfa_cli.data.table import MAX_FAULTS, DataTable, TextColumn

NUMBERED = "categories are numbered"
"""The warning that numbers were read as positions says this."""

_RULE = re.compile(r"=+")


@dataclass(frozen=True)
class _Line:
    number: int
    text: str

    @property
    def category(self) -> str:
        """It is empty if the line has one word."""
        return " ".join(self.text.split()[:-1])

    @property
    def count(self) -> str:
        return self.text.split()[-1]


@dataclass(frozen=True)
class _DataSet:
    title: str
    first_line: int
    entries: dict[int, _Line]
    """The keys are places among the categories."""


def read_mdt(file: TextFile, trees: tuple[Tree, ...]) -> DataTable:
    """Participants are named by their titles if those tell them apart, and else numbered."""
    categories = categories_of(trees)
    names = category_names(trees)
    positions = _positions(categories)
    lookup = CategoryLookup(categories, [own_names, other_names, lambda each: positions.get(each, [])])
    datasets = []
    faults = Faults()
    for lines in _sections(file):
        with faults.under():
            datasets.append(_dataset(file, lines, lookup))
        if len(faults.found) >= MAX_FAULTS:
            break
    del faults.found[MAX_FAULTS:]
    faults.raise_any()
    if not datasets:
        raise file.error("the file holds no data set", "Write a title, then a category and a count on each line.")

    table = _as_table(file, datasets, names)
    written = {entry.category for dataset in datasets for entry in dataset.entries.values()}
    if any(category.isdigit() for category in written) and positions:
        table.warn(f"{NUMBERED}, and are read in the models' order: {listed(names, 30)}.")
    return table


def _positions(categories: Sequence[Category]) -> dict[Category, list[str]]:
    """Numbers stand for places only in a model that gives no category a number as its name."""
    if any(category.unique_name.isdigit() for category in categories):
        return {}
    return {category: [str(place)] for place, category in enumerate(categories, 1)}


def _sections(file: TextFile) -> Iterator[list[_Line]]:
    """Yield the lines of each data set."""
    lines = [_Line(number, text.strip()) for number, text in enumerate(file.lines(), 1) if text.strip()]
    for is_rule, section in groupby(lines, lambda line: bool(_RULE.fullmatch(line.text))):
        if not is_rule:
            yield list(section)


def _dataset(file: TextFile, lines: list[_Line], lookup: CategoryLookup) -> _DataSet:
    # A title may look like an entry, but then a later line has that category.
    opening, *others = [lookup(line.category) for line in lines]
    has_title = opening == NOT_FOUND or opening in others
    entries: dict[int, _Line] = {}
    faults = Faults()
    body = lines[1:] if has_title else lines
    for line in body:
        with faults.under():
            place = _place(file, line, lookup)
            if place in entries:
                cause = f"category {quoted(line.category)} occurs twice in a data set"
                raise file.error(cause, "Put a line of === between data sets.", line.number)
            entries[place] = line
    faults.raise_any()
    dataset = _DataSet(lines[0].text if has_title else "", lines[0].number, entries)
    _check_trees(file, dataset, lookup.categories)
    return dataset


def _place(file: TextFile, line: _Line, lookup: CategoryLookup) -> int:
    """Return the place of a line's category."""
    if not line.category:
        remedy = "Write a category and its count, and a line of === between data sets."
        raise file.error(f"{quoted(line.text)} is not a category and a count", remedy, line.number)
    place = lookup(line.category)
    if place == NOT_FOUND:
        names = [each.unique_name for each in lookup.categories]
        remedy = f"Use the names {listed(names, 20)}, and a line of === between data sets."
        raise file.error(f"the models have no category {quoted(line.category)}", remedy, line.number)
    return place


def _check_trees(file: TextFile, dataset: _DataSet, categories: Sequence[Category]) -> None:
    """A data set has all the categories of a tree, or none."""
    for tree in dict.fromkeys(categories[at].tree_name for at in dataset.entries):
        own = {at: each for at, each in enumerate(categories) if each.tree_name == tree}
        lacking = [each.unique_name for at, each in own.items() if at not in dataset.entries]
        if lacking:
            cause = f"the data set lacks {listed(lacking)}, but has other categories of tree '{tree}'"
            raise file.error(cause, "Add a line for each, with 0 if the response was never given.", dataset.first_line)


def _as_table(file: TextFile, datasets: Sequence[_DataSet], names: Sequence[str]) -> DataTable:
    titles_differ = len({identifier_key(each.title) for each in datasets} - MISSING) == len(datasets)
    texts: dict[str, list[str]] = {"participant": [], "title": [], "category": [], "count": []}
    lines = []
    for ordinal, dataset in enumerate(datasets, 1):
        for place, name in enumerate(names):
            entry = dataset.entries.get(place)
            texts["participant"].append(dataset.title if titles_differ else str(ordinal))
            texts["title"].append(dataset.title)
            texts["category"].append(name)
            texts["count"].append(entry.count if entry else "")
            lines.append(entry.number if entry else dataset.first_line)
    columns = {at: TextColumn.of(name, texts[name]) for at, name in enumerate(texts)}
    return DataTable.of_file(file.path, 1, list(texts), columns, np.array(lines))
