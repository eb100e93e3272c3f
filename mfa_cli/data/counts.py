"""This module reads category counts from a row per cell (wide), per category (long) or per trial."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults
from mfa_cli.core.observed import Participant
from mfa_cli.data.categories import categories_of
from mfa_cli.data.cells import find_cells
from mfa_cli.data.codes import row_categories
from mfa_cli.data.covariates import read_covariates
from mfa_cli.data.options import DataOptions
from mfa_cli.data.people import People, find_people
from mfa_cli.data.slots import TrialSlots, limit_slots
from mfa_cli.data.spelling import NOT_FOUND, counted
from mfa_cli.data.stacking import FILE_COLUMN
from mfa_cli.data.table import MAX_FAULTS, DataTable, TextColumn, advise_missing
from mfa_cli.data.wide import find_cell_columns
from mfa_cli.responses import categorical

MAX_COUNT = 10**12
ROUNDING_ERROR = 1e-9
"""A count that a program computed as rate times trials may be this far from a whole number."""
FEWEST_SUMMANDS = 3
"""With fewer rows above it, a last row may equal their sum by chance."""

_EMPTY_TREE = "a tree without counts is read as empty in {}"


class _Entries(NamedTuple):
    """Each count has its cell, its category and the row of the file that it comes from."""

    row: Array
    cell: Array
    category: Array
    counts: Array


def read_wide(
    table: DataTable, options: DataOptions, design: Design, attributes: Sequence[str], covariates: Sequence[str]
) -> tuple[Participant, ...]:
    cells = find_cell_columns(table, options, design)
    categories = len(cells[0].columns)
    limit_slots(len(table) * len(cells) * categories)
    counts = np.zeros((len(table), len(cells), categories))
    has_empty_tree = np.zeros(len(table), bool)
    faults = Faults()
    for (at, cell), tree in product(enumerate(cells), design.tree_slices):
        columns = [table[name] for name in cell.columns[tree] if name]
        if not columns:
            continue
        with faults.under():
            of_tree = _tree_counts(table, columns)
            counts[:, at, tree] = np.nan_to_num(of_tree)
            has_empty_tree |= np.isnan(of_tree).all(axis=1)
        if len(faults.found) >= 2 * MAX_FAULTS:
            break
    with faults.under():
        people = find_people(table, options, attributes, by_row=not options.factors)
    with faults.under():
        design, cell_of_row = find_cells(table, options, design, [cell.levels for cell in cells])
    faults.raise_any()

    table.warn_of(has_empty_tree, "row", _EMPTY_TREE)
    if options.participant == [FILE_COLUMN] and not options.factors and len(table) > len(people.names):
        table.warn("each file is one participant, so its rows add up. If they are people, name `participant`.")
    has_trials = np.asarray(counts.any(axis=(1, 2)))
    if has_trials[:-1].sum() >= FEWEST_SUMMANDS and (counts[-1] == counts[:-1].sum(axis=0)).all():
        remedy = "Remove the total, or every trial would count twice."
        raise table.error("the last row is the sum of the rows above it", remedy, len(table) - 1)
    design, given = read_covariates(table, covariates, has_trials, design)
    row, place, category = np.nonzero(counts)
    entries = _Entries(row, cell_of_row[row, place], category, counts[row, place, category])
    return _add_up(table, people, design, entries, given)


def read_long(
    table: DataTable, options: DataOptions, design: Design, attributes: Sequence[str], covariates: Sequence[str]
) -> tuple[Participant, ...]:
    """Without `count`, each row is one trial."""
    assert options.response is not None
    faults = Faults()
    with faults.under():
        category = row_categories(table, options.tree, options.response, design.trees)
    with faults.under():
        counts = _counts(table, table[options.count]) if options.count else np.ones(len(table))
    with faults.under():
        people = find_people(table, options, attributes)
    with faults.under():
        design, cells = find_cells(table, options, design)
    faults.raise_any()

    cell = cells[:, 0]
    answered = category != NOT_FOUND
    uncounted = answered & np.isnan(counts)
    keep = answered & ~uncounted
    if options.count and uncounted.any():
        tree = np.array([each.tree for each in categories_of(design.trees)])[category]
        multinomial = (people.of_row * len(design.cells) + cell) * len(design.trees) + tree
        _refuse_gaps(table, table[options.count], uncounted & np.isin(multinomial, multinomial[keep]))
        table.warn_of(uncounted, "row", _EMPTY_TREE)
    lost = int(np.nansum(counts[~answered]))
    if lost:
        first = table.place(int(answered.argmin()))
        table.warn(f"left out {counted(lost, 'trial')} with a missing response (first on {first}).")
    design, given = read_covariates(table, covariates, keep, design)
    entries = _Entries(np.flatnonzero(keep), cell[keep], category[keep], counts[keep])
    return _add_up(table, people, design, entries, given)


def _add_up(
    table: DataTable, people: People, design: Design, entries: _Entries, given: Array
) -> tuple[Participant, ...]:
    """Add up the counts of each participant's cells. With covariates, each distinct set of them is kept apart."""
    cells = len(design.cells)
    categories = design.tree_slices[-1].stop
    group = people.of_row[entries.row] * cells + entries.cell
    # A row of `stimuli` holds the number of a participant's cell, and then the covariates.
    if design.covariates:
        stimuli, stimulus = np.unique(np.column_stack([group, given[entries.row]]), axis=0, return_inverse=True)
    else:
        stimuli = np.arange(len(people.names) * cells)[:, None]
        stimulus = group
    limit_slots(len(stimuli) * categories)
    person, cell = np.divmod(stimuli[:, 0].astype(int), cells)
    slots = TrialSlots(person, cell, len(people.names), cells)
    sums = np.bincount(stimulus * categories + entries.category, entries.counts, len(stimuli) * categories)
    own_sums = slots.deal(sums.reshape(-1, categories))
    own_covariates = slots.deal_covariates(stimuli[:, 1:])
    data = [categorical.counts(design, own.reshape(1, cells, -1), x) for own, x in zip(own_sums, own_covariates)]
    return people.participants(table, data)


def _counts(table: DataTable, column: TextColumn) -> Array:
    """Return a column's counts, with NaN where one is missing."""
    counts = column.numbers
    fractional = np.abs(counts - np.rint(counts)) > ROUNDING_ERROR
    faults = Faults()
    with faults.under():
        table.numbers(column)
    with faults.under():
        cause = "a count cannot be negative"
        table.refuse(column, counts < 0, cause, lambda text: f"Correct it. {advise_missing(column, text)}")
    with faults.under():
        remedy = "Give plain frequencies: no rates, corrections for zero cells or thousands separators."
        table.refuse(column, fractional & (counts > 0), "a count must be a whole number", remedy)
    with faults.under():
        table.refuse(column, counts > MAX_COUNT, f"the limit for a count is {MAX_COUNT:,}", "Correct it.")
    faults.raise_any()
    return np.rint(counts)


def _tree_counts(table: DataTable, columns: list[TextColumn]) -> Array:
    """Return one tree's counts, (rows, categories), with NaN throughout the rows in which the tree is missing."""
    counts = np.zeros((len(table), len(columns)))
    faults = Faults()
    for at, column in enumerate(columns):
        with faults.under():
            counts[:, at] = _counts(table, column)
    with faults.under():
        table.check_marks(columns)
    missing = np.isnan(counts)
    gaps = missing & ~missing.all(axis=1, keepdims=True)
    for column, own_gaps in zip(columns, gaps.T):
        with faults.under():
            _refuse_gaps(table, column, own_gaps)
    del faults.found[2 * MAX_FAULTS :]
    faults.raise_any()
    return counts


def _refuse_gaps(table: DataTable, column: TextColumn, gaps: Array) -> None:
    remedy = "Write 0 for a response that was never given. Only a whole tree can be missing."
    table.refuse(column, gaps, "other counts of its tree are given", remedy)
