"""Parameters that move within a trial, because their expression names the time `t`.

Such a parameter's own value is that at the start. A cell's values also hold the numbers that its formula needs, so
that a model can evaluate it at any time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import refuse
from mfa_cli.core.expression import MAX_LENGTH, Expression, Step
from mfa_cli.parameters.parameter import Values

TIME = "t"
TIME_KEY = "t within the trial"
START = 1e-9
"""Outside a trial, `t` is this. A drift may be infinite at 0 itself."""
STILL = -1.0
"""This is the formula's number in a cell where the parameter does not move."""
MARK = "#"
"""This parts a parameter's name from those of the values that its formula needs."""


@dataclass(frozen=True)
class Course:
    """The formulas by which one parameter moves. Cells may differ in which they use."""

    name: str
    formulas: tuple[Expression, ...]

    def moves_in(self, p: Values) -> bool:
        return self._number(p) != STILL

    def __call__(self, p: Values, t: Array) -> Any:
        """Return the parameter at times t, for values of a cell in which it moves."""
        return self.formulas[int(self._number(p))]({**p, TIME_KEY: t})

    def _number(self, p: Values) -> float:
        return float(np.ravel(p[formula_name(self.name)])[0])


def formula_name(name: str) -> str:
    """Return the name of the value that says which of a parameter's formulas a cell uses."""
    return f"{name}{MARK}formula"


def spelled_out(name: str, key: str, moving: Mapping[str, Expression]) -> tuple[Expression, dict[str, str]]:
    """Return a parameter's formula with all `moving` ties written into it, and the key of each value that it needs."""
    names: dict[str, str] = {}

    def steps_of(key: str) -> list[Step]:
        if key == TIME_KEY:
            return [("name", key)]
        if key not in moving:
            return [("name", names.setdefault(key, f"{name}{MARK}{len(names) + 1}"))]
        steps: list[Step] = []
        for kind, value in moving[key].steps:
            steps += steps_of(value) if kind == "name" else [(kind, value)]
            if len(steps) > MAX_LENGTH:
                raise refuse(f"the formula in `t` has over {MAX_LENGTH:,} steps", "Simplify it.")
        return steps

    formula = Expression(name, tuple(steps_of(key)))
    return formula, {own: needed for needed, own in names.items()}
