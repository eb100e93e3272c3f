"""Rows of choices and rewards."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isnan

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.data.base import Participant
from mfa_cli.core.data.choices import Choices
from mfa_cli.core.design import Bandit, Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.data.layout import Grid, combine, find_cells, find_people, merge
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import NO_RESPONSE, Lookup, as_identifier, code_key, identifier_key, listed, number, quoted
from mfa_cli.data.table import Column, Table, declare

MAX_ARMS = 100

_MISS = re.compile(r"-[0-9]+|99+|miss(ed|ing)?|time_?out|no_?resp(onse)?|nr|omi(t|tted|ssion)|too_?(slow|late)")


def read_choices(
    table: Table, options: DataOptions, design: Design, attributes: Sequence[str]
) -> tuple[Participant, ...]:
    assert options.choice is not None and options.reward is not None
    choices, faults = table[options.choice], Faults()
    with faults.under():
        arms, choice = _choices(table, choices, table[options.reward], options.arms, design.arms)
        reward = _rewards(table, options.reward, choice >= 0)
    with faults.under():
        people = find_people(table, options, attributes)
    with faults.under():
        design, cell = find_cells(table, options, design)
    with faults.under():
        blocks = [merge(table, table[name], as_identifier, identifier_key) for name in options.block]
    faults.raise_any()

    made = choice >= 0
    table.warn_of(~made, "missed trial", "kept {} in place, to be neither scored nor learned from")
    design = replace(design, arms=arms, rewards=_agreed_range(reward[made], design.bandit, table.file))
    grid = Grid(people.of_row, cell[:, 0], len(people.names), len(design.cells))
    starts = (
        (block >= 0) & (np.diff(block, prepend=-1) != 0) for block in grid.deal(combine(blocks, len(table))[0], -1)
    )
    arrays = zip(grid.deal(made.astype(float)), grid.deal(choice, -1), grid.deal(reward), starts)
    return people.participants(table, [Choices(design, *each) for each in arrays])


def _agreed_range(rewards: Array, bandit: Bandit | None, file: str) -> tuple[float, float]:
    """The lowest and highest reward, of the file and the spec's task alike."""
    ends = (bandit and bandit.pays) or _reward_range(rewards)
    if bandit and bandit.sd is None and (other := rewards[~np.isin(rewards, ends)]).size:
        cause = f"the design's bandit pays {ends[0]:g} or {ends[1]:g}, but {file} has a reward of {other[0]:g}"
        raise refuse(cause, "Describe the task with `means` and `sd`, or with its two `rewards`.", "reward")
    return ends


def _choices(table: Table, column: Column, rewards: Column, codes: list[str], arms: int) -> tuple[int, Array]:
    """The number of arms, and the arm chosen in each row: -1 on a missed trial."""
    if codes and arms and len(codes) != arms:
        cause = f"{len(codes)} arms are listed, but the design has {arms}"
        raise refuse(cause, "List one code for each arm of the design.", "arms")
    missed = column.among(NO_RESPONSE)
    if not codes:
        codes, arms = _guess_arms(table, column, rewards, missed, arms)
    choice = column.map(Lookup(codes))
    table.refuse(
        column,
        (choice < 0) & ~missed,
        f"this is none of the arms {listed(codes)}",
        lambda text: f"List it under `arms`. {declare(column, text)}",
    )
    return arms or len(codes), choice


def _guess_arms(table: Table, column: Column, rewards: Column, missed: Array, arms: int) -> tuple[list[str], int]:
    """The codes of the arms in order, and the number of arms."""
    found = sorted({code_key(text) for text in column.values if text.lower() not in NO_RESPONSE})
    if not found:
        raise table.error(f"column {quoted(column.name)} holds no choice", "Check `choice`.")
    if not any(isnan(number(code)) for code in found):
        found.sort(key=number)
    holds = f"column {quoted(column.name)} holds {len(found):,} codes ({listed(found)})"
    remedy = "List the arms' codes under `arms`, and any code for a missed trial under `missing`."
    if len(found) > (arms or MAX_ARMS):
        limit = f"the design has {arms} arms" if arms else f"the limit is {MAX_ARMS} arms"
        raise table.error(f"{holds}, but {limit}", remedy)

    place, doubtful = column.map(Lookup(found)), False
    for at, code in enumerate(found):
        rows = (place == at) & ~missed
        # A miss always pays the same. That tells it from arm 0 of three, and from arm -1 beside arm 1.
        constant, several = len(np.unique(np.nan_to_num(rewards.numbers[rows]))) == 1, len(found) > 2
        stray = code == "0" or (code == "9" and "8" not in found)
        doubtful |= constant and (stray or (several and not arms))
        if (_MISS.fullmatch(code) and (several or constant)) or (stray and several and constant and not arms):
            table.refuse(column, rows, "this may be an arm or a code for a missed trial", remedy)

    size = arms or max(len(found), 2)
    one_based, zero_based = ([str(arm + base) for arm in range(size)] for base in (1, 0))
    codes = next((each for each in (one_based, zero_based) if set(found) <= set(each)), found)
    if doubtful or len(found) < size or (size > 2 and not arms and codes != one_based):
        table.warn(f"column {quoted(column.name)} is read as {size} arms, in the order {listed(codes)}. {remedy}")
    return codes, size


def _rewards(table: Table, name: str, made: Array) -> Array:
    """0 on a missed trial, whatever the file holds there."""
    rows = table.take(made)
    column = rows[name]
    paid = rows.numbers(column)
    remedy = "Fill it in, or blank the choice as well to make this a missed trial."
    rows.refuse(column, np.isnan(paid), "a choice needs its reward", remedy)
    nines = np.isin(np.abs(paid), (99, 999, 9999, 99999))
    if (stray := nines & (np.abs(paid) > 3 * np.abs(paid[~nines]).max(initial=0))).any():
        advice = "If it is a code for no value, blank the choice to make this a missed trial."
        rows.warn_of(stray, "reward", f"kept {{}} such as {paid[stray][0]:g}, far from all others", advice)
    reward = np.zeros(len(table))
    reward[made] = paid
    return reward


def _reward_range(paid: Array) -> tuple[float, float]:
    """Where every reward is the same, the scale runs from 0 to that reward."""
    low, high = (float(paid.min()), float(paid.max())) if len(paid) else (0.0, 0.0)
    if low < high:
        return low, high
    return (min(low, 0.0), max(high, 0.0)) if low else (0.0, 1.0)
