"""Of a recovery study: the confusion and inversion matrices, and the trials that a target needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Matrix, Panel, Row, Section, Table, shared
from mfa_cli.core.precision import SE_SHARE
from mfa_cli.core.task import Result
from mfa_cli.estimators.base import Setup
from mfa_cli.estimators.recovery.planning import curves, trials_needed
from mfa_cli.estimators.shared import describe
from mfa_cli.inference.criteria import Scores
from mfa_cli.models.model import Model

Z = 1.959964
STRAYS = 5e-4
"""About this share of fits ends on another of two near-equal maxima on another machine."""


@dataclass(frozen=True)
class Run:
    """The data sets of one generator at one number of trials."""

    trials: float
    generator: Model
    result: Result
    scores: Mapping[str, Scores]


def matrices_of(scores: Sequence[Scores], prior: Array) -> dict[str, Array]:
    """From each generator's scores, arrays with a row per generator and a column per fitted model."""
    count = np.array([each.wins().sum(axis=0) for each in scores])
    n = count.sum(axis=1, keepdims=True).round()
    with np.errstate(invalid="ignore", divide="ignore"):
        share = (count / n).clip(0, 1)
        low, high = wilson(share, n)
        # The interval's width stands in for a standard error that would be 0, and read as exact, at 0 or 1.
        se = np.where(np.abs(share - 0.5) < 0.5 - 1e-12, np.sqrt(share * (1 - share) / n), (high - low) / (2 * Z))
        mass, spread = prior[:, None] * share, (prior[:, None] * se) ** 2
        inversion, others = mass / mass.sum(axis=0), np.maximum(spread.sum(axis=0) - spread, 0)
        inversion_se = np.sqrt((1 - inversion) ** 2 * spread + inversion**2 * others) / mass.sum(axis=0)
    failed = np.broadcast_to([[(~each.usable).sum()] for each in scores], count.shape)
    found = {"count": count, "confusion": share, "se": se, "low": low, "high": high}
    return found | {"inversion": inversion, "inversion_se": inversion_se, "failed": failed}


def wilson(share: Array, n: Array) -> tuple[Array, Array]:
    centre, half = share + Z**2 / (2 * n), Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    low, high = (((centre + sign * half) / (1 + Z**2 / n)).round(12) for sign in (-1, 1))
    return low, high


def add_confusion(section: Section, setup: Setup, runs: Sequence[Run], prior: Array, target: float | None) -> None:
    counts, criteria = list(dict.fromkeys(run.trials for run in runs)), list(runs[0].scores)
    generators = [run.generator for run in runs if run.trials == counts[0]]
    matrices = {
        (n, c): matrices_of([run.scores[c] for run in runs if run.trials == n], prior) for n in counts for c in criteria
    }
    rows: list[Row] = [
        {"trials": n, "criterion": criterion, "simulated": generator.name, "fitted": name}
        | {key: values[g, m].item() for key, values in columns.items()}
        for (n, criterion), columns in matrices.items()
        for g, generator in enumerate(generators)
        for m, name in enumerate(setup.names)
    ]
    by_matrix = [
        _errors([run.scores[criterion] for run in runs if run.trials == n], columns)
        for (n, criterion), columns in matrices.items()
    ]
    errors = {key: np.concatenate([each[key].ravel() for each in by_matrix]) for key in by_matrix[0]}
    section.tables.append(Table.from_rows(setup.name, section.title, rows, role="data", errors=errors))
    diagonal = [row for row in rows if row["simulated"] == row["fitted"]]
    if len(matrices) == 1:
        section.tables += _matrix_views(setup, section.title, generators, *next(iter(matrices.items())))
    else:
        section.tables.append(_diagonal_view(setup, section.title, diagonal))
    last = {criterion: matrices[counts[-1], criterion] for criterion in criteria}
    section.figures.append(_heat_maps(setup, generators, last, counts[-1]))
    if len(counts) > 1:
        section.figures.append(curves(setup, generators, diagonal, criteria, target))
    if target:
        section.tables.append(trials_needed(setup, diagonal, criteria, target))
    section.warnings += _warnings(setup, runs)


def _errors(scores: Sequence[Scores], matrices: Mapping[str, Array]) -> dict[str, Array]:
    """Return how far each entry can move between machines, on which a near tie can fall the other way."""
    datasets = len(scores[0].value)
    unsettled = np.array([[each.unsettled().sum()] for each in scores])
    count = np.broadcast_to(np.sqrt(unsettled) / 4 + STRAYS * datasets, matrices["count"].shape)
    inversion = np.broadcast_to(count.sum(axis=0) / np.maximum(matrices["count"].sum(axis=0), 1), count.shape)
    errors = shared(count, "count failed") | shared(count / datasets, "confusion low high")
    errors["se"] = np.minimum(count / datasets, SE_SHARE * matrices["se"])
    return errors | {"inversion": inversion, "inversion_se": np.minimum(inversion, SE_SHARE * matrices["inversion_se"])}


def _entry(share: float, low: float, high: float) -> str:
    return f"{share:.3f} [{low:.3f}, {high:.3f}]" if np.isfinite(share) else ""


def _matrix_views(
    setup: Setup, title: str, generators: list[Model], key: tuple[float, str], columns: Mapping[str, Array]
) -> list[Table]:
    how = f"{describe.CRITERIA[key[1]]}, {key[0]:g} trials"

    def matrix(values: Array) -> dict[str, list[str]]:
        cells = {
            f"{model.label} ": [f"{v:.3f}" * bool(np.isfinite(v)) for v in values[:, m]]
            for m, model in enumerate(setup.models)
        }
        return {"simulated": [model.name for model in generators]} | cells

    own = [(g, setup.names.index(model.name)) for g, model in enumerate(generators)]
    intervals = {"95% interval": [f"[{columns['low'][at]:.3f}, {columns['high'][at]:.3f}]" for at in own]}
    note = f"Rows sum to 1. The interval is that of the generator's own share; all are in {setup.name}.csv."
    return [
        Table(
            setup.name,
            f"{title}: p(best fit | generator) by {how}",
            matrix(columns["confusion"]) | intervals,
            (note,),
            "view",
        ),
        Table(
            setup.name,
            f"Inversion: p(generator | best fit) by {how}",
            matrix(columns["inversion"]),
            ("Columns sum to 1.",),
            "view",
        ),
    ]


def _diagonal_view(setup: Setup, title: str, diagonal: list[Row]) -> Table:
    lines: dict[tuple[float, str], Row] = {}
    for row in diagonal:
        line = lines.setdefault(
            (row["trials"], row["criterion"]), {"trials": row["trials"], "criterion": row["criterion"]}
        )
        line[f"{setup.model(row['simulated']).label} "] = _entry(row["confusion"], row["low"], row["high"])
    note = f"With 95% intervals. The whole matrices are in {setup.name}.csv."
    return Table.from_rows(
        setup.name, f"{title}: how often each generator is recovered", list(lines.values()), notes=(note,), role="view"
    )


def _heat_maps(
    setup: Setup, generators: list[Model], matrices: Mapping[str, Mapping[str, Array]], trials: float
) -> Figure:
    labels = [model.label for model in generators], [model.label for model in setup.models]
    panels = [
        Panel(
            f"{name.capitalize()}, {describe.CRITERIA[criterion]}",
            "Best fit",
            "Generator",
            [Matrix(columns[name], *labels)],
        )
        for criterion, columns in matrices.items()
        for name in ("confusion", "inversion")
    ]
    caption = f"Confusion, p(best fit | generator), and inversion, p(generator | best fit), at {trials:g} trials."
    return Figure(f"{setup.name}_matrix", caption, panels, 2)


def _warnings(setup: Setup, runs: Sequence[Run]) -> Iterator[str]:
    total = sum(len(run.result["n"]) for run in runs)
    for m, model in enumerate(setup.models):
        if count := sum(int((run.result["log_likelihood"][:, m] == -inf).sum()) for run in runs):
            yield (f"No parameters of '{model.name}' can produce {count:,} of {total:,} data sets; it loses those.")
    for criterion in runs[0].scores:
        if count := sum(int((~run.scores[criterion].usable).sum()) for run in runs):
            yield (
                f"{describe.CRITERIA[criterion]}: {count:,} of {total:,} data sets are left out (column "
                "`failed`), since a fit or "
                "an estimate did not converge or no model has a finite score."
            )
        count = sum(int(run.scores[criterion].close().any(axis=1).sum()) for run in runs)
        if count and any(model.noisy for model in setup.models):
            yield (
                f"{describe.CRITERIA[criterion]}: in {count:,} of {total:,} data sets the winner leads by "
                "less than the simulated likelihood's error."
            )
