"""A model's constraints as comparisons of its free parameters, each recognised as linear or not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.expression import COMPARISONS, OPERATIONS, Expression, parse
from mfa_cli.parameters.wiring import Wiring

INEQUALITIES = ("<", "<=", ">", ">=")
COMPARED_DECIMALS = 12
"""Rounding noise must not tip a comparison: on a grid, 0.1 + 0.2 is not above 0.3."""
SLOPE_DECIMALS = 11
LINEARITY_PROBES = 64
LINEARITY_TOLERANCE = 1e-8
QUOTED_LENGTH = 80


def _rounded(compare: Callable[..., Any]) -> Callable[..., Any]:
    return lambda left, right: compare(np.round(left - right, COMPARED_DECIMALS), 0)


_ROUNDED_OPERATIONS = OPERATIONS | {symbol: _rounded(compare) for symbol, compare in COMPARISONS.items()}


@dataclass(frozen=True)
class Condition:
    """One comparison of a constraint, keyed for one place."""

    expression: Expression
    covariates: tuple[float, ...] = ()
    """It is tested at these values. A comparison that depends on them is one condition per extreme trial."""
    row: Array | None = None
    """This is (a, b) if the condition says a @ x <= b of the free parameters x, and None if it is not linear."""


@dataclass(frozen=True)
class Conditions:
    """This reads constraints and tests them, for free parameters between `low` and `high`."""

    wiring: Wiring
    design: Design
    low: Array
    high: Array

    def read(self, texts: Sequence[str], faults: Faults, key: str) -> list[Condition]:
        """Return the distinct conditions of the constraints under a key of the spec, without those that cannot fail."""
        found: dict[Condition, Condition] = {}
        for text in texts:
            with faults.under(key):
                for condition in self._comparisons(text):
                    row = self._row(condition)
                    if row is None or row[:-1].any():
                        found[condition] = replace(condition, row=row)
                    elif row[-1] < 0:
                        cause = f"the fixed values break '{text[:QUOTED_LENGTH]}'"
                        raise refuse(cause, "Change a value, or the constraint.")
        return list(found.values())

    def met(self, conditions: Sequence[Condition], free: Sequence[Any]) -> Any:
        """Mark where all conditions hold, from one array per free parameter."""
        met = np.True_
        for condition, scope in zip(conditions, self._scopes(conditions, free)):
            met = met & condition.expression(scope, _ROUNDED_OPERATIONS)
        return met

    def margins(self, conditions: Sequence[Condition], x: Array) -> Array:
        """Return how far parameters (..., k) are within each condition, (..., conditions)."""
        scopes = self._scopes(conditions, list(np.moveaxis(x, -1, 0)))
        margins = [condition.expression.margin(scope) for condition, scope in zip(conditions, scopes)]
        return np.stack([np.broadcast_to(margin, x.shape[:-1]) for margin in margins], axis=-1)

    def _scopes(self, conditions: Sequence[Condition], free: Sequence[Any]) -> list[dict[str, Any]]:
        """Return the scope in which each condition is tested."""
        trials = dict.fromkeys(condition.covariates for condition in conditions)
        scopes = {trial: self.wiring.scope(free, [trial] * len(self.design.cells)) for trial in trials}
        return [scopes[condition.covariates] for condition in conditions]

    def _comparisons(self, text: str) -> Iterator[Condition]:
        """Yield each comparison of a constraint, at each place, and on each extreme trial if covariates enter it."""
        covariates = self.design.covariates
        for part in parse(text).conjuncts():
            if not part.is_condition or part.steps[-1][0] in ("==", "!=", "in"):
                remedy = "Compare with < or >. To make two parameters equal, tie them under `parameters`."
                raise refuse(f"'{text[:QUOTED_LENGTH]}' is not an inequality", remedy)
            by_place = [self.wiring.keyed(part, place) for place in range(len(self.wiring.places))]
            for keyed in dict.fromkeys(by_place):
                if not covariates:
                    yield Condition(keyed)
                elif self.wiring.uses_covariates(keyed.names):
                    yield from (Condition(keyed, trial) for trial in covariates.extremes)
                else:
                    yield Condition(keyed, covariates.typical)

    def _row(self, condition: Condition) -> Array | None:
        """Return a condition's row if it is linear. Ties can hide a line or bend one, so evaluation decides."""
        if condition.expression.steps[-1][0] not in INEQUALITIES:
            return None
        k = len(self.low)
        widths = self.high - self.low
        scattered = np.random.default_rng(0).random((LINEARITY_PROBES, k))
        x = self.low + np.vstack([np.zeros(k), np.eye(k), scattered]) * widths
        excess = -self.margins([condition], x)[:, 0]
        if not np.isfinite(excess).all():
            return None

        at_low_corner = excess[0]
        slopes = ((excess[1 : k + 1] - at_low_corner) / widths).round(SLOPE_DECIMALS)
        bound = round(slopes @ self.low - at_low_corner, SLOPE_DECIMALS)
        if not np.allclose(x @ slopes - bound, excess, LINEARITY_TOLERANCE, LINEARITY_TOLERANCE):
            return None
        return np.append(slopes, bound)
