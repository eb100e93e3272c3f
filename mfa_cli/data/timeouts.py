"""This module checks trials without a response time, and times that stand for none."""

from collections.abc import Sequence
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.timing import NO_OPTION, Timing
from mfa_cli.data.people import People
from mfa_cli.data.spelling import listed, quoted
from mfa_cli.data.table import DataTable, TextColumn, advise_missing

TOLERATED = 0.01
"""This share of a participant's trials may lack a time without the spec saying why."""
BLANK_NO_GO = 0.01
"""With one response only, blank trials are no-go responses if they make up more than this share."""
BLANK_NO_GO_BY_DEADLINE = 0.1
"""Under a deadline it takes this share. Fewer may be the timeouts of someone who made no error."""
LOGGED_EARLY = 0.035
"""A program may end a trial without a response this many seconds, or two frames, before its deadline."""
PILE_BEFORE = 5
"""A pile within that time of the slowest trial is set against a stretch that is so many times as long."""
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


def untimed_option(table: DataTable, names: Sequence[str], rt: Array, option: Array, deadline: float) -> int:
    """Return the option that is given but never has a time, as in a go/no-go task, or else NO_OPTION."""
    has_time = (rt > 0) & (rt < deadline - LOGGED_EARLY)
    never_timed = np.setdiff1d(np.arange(len(names)), option[has_time])
    given = np.intersect1d(never_timed, option[~has_time])
    if len(given) > 1:
        cause = f"the responses {listed([names[at] for at in given])} never have a time, and only one may lack it"
        raise table.error(cause, "Give them one code with `derive`.")
    if len(given):
        return int(given[0])
    # Where the only other response is to do nothing, files often leave it blank.
    is_blank = (option == NO_OPTION) & ~has_time
    is_only_other = len(names) == 2 and len(never_timed) == 1
    fewest = BLANK_NO_GO if deadline == inf else BLANK_NO_GO_BY_DEADLINE
    return int(never_timed[0]) if is_only_other and is_blank.mean() > fewest else NO_OPTION


def without_time(timing: Timing, rt: Array, option: Array) -> Array:
    """Mark the trials that are scored by their probability. Programs give them no time, 0, -1 or the deadline."""
    if not timing.censors:
        return np.zeros(len(rt), bool)
    is_silent = np.isin(option, [NO_OPTION, timing.untimed])
    unanswered = is_silent & ~((rt > 0) & (rt < timing.deadline - LOGGED_EARLY))
    if timing.deadline == inf:
        return unanswered
    return unanswered | np.isnan(rt) | (rt == 0) | (rt >= timing.deadline)


def report(table: DataTable, timing: Timing, untimed: Array, late: Array) -> None:
    """Say how the trials without a time are read. The `late` ones have a response after the deadline."""
    if timing.untimed == NO_OPTION:
        table.warn_of(untimed, "trial", f"scored {{}} as slower than the deadline of {timing.deadline:g} s")
    else:
        table.warn_of(untimed, "trial", "scored {} by the chance of the response that never has a time (go/no-go)")
    advice = "If responses were still taken then, remove `deadline`."
    table.warn_of(late, "trial", "counted {} with a response after the deadline as timed out", advice)


def check_missing(
    table: DataTable,
    people: People,
    rt: Array,
    timed: Array,
    untimed: Array,
    window: tuple[float, float],
    deadline: float,
) -> None:
    """Stop where many trials are neither `timed` nor `untimed`, unless the window ends before a missed deadline.

    Leaving out the slowest trials without truncating the likelihood would bias every estimate.
    """
    valid = timed | untimed
    trials = np.bincount(people.of_row)
    missing = np.bincount(people.of_row, ~valid)
    if (missing <= TOLERATED * trials).all():
        return
    worst = int((missing / trials).argmax())
    whose = f" of participant {quoted(people.names[worst])}" if len(people.names) > 1 else ""
    cause = f"{missing[worst]:,.0f} of {trials[worst]:,} trials{whose} lack a time or a response"
    row = int((~valid & (people.of_row == worst)).argmax())
    lost_at_random = "If they were lost whatever the response, add `missing_times: ignore` under `data`."
    if deadline < inf or untimed.any():
        raise table.error(f"{cause}, though they did not time out", lost_at_random, row)
    slowest = rt[timed].max()
    just_after = np.floor(100 * slowest + 1) / 100
    if window[1] > NEAR_DEADLINE * slowest:
        remedy = (
            f"If they missed a deadline, give it in seconds under `data`; `deadline: {just_after:g}` is just "
            f"after the slowest response. {lost_at_random}"
        )
        raise table.error(f"{cause}, and the estimates depend on why", remedy, row)


def check_window(table: DataTable, rt: Array) -> None:
    """Refuse a pile of nearly equal times at the slow end, which is a response window as a program measured it."""
    latest = np.nanmax(rt)
    in_pile = rt > latest - LOGGED_EARLY
    before = (rt > latest - (1 + PILE_BEFORE) * LOGGED_EARLY) & ~in_pile
    if in_pile.sum() >= PILE * max(before.sum(), 2) and np.nanmin(rt) < latest - LOGGED_EARLY:
        end = np.floor(1000 * rt[in_pile].min()) / 1000
        cause = f"{in_pile.sum():,} times pile up between {end:g} and {latest:g} s, as if these trials had timed out"
        raise table.error(cause, f"Add `deadline: {end:g}` under `data`.", int(in_pile.argmax()))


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
        lambda text: f"{advise_missing(column, text)} Or end `rt_range` below it, or set `deadline` just below it.",
    )
