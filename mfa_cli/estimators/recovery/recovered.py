"""Of a recovery study: every fit, true beside recovered parameters, and summaries of the simulated data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Panel, Row, Rule, Section, Series, Table
from mfa_cli.core.task import Result, joined
from mfa_cli.estimators.base import Setup
from mfa_cli.estimators.recovery.confusion import STRAYS, Run
from mfa_cli.estimators.shared.generating import summary_rows
from mfa_cli.inference.fit import FAILED, STATUS

MOST_PANELS = 24
MOST_POINTS = 1000
LEFT_OUT = "`left_out` counts the fits that failed, or whose estimate ran off since the data did not identify it."
QUICK_ERROR = 2e-3
"""This is the error of a log-likelihood from the quick search that simulated data sets get."""


def add_recovered(section: Section, setup: Setup, runs: Sequence[Run]) -> None:
    name, last = setup.name, [run for run in runs if run.trials == runs[-1].trials]
    fits, criteria = joined(_fits(setup, run) for run in runs), list(runs[0].scores)
    fit_errors: dict[str, Any] = {"log_likelihood": QUICK_ERROR}
    fit_errors |= {c: np.concatenate([2 * QUICK_ERROR + run.scores[c].se.ravel() for run in runs]) for c in criteria}
    # An idle parameter lies on a bound or not, as chance has it. A fit that fails shows in its empty scores.
    fit_errors["status"] = np.where(fits["status"] == STATUS[FAILED], 0, inf)
    widths = np.concatenate([np.tile(np.ptp(run.generator.space.usual, axis=0), len(run.result["n"])) for run in runs])
    parameter_errors = {"true": 2e-5 * widths, "recovered": 2e-3 * widths}
    accuracy = [row for run in runs for row in _accuracy(setup, run)]
    stats = [
        {"trials": run.trials, "simulated": run.generator.name} | row
        for run in runs
        for row in summary_rows(run.result)
    ]
    section.tables += [
        Table(f"{name}_fits", "Every fit", fits, role="detail", errors=fit_errors),
        Table(
            f"{name}_parameters",
            "True and recovered parameters",
            joined(_parameters(setup, run) for run in runs),
            role="detail",
            errors=parameter_errors,
        ),
        _with_errors(f"{name}_stats", "Summaries of the simulated data", stats, {"mean": "se", "se": "se", "sd": "se"}),
    ]
    if not accuracy:
        return
    errors = {f"{key}{end}": f"{key}_se" for key in ("bias", "rmse", "correlation") for end in ("", "_se")}
    shown = [
        {"model": row["model"], "parameter": row["parameter"]}
        | {key: _with_se(row[key], row[f"{key}_se"]) for key in ("bias", "rmse", "correlation")}
        | {"left_out": row["left_out"] or None}
        for row in accuracy
        if row["trials"] == last[0].trials
    ]
    title = f"Parameter recovery at {last[0].trials:g} trials, with standard errors"
    stored = _with_errors(f"{name}_accuracy", "Parameter recovery", accuracy, errors)
    left_out = np.sqrt(stored.columns["left_out"]) / 2 + STRAYS * len(runs[0].result["n"])
    section.tables.append(replace(stored, errors={**stored.errors, "left_out": left_out}))
    if shown:
        notes = (LEFT_OUT,) if any(row["left_out"] for row in shown) else ()
        section.tables.append(Table.from_rows(stored.name, title, shown, notes=notes, role="view"))
    panels = [
        Panel(
            f"{run.generator.label}: {parameter}",
            "True",
            "Recovered",
            [Rule("diagonal"), Series(true[:MOST_POINTS], found[:MOST_POINTS])],
        )
        for run in last
        for parameter, true, found in _pairs(setup, run)
    ]
    caption = f"Recovered against true parameters, each model fitted to its own data, at {last[0].trials:g} trials."
    section.figures.append(Figure(f"{name}_estimates", caption, panels[:MOST_PANELS], 3 if len(panels) < 10 else 4))


def _with_se(value: float, se: float) -> str:
    """To the digit at which the error begins."""
    digits = int(np.clip(-np.floor(np.log10(se)), 2, 5)) if se > 0 else 3
    return f"{value:z.{digits}f} ({se:.{digits}f})" if np.isfinite(value) else ""


def _with_errors(name: str, title: str, rows: list[Row], errors: dict[str, str]) -> Table:
    """The data sets are the same on every machine, so a summary of them moves by far less than its standard error."""
    shares = {key: 0.2 * np.nan_to_num([row[se] for row in rows], nan=1e-3) for key, se in errors.items()}
    return Table.from_rows(name, title, rows, role="data", errors=shares)


def _head(run: Run, each: int) -> Result:
    datasets = np.arange(1, len(run.result["n"]) + 1).repeat(each)
    head = {
        "trials": np.full(len(datasets), run.trials),
        "simulated": np.full(len(datasets), run.generator.name, object),
    }
    return head | {"dataset": datasets}


def _fits(setup: Setup, run: Run) -> Result:
    columns = {"fitted": np.tile(np.array(setup.names, object), len(run.result["n"]))}
    columns |= {"log_likelihood": run.result["log_likelihood"].ravel(), "k": run.result["k"].ravel()}
    columns |= {name: np.where(scores.sound, scores.value, np.nan).ravel() for name, scores in run.scores.items()}
    return _head(run, len(setup.models)) | columns | {"status": STATUS.astype(object)[run.result["status"].ravel()]}


def _recovered(setup: Setup, run: Run) -> Array:
    """Return the generator's own estimates, without those that failed or that ran off past their default range."""
    own = setup.names.index(run.generator.name)
    lost = (run.result["status"][:, [own]] == FAILED) | run.result[f"runaway{own}"]
    return np.where(lost, np.nan, run.result[f"x{own}"])


def _parameters(setup: Setup, run: Run) -> Result:
    names = np.tile(np.array(run.generator.space.names, object), len(run.result["n"]))
    values = {"true": run.result["true"].ravel(), "recovered": _recovered(setup, run).ravel()}
    return _head(run, run.generator.k) | {"parameter": names} | values


def _pairs(setup: Setup, run: Run) -> Iterator[tuple[str, Array, Array]]:
    for parameter, true, found in zip(run.generator.space.names, run.result["true"].T, _recovered(setup, run).T):
        if (kept := np.isfinite(found + true)).sum() > 3:
            yield parameter, true[kept], found[kept]


def _accuracy(setup: Setup, run: Run) -> Iterator[Row]:
    """Standard errors come from each data set's influence, so they assume no normality."""
    for parameter, true, found in _pairs(setup, run):
        drawn = np.isfinite(run.result["true"][:, run.generator.space.names.index(parameter)])
        error, root = found - true, (len(true) - 1) ** 0.5
        rmse = np.sqrt((error**2).mean())
        with np.errstate(invalid="ignore", divide="ignore"):
            a, b = ((values - values.mean()) / (values.std() if np.ptp(values) else np.nan) for values in (true, found))
            r, rmse_se = (a * b).mean(), (error**2).std() / (2 * rmse * root)
        yield {
            "trials": run.trials, "model": run.generator.name, "parameter": parameter,
            "left_out": drawn.sum() - len(true),
            "bias": error.mean(), "bias_se": error.std() / root, "rmse": rmse, "rmse_se": rmse_se,
            "correlation": r, "correlation_se": (a * b - r * (a**2 + b**2) / 2).std() / root,
        }  # fmt: skip
