"""The tables, figures and warnings that show a recovery study's confusion and inversion matrices."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Matrix, Panel, Row, Section, Table
from mfa_cli.estimators.base import Setup
from mfa_cli.estimators.recovery.planning import curves, trials_needed
from mfa_cli.estimators.recovery.runs import Confusion, Run
from mfa_cli.estimators.shared import describe
from mfa_cli.models.model import Model


def add_confusion(section: Section, setup: Setup, runs: Sequence[Run], prior: Array, target: float | None) -> None:
    sweep = list(dict.fromkeys(run.trials for run in runs))
    criteria = list(runs[0].scores)
    generators = [run.generator for run in runs if run.trials == sweep[0]]
    matrices = [
        Confusion.of([run for run in runs if run.trials == trials], criterion, prior)
        for trials in sweep
        for criterion in criteria
    ]
    rows = [row for matrix in matrices for row in _rows(matrix, generators, setup.names)]
    errors = {key: np.concatenate([each.errors[key].ravel() for each in matrices]) for key in matrices[0].errors}
    section.tables.append(Table.from_rows(setup.name, section.title, rows, role="data", errors=errors))
    diagonal = [row for row in rows if row["simulated"] == row["fitted"]]
    if len(matrices) == 1:
        section.tables += _matrix_views(setup, section.title, generators, matrices[0])
    else:
        section.tables.append(_diagonal_view(setup, section.title, diagonal))
    section.figures.append(_heat_maps(setup, generators, matrices[-len(criteria) :]))
    if len(sweep) > 1:
        section.figures.append(curves(setup, generators, diagonal, criteria, target))
    if target:
        section.tables.append(trials_needed(setup, diagonal, criteria, target))
    section.warnings += _warnings(setup, runs)


def _rows(matrix: Confusion, generators: Sequence[Model], fitted: Sequence[str]) -> Iterator[Row]:
    for g, generator in enumerate(generators):
        for m, name in enumerate(fitted):
            head = {"trials": matrix.trials, "criterion": matrix.criterion, "simulated": generator.name, "fitted": name}
            yield head | {key: values[g, m].item() for key, values in matrix.columns.items()}


def _heading(model: Model) -> str:
    """Head a model's column by its label, set apart from any other column that the label may equal."""
    return f"{model.label} " if model.label in ("simulated", "trials", "criterion", "95% interval") else model.label


def _matrix_views(setup: Setup, title: str, generators: Sequence[Model], matrix: Confusion) -> list[Table]:
    def view(name: str) -> dict[str, list[str]]:
        columns = {"simulated": [model.name for model in generators]}
        for model, values in zip(setup.models, matrix.columns[name].T):
            columns[_heading(model)] = [f"{value:.3f}" if np.isfinite(value) else "" for value in values]
        return columns

    diagonal = [(g, setup.names.index(model.name)) for g, model in enumerate(generators)]
    intervals = [f"[{matrix.columns['low'][at]:.3f}, {matrix.columns['high'][at]:.3f}]" for at in diagonal]
    how = f"by {describe.CRITERIA[matrix.criterion]}, {matrix.trials:g} trials"
    note = f"Rows sum to 1. The interval is that of the generator's own share; all are in {setup.name}.csv."
    confusion = view("confusion") | {"95% interval": intervals}
    return [
        Table(setup.name, f"{title}: p(best fit | generator) {how}", confusion, (note,), "view"),
        Table(
            setup.name, f"Inversion: p(generator | best fit) {how}", view("inversion"), ("Columns sum to 1.",), "view"
        ),
    ]


def _diagonal_view(setup: Setup, title: str, diagonal: Sequence[Row]) -> Table:
    lines: dict[tuple[float, str], Row] = {}
    for row in diagonal:
        head = {"trials": row["trials"], "criterion": row["criterion"]}
        line = lines.setdefault((row["trials"], row["criterion"]), head)
        entry = f"{row['confusion']:.3f} [{row['low']:.3f}, {row['high']:.3f}]"
        line[_heading(setup.model(row["simulated"]))] = entry if np.isfinite(row["confusion"]) else ""
    notes = (f"With 95% intervals. The whole matrices are in {setup.name}.csv.",)
    title = f"{title}: how often each generator is recovered"
    return Table.from_rows(setup.name, title, list(lines.values()), notes=notes, role="view")


def _heat_maps(setup: Setup, generators: Sequence[Model], matrices: Sequence[Confusion]) -> Figure:
    rows = [model.label for model in generators]
    columns = [model.label for model in setup.models]
    panels = []
    for matrix in matrices:
        for name in ("confusion", "inversion"):
            title = f"{name.capitalize()}, {describe.CRITERIA[matrix.criterion]}"
            panels.append(Panel(title, "Best fit", "Generator", [Matrix(matrix.columns[name], rows, columns)]))
    trials = matrices[0].trials
    caption = f"Confusion, p(best fit | generator), and inversion, p(generator | best fit), at {trials:g} trials."
    return Figure(f"{setup.name}_matrix", caption, panels, 2)


def _warnings(setup: Setup, runs: Sequence[Run]) -> Iterator[str]:
    total = sum(map(len, runs))
    impossible = sum((run.result["log_likelihood"] == -inf).sum(axis=0) for run in runs)
    for model, count in zip(setup.models, np.asarray(impossible)):
        if count:
            yield f"No parameters of '{model.name}' can produce {count:,} of {total:,} data sets; it loses those."
    fits_are_rough = any(run.result["error"].any() for run in runs)
    for criterion in runs[0].scores:
        label = describe.CRITERIA[criterion]
        lost = sum((~run.scores[criterion].usable).sum() for run in runs)
        if lost:
            yield (
                f"{label}: {lost:,} of {total:,} data sets are left out (column `failed`), since a fit or "
                "an estimate did not converge or no model has a finite score."
            )
        close = sum(run.scores[criterion].close().any(axis=1).sum() for run in runs)
        if close and fits_are_rough:
            yield (
                f"{label}: in {close:,} of {total:,} data sets the winner leads by "
                "less than the simulated likelihood's error."
            )
