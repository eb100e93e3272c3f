"""What `mfa` and `audit` share: DVs, transforms and each model's grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import inf, prod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.core.expression import Expression, parse
from mfa_cli.core.options import OpenRange
from mfa_cli.core.task import Runner
from mfa_cli.estimators.base import Analysis
from mfa_cli.estimators.shared import needs
from mfa_cli.inference.flexibility import Dv, Grid, Occupancy, occupy
from mfa_cli.models.model import Model
from mfa_cli.numerics.sequential import standard_error, until_precise
from mfa_cli.responses.bins import measure_of

TRANSFORMS = {"identity": "x", "log": "log(x)", "exp": "exp(x)", "logit": "logit(x)", "probit": "probit(x)"}
MAX_GRID = 2 * 10**9
MAX_COMPUTED_GRID = 10**7
"""This applies where each prediction takes a solver or a simulation, or where a sample is drawn under constraints."""
AXES_IN_A_MESSAGE = 12
LEAST_REPLICATES = 6
MOST_REPLICATES = 400


def _entries(value: Any) -> Any:
    """A mapping sets limits and keeps the default DVs, which an empty name stands for."""
    if isinstance(value, dict):
        return {"": None} | value
    entries = value if isinstance(value, list) else [value]
    if not entries or not all(isinstance(entry, str | dict) for entry in entries):
        raise ValueError("DVs are a list of names, or a mapping from names to limits\nWrite [accuracy, mean_rt].")
    limits: dict[str, Any] = {}
    for entry in entries:
        limits.update(entry if isinstance(entry, dict) else {entry: None})
    return limits


def _written(entries: dict[str, Any]) -> Any:
    if "" in entries:
        return {name: limits for name, limits in entries.items() if name}
    return [{name: limits} if limits else name for name, limits in entries.items()]


@dataclass(frozen=True)
class Measured:
    first: Occupancy
    complexity: float
    se: float


def _check_size(model: Model, axes: Sequence[Array]) -> None:
    limit = MAX_GRID if model.family.closed_form else MAX_COMPUTED_GRID
    size = prod(map(len, axes))
    if size > limit:
        shape = " x ".join(str(len(axis)) for axis in axes[:AXES_IN_A_MESSAGE])
        points = float(min(size, 10**300))  # A larger integer has no float.
        cause = f"the grid of '{model.name}' has {points:.3g} points ({shape}), and {limit:,} is the limit"
        raise refuse(cause, "Give its parameters larger steps or fewer `points`.")


class GridOptions(Analysis):
    dvs: Annotated[
        dict[str, OpenRange | None],
        BeforeValidator(_entries, json_schema_input_type=list[str | dict[str, OpenRange]] | dict[str, OpenRange]),
        PlainSerializer(_written),
    ] = {"": None}
    """A list chooses the DVs. A mapping, or a mapping in the list, sets their limits."""
    normalize: Literal["range", "max"] = "range"
    """`range` maps each DV's limits onto [0, 1]; `max` divides transformed DVs by their overall maximum, as
    Evans et al. did."""

    def grid(self, model: Model) -> Grid:
        """Return the model's grid and DVs, or raise InputError."""
        if model.family.simulates_dvs and model.family.response.depends_on_length:
            needs.simulator([model])
        faults = Faults()
        axes = []
        for free in model.space.free:
            with faults.under():
                axes.append(free.setting.grid(f"{model.name}.{free.name}"))
        faults.raise_any()
        _check_size(model, axes)
        middle = [axis[[len(axis) // 2]] for axis in axes]
        return Grid(model, tuple(axes), self._chosen(model, list(model.dvs(middle))))

    def _chosen(self, model: Model, offered: list[Dv]) -> dict[Dv, tuple[float, float]]:
        """Return the DVs that the options choose among those that the model offers, with their limits."""
        names = list(dict.fromkeys(name for _, name in offered))
        known = {*names, *map(dv_name, offered)}
        for name in set(self.dvs) - known - {""}:
            raise refuse(f"model '{model.name}' has no DV '{name}'", nearest(name, [*names, *sorted(known)]), "dvs")
        defaults = model.family.default_dvs(names, model.design) if "" in self.dvs else []
        # Limits for a DV whose bins are defaults are meant for those bins, and do not add its overall mean.
        binned = {measure_of(name) for name in defaults} - set(defaults)
        chosen = {}
        for cell, name in offered:
            keys = [dv_name((cell, name)), name]
            is_named = any(key in self.dvs for key in keys) and name not in binned
            if is_named or name in defaults:
                stated = [self.dvs.get(key) for key in [*keys, measure_of(name)]]
                low, high = next(filter(None, stated), None) or model.family.limits_of(name)
                chosen[cell, name] = (low, high)
        return chosen

    def measure(
        self,
        grids: Sequence[Grid],
        transforms: Sequence[str],
        runner: Runner,
        precision: float,
        cells: int | None = None,
        sample: int | None = None,
    ) -> list[list[Measured]]:
        """Measure each grid under each transform. What rests on random numbers is repeated until it is precise."""
        expressions = [transform(text) for text in transforms]
        random = np.array([grid.model.family.simulates_dvs or (sample or inf) < grid.count() for grid in grids])
        first: list[list[Occupancy]] = []
        numbers = count()

        def replicate(_: int) -> Array:
            number = next(numbers)
            fresh = [grid.replicated(number) for grid in grids]
            found = occupy(fresh, expressions, self.normalize, runner, cells, sample, number)
            if not first:
                first.extend(found)
            return np.array([[[each.complexity for each in row] for row in found]])

        def errors(runs: Array) -> Array:
            return standard_error(runs) * random[:, None]

        least = LEAST_REPLICATES if random.any() else 1
        runs = until_precise(
            replicate, lambda runs: errors(runs).max(), precision, least=least, most=MOST_REPLICATES, batch=1
        )
        return [[Measured(*cell) for cell in zip(*row)] for row in zip(first, runs.mean(axis=0), errors(runs))]


def transform(text: str) -> Expression:
    expression = parse(TRANSFORMS.get(text, text))
    if expression.names != ["x"]:
        raise refuse(f"'{text[:60]}' is neither a named transform nor an expression in x", nearest(text, TRANSFORMS))
    return expression


def check_transforms(transforms: Sequence[str], faults: Faults) -> None:
    for at, text in enumerate(transforms):
        with faults.under("transforms", at):
            transform(text)


def dv_name(dv: Dv) -> str:
    return f"{dv[1]}.{dv[0]}" if dv[0] else dv[1]


def grid_seconds(grid: Grid, transforms: int) -> float:
    family = grid.model.family
    each = 1.5e-8 * (1 + transforms) if family.closed_form else 1e-3 * len(grid.model.design.cells)
    return grid.size * each * (LEAST_REPLICATES if family.simulates_dvs else 1)
