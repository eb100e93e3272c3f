"""Rows of responses and their times."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.data.base import Participant
from mfa_cli.core.data.response_times import ResponseTimes
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults
from mfa_cli.data.layout import Grid, People, find_cells, find_people
from mfa_cli.data.options import DataOptions, Response
from mfa_cli.data.spelling import NO_RESPONSE, Lookup, quoted
from mfa_cli.data.table import Column, Table, declare

UNIT_BOUNDARY = 50
"""A typical response takes less than 50 s and more than 50 ms."""
SLOW, IMPOSSIBLE = 20, 200
"""Times the median: the first is reported and the second is refused."""
NINES = (9.999, 99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 999.999, 9999)
"""In seconds: what programs write for a trial without a response."""


def read_response_times(
    table: Table, options: DataOptions, design: Design, attributes: Sequence[str]
) -> tuple[Participant, ...]:
    assert options.rt is not None and options.response is not None
    column, faults = table[options.rt], Faults()
    with faults.under():
        table.numbers(column)
    rt = column.numbers / (1000 if options.rt_unit == "ms" else 1)
    with faults.under():
        answered, upper = _responses(table, options.response, rt > 0, options.response.column in options.derive)
    with faults.under():
        people = find_people(table, options, attributes)
        _check_unit(table, column, options.rt_unit, people)
    faults.raise_any()

    low, high = options.rt_range or design.rt_range
    valid = (rt > 0) & answered
    keep = valid & (low <= rt) & (rt <= high)
    table.warn_of(np.isnan(rt), "trial", "left out {} with a missing response time")
    table.warn_of(rt == 0, "trial", "left out {} with a response time of 0")
    signed = "If the sign codes the response, `derive` the response and the absolute time."
    table.warn_of(rt < 0, "trial", "left out {} with a negative response time", signed)
    table.warn_of((rt > 0) & ~answered, "trial", "left out {} with a missing response")
    table.warn_of(valid & ~keep, "trial", f"left out {{}} outside `rt_range`, {low:g} to {high:g} s")
    if not keep.any():
        if valid.any():
            raise table.error("no trial is within `rt_range`", "Give it in seconds, whatever `rt_unit` is.")
        raise table.error("no trial has a response and a positive time", "Check `rt` and `response`.")
    if options.rt_unit == "ms" and UNIT_BOUNDARY < high < np.inf:
        table.warn(f"`rt_range` is in seconds, whatever `rt_unit` is, and ends at {high:g} s.")
    _check_timeouts(table, column, np.where(keep, rt, np.nan))

    design, cell = find_cells(table.take(keep), options, replace(design, rt_range=(low, high)))
    grid = Grid(people.of_row[keep], cell[:, 0], len(people.names), len(design.cells))
    arrays = zip(grid.deal(np.ones(len(cell))), grid.deal(rt[keep], np.nan), grid.deal(upper[keep]))
    data = [ResponseTimes(design, *each) for each in arrays]
    return people.participants(table, data, [lines[0] for lines in grid.deal(table.lines[keep])])


def _responses(table: Table, response: Response, timed: Array, derived: bool) -> tuple[Array, Array]:
    """Which rows have a response, and which have the upper one."""
    column, upper, lower = table[response.column], response.upper, response.lower
    if not upper and not lower:
        derived = derived and set(column.values) <= {"true", "false", ""}
        # A file's 1 or TRUE means a correct response in one lab and an error in the next.
        upper, lower = ["upper", *["true"] * derived], ["lower", *["false"] * derived]
    lookup = Lookup([*dict.fromkeys(upper), *dict.fromkeys(lower)])
    code = column.map(lambda text: next(iter(lookup.all(text)), -1))
    table.refuse(
        column,
        (code < 0) & timed & ~column.among(NO_RESPONSE),
        "this response code is neither `upper` nor `lower`",
        lambda text: f"List it under `upper` or `lower` of `response`. {declare(column, text)}",
    )
    return code >= 0, code < len(set(upper))


def _check_unit(table: Table, column: Column, unit: str, people: People) -> None:
    """Each participant is checked too, since a file may be joined from programs that differ in unit."""
    rows = np.flatnonzero(column.numbers > 0)
    if not len(rows):
        return
    times, person = column.numbers[rows], people.of_row[rows]
    odd = times > UNIT_BOUNDARY if unit == "s" else times < UNIT_BOUNDARY
    other, words = ("ms", "milliseconds") if unit == "s" else ("s", "seconds")
    cause = f"look like {words}, but `rt_unit` is `{unit}`"
    if odd.mean() > 0.5:
        cause = f"the times in column {quoted(column.name)} (median {np.median(times):g}) {cause}"
        raise table.error(cause, f"Set `rt_unit: {other}` under `data`.", rows[odd.argmax()])
    trials = np.bincount(person)
    suspect = (np.bincount(person, odd) > 0.9 * trials) & (trials > 2)
    if suspect.any():
        who = int(suspect.argmax())
        row = rows[(odd & (person == who)).argmax()]
        cause = f"the times of participant {quoted(people.names[who])}, such as {column[row]}, {cause}"
        raise table.error(cause, "Bring all times to one unit, in the file or with `derive`.", row)


def _check_timeouts(table: Table, column: Column, rt: Array) -> None:
    """Find times that no response took. `rt` is NaN in the rows that are left out."""
    times, counts = np.unique(rt[rt > 0], return_counts=True)
    median = float(np.nanmedian(rt))

    def apart(nines: float) -> Array:
        """The rows with this time, if it has more copies than neighbours, which a real time has not."""
        exact, near = np.abs(times - nines) < 1e-9, np.abs(times / nines - 1) < 0.01
        return (np.abs(rt - nines) < 1e-9) & (counts[exact].sum() > counts[near & ~exact].sum())

    coded = np.any([rt > IMPOSSIBLE * median, *map(apart, NINES)], axis=0)
    table.refuse(
        column,
        coded,
        f"it looks like a code for a timeout, as the median is {median:.3g} s",
        lambda text: f"{declare(column, text)} Or leave slow trials out with `rt_range`.",
    )
    advice = "If these are timeouts, leave them out with `missing` or `rt_range`."
    slow = rt > SLOW * median
    table.warn_of(slow, "trial", f"kept {{}} slower than {SLOW} times the median of {median:.3g} s", advice)
    if (piled := apart(0.999)).sum() >= 5:
        table.warn_of(piled, "trial", "kept {} with a time of exactly 0.999 s", advice)
    # A deadline that is written as the time piles up at the slow end, where times otherwise thin out.
    if counts[-1] >= 3 * counts[-6:-1].max(initial=1) and not slow.any():
        table.warn_of(rt == times[-1], "trial", f"kept {{}} with the longest time, {times[-1]:g} s", advice)
