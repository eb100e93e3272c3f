"""The options, checks and work of `estimator: mfa`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.options import one_or_more
from mfa_cli.core.output import Figure, Panel, Raster, Row, Section, Table, sampled
from mfa_cli.core.task import Runner
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, listed, sentences
from mfa_cli.estimators.shared import citations
from mfa_cli.estimators.shared.grids import (
    MAX_COMPUTED_GRID,
    GridOptions,
    Measured,
    check_transforms,
    dv_name,
    grid_seconds,
)
from mfa_cli.inference.flexibility import Grid
from mfa_cli.numerics.occupancy import cells_per_axis

MOST_PANELS = 12
MOST_CELLS_DRAWN = 4e6


class Mfa(GridOptions):
    transforms: Annotated[list[str], Field(min_length=1), one_or_more(str)] = ["identity"]
    """identity, log, exp, logit, probit, or an expression in x."""
    cells: Annotated[int, Field(ge=1, le=10**15)] | None = None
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
            _Case(grid, name, each) for grid, row in zip(grids, measured) for name, each in zip(self.transforms, row)
        ]
        dvs = "; ".join(dict.fromkeys(listed([dv_name(dv) for dv in grid.dvs]) for grid in grids))
        spans = [f"{grid.model.label}: {_grid_text(grid)}." for grid in grids]
        section = Section(setup.name, self.title or "Model Flexibility Analysis")
        section.tables = [_table(setup.name, section.title, cases, (f"DVs: {dvs}.", *spans))]
        section.warnings = [warning for case in cases for warning in case.warnings()]
        drawn = [case for case in cases if case.drawable]
        if self.figure and 0 < len(drawn) <= MOST_PANELS:
            caption = "The cells that each model's predictions occupy."
            section.figures = [Figure(f"{setup.name}_cells", caption, [case.panel() for case in drawn])]
        cells = f"{self.cells:,} cells" if self.cells else "as many cells as it has predictions"
        section.methods = sentences(
            f"Model Flexibility Analysis was run on {dvs}, under the transforms {listed(self.transforms)}.",
            "DVs were scaled by their limits."
            if self.normalize == "range"
            else "Transformed DVs were divided by their maximum.",
            f"Complexity is the share that a model occupies of {cells}.",
            self.sample is not None and f"Of each grid, {self.sample:,} points were drawn at random.",
            f"The grids were as follows. {' '.join(spans)}",
        )
        section.citations = [citations.MFA, citations.CRITIQUE]
        return section


@dataclass(frozen=True)
class _Case:
    grid: Grid
    transform: str
    measured: Measured

    def row(self) -> Row:
        found, complexity, se = self.measured.first, self.measured.complexity, self.measured.se
        row: Row = {"model": self.grid.model.name, "transform": self.transform, "complexity": complexity, "se": se}
        row["occupied"] = complexity * found.cells if se else len(found.occupied)
        return row | {key: getattr(found, key) for key in ("cells", "predictions", "dropped", "outside")}

    def warnings(self) -> Iterator[str]:
        found, case = self.measured.first, f"{self.grid.model.label}, {self.transform}"
        if found.outside:
            yield f"{case}: {found.outside:,} of {found.predictions:,} predictions lie outside the unit cube."
        elif self.measured.complexity > 1:
            yield f"{case}: the complexity is above 1, as the cube's edges cut many of so few cells."
        if found.dropped:
            yield f"{case}: {found.dropped:,} predictions have an undefined DV and were dropped."

    @property
    def drawable(self) -> bool:
        found = self.measured.first
        return len(self.grid.dvs) == 2 and found.cells <= MOST_CELLS_DRAWN and not found.outside

    def panel(self) -> Panel:
        """The first DV runs upward, as the hit rate does in an ROC."""
        found, suffix = self.measured.first, "" if self.transform == "identity" else f" ({self.transform})"
        side, ((bottom, top), (left, right)) = cells_per_axis(found.resolution), found.scale
        reach = side / found.resolution
        extent = (left, left + reach * (right - left), bottom, bottom + reach * (top - bottom))
        y, x = (dv_name(dv).replace("_", " ") + suffix for dv in self.grid.dvs)
        title, raster = (
            f"{self.grid.model.label}: {self.measured.complexity:.3f}",
            Raster(found.occupied.plane(side).T, extent),
        )
        return Panel(title, x, y, [raster], (left, right), (bottom, top), square=True)


def _table(name: str, title: str, cases: Sequence[_Case], notes: tuple[str, ...]) -> Table:
    rows, se = [case.row() for case in cases], np.array([case.measured.se for case in cases])
    # Solvers differ in their last digits between machines, which can move a prediction across an edge.
    edges = [0 if case.grid.model.family.closed_form else 2e-4 for case in cases]
    errors = sampled("complexity", se, floor=edges)
    errors["occupied"] = errors["complexity"] * [row["cells"] for row in rows]
    hidden = [key for key in ("dropped", "outside") if not any(row[key] for row in rows)]
    hidden += ["predictions"] * all(row["predictions"] == row["cells"] for row in rows)
    return Table.from_rows(name, title, rows, notes=notes, hidden=tuple(hidden), errors=errors)


def _grid_text(grid: Grid) -> str:
    names = grid.model.space.names
    parts = [f"{name} {axis[0]:.4g} to {axis[-1]:.4g} ({len(axis)})" for name, axis in zip(names, grid.axes)]
    return ", ".join(parts) or "no free parameters"
