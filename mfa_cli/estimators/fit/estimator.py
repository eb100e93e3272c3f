"""The options, checks and work of `estimator: fit`."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.output import Figure, Section, Table
from mfa_cli.core.task import Result, Runner, Task, joined
from mfa_cli.core.trials import Trials
from mfa_cli.estimators.base import Plan, Setup, counted, sentences
from mfa_cli.estimators.fit.estimates import estimate_tables
from mfa_cli.estimators.fit.predictions import Predictions
from mfa_cli.estimators.fit.tables import fit_tables
from mfa_cli.estimators.shared import citations, describe
from mfa_cli.estimators.shared.fitting import THOROUGH, Fitted, fit_all, spans
from mfa_cli.estimators.shared.observed import Pooling, check_fits, check_task, confounds, designs_of
from mfa_cli.models.model import Model


class Fit(Pooling):
    participant_figures: Literal["overview", "all", "none"] = "overview"
    """`overview` gives participants with response times a panel each, and `all` gives everyone a whole figure."""

    value = "log_likelihood"
    suffixes = ("parameters", "stats", "predictions", "participants")

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        return {"participant": [each.name for each in self.participants(setup)], "model": setup.names}

    def plan(self, setup: Setup) -> Plan:
        participants = self.participants(setup)
        check_fits(setup, setup.models)
        check_task(participants)
        designs = designs_of(participants)
        seconds = sum(THOROUGH.cost(model, design) for model in setup.models for design in designs)
        warnings = [f"{text}." for text in confounds(setup.models, participants)]
        return Plan(counted(len(designs) * len(setup.models), "fit"), seconds, warnings=warnings)

    def run(self, setup: Setup, runner: Runner) -> Section:
        participants = self.participants(setup)
        fitted = [fit_all(model, participants, runner) for model in setup.models]
        predictions = _predictions(fitted, runner)
        section = Section(setup.name, self.title or "Maximum likelihood fits")
        section.tables += fit_tables(setup.name, section.title, fitted, predictions)
        section.tables += estimate_tables(f"{setup.name}_parameters", fitted)
        section.tables.append(predictions.table(f"{setup.name}_stats"))
        section.figures.append(predictions.figure(f"{setup.name}_predictions"))
        fits = next(table for table in section.tables if table.name == setup.name)
        section.figures += self._participant_figures(f"{setup.name}_participants", fitted, fits, predictions)
        section.warnings += [text for each in fitted for text in each.warnings()]
        section.methods = sentences(
            f"Each model was fitted to {counted(len(participants), 'data set')}.",
            "" if self.pool is None else "Participants were pooled.",
            describe.fitting(setup.models),
            *dict.fromkeys(model.likelihood.errors_method for model in setup.models),
        )
        section.citations = citations.of(["aic", "bic"])
        return section

    def _participant_figures(
        self, name: str, fitted: Sequence[Fitted], fits: Table, predictions: Predictions
    ) -> list[Figure]:
        data = [each.data for each in fitted[0].participants]
        if self.participant_figures == "none" or len(data) == 1:
            return []
        if self.participant_figures == "all":
            return predictions.of_each(name)
        if not data[0].response.plots_each_participant:
            return []
        bic = np.asarray(fits.columns["bic"], float).reshape(len(data), len(fitted))
        return [predictions.overview(name, np.nan_to_num(bic, nan=np.inf).argmin(axis=1))]


def _predictions(fitted: Sequence[Fitted], runner: Runner) -> Predictions:
    results = []
    for each in fitted:
        fits = each.fits
        x = np.where(np.isfinite(fits.log_likelihood)[:, None], fits.x, np.nan)
        model = each.model.widened
        tasks = [
            Task(_predict, (model, data, x[slice(*span)]), ("predict", model, span))
            for span, data in spans(each.participants, [each.model], THOROUGH)
        ]
        results.append(joined(runner.map(tasks, f"Predictions of {model.name}")))
    return Predictions(
        models=[each.model for each in fitted],
        names=np.array([each.name for each in fitted[0].participants]),
        statistics=[(cell, name) for cell, name in results[0]["statistics"][0].tolist()],
        observed=results[0]["observed"],
        predicted=np.stack([result["predicted"] for result in results], axis=1),
    )


def _predict(model: Model, data: Trials, x: Array, rng: Rng) -> Result:
    observed = data.summaries()
    predicted = np.full((len(data), len(observed)), np.nan)
    for d in np.flatnonzero(np.isfinite(x).all(axis=1)).tolist():
        expected = model.predicted(x[d], data.take([d]))
        predicted[d] = [expected[key][0] if key in expected else np.nan for key in observed]
    return {
        "statistics": np.array(list(observed))[None],
        "observed": np.transpose(list(observed.values())),
        "predicted": predicted,
    }
