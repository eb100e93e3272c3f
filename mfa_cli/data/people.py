"""This module finds the participant of each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.observed import Participant
from mfa_cli.core.trials import Trials
from mfa_cli.data.levels import first_twins, unify_spellings
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import as_identifier, as_level, counted, identifier_key, listed, quoted
from mfa_cli.data.table import DataTable, Groups, TextColumn, combinations, where_not

MAX_PARTICIPANTS = 100_000
SPELLINGS_EACH = 2
"""Spellings merge, so a column is refused unread only if it has this many times too many."""

_ROUNDED = re.compile(r"[1-9][.,][0-9]{1,5}E\+(?:1[1-9]|[2-9][0-9])")
"""Excel shows a number of twelve digits or more in this form."""
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


@dataclass(frozen=True)
class People:
    names: list[str]
    attributes: list[dict[str, str]]
    of_row: Array

    def participants(self, table: DataTable, data: Sequence[Trials]) -> tuple[Participant, ...]:
        """Return those who have a trial to score."""
        everyone = [Participant(*each) for each in zip(self.names, data, self.attributes)]
        empty = [each.name for each in everyone if not each.data.weights.any()]
        if len(empty) == len(everyone):
            raise table.error("there is no trial to score", "Check the columns that `data` names.")
        if empty:
            table.warn(f"left out {counted(len(empty), 'participant')} with no trial: {listed(empty)}.")
        return tuple(each for each in everyone if each.data.weights.any())


def find_people(table: DataTable, options: DataOptions, attributes: Sequence[str], by_row: bool = False) -> People:
    """Return them in order of appearance. Without `participant` there is one, or with `by_row` one in each row."""
    if options.participant:
        columns = [_identifiers(table, table[name]) for name in options.participant]
    elif by_row:
        columns = [TextColumn.of("", map(str, table.ordinals.tolist()))]
    else:
        columns = [TextColumn.constant("", "1", len(table))]
    people = combinations(columns, len(table))
    _limit_people(len(people.first_row), MAX_PARTICIPANTS)
    shared = {}
    faults = Faults()
    for name in attributes:
        with faults.under():
            shared[name] = _attribute(table, name, people)
    faults.raise_any()
    names = ["/".join(column[row] for column in columns) for row in people.first_row]
    own_attributes = [{name: column[row] for name, column in shared.items()} for row in people.first_row]
    return People(names, own_attributes, people.of_row)


def _attribute(table: DataTable, name: str, people: Groups) -> TextColumn:
    """Return a column that must be constant within each participant."""
    column = unify_spellings(table, table[name], as_level)
    first_value = column.codes[people.first_row]
    remedy = (
        "Pool only by columns that are constant within a participant. "
        f"If groups reuse identifiers, add {quoted(name)} to `participant`."
    )
    differs = column.codes != first_value[people.of_row]
    table.refuse(table[name], differs, "the participant's first row holds another value", remedy)
    return column


def _identifiers(table: DataTable, column: TextColumn) -> TextColumn:
    _limit_people(len(column.values), SPELLINGS_EACH * MAX_PARTICIPANTS)
    if len(column.values) > 1:
        cause = "a summary row is no participant"
        table.refuse(
            column, column.among(_SUMMARIES), cause, lambda text: f"Remove it, or add {where_not(column, text)}."
        )
    table.refuse(
        column,
        column.map(lambda text: bool(_ROUNDED.fullmatch(text)), bool),
        "a spreadsheet has rounded this identifier, so that several people may share it",
        "Export the file again with this column formatted as text.",
    )
    unified = unify_spellings(table, column, as_identifier, identifier_key)
    twins = first_twins([name.lstrip("0") for name in unified.values], unified.values)
    if twins:
        table.warn(f"{listed(twins)} in column {quoted(column.name)} are read as two participants.")
    return unified


def _limit_people(people: int, most: int) -> None:
    if people > most:
        cause = f"the file has {people:,} participants, and the limit is {MAX_PARTICIPANTS:,}"
        raise refuse(cause, "Name the column that tells the participants apart.", "participant")
