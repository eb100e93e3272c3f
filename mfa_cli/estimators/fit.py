"""`estimator: fit`."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from scipy.special import chdtrc

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Participant
from mfa_cli.core.output import Figure, Role, Section, Table
from mfa_cli.core.task import Result, Runner, Task, joined
from mfa_cli.estimators import citations, describe, needs
from mfa_cli.estimators.base import Plan, Setup, counted, listed
from mfa_cli.estimators.observed import Pooling, batches, check_fits, designs_of
from mfa_cli.inference.criteria import Scoring, information_criterion
from mfa_cli.inference.fit import FAILED, STATUS, fit
from mfa_cli.inference.standard_errors import standard_errors
from mfa_cli.models.model import Model

THOROUGH = Scoring({}, thorough=True)


class Fit(Pooling):
    value = "log_likelihood"
    suffixes = ("parameters", "stats", "summary", "predictions")

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        return {"participant": [each.name for each in self.participants(setup)], "model": setup.names}

    def plan(self, setup: Setup) -> Plan:
        designs = designs_of(self.participants(setup))
        check_fits(setup, setup.models)
        seconds = sum(THOROUGH.cost(model, design) for model in setup.models for design in designs)
        warnings = [
            f"{each}. Those estimates are arbitrary, and k counts them all."
            for each in needs.not_identified(setup.models, designs)
        ]
        return Plan(counted(len(designs) * len(setup.models), "fit"), seconds, warnings=warnings)

    def run(self, setup: Setup, runner: Runner) -> Section:
        participants, title = self.participants(setup), self.title or "Maximum likelihood fits"
        results = [fit_all(model, participants, runner) for model in setup.models]
        names = np.array([each.name for each in participants])
        main = _main(setup, names, results)
        slack = np.array([2e-3 + 5 * each["error"] for each in results]).T.ravel()
        tolerance = {
            "log_likelihood": slack,
            "aic": 2 * slack,
            "bic": 2 * slack,
            "g2": 2 * slack,
            "p": 10 * slack,
        }
        tolerance |= {"se": slack, "bias": 5 * slack, "status": np.where(main["status"] == "failed", 0, inf)}
        exact = not any(model.noisy for model in setup.models)
        notes = () if exact else (APPROXIMATE,)
        hidden = ("se",) if exact else ()
        few = len(main["model"]) <= 40
        section = Section(setup.name, title)
        section.tables = [Table(setup.name, title, main, notes, "main" if few else "data", hidden, tolerance)]
        if len(names) > 1:
            section.tables.append(_summary(setup, main, title, notes))
        section.tables += _parameters(setup, names, results)
        _add_predictions(section, setup, names, results)
        section.warnings = fit_warnings(
            setup.names,
            names,
            *(np.array([r[key] for r in results]).T for key in ("status", "log_likelihood")),
        )
        section.methods = (
            "Each model was fitted to "
            f"{counted(len(names), 'data set')}{', pooled over participants' * (self.pool is not None)}. "
            f"{describe.FITTING} Standard errors come from the observed information. {' '.join(notes)}"
        ).strip()
        section.citations = citations.of(["aic", "bic"])
        return section


APPROXIMATE = (
    "Simulated likelihoods are approximate: the maximum was scored again with ten times as many fresh draws, "
    "and its standard error includes the change that this made, as a bound on the bias."
)


def fit_all(model: Model, participants: Sequence[Participant], runner: Runner) -> Result:
    design = participants[0].data.design_of(0)
    parts = batches(participants, THOROUGH.cost(model, design) / design.size)
    tasks = [Task(_fit, (model, data), ("fit", model, at)) for at, data in enumerate(parts)]
    return joined(runner.map(tasks, f"Fitting {model.name}"))


def _fit(model: Model, data: Data, rng: Rng) -> Result:
    fits, observed = fit(model, data, rng, thorough=True), data.summaries()
    predicted = np.full((len(data), len(observed)), np.nan)
    for d in np.flatnonzero(np.isfinite(fits.log_likelihood)).tolist():
        expected = model.expected(fits.x[[d]], data.design_of(d)).summaries()
        predicted[d] = [expected[key][0] if key in expected else np.nan for key in observed]
    result = {
        name: getattr(fits, name) for name in ("log_likelihood", "k", "status", "touched", "error", "bias")
    }
    result |= {"n": data.n, "x": np.where(np.isfinite(fits.log_likelihood)[:, None], fits.x, np.nan)}
    result |= {"se": standard_errors(model, data, fits, rng), "statistics": np.array(list(observed))[None]}
    result |= {"observed": np.transpose(list(observed.values())), "predicted": predicted}
    return result | dict(zip(("saturated", "saturated_k"), data.saturated() or ()))


def fit_warnings(models: Sequence[str], names: Array, status: Array, log_likelihood: Array) -> list[str]:
    """For (participants, models)."""
    warnings, impossible = [], log_likelihood == -inf
    for m, model in enumerate(models):
        if lost := list(names[impossible[:, m]]):
            warnings.append(f"No parameters of '{model}' can produce the data of {listed(lost)}.")
        if lost := list(names[(status[:, m] == FAILED) & ~impossible[:, m]]):
            warnings.append(f"The fit of '{model}' did not converge for {listed(lost)}.")
    return warnings


def _main(setup: Setup, names: Array, results: list[Result]) -> dict[str, Array]:
    def column(key: str) -> Array:
        return np.array([result[key] for result in results]).T.ravel()

    value, k, n = column("log_likelihood"), column("k"), column("n").round().astype(int)
    columns = {"participant": names.repeat(len(results)), "model": np.tile(setup.names, len(names))}
    columns |= {"log_likelihood": value, "se": column("error"), "k": k, "n": n}
    columns |= {name: information_criterion(name, k, n) - 2 * value for name in ("aic", "bic")}
    if "saturated" in results[0]:
        g2, df = np.maximum(2 * (column("saturated") - value), 0).round(7), column("saturated_k") - k
        columns |= {"g2": g2, "df": df, "p": np.where(df > 0, chdtrc(np.maximum(df, 1), g2), np.nan)}
    if any(model.noisy for model in setup.models):
        kinds = ["approximate" if model.noisy else "exact" for model in setup.models]
        columns |= {"likelihood": np.tile(kinds, len(names)), "bias": column("bias")}
    return columns | {"status": STATUS[column("status")]}


def _summary(setup: Setup, main: dict[str, Array], title: str, notes: tuple[str, ...]) -> Table:
    by_model = {name: column.reshape(-1, len(setup.models)) for name, column in main.items()}
    sums: dict[str, Any] = {
        name: by_model[name].sum(axis=0)
        for name in ("log_likelihood", "k", "aic", "bic", "g2", "df")
        if name in main
    }
    if notes:
        sums["se"] = np.sqrt(
            (by_model["se"] ** 2).sum(axis=0)
            + by_model["bias"].sum(axis=0) ** 2
            - (by_model["bias"] ** 2).sum(axis=0)
        )
    counts = {status: (by_model["status"] == status).sum(axis=0) for status in STATUS[1:].tolist()}
    heading = f"{title}: sums over {len(by_model['model']):,} data sets"
    note = f"Each data set has its row in {setup.name}.csv."
    return Table(
        f"{setup.name}_summary", heading, {"model": setup.names} | sums | counts, (note, *notes), "view"
    )


def _parameters(setup: Setup, names: Array, results: list[Result]) -> list[Table]:
    rows = [
        {
            "participant": name,
            "model": model.name,
            "parameter": parameter,
            "estimate": result["x"][d, j],
            "se": result["se"][d, j],
        }
        for d, name in enumerate(names.tolist())
        for model, result in zip(setup.models, results)
        for j, parameter in enumerate(model.space.names)
        if result["touched"][d, j]
    ]
    columns = {
        key: [row[key] for row in rows] for key in ("participant", "model", "parameter", "estimate", "se")
    }
    se = np.nan_to_num(np.array(columns["se"], float), nan=inf)
    note = "An estimate has no standard error where it lies on a bound or the likelihood is flat."
    role: Role = "main" if len(names) == 1 and rows else "data"
    table = Table(
        f"{setup.name}_parameters",
        "Estimates",
        columns,
        (note,),
        role,
        (),
        {"estimate": 0.05 * se, "se": 0.1 * se},
    )
    if len(names) == 1 or not rows:
        return [table]
    means = [
        {
            "model": model.name,
            "parameter": parameter,
            "mean": x.mean(),
            "se": x.std(ddof=1) / len(x) ** 0.5 or None,
        }
        | {"lowest": x.min(), "median": np.median(x), "highest": x.max()}
        for model, result in zip(setup.models, results)
        for j, parameter in enumerate(model.space.names)
        if len(x := result["x"][result["touched"][:, j] & (result["status"] != FAILED), j]) > 1
    ]
    return [table, Table.from_rows(table.name, "Estimates over participants", means, role="view")]


def _add_predictions(section: Section, setup: Setup, names: Array, results: list[Result]) -> None:
    keys = results[0]["statistics"][0]
    observed, predicted = (
        np.stack([result[key] for result in results], axis=1) for key in ("observed", "predicted")
    )
    d, m, s = np.nonzero(np.isfinite(observed) | np.isfinite(predicted))
    columns = {
        "participant": names[d],
        "model": np.array(setup.names)[m],
        "cell": keys[s, 0],
        "statistic": keys[s, 1],
    }
    columns |= {"observed": observed[d, m, s], "predicted": predicted[d, m, s]}
    loose = np.array([model.family.simulates_dvs for model in setup.models])[m]
    tolerance = {"predicted": np.where(loose, 0.05, 2e-3) * (1 + np.abs(np.nan_to_num(columns["predicted"])))}
    section.tables.append(
        Table(f"{setup.name}_stats", "Observed and predicted", columns, role="data", tolerance=tolerance)
    )
    both = np.isfinite(observed) & np.isfinite(predicted)
    with np.errstate(invalid="ignore"):
        means = [np.where(both, values, 0).sum(axis=0) / both.sum(axis=0) for values in (observed, predicted)]
    panels = [
        replace(panel, title=f"{model.label}: {panel.title}")
        for m, model in enumerate(setup.models)
        for panel in model.family.panels(
            model.design, *(dict(zip(map(tuple, keys.tolist()), mean[m])) for mean in means)
        )
    ]
    caption = (
        "Observed (points) and predicted (lines)" + ", averaged over participants" * (len(names) > 1) + "."
    )
    columns_wide = len(panels) // len(setup.models)
    section.figures.append(
        Figure(f"{setup.name}_predictions", caption, panels, columns_wide if columns_wide > 1 else 3)
    )
