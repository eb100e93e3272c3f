"""Where each cell finds the value of each name: in a free parameter, a constant, a covariate or a tie.

Every value has a key, and a scope holds all values by their keys. An expression is keyed once the names in it
are replaced by their keys for one cell.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.core.expression import Expression
from mfa_cli.parameters.parameter import Values
from mfa_cli.parameters.slots import Slots

MAX_TIES = 50
TIES_IN_A_MESSAGE = 8
COVARIATE_HINT = "A covariate needs a column in the data, or else an entry under `design.covariates`."


class CovariatePlace(NamedTuple):
    """The place of a covariate's values."""

    cell: int
    covariate: int


class Wiring:
    """The keys of a model's names in every cell. Faults are raised with keys relative to the model."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._design = slots.design
        self.constants = dict(slots.fixed)
        """These are the fixed parameters, the levels of numeric factors and a typical trial's covariates."""
        self.ties: dict[str, Expression] = {}
        """The expressions are keyed, and each stands after those that it uses."""
        self.columns: dict[str, CovariatePlace] = {}
        self.keys: list[dict[str, str]] = [{} for _ in self._design.cells]
        """For each cell, this gives the key of each parameter."""

        faults = Faults()
        for name in dict.fromkeys([*slots.by_cell, *slots.defaults]):
            with faults.under("parameters", name):
                for cell, keys in enumerate(self.keys):
                    keys[name] = self._key(name, cell, ())
        faults.raise_any()

    def scope(self, free: Sequence[Any], covariates: Any = None) -> dict[str, Any]:
        """Return every value by its key. `covariates[cell][covariate]` is a typical trial's unless it is passed."""
        scope: dict[str, Any] = dict(self.constants)
        for parameter, values in zip(self._slots.free, free):
            scope[parameter.name] = values
        if covariates is not None:
            for key, column in self.columns.items():
                scope[key] = covariates[column.cell][column.covariate]
        for key, tie in self.ties.items():
            scope[key] = tie(scope)
        return scope

    def values(self, free: Sequence[Any], covariates: Any = None) -> list[Values]:
        """Return each cell's values of the model's own parameters, from one array per free parameter."""
        scope = self.scope(free, covariates)
        return [{name: scope[keys[name]] for name in self._slots.defaults} for keys in self.keys]

    def keyed(self, expression: Expression, cell: int, trail: tuple[str, ...] = ()) -> Expression:
        """Replace an expression's names by their keys in a cell. `trail` holds the ties that led here."""
        steps = [(kind, self._key(value, cell, trail) if kind == "name" else value) for kind, value in expression.steps]
        return Expression(expression.text, tuple(steps))

    def uses_covariates(self, keyed: Expression) -> bool:
        """Say whether a keyed expression depends on a covariate, directly or through ties."""
        if any(key in self.columns for key in keyed.names):
            return True
        return any(self.uses_covariates(self.ties[key]) for key in keyed.names if key in self.ties)

    def _key(self, name: str, cell: int, trail: tuple[str, ...]) -> str:
        """Return the key of a name as a cell reads it. A name without levels means that cell's own value."""
        by_cell = self._slots.by_cell
        covariates = self._design.covariates
        # A parameter may be tied to a column of its own name.
        can_be_column = name not in by_cell or by_cell[name][cell] in trail
        if can_be_column and covariates and name in covariates.names:
            key = f"{name} given in {cell}"
            self.columns[key] = CovariatePlace(cell, covariates.names.index(name))
            self.constants[key] = covariates.typical[self.columns[key].covariate]
            return key
        if name in by_cell:
            return self._key_of_slot(by_cell[name][cell], cell, trail)
        if name in self._design.factors:
            return self._key_of_level(name, cell)
        return self._key_of_slot(name, self._cell_of_slot(name, cell), trail)

    def _key_of_level(self, factor: str, cell: int) -> str:
        level = self._design.cells[cell][self._design.factors.index(factor)]
        key = f"{factor} in {cell}"
        try:
            self.constants[key] = float(level)
        except ValueError:
            raise refuse(f"level '{level}' of '{factor}' is no number", "Use `by` for named levels.") from None
        return key

    def _cell_of_slot(self, slot: str, preferred: int) -> int:
        """Return a cell that uses a slot which is named with its levels."""
        by_cell = self._slots.by_cell
        for slots in by_cell.values():
            if slot in slots:
                return preferred if slots[preferred] == slot else slots.index(slot)
        known = [*by_cell, *(each for slots in by_cell.values() for each in slots)]
        raise refuse(f"unknown parameter '{slot}'", f"{nearest(slot, known)} {COVARIATE_HINT}")

    def _key_of_slot(self, slot: str, cell: int, trail: tuple[str, ...]) -> str:
        if slot not in self._slots.tied:
            return slot
        if slot in trail or len(trail) > MAX_TIES:
            cycle = " -> ".join([*trail, slot][:TIES_IN_A_MESSAGE])
            raise refuse(f"the ties form a cycle: {cycle}", "Give one of them a range.")
        key = f"{slot} in {cell}"
        if key not in self.ties:
            self.ties[key] = self.keyed(self._slots.tied[slot], cell, (*trail, slot))
        return key
