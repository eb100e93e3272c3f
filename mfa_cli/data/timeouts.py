"""This module checks trials without a response time, and times that stand for none."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.data.people import People
from mfa_cli.data.spelling import quoted
from mfa_cli.data.table import DataTable, TextColumn, advise_missing

TOLERATED = 0.01
"""This share of a participant's trials may lack a time without the spec saying why."""
NEAR_DEADLINE = 1.25
"""Where trials time out, the slowest response comes within this factor of the deadline."""
IMPOSSIBLE = 200
"""No response takes this many times the median."""
NINES = (9.999, 99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 999.999, 9999)
"""These are the seconds that programs write for a trial without a response."""
PILE = 5
"""A time is no response's if it occurs at least this often, and this many times as often as those beside it."""
BESIDE = 5
"""The slowest time is compared with so many times below it."""
COMMON_NINES = 0.999
"""Real responses take this long too, so it is a code only where it piles up."""
SAME_TIME = 1e-9
"""Seconds that differ by less are one time, apart from rounding."""
NEIGHBOURHOOD = 0.01
"""Times within this share of a time are its neighbours."""


def check_missing(table: DataTable, people: People, rt: Array, response: Array, window: tuple[float, float]) -> None:
    """Stop where many trials have no time, unless the window ends before the deadline that they missed.

    Leaving out the slowest trials without truncating the likelihood would bias every estimate.
    `response` is 1 for upper, 0 for lower and -1 for none.
    """
    valid = (rt > 0) & (response >= 0)
    trials = np.bincount(people.of_row)
    missing = np.bincount(people.of_row, ~valid)
    if (missing <= TOLERATED * trials).all():
        return
    worst = int((missing / trials).argmax())
    whose = f" of participant {quoted(people.names[worst])}" if len(people.names) > 1 else ""
    cause = f"{missing[worst]:,.0f} of {trials[worst]:,} trials{whose} lack a time or a response"
    row = int((~valid & (people.of_row == worst)).argmax())
    if np.ptp(response[valid]) == 0:
        remedy = (
            "The response-time models need the times of both responses, so they cannot score a go/no-go task; "
            "a count model can score its responses. If the task has two timed responses, add "
            "`missing_times: ignore` under `data`, and end `rt_range` at the deadline if there was one."
        )
        raise table.error(f"{cause}, and only one response ever has a time", remedy, row)
    slowest = rt[valid].max()
    low, high = window
    if high > NEAR_DEADLINE * slowest:
        remedy = (
            f"If they missed a deadline, end `rt_range` at it; `rt_range: [{low:g}, {slowest:g}]` under `data` "
            "ends at the slowest response. If they were lost whatever the response, or `rt_range` already ends at "
            "the deadline, add `missing_times: ignore`."
        )
        raise table.error(f"{cause}, and the estimates depend on why", remedy, row)


def check_codes(table: DataTable, column: TextColumn, rt: Array) -> None:
    """Refuse times that stand for a timeout. `rt` is NaN in the rows that are left out.

    A rare code that looks like an ordinary time needs no check, since it is scored as a contaminant.
    """
    times, counts = np.unique(rt[rt > 0], return_counts=True)
    median = float(np.nanmedian(rt))

    def copies_apart(time: float) -> int:
        """Count the copies of a time, if it has more copies than neighbours, which a real time has not."""
        exact = np.abs(times - time) < SAME_TIME
        near = (np.abs(times / time - 1) < NEIGHBOURHOOD) & ~exact
        copies = int(counts[exact].sum())
        return copies if copies > counts[near].sum() else 0

    codes = [time for time in NINES if copies_apart(time)]
    if copies_apart(COMMON_NINES) >= PILE:
        codes.append(COMMON_NINES)
    # A deadline that is written as the time piles up at the slow end, where times otherwise thin out.
    if counts[-1] >= PILE * counts[:-1][-BESIDE:].max(initial=1):
        codes.append(times[-1])
    coded = (rt > IMPOSSIBLE * median) | (np.abs(rt[:, None] - codes) < SAME_TIME).any(axis=1)
    table.refuse(
        column,
        coded,
        f"it looks like a code for a timeout, or like a pause, as the median is {median:.3g} s",
        lambda text: f"{advise_missing(column, text)} Or end `rt_range` below it.",
    )
