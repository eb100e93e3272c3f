"""Rows of choices and rewards."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, isnan

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.bandit import Bandit
from mfa_cli.core.design import Design, RewardScale, Seen
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.observed import Participant
from mfa_cli.data.covariates import read_covariates
from mfa_cli.data.layout import Grid, combine, find_cells, find_people, merge
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import NO_RESPONSE, Lookup, as_identifier, code_key, identifier_key, listed, number, quoted
from mfa_cli.data.table import Column, Table, declare, distinct
from mfa_cli.responses import chosen

MAX_ARMS = 100
SHORTEST_BLOCK = 4
"""Values of `block` that change more often than every this many trials are stimuli that take turns."""
STRAY_SHARE = 0.025
"""This share of the rewards at each end does not count for their scale."""
COMMON_SHARE = 0.1
"""A task has gains and losses where the rarer of them make up this share of the rewards."""

_MISS = re.compile(r"-[0-9]+|99+|miss(ed|ing)?|time_?out|no_?resp(onse)?|nr|omi(t|tted|ssion)|too_?(slow|late)")


def read_choices(
    table: Table, options: DataOptions, design: Design, attributes: Sequence[str], covariates: Sequence[str]
) -> tuple[Participant, ...]:
    assert options.choice is not None and options.reward is not None
    choices, faults = table[options.choice], Faults()
    with faults.under():
        arms, choice = _choices(table, choices, table[options.reward], options.arms, design.arms)
        reward = _rewards(table, options.reward, options.choice, choice >= 0)
    with faults.under():
        people = find_people(table, options, attributes)
    with faults.under():
        design, cell = find_cells(table, options, design)
    with faults.under():
        blocks = [merge(table, table[name], as_identifier, identifier_key) for name in options.block]
    faults.raise_any()

    made = choice >= 0
    table.warn_of(~made, "missed trial", "kept {} in place, to be neither scored nor learned from")
    learner = people.of_row * len(design.cells) + cell[:, 0]
    block = combine(blocks, len(table))[0]
    order = _trial_order(table, options, learner, block)
    grid = Grid(people.of_row[order], cell[order, 0], len(people.names), len(design.cells))
    starts = [(each >= 0) & (np.diff(each, prepend=-1) != 0) for each in grid.deal(block[order], -1)]

    teaches = made & ~_last_choices(learner, block, made, order)
    scales = [reward_scale(reward[teaches & (cell[:, 0] == c)]) for c in range(len(design.cells))]
    if design.bandit and design.bandit.pays:
        scales = []
    ends = _agreed_range(reward[made], design.bandit, table.file)
    design = replace(design, arms=arms, rewards=ends, seen=Seen(rewards=tuple(scales)))
    design, given = read_covariates(table, covariates, made, design)
    arrays = zip(grid.deal(made[order].astype(float)), grid.deal(choice[order], -1), grid.deal(reward[order]), starts)
    data = [chosen.choices(design, *own, given=x) for own, x in zip(arrays, grid.deal_covariates(given[order]))]
    return people.participants(table, data)


def _trial_order(table: Table, options: DataOptions, learner: Array, block: Array) -> Array:
    """Return the rows, sorted by participant and cell, in the order in which they are learned from.

    That is the order of the file, except that a block which is resumed has its trials brought together.
    """
    order = np.argsort(learner, kind="stable")
    episode = distinct(learner * (block.max() + 1) + block)[0]
    run_starts = order[np.diff(episode[order], prepend=-1) != 0]
    comebacks = np.delete(run_starts, np.unique(episode[run_starts], return_index=True)[1])
    if not comebacks.size or options.recurring_blocks == "restart":
        return order
    if not options.recurring_blocks:
        if len(table) / len(run_starts) >= SHORTEST_BLOCK:
            cause = f"an earlier value of {listed(options.block)} comes back, and learning may restart or go on"
            remedy = (
                "Under `data`, add `recurring_blocks: restart` if the options are new each time, or "
                "`recurring_blocks: resume` if they are the same."
            )
            raise table.error(cause, remedy, int(comebacks.min()))
        table.warn(f"the values of {listed(options.block)} are interleaved, so each is learned apart from the others.")
    return np.lexsort((episode, learner))


def _last_choices(learner: Array, block: Array, made: Array, order: Array) -> Array:
    """Mark the last choice of each block, whose reward enters no likelihood."""
    rows = order[made[order]]
    last = np.zeros(len(made), bool)
    last[rows] = (np.diff(learner[rows], append=-1) != 0) | (np.diff(block[rows], append=-1) != 0)
    return last


def reward_scale(rewards: Array) -> RewardScale:
    """Return the scale of one cell's rewards, in a way that no single trial decides.

    The neutral reward is the middle of the scale. It moves to zero as rewards of both signs become common.
    """
    low, high = _reward_range(rewards)
    if len(rewards) > 1:
        ordered = np.sort(rewards)
        stray = ceil(STRAY_SHARE * len(rewards))
        if ordered[stray] < ordered[-1 - stray]:
            low = float(ordered[stray])
            high = float(ordered[-1 - stray])
    rarer_sign = min((rewards < 0).sum(), (rewards > 0).sum()) / max(len(rewards), 1)
    neutral = np.interp(rarer_sign, [STRAY_SHARE, COMMON_SHARE], [(low + high) / 2, 0])
    return RewardScale(low, high, float(neutral))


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


def _rewards(table: Table, name: str, choice: str, made: Array) -> Array:
    """0 on a missed trial, whatever the file holds there."""
    rows = table.take(made)
    column = rows[name]
    paid = rows.numbers(column)
    remedy = "Fill it in, or blank the choice as well to make this a missed trial."
    rows.refuse(column, np.isnan(paid), "a choice needs its reward", remedy)
    nines = np.isin(np.abs(paid), (99, 999, 9999, 99999))
    if (stray := nines & (np.abs(paid) > 3 * np.abs(paid[~nines]).max(initial=0))).any():
        remedy = (
            f"If so, make these trials missed ones: `derive: {{{choice}: 'ifelse({name} == {paid[stray][0]:g}, NA, "
            f"{choice})'}}`. If it is a real reward, change the unit of the rewards with `derive`."
        )
        rows.refuse(column, stray, "it is far from all other rewards, and looks like a code", remedy)
    reward = np.zeros(len(table))
    reward[made] = paid
    return reward


def _reward_range(paid: Array) -> tuple[float, float]:
    """Where every reward is the same, the scale runs from 0 to that reward."""
    low, high = (float(paid.min()), float(paid.max())) if len(paid) else (0.0, 0.0)
    if low < high:
        return low, high
    return (min(low, 0.0), max(high, 0.0)) if low else (0.0, 1.0)
