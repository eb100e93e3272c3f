"""Category counts, from a row per cell (wide), per category (long) or per trial."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design, Tree, category_names
from mfa_cli.core.errors import Faults, nearest
from mfa_cli.core.observed import Participant
from mfa_cli.data.covariates import read_covariates
from mfa_cli.data.layout import Grid, People, combine, find_cells, find_people, limit_slots
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import NO_RESPONSE, Lookup, counted, listed
from mfa_cli.data.table import MAX_FAULTS, Column, Table, declare
from mfa_cli.data.wide import find_blocks, long_names
from mfa_cli.responses import categorical

MAX_COUNT = 10**12

_PARTLY_MISSING = (
    "other counts of its tree are given",
    "Write 0 for a response that was never given. Only a whole tree can be missing.",
)


def read_wide(
    table: Table, options: DataOptions, design: Design, attributes: Sequence[str], covariates: Sequence[str]
) -> tuple[Participant, ...]:
    blocks, faults = find_blocks(table, options, design), Faults()
    size = len(blocks[0].columns)
    limit_slots(len(table) * len(blocks) * size)
    counts, empty = np.zeros((len(table), len(blocks), size)), np.zeros(len(table), bool)
    for (b, block), part in product(enumerate(blocks), design.tree_slices):
        if columns := [table[name] for name in block.columns[part] if name]:
            with faults.under():
                counts[:, b, part], missing = _tree(table, columns)
                empty |= missing
        if len(faults.found) >= 2 * MAX_FAULTS:
            break
    with faults.under():
        people = find_people(table, options, attributes, by_row=not options.factors)
    with faults.under():
        design, cell = find_cells(table, options, design, [block.levels for block in blocks])
    faults.raise_any()

    table.warn_of(empty, "row", "a tree without counts is read as empty in {}")
    if counts[:-1].any(axis=(1, 2)).sum() > 2 and (counts[-1] == counts[:-1].sum(axis=0)).all():
        remedy = "Remove the total, or every trial would count twice."
        raise table.error("the last row is the sum of the rows above it", remedy, len(table) - 1)
    design, given = read_covariates(table, covariates, np.asarray(counts.any(axis=(1, 2))), design)
    row, block, category = np.nonzero(counts)
    return _add_up(table, people, design, _Entries(row, cell[row, block], category, counts[counts != 0]), given)


def read_long(
    table: Table, options: DataOptions, design: Design, attributes: Sequence[str], covariates: Sequence[str]
) -> tuple[Participant, ...]:
    """Without `count`, each row is one trial."""
    assert options.response is not None
    faults, counts = Faults(), np.ones(len(table))
    with faults.under():
        trees = table[options.tree] if options.tree else None
        category = _categories(table, trees, table[options.response.column], design.trees)
    with faults.under():
        counts = _counts(table, table[options.count]) if options.count else counts
    with faults.under():
        people = find_people(table, options, attributes)
    with faults.under():
        design, cell = find_cells(table, options, design)
    faults.raise_any()

    given, missing = category >= 0, np.isnan(counts)
    group = people.of_row * len(design.cells) + cell[:, 0]
    tree_of = np.repeat(range(len(design.trees)), [len(tree.categories) for tree in design.trees])
    if options.count and (given & missing).any():
        tree = group * len(design.trees) + tree_of[category]
        partly = given & missing & np.isin(tree, tree[given & ~missing])
        table.refuse(table[options.count], partly, *_PARTLY_MISSING)
        table.warn_of(given & missing, "row", "a tree without counts is read as empty in {}")
    if lost := int(np.nansum(counts[~given])):
        line = table.lines[given.argmin()]
        table.warn(f"left out {counted(lost, 'trial')} with a missing response (first on line {line}).")
    keep = given & ~missing
    design, values = read_covariates(table, covariates, keep, design)
    entries = _Entries(np.flatnonzero(keep), cell[keep, 0], category[keep], counts[keep])
    return _add_up(table, people, design, entries, values)


class _Entries(NamedTuple):
    """Counts, each with the row of the file that it comes from."""

    row: Array
    cell: Array
    category: Array
    counts: Array


def _add_up(table: Table, people: People, design: Design, entries: _Entries, given: Array) -> tuple[Participant, ...]:
    """Add up the counts of each participant's cells. With covariates, each distinct set of them is kept apart."""
    cells = len(design.cells)
    size = design.tree_slices[-1].stop
    group = people.of_row[entries.row] * cells + entries.cell
    if design.covariates:
        stimuli, stimulus = np.unique(np.column_stack([group, given[entries.row]]), axis=0, return_inverse=True)
    else:
        stimuli = np.arange(len(people.names) * cells)[:, None]
        stimulus = group
    limit_slots(len(stimuli) * size)
    grid = Grid(*np.divmod(stimuli[:, 0].astype(int), cells), len(people.names), cells)
    sums = np.bincount(stimulus * size + entries.category, entries.counts, len(stimuli) * size).reshape(-1, size)
    own = zip(grid.deal(sums), grid.deal_covariates(stimuli[:, 1:]))
    return people.participants(table, [categorical.counts(design, each.reshape(1, cells, -1), x) for each, x in own])


def _counts(table: Table, column: Column) -> Array:
    """NaN where the count is missing."""
    faults, counts = Faults(), column.numbers
    with faults.under():
        table.numbers(column)
    # A count that a program computed as rate times trials carries rounding error.
    fractional = np.abs(counts - np.rint(counts)) > 1e-9
    with faults.under():
        table.refuse(column, counts < 0, "a count cannot be negative", lambda t: f"Correct it. {declare(column, t)}")
    with faults.under():
        remedy = "Give plain frequencies: no rates, corrections for zero cells or thousands separators."
        table.refuse(column, fractional & (counts > 0), "a count must be a whole number", remedy)
    with faults.under():
        table.refuse(column, counts > MAX_COUNT, f"the limit for a count is {MAX_COUNT:,}", "Correct it.")
    faults.raise_any()
    return np.rint(counts)


def _tree(table: Table, columns: list[Column]) -> tuple[Array, Array]:
    """One tree's counts, (rows, categories), and the rows in which all of them are missing."""
    faults, counts = Faults(), np.zeros((len(table), len(columns)))
    for k, column in enumerate(columns):
        with faults.under():
            counts[:, k] = _counts(table, column)
    with faults.under():
        table.check_marks(columns)
    missing = np.isnan(counts)
    empty = missing.sum(axis=1) == len(columns)
    for column, gaps in zip(columns, missing.T):
        with faults.under():
            table.refuse(column, gaps & ~empty, *_PARTLY_MISSING)
    del faults.found[2 * MAX_FAULTS :]
    faults.raise_any()
    return np.nan_to_num(counts), empty


def _categories(table: Table, trees: Column | None, responses: Column, model: tuple[Tree, ...]) -> Array:
    """Each row's place among the categories of all trees: -1 where the response is missing."""
    short, long = category_names(model), long_names(model)
    bare = [category for tree in model for category in tree.categories]
    tree_of = [t for t, tree in enumerate(model) for _ in tree.categories]
    absent, tree = responses.among(NO_RESPONSE), np.full(len(table), -1)
    if trees is not None:
        names = [each.name for each in model]
        tree = trees.map(Lookup(names))
        unknown = (tree < 0) & ~(absent & trees.among(NO_RESPONSE))
        table.refuse(trees, unknown, "the models have no such tree", lambda text: nearest(text, names))

    lookup = Lookup([*bare, *long])
    pair, first = combine([Column("", [""] * (len(model) + 1), tree + 1), responses], len(table))
    fits = []
    for row in first:
        alike = lookup.places.get(lookup.key(responses[row]), [])
        alike = [at for at in alike if tree[row] in (-1, tree_of[at % len(bare)])]
        exact = [at for at in alike if lookup.names[at] == responses[row]]
        fits.append({at % len(bare) for at in exact or alike})
    number = np.array([len(each) for each in fits])[pair]

    faults = Faults()
    with faults.under():
        remedy = f"Name the column of item types with `tree`, or write the categories as {listed(short)}."
        table.refuse(responses, number > 1, "more than one category has this name", remedy)
    for t in np.unique(tree[(number == 0) & ~absent])[:MAX_FAULTS]:
        valid = model[t].categories if t >= 0 else short
        owner = f"tree '{model[t].name}' has" if t >= 0 else "the models have"
        with faults.under():
            table.refuse(
                responses,
                (number == 0) & ~absent & (tree == t),
                f"{owner} no such category, only {listed(valid, 20)}",
                lambda text: f"Correct it, or recode the responses with `derive`. {declare(responses, text)}",
            )
    faults.raise_any()
    return np.array([min(each, default=-1) for each in fits])[pair]
