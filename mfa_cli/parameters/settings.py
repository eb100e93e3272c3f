"""The parameter language: what a spec can say of one parameter, and how that overrides a default or a parent."""

from collections.abc import Sequence
from math import floor, log10
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from mfa_cli.core.arrays import Array
from mfa_cli.core.distributions import PriorOptions
from mfa_cli.core.errors import refuse
from mfa_cli.core.options import Name, Names, Options, Range
from mfa_cli.parameters.parameter import Parameter

GRID_KEYS = ("step", "points", "values")
DEFAULT_POINTS = 11
MAX_POINTS = 10_000_000
ROUNDING_NOISE = 1e-12
GRID_DIGITS = 13
"""A grid is rounded to so many digits of its largest value, so that points that differ by noise are one."""


def _spelled_out(value: Any) -> Any:
    if isinstance(value, bool) or value is None:
        raise ValueError("a parameter is a number, a range, an expression or a mapping\nWrite 0.5 or [0, 1].")
    if isinstance(value, dict | Setting):
        return value
    return {"range": value} if isinstance(value, list) else {"value": value}


class Setting(Options):
    value: float | str | None = None
    """A number fixes the parameter, and an expression ties it to others."""
    range: Range | None = None
    """This bounds fits, NML, FIA and the prior. Fits go past a default range, and never past this."""
    step: float | None = None
    """The MFA grid has this step."""
    points: Annotated[int, Field(ge=2, le=MAX_POINTS)] | None = None
    values: Annotated[list[float], Field(min_length=1)] | None = None
    reciprocals: bool | None = None
    """Add 1/x of each grid value."""
    prior: PriorOptions | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [key for key in Setting.model_fields if getattr(self, key) is not None]
        if self.step is not None and self.step <= 0:
            raise ValueError(f"the step is {self.step:g}\nGive a step above 0, or a number of `points`.")
        grids = [key for key in given if key in GRID_KEYS]
        if len(grids) > 1:
            raise ValueError(f"`{grids[0]}` and `{grids[1]}` both set the grid\nKeep one of them.")
        if self.value is not None and len(given) > 1:
            raise ValueError(f"a parameter with a `value` has no `{given[1]}`\nKeep one of the two.")
        return self

    def overridden(self, new: "Setting") -> Self:
        """Lay `new` over this. What it leaves out stays, but for a value: naming a parameter without one frees it."""
        update = {key: value for key, value in new if value is not None and key != "levels"}
        if any(key in update for key in GRID_KEYS):
            update = dict.fromkeys([*GRID_KEYS, "reciprocals"]) | update
        elif new.range:
            update = {"values": None, "reciprocals": None} | update
        merged = self.model_copy(update={"value": None} | update)
        return merged.covering(new.values) if new.values and not new.range else merged

    @property
    def range_is_stated(self) -> bool:
        """Say whether the spec gives the range, which is otherwise the type's default."""
        return "range" in self.model_fields_set

    def covering(self, values: Sequence[float]) -> Self:
        """Extend the range to hold these values. A default range stays a default."""
        ends = [*values, *(self.range or [])]
        return self.with_default_range(min(ends), max(ends))

    def with_default_range(self, low: float, high: float) -> Self:
        """Change the range without marking it as stated."""
        return self.model_construct(set(self.model_fields_set), **dict(self) | {"range": [low, high]})

    def grid(self, name: str) -> Array:
        """Return the MFA grid. Each value is computed from its index, so rounding errors do not add up."""
        assert self.range is not None
        low, high = self.range
        if self.values:
            grid = np.array(self.values, float)
        elif self.step:
            steps = (high - low) / self.step
            if steps > MAX_POINTS:
                cause = f"the grid of {name} has {steps:.3g} points, and {MAX_POINTS:,} is the limit"
                raise refuse(cause, "Use a larger step.")
            grid = low + self.step * np.arange(floor(steps + 1e-9) + 1)
        else:
            grid = np.linspace(low, high, self.points or DEFAULT_POINTS)
        if self.reciprocals:
            if (np.abs(grid) < ROUNDING_NOISE).any():
                raise refuse(f"the grid of {name} holds 0, which has no reciprocal", "Start the range above 0.")
            grid = np.concatenate([grid, 1 / grid])
        magnitude = floor(log10(max(np.abs(grid).max(), 1e-200)))
        return np.unique(grid.round(GRID_DIGITS - magnitude))


def _shorthand(kind: type[Setting]) -> BeforeValidator:
    return BeforeValidator(_spelled_out, json_schema_input_type=kind | float | str | Range)


class ParameterOptions(Setting):
    by: Names | None = None
    """There is one parameter per level of these factors."""
    levels: dict[Name, Annotated[Setting, _shorthand(Setting)]] = {}
    """Single levels have these settings of their own."""

    @classmethod
    def default(cls, parameter: Parameter) -> Self:
        return cls.model_construct(
            _fields_set=set(),
            value=parameter.value if isinstance(parameter.value, str | None) else float(parameter.value),
            range=[float(end) for end in parameter.range] if parameter.range else None,
            step=parameter.step,
            by=list(parameter.by) or None,
            levels={level: Setting(value=value) for level, value in parameter.levels.items()},
        )

    def overridden(self, new: Setting) -> Self:
        levels = getattr(new, "levels", {})
        replaced = new.value is not None or new.range or getattr(new, "by", None) not in (None, self.by)
        merged = super().overridden(new)
        return merged.model_copy(update={"levels": levels if replaced else self.levels | levels})

    def with_prior(self, prior: PriorOptions | None) -> Self:
        """Give every level this prior."""
        levels = {level: own.model_copy(update={"prior": None}) for level, own in self.levels.items()}
        return self.model_copy(update={"prior": prior, "levels": levels})


Written = Annotated[ParameterOptions, _shorthand(ParameterOptions)]
