"""The table, warnings and figure of Model Flexibility Analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mfa_cli.core.output import Panel, Raster, Row, Table, sampled
from mfa_cli.estimators.shared.grids import Measured, dv_name
from mfa_cli.inference.flexibility import Grid
from mfa_cli.numerics.occupancy import cells_per_axis

MOST_CELLS_DRAWN = 4e6
EDGE_ERROR = 2e-4
"""Solvers differ in their last digits between machines, which moves about this share of cells across an edge."""


@dataclass(frozen=True)
class Case:
    """One model under one transform."""

    grid: Grid
    transform: str
    measured: Measured

    def row(self) -> Row:
        found = self.measured.first
        return {
            "model": self.grid.model.name,
            "transform": self.transform,
            "complexity": self.measured.complexity,
            "se": self.measured.se,
            "occupied": self.measured.complexity * found.cells if self.measured.se else len(found.occupied),
            "cells": found.cells,
            "predictions": found.predictions,
            "dropped": found.dropped,
            "outside": found.outside,
        }

    def warnings(self) -> Iterator[str]:
        found = self.measured.first
        case = f"{self.grid.model.label}, {self.transform}"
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
        found = self.measured.first
        side = cells_per_axis(found.resolution)
        (bottom, top), (left, right) = found.scale
        reach = side / found.resolution
        extent = (left, left + reach * (right - left), bottom, bottom + reach * (top - bottom))
        raster = Raster(found.occupied.plane(side).T, extent)
        suffix = "" if self.transform == "identity" else f" ({self.transform})"
        y_label, x_label = (dv_name(dv).replace("_", " ") + suffix for dv in self.grid.dvs)
        title = f"{self.grid.model.label}: {self.measured.complexity:.3f}"
        return Panel(title, x_label, y_label, [raster], (left, right), (bottom, top), square=True)


def table(name: str, title: str, cases: Sequence[Case], notes: tuple[str, ...]) -> Table:
    rows = [case.row() for case in cases]
    edges = [0 if case.grid.model.family.closed_form else EDGE_ERROR for case in cases]
    errors = sampled("complexity", [row["se"] for row in rows], floor=edges)
    errors["occupied"] = errors["complexity"] * [row["cells"] for row in rows]
    hidden = [key for key in ("dropped", "outside") if not any(row[key] for row in rows)]
    if all(row["predictions"] == row["cells"] for row in rows):
        hidden.append("predictions")
    return Table.from_rows(name, title, rows, notes=notes, hidden=tuple(hidden), errors=errors)
