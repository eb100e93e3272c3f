"""`estimator: mfa`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.core.expression import Expression, parse
from mfa_cli.core.options import OpenRange, one_or_more
from mfa_cli.core.output import Figure, Panel, Raster, Section, Table
from mfa_cli.core.task import Runner
from mfa_cli.estimators import citations, needs
from mfa_cli.estimators.base import Analysis, Plan, Precision, Setup, counted, listed
from mfa_cli.inference.flexibility import Dv, Grid, Occupancy, occupy
from mfa_cli.models.model import Model
from mfa_cli.numerics.occupancy import cells_per_axis

TRANSFORMS = {"identity": "x", "log": "log(x)", "exp": "exp(x)", "logit": "logit(x)", "probit": "probit(x)"}
MAX_GRID = 2 * 10**9
MAX_COMPUTED_GRID = 10**7
"""Where each prediction takes a solver or a simulation, or where a sample is drawn under constraints."""
REPLICATES = (6, 400)
Count = Annotated[int, Field(ge=1, le=10**15)]


def _entries(value: Any) -> Any:
    """A mapping sets limits and keeps the default DVs, which an empty name stands for."""
    if isinstance(value, dict):
        return {"": None} | value
    entries = value if isinstance(value, list) else [value]
    if not entries or not all(isinstance(entry, str | dict) for entry in entries):
        raise ValueError(
            "DVs are a list of names, or a mapping from names to limits\nWrite [accuracy, mean_rt]."
        )
    return {
        k: v for entry in entries for k, v in (entry if isinstance(entry, dict) else {entry: None}).items()
    }


def _written(entries: dict[str, Any]) -> Any:
    if "" in entries:
        return {name: limits for name, limits in entries.items() if name}
    return [{name: limits} if limits else name for name, limits in entries.items()]


@dataclass(frozen=True)
class Measured:
    first: Occupancy
    complexity: float
    se: float


class GridOptions(Analysis):
    """What `mfa` and `audit` share."""

    dvs: Annotated[
        dict[str, OpenRange | None],
        BeforeValidator(
            _entries, json_schema_input_type=list[str | dict[str, OpenRange]] | dict[str, OpenRange]
        ),
        PlainSerializer(_written),
    ] = {"": None}
    """A list chooses the DVs. A mapping, or a mapping in the list, sets their limits."""
    normalize: Literal["range", "max"] = "range"
    """`range` maps each DV's limits onto [0, 1]; `max` divides transformed DVs by their overall maximum, as
    Evans et al. did."""

    def grid(self, model: Model) -> Grid:
        if model.family.needs_bandit and model.family.simulates_dvs:
            needs.simulator([model])
        faults, axes = Faults(), []
        for free in model.space.free:
            with faults.under():
                axes.append(free.setting.grid(f"{model.name}.{free.name}"))
        faults.raise_any()
        limit = MAX_GRID if model.family.closed_form else MAX_COMPUTED_GRID
        if (size := prod(map(len, axes))) > limit:
            shape = " x ".join(str(len(axis)) for axis in axes[:12])
            cause = (
                f"the grid of '{model.name}' has {float(min(size, 10**300)):.3g} points ({shape}), "
                f"and {limit:,} is the limit"
            )
            raise refuse(cause, "Give its parameters larger steps or fewer `points`.")
        return Grid(
            model,
            tuple(axes),
            self._dvs(model, list(model.dvs([axis[len(axis) // 2 :][:1] for axis in axes]))),
        )

    def _dvs(self, model: Model, offered: list[Dv]) -> dict[Dv, tuple[float, float]]:
        names = list(dict.fromkeys(name for _, name in offered))
        default, known = model.family.default_dvs(names, model.design), {*names, *map(dv_name, offered)}
        for name in set(self.dvs) - known - {""}:
            raise refuse(
                f"model '{model.name}' has no DV '{name}'", nearest(name, [*names, *sorted(known)]), "dvs"
            )
        chosen = {}
        for dv in offered:
            written = [self.dvs[key] for key in (dv_name(dv), dv[1]) if key in self.dvs]
            if written or ("" in self.dvs and dv[1] in default):
                low, high = next(filter(None, written), None) or model.family.limits_of(dv[1])
                chosen[dv] = (low, high)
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
        """By grid and transform. What rests on random numbers is repeated until its mean has the
        precision."""
        expressions = [transform(text) for text in transforms]
        runs: list[list[list[float]]] = []
        random = [g.model.family.simulates_dvs or (sample or inf) < g.count() for g in grids]
        first: list[list[Occupancy]] = []
        while True:
            rngs = [np.random.default_rng([grid.model.recipe.seed, len(runs)]) for grid in grids]
            fresh = [
                replace(g, model=g.model.resampled(r)) if g.model.family.simulates_dvs else g
                for g, r in zip(grids, rngs)
            ]
            found = occupy(fresh, expressions, self.normalize, runner, cells, sample, len(runs))
            first = first or found
            runs.append([[each.complexity for each in row] for row in found])
            se = np.std(runs, axis=0, ddof=len(runs) > 1) / len(runs) ** 0.5 * np.array(random)[:, None]
            if (
                not any(random)
                or (len(runs) >= REPLICATES[0] and se.max() <= precision)
                or len(runs) == REPLICATES[1]
            ):
                return [
                    [Measured(*cell) for cell in zip(*row)] for row in zip(first, np.mean(runs, axis=0), se)
                ]


def transform(text: str) -> Expression:
    expression = parse(TRANSFORMS.get(text, text))
    if expression.names != ["x"]:
        raise refuse(
            f"'{text[:60]}' is neither a named transform nor an expression in x", nearest(text, TRANSFORMS)
        )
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
    return grid.size * each * (REPLICATES[0] if family.simulates_dvs else 1)


class Mfa(GridOptions):
    transforms: Annotated[list[str], Field(min_length=1), one_or_more(str)] = ["identity"]
    """identity, log, exp, logit, probit, or an expression in x."""
    cells: Count | None = None
    """One total number of cells for all models, in place of each one's number of predictions."""
    sample: Annotated[int, Field(ge=1, le=MAX_COMPUTED_GRID)] | None = None
    """Use this many of each model's grid points, drawn at random."""
    precision: Precision = 0.002
    """For a `sample`, and for predictions that are simulated."""
    figure: bool = True
    """Draw the occupied cells, where there are two DVs."""

    value = "complexity"
    suffixes = ("cells",)

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        return {"model": setup.names, "transform": self.transforms}

    def plan(self, setup: Setup) -> Plan:
        faults, grids = Faults(), []
        check_transforms(self.transforms, faults)
        for model in setup.models:
            with faults.under():
                grids.append(grid := self.grid(model))
                if self.sample and model.space.conditions and grid.size > MAX_COMPUTED_GRID:
                    raise refuse(
                        f"under constraints, a grid to sample has {MAX_COMPUTED_GRID:,} points at most",
                        "Use larger steps.",
                        "sample",
                    )
                if self.sample and self.sample > grid.count():
                    raise refuse(
                        f"the grid of '{model.name}' has only {grid.count():,} points",
                        "Sample no more than that.",
                        "sample",
                    )
        faults.raise_any()
        largest = max(grid.size for grid in grids)
        scattered = self.normalize == "max" or self.cells or max(len(grid.dvs) for grid in grids) > 8
        return Plan(
            (
                f"{counted(sum(grid.size for grid in grids), 'grid point')}, "
                f"{counted(len(self.transforms), 'transform')}"
            ),
            sum(grid_seconds(grid, len(self.transforms)) for grid in grids),
            len(self.transforms) * (min(largest, 2e6) * 40 + largest * (20 if scattered else 1)),
        )

    def run(self, setup: Setup, runner: Runner) -> Section:
        grids = [self.grid(model) for model in setup.models]
        measured = self.measure(grids, self.transforms, runner, self.precision, self.cells, self.sample)
        cases = [
            (grid, name, each)
            for grid, row in zip(grids, measured)
            for name, each in zip(self.transforms, row)
        ]
        rows = [
            {"model": grid.model.name, "transform": name, "complexity": each.complexity, "se": each.se}
            | {"occupied": each.complexity * each.first.cells if each.se else len(each.first.occupied)}
            | {key: getattr(each.first, key) for key in ("cells", "predictions", "dropped", "outside")}
            for grid, name, each in cases
        ]
        used = dict.fromkeys(listed([dv_name(dv) for dv in grid.dvs]) for grid in grids)
        notes = (f"DVs: {'; '.join(used)}.", *(f"{grid.model.label}: {_grid_text(grid)}." for grid in grids))
        title = self.title or "Model Flexibility Analysis"
        se = np.array([each.se for _, _, each in cases])
        # Solvers differ in their last digits between machines, which can move a prediction across an edge.
        slack = 5 * se + [0 if grid.model.family.closed_form else 1e-3 for grid, _, _ in cases]
        tolerance = {"complexity": slack, "se": se, "occupied": slack * [row["cells"] for row in rows]}
        section = Section(
            setup.name, title, [Table.from_rows(setup.name, title, rows, notes=notes, tolerance=tolerance)]
        )
        for grid, name, each in cases:
            case = f"{grid.model.label}, {name}"
            if each.first.outside:
                section.warnings.append(
                    f"{case}: {each.first.outside:,} of {each.first.predictions:,} predictions lie outside "
                    "the unit cube, "
                    "so the complexity is no share of it."
                )
            elif each.complexity > 1:
                section.warnings.append(
                    f"{case}: the complexity is above 1, as the cube's edges cut many of so few cells."
                )
            if each.first.dropped:
                section.warnings.append(
                    f"{case}: {each.first.dropped:,} predictions have an undefined DV and were dropped."
                )
        drawn = [
            case
            for case in cases
            if len(case[0].dvs) == 2 and case[2].first.cells <= 4e6 and not case[2].first.outside
        ]
        if self.figure and 0 < len(drawn) <= 12:
            panels = [self._panel(*case) for case in drawn]
            section.figures.append(
                Figure(f"{setup.name}_cells", "The cells that each model's predictions occupy.", panels)
            )
        scaling = (
            "scaled by their limits"
            if self.normalize == "range"
            else "divided by their overall maximum where transformed"
        )
        section.methods = (
            f"Model Flexibility Analysis was run on {'; '.join(used)}, "
            f"under the transforms {listed(self.transforms)}, "
            f"{scaling}. Complexity is the share that a model occupies of "
            f"{f'{self.cells:,} cells' if self.cells else 'as many cells as it has predictions'}"
            f"{f', with {self.sample:,} predictions drawn at random' if self.sample else ''}. Grids: "
            f"{' '.join(notes[1:])}"
        )
        section.citations = [citations.MFA, citations.CRITIQUE]
        return section

    def _panel(self, grid: Grid, name: str, measured: Measured) -> Panel:
        found = measured.first
        side = cells_per_axis(found.resolution)
        ends = [(low, low + (high - low) * side / found.resolution) for low, high in found.scale]
        y, x = (dv_name(dv).replace("_", " ") + f" ({name})" * (name != "identity") for dv in grid.dvs)
        raster = Raster(found.occupied.plane(side).T, (*ends[1], *ends[0]))
        limits = [(low, high) for low, high in found.scale]
        return Panel(
            f"{grid.model.label}: {measured.complexity:.3f}",
            x,
            y,
            [raster],
            limits[1],
            limits[0],
            square=True,
        )


def _grid_text(grid: Grid) -> str:
    parts = [
        f"{name} {axis[0]:.4g} to {axis[-1]:.4g} ({len(axis)})"
        for name, axis in zip(grid.model.space.names, grid.axes)
    ]
    return ", ".join(parts) or "no free parameters"
