"""The options, checks and work of `estimator: mfa`."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.options import one_or_more
from mfa_cli.core.output import Figure, Section
from mfa_cli.core.task import Runner
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, listed, sentences
from mfa_cli.estimators.mfa.results import Case, table
from mfa_cli.estimators.shared import citations
from mfa_cli.estimators.shared.grids import MAX_COMPUTED_GRID, GridOptions, check_transforms, dv_name, grid_seconds
from mfa_cli.inference.flexibility import Grid

MOST_PANELS = 12
BLOCK_BYTES = 8e7
"""The predictions that are held at one time take at most this much memory."""
BYTES_PER_PREDICTION = 40
BYTES_PER_SCATTERED_CELL = 20
"""A cell takes this much where cells cannot be kept as a table with a byte for each."""
MOST_TABULATED_DVS = 8


class Mfa(GridOptions):
    transforms: Annotated[list[str], Field(min_length=1), one_or_more(str)] = ["identity"]
    """identity, log, exp, logit, probit, or an expression in x."""
    cells: Annotated[int, Field(ge=1, le=10**15)] | None = None
    """All models get this total number of cells, in place of each one's number of predictions."""
    sample: Annotated[int, Field(ge=1, le=MAX_COMPUTED_GRID)] | None = None
    """Use this many of each model's grid points, drawn at random."""
    precision: Precision = 0.002
    """This is the wanted standard error of a `sample`, and of predictions that are simulated."""
    figure: bool = True
    """Draw the occupied cells, where there are two DVs."""

    value = "complexity"
    suffixes = ("cells",)

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        return {"model": setup.names, "transform": self.transforms}

    def plan(self, setup: Setup) -> Plan:
        faults = Faults()
        check_transforms(self.transforms, faults)
        grids = []
        for model in setup.models:
            with faults.under():
                grids.append(self.grid(model))
                self._check_sample(grids[-1])
        faults.raise_any()
        transforms = len(self.transforms)
        size = f"{counted(sum(grid.size for grid in grids), 'grid point')}, {counted(transforms, 'transform')}"
        seconds = sum(grid_seconds(grid, transforms) for grid in grids)
        return Plan(size, seconds, transforms * self._bytes(grids))

    def _check_sample(self, grid: Grid) -> None:
        if not self.sample:
            return
        if grid.model.space.conditions and grid.size > MAX_COMPUTED_GRID:
            cause = f"under constraints, a grid to sample has {MAX_COMPUTED_GRID:,} points at most"
            raise refuse(cause, "Use larger steps.", "sample")
        if self.sample > grid.count():
            cause = f"the grid of '{grid.model.name}' has only {grid.count():,} points"
            raise refuse(cause, "Sample no more than that.", "sample")

    def _bytes(self, grids: Sequence[Grid]) -> float:
        """Estimate the memory that one transform takes."""
        largest = max(grid.size for grid in grids)
        scattered = self.normalize == "max" or self.cells or max(len(grid.dvs) for grid in grids) > MOST_TABULATED_DVS
        cells = largest * BYTES_PER_SCATTERED_CELL if scattered else largest
        return min(largest * BYTES_PER_PREDICTION, BLOCK_BYTES) + cells

    def run(self, setup: Setup, runner: Runner) -> Section:
        grids = [self.grid(model) for model in setup.models]
        measured = self.measure(grids, self.transforms, runner, self.precision, self.cells, self.sample)
        cases = [
            Case(grid, name, each) for grid, row in zip(grids, measured) for name, each in zip(self.transforms, row)
        ]
        dvs = "; ".join(dict.fromkeys(listed([dv_name(dv) for dv in grid.dvs]) for grid in grids))
        spans = [f"{grid.model.label}: {_grid_text(grid)}." for grid in grids]
        section = Section(setup.name, self.title or "Model Flexibility Analysis")
        section.tables = [table(setup.name, section.title, cases, (f"DVs: {dvs}.", *spans))]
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
            f"Of each grid, {self.sample:,} points were drawn at random." if self.sample else "",
            f"The grids were as follows. {' '.join(spans)}",
        )
        section.citations = [citations.MFA, citations.CRITIQUE]
        return section


def _grid_text(grid: Grid) -> str:
    names = grid.model.space.names
    parts = [f"{name} {axis[0]:.4g} to {axis[-1]:.4g} ({len(axis)})" for name, axis in zip(names, grid.axes)]
    return ", ".join(parts) or "no free parameters"
