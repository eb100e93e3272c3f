"""How `where` chooses among trials with a response time.

Choosing trials by their time truncates the data, and the likelihood has to be truncated alike. So a condition on
the time alone becomes a window, as `rt_range` is one. Any other choice by a trial's outcome is refused.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import InputError, refuse
from mfa_cli.core.expression import Expression
from mfa_cli.data.derive import CONSTANTS, expressions, holds, keep_rows, with_derived
from mfa_cli.data.layout import combine
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import MISSING, counted, header_key
from mfa_cli.data.table import Column, Table

PROBES = np.geomspace(1e-6, 1e9, 3000)
"""The values at which a condition is tried. They cover times in any unit."""
HALVINGS = 45
"""These narrow the step between two probes to the precision of a float."""
CHANCE = 1e-6
"""Trials that a condition leaves out count as chosen by their time if they are this unlikely to be so extreme."""


@dataclass(frozen=True)
class Clause:
    """One of the conditions that must all hold: `200 < RT < 2000` has two."""

    place: int
    """Its place under `where`."""
    condition: Expression
    on_outcome: bool
    """Whether it depends on a trial's time or response."""


class Selection:
    """The conditions of `where`, and which columns of the file each of them depends on."""

    def __init__(self, options: DataOptions, table: Table) -> None:
        """Raises InputError where a factor or a condition chooses by time in a way that cannot be followed."""
        assert options.rt is not None and options.response is not None
        self.rt = options.rt
        self.unit = 1000 if options.rt_unit == "ms" else 1
        self.derived, conditions = expressions(options)
        self.origins: dict[str, set[str]] = {}
        for name, expression in self.derived.items():
            self.origins[header_key(name)] = self._origins(expression.names)
        self.time_columns = self._origins([self.rt])
        self._check_factors(options.factors)
        # A response that is derived, as from the key and the stimulus, does not make the stimulus an outcome.
        response = self._origins([options.response.column])
        self.clauses = [
            Clause(place, part, self._on_time(part.names) or response <= self._origins(part.names))
            for place, condition in enumerate(conditions)
            for part in condition.conjuncts()
        ]
        if self.clauses:
            self._inspect_other_columns(table, options)

    def _origins(self, names: Sequence[str]) -> set[str]:
        """Return the columns of the file from which these columns come."""
        keys = {header_key(name) for name in names} - set(CONSTANTS)
        return {origin for key in keys for origin in self.origins.get(key, {key})}

    def _on_time(self, names: Sequence[str]) -> bool:
        return self.time_columns <= self._origins(names)

    def _check_factors(self, factors: Sequence[str]) -> None:
        """Refuse a factor that sorts trials by their time."""
        for factor in factors:
            if self._on_time([factor]):
                cause = f"the factor '{factor}' is derived from the response time, so each of its cells is truncated"
                raise refuse(cause, "Remove it. `fit` reports accuracy by speed, as caf1 to caf5.", "factors")

    def by_design(self, table: Table) -> Table:
        """Keep the rows that meet the conditions which do not depend on a trial's outcome."""
        return keep_rows(table, [(each.place, each.condition) for each in self.clauses if not each.on_outcome])

    def window(self, table: Table, valid: Array) -> tuple[float, float]:
        """Return the seconds within which the conditions on the outcome keep a trial.

        `valid` marks the rows that have a time and a response. Raises InputError for a condition that is no window.
        """
        low = 0.0
        high = inf
        for clause in (each for each in self.clauses if each.on_outcome):
            lost = valid & ~holds(table, clause.condition)
            ends = self._ends(table, clause.condition)
            if ends:
                low = max(low, ends[0])
                high = min(high, ends[1])
            elif lost.any():
                raise self._no_window(table, clause, valid & ~lost, lost)
        return low, high

    def by_outcome(self, table: Table) -> Array:
        """Return the rows that meet the conditions on the outcome."""
        met = [holds(table, each.condition) for each in self.clauses if each.on_outcome]
        return np.all([np.ones(len(table), bool), *met], axis=0)

    def _inspect_other_columns(self, table: Table, options: DataOptions) -> None:
        """Find the conditions on a column that another program has computed from the outcome.

        One such as `outlier == 0` leaves out trials that are faster or slower than all the others of their
        participant and cell. One such as `timeout == 0` leaves out a minority of the trials, none with a time.
        """
        grouping = [table[name] for name in [*options.participant, *options.factors]]
        groups = combine(grouping, len(table))[0]
        seconds = table[self.rt].numbers / self.unit
        low, high = options.rt_range or (0, inf)
        in_range = (seconds > 0) & (low <= seconds) & (seconds <= high)
        remaining = ~np.any([np.zeros(len(table), bool), *(column.among(MISSING) for column in grouping)], axis=0)
        for at, clause in enumerate(self.clauses):
            if clause.on_outcome:
                continue
            met = holds(table, clause.condition)
            kept = remaining & met
            lost = remaining & ~met
            if _lie_outside(seconds, groups, kept & in_range, lost & in_range):
                raise self._no_window(table, clause, kept & in_range, lost & in_range)
            answered_no = np.all([~table[name].among(MISSING) for name in clause.condition.names if name in table], 0)
            untimed = lost & answered_no & ~(seconds > 0)
            if 0 < untimed.sum() == (~met).sum() < kept.sum() / 2:
                self.clauses[at] = replace(clause, on_outcome=True)
            remaining = kept

    def _ends(self, table: Table, condition: Expression) -> tuple[float, float] | None:
        """Return the window that a condition keeps, if it depends on the time alone and keeps one stretch of it."""
        source = self._source(condition)
        if source is None:
            return None
        seconds, kept = self._tried(table, condition, source, PROBES)
        switches = np.flatnonzero(np.diff(kept))
        if not kept.any() or np.ptp(np.flatnonzero(kept)) >= kept.sum() or (np.diff(seconds) <= 0).any():
            return None
        ends = [0.0, inf]
        for switch in switches:
            below, above = PROBES[switch : switch + 2]
            for _ in range(HALVINGS):
                middle = (below + above) / 2
                (edge,), (inside,) = self._tried(table, condition, source, np.array([middle]))
                if inside == kept[switch]:
                    below = middle
                else:
                    above = middle
            ends[int(kept[switch])] = max(round(float(edge), 9), 0.0)
        return ends[0], ends[1]

    def _source(self, condition: Expression) -> tuple[str, Mapping[str, Expression]] | None:
        """Find one column that decides both the time and the condition, with the columns derived from it."""
        if {header_key(name) for name in condition.names} - set(CONSTANTS) == {header_key(self.rt)}:
            return self.rt, {}
        if len(self.time_columns) > 1 or self._origins(condition.names) != self.time_columns:
            return None
        derived = {name: each for name, each in self.derived.items() if self._origins(each.names) <= self.time_columns}
        return next(iter(self.time_columns)), derived

    def _tried(
        self, table: Table, condition: Expression, source: tuple[str, Mapping[str, Expression]], values: Array
    ) -> tuple[Array, Array]:
        """Return the time in seconds, and whether the condition holds, if the source column had these values."""
        name = table[source[0]].name
        rows = np.arange(len(values))
        column = Column(name, [f"{value:.17e}" for value in values], rows)
        trial = with_derived(replace(table, header=[name], columns={0: column}, lines=rows, warnings=[]), source[1])
        return trial[self.rt].numbers / self.unit, holds(trial, condition)

    def _no_window(self, table: Table, clause: Clause, kept: Array, lost: Array) -> InputError:
        trials = counted(int(lost.sum()), "trial")
        if clause.on_outcome and not self._on_time(clause.condition.names):
            cause = f"'{clause.condition.text}' leaves out {trials} by their response"
            remedy = "The model predicts both responses, so it needs both. Remove the condition."
            return refuse(cause, remedy, "where", clause.place)
        seconds = table[self.rt].numbers[kept] / self.unit
        window = f"[{seconds.min(initial=inf):g}, {seconds.max(initial=0):g}]"
        cause = f"'{clause.condition.text}' leaves out {trials} by their time, and the likelihood cannot follow it"
        remedy = (
            "Remove it, since contaminants take care of outliers. "
            f"Or give one window for everyone in its place, such as `rt_range: {window}`."
        )
        return refuse(cause, remedy, "where", clause.place)


def _lie_outside(times: Array, groups: Array, kept: Array, lost: Array) -> bool:
    """Say whether all lost trials are faster or slower than the kept ones of their group, beyond what chance does."""
    log_chance = 0.0
    for own_kept, own_lost in _by_group(times, groups, kept, lost):
        if ((own_kept.min() < own_lost) & (own_lost < own_kept.max())).any():
            return False
        # Of all the ways to choose these trials, only those that take some from each end lie outside.
        ways = np.arange(1, len(own_lost) + 1)
        log_chance += np.log(len(own_lost) + 1) - np.log((len(own_kept) + ways) / ways).sum()
    return log_chance < np.log(CHANCE)


def _by_group(times: Array, groups: Array, kept: Array, lost: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the kept and the lost times of each group that has both."""
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if kept[rows].any() and lost[rows].any():
            yield times[rows[kept[rows]]], times[rows[lost[rows]]]
