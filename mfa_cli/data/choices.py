"""This module reads rows of choices and rewards."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.bandit import Bandit
from mfa_cli.core.design import Design, RewardScale, Seen
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.observed import Participant
from mfa_cli.data.arms import read_arms
from mfa_cli.data.cells import find_cells
from mfa_cli.data.covariates import read_covariates
from mfa_cli.data.levels import unify_spellings
from mfa_cli.data.options import DataOptions
from mfa_cli.data.people import find_people
from mfa_cli.data.slots import TrialSlots
from mfa_cli.data.spelling import as_identifier, identifier_key, listed
from mfa_cli.data.table import DataTable, combinations, distinct
from mfa_cli.responses import chosen

SHORTEST_BLOCK = 4
"""Values of `block` that change more often than every this many trials are stimuli that take turns."""
STRAY_SHARE = 0.025
"""This share of the rewards at each end does not count for their scale."""
COMMON_SHARE = 0.1
"""A task has gains and losses where the rarer of them make up this share of the rewards."""
NINES = (99, 999, 9999, 99999)
"""Programs write these, with either sign, for a trial without a reward."""
FAR = 3
"""Nines are a code if they are this many times as large as every other reward."""


def read_choices(
    table: DataTable, options: DataOptions, design: Design, attributes: Sequence[str], covariates: Sequence[str]
) -> tuple[Participant, ...]:
    assert options.choice is not None and options.reward is not None
    faults = Faults()
    with faults.under():
        arms, choice = read_arms(table, table[options.choice], table[options.reward], options.arms, design.arms)
        reward = _rewards(table, options.reward, options.choice, choice >= 0)
    with faults.under():
        people = find_people(table, options, attributes)
    with faults.under():
        design, cells = find_cells(table, options, design)
    with faults.under():
        blocks = [unify_spellings(table, table[name], as_identifier, identifier_key) for name in options.block]
    faults.raise_any()

    made = choice >= 0
    table.warn_of(~made, "missed trial", "kept {} in place, to be neither scored nor learned from")
    cell = cells[:, 0]
    learner = people.of_row * len(design.cells) + cell
    block = combinations(blocks, len(table)).of_row
    order = _trial_order(table, options, learner, block)
    slots = TrialSlots(people.of_row[order], cell[order], len(people.names), len(design.cells))

    teaches = made & ~_last_choices(learner, block, made, order)
    scales = []
    if not (design.bandit and design.bandit.pays):
        scales = [reward_scale(reward[teaches & (cell == at)]) for at in range(len(design.cells))]
    ends = _agreed_range(reward[made], design.bandit, table.file)
    design = replace(design, arms=arms, rewards=ends, seen=Seen(rewards=tuple(scales)))
    design, given = read_covariates(table, covariates, made, design)

    weights = slots.deal(made[order].astype(float))
    choices = slots.deal(choice[order], padding=-1)
    rewards = slots.deal(reward[order])
    starts = map(_block_starts, slots.deal(block[order], padding=-1))
    arrays = zip(weights, choices, rewards, starts)
    data = [chosen.choices(design, *own, given=x) for own, x in zip(arrays, slots.deal_covariates(given[order]))]
    return people.participants(table, data)


def _block_starts(block: Array) -> Array:
    """Mark the first trial of each block. Padding has the block -1."""
    return (block >= 0) & (np.diff(block, prepend=-1) != 0)


def _trial_order(table: DataTable, options: DataOptions, learner: Array, block: Array) -> Array:
    """Return the rows, sorted by participant and cell, in the order in which they are learned from.

    That is the order of the file, except that a block which is resumed has its trials brought together.
    """
    order = np.argsort(learner, kind="stable")
    episode = distinct(learner * (block.max() + 1) + block).of_row
    run_starts = order[np.diff(episode[order], prepend=-1) != 0]
    first_runs = distinct(episode[run_starts]).first_row
    comebacks = np.delete(run_starts, first_runs)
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
    """Return the lowest and highest reward, of the file and the spec's task alike."""
    ends = (bandit and bandit.pays) or _reward_range(rewards)
    others = rewards[~np.isin(rewards, ends)]
    if bandit and bandit.sd is None and others.size:
        cause = f"the design's bandit pays {ends[0]:g} or {ends[1]:g}, but {file} has a reward of {others[0]:g}"
        raise refuse(cause, "Describe the task with `means` and `sd`, or with its two `rewards`.", "reward")
    return ends


def _rewards(table: DataTable, name: str, choice: str, made: Array) -> Array:
    """Return the rewards, with 0 on a missed trial, whatever the file holds there."""
    rows = table.take(made)
    column = rows[name]
    paid = rows.numbers(column)
    remedy = "Fill it in, or blank the choice as well to make this a missed trial."
    rows.refuse(column, np.isnan(paid), "a choice needs its reward", remedy)
    size = np.abs(paid)
    nines = np.isin(size, NINES)
    stray = nines & (size > FAR * size[~nines].max(initial=0))
    if stray.any():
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
    if not paid.any():
        return 0.0, 1.0
    low = float(paid.min())
    high = float(paid.max())
    if low < high:
        return low, high
    return min(low, 0.0), max(high, 0.0)
