"""The one place where fixed, tied, per-level and constrained parameters are resolved."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.core.expression import COMPARISONS, OPERATIONS, Expression, parse
from mfa_cli.models.axes import Axis
from mfa_cli.models.public import Parameter, Values
from mfa_cli.models.region import Region
from mfa_cli.models.settings import ParameterOptions, Setting

MAX_FREE = 200
MAX_TIES = 50
LIMIT_PROBES = 256
COVARIATE_HINT = "A covariate needs a column in the data, or else an entry under `design.covariates`."
_ROUNDED = OPERATIONS | {
    symbol: lambda a, b, compare=compare: compare(np.round(a - b, 12), 0) for symbol, compare in COMPARISONS.items()
}
"""Comparisons that rounding noise cannot tip: on a grid, 0.1 + 0.2 is not above 0.3."""


@dataclass(frozen=True)
class Free:
    name: str
    """With its levels: `muc.comp`."""
    base: str
    cells: tuple[int, ...]
    setting: Setting
    default: Parameter

    @property
    def reach(self) -> tuple[float, float] | None:
        """How far fits go where the range is only a guess. None where the range binds."""
        if self.default.reach is None or self.setting.range_is_stated:
            return None
        ends = [*self.default.reach, *(self.setting.range or ())]
        return min(ends), max(ends)


@dataclass(frozen=True)
class Condition:
    """One comparison of a constraint, in the keys of `Space.scope`."""

    expression: Expression
    row: Array | None
    """(a, b) where it says a @ x <= b of the free parameters."""
    covariates: tuple[float, ...] = ()
    """The values at which it is tested. A comparison that depends on them is a condition for each extreme trial."""


class Space:
    """From a vector of free parameters to each cell's values. Raises InputError, with keys relative to the model."""

    def __init__(
        self,
        defaults: Mapping[str, Parameter],
        settings: Mapping[str, ParameterOptions],
        design: Design,
        constraints: Sequence[str] = (),
        prior_where: Sequence[str] = (),
        opened: Collection[str] | None = None,
    ) -> None:
        """`opened` makes it a space for searches, in which these free parameters go past a range that is a guess."""
        self.opened = opened
        self.defaults, self.settings, self.design = defaults, settings, design
        self.constraints, self.prior_where = tuple(constraints), tuple(prior_where)
        self.free: list[Free] = []
        self.fixed: dict[str, float] = {}
        self._written: dict[str, Expression] = {}
        self._ties: dict[str, Expression] = {}
        self._slots: dict[str, list[str]] = {}
        self._covariates: dict[str, tuple[int, int]] = {}
        faults = Faults()
        for name, setting in settings.items():
            with faults.under("parameters", name):
                self._declare(name, setting)
        used = {*defaults, *(name for tie in self._written.values() for name in tie.names)}
        for name in settings if not faults.found else ():
            if not used & {name, *self._slots[name]}:
                faults.add(f"the model has no parameter '{name}'", nearest(name, defaults), "parameters", name)
        if len(self.free) > MAX_FREE:
            faults.add(
                f"{len(self.free)} free parameters, and {MAX_FREE} is the limit", "Fix or tie some.", "parameters"
            )
        faults.raise_any()
        self._keys: list[dict[str, str]] = [{} for _ in design.cells]
        for name in {**settings, **defaults}:
            with faults.under("parameters", name):
                for cell, keys in enumerate(self._keys):
                    keys[name] = self._key(name, cell, ())
        faults.raise_any()
        ends = [free.reach if free.name in (opened or ()) else free.setting.range for free in self.free]
        self.low, self.high = np.array(ends, float).reshape(-1, 2).T
        self.conditions = self._conditions([*constraints, *self._search_constraints()], faults, "constraints")
        self.prior_conditions = self.conditions + self._conditions(prior_where, faults, "prior_where")
        faults.raise_any()
        with faults.under("constraints"):
            self.region = self.region_of(self.conditions)
        faults.raise_any()

    @property
    def k(self) -> int:
        return len(self.free)

    @property
    def names(self) -> list[str]:
        return [free.name for free in self.free]

    @property
    def identity(self) -> Any:
        free = [(f.name, f.setting.range, f.setting.prior, *filter(None, [f.reach])) for f in self.free]
        searched = [] if self.opened is None else [sorted(self.opened)]
        return free, self.fixed, self._ties, self._keys, self.constraints, self.prior_where, *searched

    def form_in(self, cells: Sequence[int]) -> Any:
        """Return what determines the values and their prior in these cells, whatever the free parameters are called."""
        if self.prior_conditions:
            return self.identity
        free = dict(zip(self.names, self.free))
        numbers: dict[str, int] = {}

        def form(key: str) -> Any:
            if key in free:
                own = free[key]
                return numbers.setdefault(key, len(numbers)), own.setting.range, own.setting.prior, own.reach
            if key in self._ties:
                return [form(value) if kind == "name" else (kind, value) for kind, value in self._ties[key].steps]
            return key if key in self._covariates else self.fixed[key]

        return [form(self._keys[cell][name]) for cell in cells for name in self.defaults]

    @property
    def usual(self) -> Array:
        """The ends (2, k) of each free parameter's range, stated or default, whether or not a search may pass it."""
        return np.array([free.setting.range for free in self.free], float).reshape(-1, 2).T

    @property
    def guessed(self) -> list[Free]:
        """The free parameters whose range is only a guess."""
        return [free for free in self.free if free.reach]

    def at_end_of_reach(self, x: Array) -> Array:
        """Mark the values (..., k) that a search has followed as far as it goes, where the model has no limit."""
        found = np.zeros(x.shape, bool)
        for j, free in enumerate(self.free):
            for end in free.reach or ():
                if not np.isclose(end, free.default.limits, atol=1e-6).any():
                    found[..., j] |= np.isclose(x[..., j], end, rtol=1e-3)
        return found

    def widened(self, opened: Collection[str]) -> "Space":
        """Return the space in which likelihoods are maximised, with these parameters open. It has no priors."""
        settings = {name: setting.with_prior(None) for name, setting in self.settings.items()}
        return Space(self.defaults, settings, self.design, self.constraints, (), opened)

    def _search_constraints(self) -> list[str]:
        """Return the constraints that keep the model meaningful where parameters go past their default ranges."""
        opened = [free for free in self.free if free.name in (self.opened or ())]
        own = [text for free in opened for text in free.default.reach_where]
        has_open_ties = self._ties and (opened or self.design.covariates)
        return own + self._limits_of_ties() if has_open_ties else own

    def _limits_of_ties(self) -> list[str]:
        """Return a constraint for each limit that a tie can cross."""
        shares = np.random.default_rng(0).random((LIMIT_PROBES, self.k))
        x = self.low + np.vstack([shares, shares.round()]) * (self.high - self.low)
        found: dict[str, None] = {}
        for keys, cell in zip(self._keys, self.values(list(x.T), self.extreme_trials(len(x)))):
            for name, values in cell.items():
                low, high = self.defaults[name].limits
                if keys[name] in self._ties and np.any(values < low):
                    found[f"`{name}` >= {low!r}"] = None
                if keys[name] in self._ties and np.any(values > high):
                    found[f"`{name}` <= {high!r}"] = None
        return list(found)

    def extreme_trials(self, count: int) -> Array | None:
        """Return covariates (C, covariates, count) that take the design's outermost trials in turn."""
        if not self.design.covariates:
            return None
        extremes = np.array(self.design.covariates.extremes)
        return np.tile(extremes[np.arange(count) % len(extremes)].T, (len(self.design.cells), 1, 1))

    def scope(self, columns: Sequence[Any], given: Any = None) -> dict[str, Any]:
        """Return every value by its key. `given[cell][covariate]` is a typical trial's unless it is passed."""
        scope: dict[str, Any] = self.fixed | dict(zip(self.names, columns))
        if given is not None:
            scope |= {key: given[cell][at] for key, (cell, at) in self._covariates.items()}
        for key, tie in self._ties.items():
            scope[key] = tie(scope)
        return scope

    def values(self, columns: Sequence[Any], given: Any = None) -> list[Values]:
        """Return each cell's values of the model's own parameters, from one array per free parameter."""
        scope = self.scope(columns, given)
        return [{name: scope[keys[name]] for name in self.defaults} for keys in self._keys]

    def _scopes(self, conditions: Sequence[Condition], columns: Sequence[Any]) -> list[dict[str, Any]]:
        """Return the scope in which each condition is tested."""
        trials = dict.fromkeys(condition.covariates for condition in conditions)
        scopes = {trial: self.scope(columns, [trial] * len(self.design.cells)) for trial in trials}
        return [scopes[condition.covariates] for condition in conditions]

    def meets(self, conditions: Sequence[Condition], columns: Sequence[Any]) -> Any:
        met = np.True_
        for condition, scope in zip(conditions, self._scopes(conditions, columns)):
            met = met & condition.expression(scope, _ROUNDED)
        return met

    def _margins(self, conditions: Sequence[Condition], x: Array) -> Array:
        """Return how far parameters (..., k) are within each condition, (..., conditions)."""
        scopes = self._scopes(conditions, list(np.moveaxis(x, -1, 0)))
        margins = [each.expression.margin(scope) for each, scope in zip(conditions, scopes)]
        return np.stack([np.broadcast_to(margin, x.shape[:-1]) for margin in margins], axis=-1)

    def slack(self, x: Array) -> Array:
        """Return how far parameters (..., k) are within each wall, (..., walls)."""
        return np.nan_to_num(self._margins(self.walls, x), nan=-1, posinf=1e100, neginf=-1)

    @cached_property
    def walls(self) -> list[Condition]:
        """The constraints that are not linear. Parameters beyond them get a likelihood of 0."""
        return [condition for condition in self.conditions if condition.row is None]

    def region_of(
        self, conditions: Sequence[Condition], box: tuple[Array, Array] | None = None, order: Sequence[int] = ()
    ) -> Region:
        rows = np.array([each.row for each in conditions if each.row is not None]).reshape(-1, self.k + 1)
        log_scale = np.array([free.default.log_scale for free in self.free], bool)
        low, high = box or (self.low, self.high)
        return Region(low, high, rows, log_scale, order, self._axes())

    def _axes(self) -> dict[int, Axis]:
        """Return the scale on which each parameter is searched, where that is not even over its range."""
        axes = {}
        for j, free in enumerate(self.free):
            low, high = self.usual[:, j].tolist()
            if self.opened is not None and (free.name in self.opened or free.default.power != 1):
                axes[j] = Axis.over(low, high, free.default.log_scale, free.default.power)
        return axes

    def with_settings(self, settings: Mapping[str, ParameterOptions]) -> "Space":
        return Space(self.defaults, settings, self.design, self.constraints, self.prior_where)

    def _declare(self, name: str, options: ParameterOptions) -> None:
        by = options.by or []
        for factor in by:
            if factor not in self.design.factors:
                remedy = nearest(factor, self.design.factors) if self.design.factors else "List it under `factors`."
                raise refuse(f"the design has no factor '{factor}'", remedy, "by")
        columns = [self.design.factors.index(factor) for factor in by]
        levels = [".".join(cell[column] for column in columns) for cell in self.design.cells]
        special = {level.casefold(): setting for level, setting in options.levels.items()}
        for level in options.levels:
            if not by or level.casefold() not in map(str.casefold, levels):
                remedy = nearest(level, levels) if by else "Name its factor with `by`."
                raise refuse(f"'{level}' is no level of this parameter", remedy, "levels", level)
        self._slots[name] = [f"{name}.{level}" if by else name for level in levels]
        default = self.defaults.get(name, Parameter())
        for slot, level in dict(zip(self._slots[name], levels)).items():
            setting = options.overridden(special[level.casefold()]) if level.casefold() in special else options
            if isinstance(setting.value, str):
                self._written[slot] = parse(setting.value)
                continue
            ends = [setting.value] if setting.value is not None else setting.range
            if not ends and name not in self.defaults:
                raise refuse(f"the model has no parameter '{name}'", nearest(name, self.defaults))
            if not ends:
                raise refuse(f"'{slot}' has no default", self._how_to_give(name, default))
            low, high = default.limits
            if setting.value != default.value or setting.value is None:
                for end in [*ends, *(setting.values or [] if setting.value is None else [])]:
                    if not low <= end <= high:
                        raise refuse(f"{slot} = {end:g} has no meaning", f"Keep it within [{low:g}, {high:g}].")
            if setting.value is not None or ends[0] == ends[1]:
                self.fixed[slot] = float(ends[0])
            else:
                cells = tuple(c for c, each in enumerate(self._slots[name]) if each == slot)
                if default.in_cells and not setting.range_is_stated:
                    own = [end for c in cells for end in default.in_cells[c].range or ()] + (setting.values or [])
                    setting = setting.with_default_range(min(own), max(own))
                self.free.append(Free(slot, name, cells, setting, default))

    def _how_to_give(self, name: str, default: Parameter) -> str:
        if not default.about:
            return "Give it a value or a range."
        if not self.design.factors:
            return f"It is {default.about}. If conditions differ in it, list their factor under `factors`."
        factor = self.design.factors[0]
        levels = ", ".join(f"{level}: ..." for level in self.design.levels(factor)[:4])
        return f"It is {default.about}. Write, under `parameters`, {name}: {{by: {factor}, levels: {{{levels}}}}}."

    def _key(self, name: str, cell: int, trail: tuple[str, ...]) -> str:
        """Where a name's value stands in `scope`. A plain name means this cell's value."""
        # A parameter may be tied to a column of its own name.
        is_column = name not in self._slots or self._slots[name][cell] in trail
        if is_column and self.design.covariates and name in self.design.covariates.names:
            at = self.design.covariates.names.index(name)
            self._covariates[f"{name} given in {cell}"] = (cell, at)
            self.fixed[f"{name} given in {cell}"] = self.design.covariates.typical[at]
            return f"{name} given in {cell}"
        if name not in self._slots and name in self.design.factors:
            level = self.design.cells[cell][self.design.factors.index(name)]
            try:
                self.fixed[f"{name} in {cell}"] = float(level)
            except ValueError:
                raise refuse(f"level '{level}' of '{name}' is no number", "Use `by` for named levels.") from None
            return f"{name} in {cell}"
        if name not in self._slots:
            owner = next((slots for slots in self._slots.values() if name in slots), None)
            if owner is None:
                known = [*self._slots, *(slot for slots in self._slots.values() for slot in slots)]
                raise refuse(f"unknown parameter '{name}'", f"{nearest(name, known)} {COVARIATE_HINT}")
            cell = cell if owner[cell] == name else owner.index(name)
        slot = self._slots[name][cell] if name in self._slots else name
        if slot not in self._written:
            return slot
        if slot in trail or len(trail) > MAX_TIES:
            raise refuse(f"the ties form a cycle: {' -> '.join([*trail, slot][:8])}", "Give one of them a range.")
        if (key := f"{slot} in {cell}") not in self._ties:
            self._ties[key] = self._keyed(self._written[slot], cell, (*trail, slot))
        return key

    def _keyed(self, expression: Expression, cell: int, trail: tuple[str, ...] = ()) -> Expression:
        steps = ((kind, self._key(v, cell, trail) if kind == "name" else v) for kind, v in expression.steps)
        return Expression(expression.text, tuple(steps))

    def _conditions(self, texts: Sequence[str], faults: Faults, key: str) -> list[Condition]:
        found: dict[tuple[Expression, tuple[float, ...]], Condition] = {}
        for text in texts:
            with faults.under(key):
                for condition in self._comparisons(text):
                    row = self._linear(condition)
                    if row is None or row[:-1].any():
                        found[condition.expression, condition.covariates] = replace(condition, row=row)
                    elif row[-1] < 0:
                        raise refuse(f"the fixed values break '{text[:80]}'", "Change a value, or the constraint.")
        return list(found.values())

    def _comparisons(self, text: str) -> Iterator[Condition]:
        """Yield each comparison of a constraint, in each cell, and on each extreme trial if covariates enter it."""
        covariates = self.design.covariates
        for part in parse(text).conjuncts():
            if not part.is_condition or part.steps[-1][0] in ("==", "!=", "in"):
                remedy = "Compare with < or >. To make two parameters equal, tie them under `parameters`."
                raise refuse(f"'{text[:80]}' is not an inequality", remedy)
            for keyed in dict.fromkeys(self._keyed(part, c) for c in range(len(self.design.cells))):
                if not covariates:
                    yield Condition(keyed, None)
                    continue
                trials = covariates.extremes if self._varies(keyed) else [covariates.typical]
                yield from (Condition(keyed, None, trial) for trial in trials)

    def _varies(self, keyed: Expression) -> bool:
        """Say whether an expression depends on a covariate, directly or through ties."""
        ties = (self._ties[key] for key in keyed.names if key in self._ties)
        return any(key in self._covariates for key in keyed.names) or any(map(self._varies, ties))

    def _linear(self, condition: Condition) -> Array | None:
        """Return a condition's row if it is linear. Ties can hide a line or bend one, so evaluation decides."""
        if condition.expression.steps[-1][0] not in ("<", "<=", ">", ">="):
            return None
        probes = np.vstack([np.zeros(self.k), np.eye(self.k), np.random.default_rng(0).random((64, self.k))])
        x = self.low + probes * (self.high - self.low)
        excess = -self._margins([condition], x)[:, 0]
        if not np.isfinite(excess).all():
            return None
        slopes = ((excess[1 : self.k + 1] - excess[0]) / (self.high - self.low)).round(11)
        bound = round(slopes @ self.low - excess[0], 11)
        return np.append(slopes, bound) if np.allclose(x @ slopes - bound, excess, 1e-8, 1e-8) else None
