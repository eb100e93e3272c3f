"""The options, checks and work of `estimator: compare`."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Discriminator, Tag

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults
from mfa_cli.core.output import Section, Table, sampled
from mfa_cli.core.task import Result, Runner, Task, joined
from mfa_cli.core.trials import Trials
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, sentences
from mfa_cli.estimators.compare.data_prior import DataPrior
from mfa_cli.estimators.compare.equivalence import between_participants, first_equivalents
from mfa_cli.estimators.compare.tables import Comparison, Judged
from mfa_cli.estimators.shared import citations, describe
from mfa_cli.estimators.shared.fitting import Fitted, fit_all, spans
from mfa_cli.estimators.shared.nested import Nested, declared_pairs, nested
from mfa_cli.estimators.shared.observed import (
    Pooling,
    check_fits,
    check_task,
    confounds,
    designs_of,
    parameter_counts,
    sample_of,
)
from mfa_cli.estimators.shared.scoring import PriorWeights, Selecting, check_criteria, penalty_seconds, prior_weights
from mfa_cli.inference.criteria import CONFINED, Criterion, Scoring, penalties, predictive_scores, score, side_by_side
from mfa_cli.inference.fit import Fits
from mfa_cli.inference.nesting import Nesting
from mfa_cli.models.model import Model

PRECISION = {"aic": 0.0, "bic": 0.0, "nml": 0.02, "fia": 0.01, "evidence": 0.02, "cv": 0.25}
NEAR_TIES = 0.002
"""About this share of a data prior's data sets can go to another model on another machine."""


def _each_criterion(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(("nml", "fia", "evidence", "cv"), value)


def _kind_of_prior(value: Any) -> str:
    is_data_prior = isinstance(value, DataPrior) or (isinstance(value, dict) and "data_prior" in value)
    return "<data>" if is_data_prior else "<numbers>"


class Compare(Pooling, Selecting):
    precision: Annotated[
        dict[Criterion, Precision],
        BeforeValidator(_each_criterion, json_schema_input_type=float | dict[Criterion, float]),
    ] = {}
    """This is the wanted standard error on the log-likelihood scale, which is half that of a score. One, or one per
    criterion."""
    model_prior: Annotated[
        Annotated[PriorWeights, Tag("<numbers>")] | Annotated[DataPrior, Tag("<data>")], Discriminator(_kind_of_prior)
    ] = {}
    """Give a number for each model, or a `data_prior` to derive them from."""
    nested: Nested = []
    """Pairs [smaller, larger] for likelihood-ratio tests."""

    value = "score"
    suffixes = ("group", "pairs", "prior", "complexity")

    @property
    def _scoring(self) -> Scoring:
        return Scoring({name: self.precision.get(name, PRECISION[name]) for name in self.criteria}, self.folds, True)

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        names = [each.name for each in self.participants(setup)]
        return {"participant": names, "model": setup.names, "criterion": list(self.criteria)}

    def criteria_used(self) -> list[str]:
        for_prior = [self.model_prior.criterion] if isinstance(self.model_prior, DataPrior) else []
        return list(dict.fromkeys([*self.criteria, *for_prior]))

    def plan(self, setup: Setup) -> Plan:
        participants = self.participants(setup)
        designs = designs_of(participants)
        faults = Faults()
        check_fits(setup, setup.models)
        if self._scoring.is_confined or isinstance(self.model_prior, DataPrior):
            check_task(participants)
        seconds = sum(self._scoring.cost(model, design) for model in setup.models for design in designs)
        with faults.under():
            check_criteria(self.criteria, setup.models, designs)
            seconds += penalty_seconds(self._scoring, setup.models, designs)
        with faults.under():
            self._nestings(setup)
        if isinstance(self.model_prior, DataPrior):
            with faults.under("model_prior"):
                seconds += self.model_prior.seconds(setup.models, designs)
        else:
            with faults.under():
                prior_weights(self.model_prior, setup, setup.names)
        faults.raise_any()
        warnings = [f"{text}." for text in confounds(setup.models, participants)]
        warnings += between_participants(setup.models, designs)
        size = (
            f"{counted(len(designs), 'data set')} of {counted(len(set(designs)), 'design')}, "
            f"{counted(len(setup.models), 'model')}"
        )
        return Plan(size, seconds, warnings=warnings)

    def _nestings(self, setup: Setup) -> dict[tuple[str, str], Nesting]:
        """Raise InputError unless each pair is nested, as it is fitted and on the cells that anyone has."""
        participants = self.participants(setup)
        designs = designs_of(participants)
        whole = designs[0].with_trials(np.max([design.trials for design in designs], axis=0))
        return {
            (small.name, large.name): nested(small, large.widened, whole, sample_of(participants))
            for small, large in declared_pairs(setup, self.nested)
        }

    def _measure(self, fitted: Sequence[Fitted], runner: Runner) -> Result:
        """Return all that the criteria need from each participant, as (participants, models)."""
        participants = fitted[0].participants
        models = tuple(each.model for each in fitted)
        scoring = self._scoring
        measured = side_by_side([each.fits for each in fitted])
        measured["n"] = np.concatenate([each.data.n for each in participants])
        measured["k"] = parameter_counts(models, participants)
        if scoring.is_confined:
            measured["confined"] = np.transpose([each.confined(each.model.opening([]), runner) for each in fitted])
        if {"evidence", "cv"} & set(self.criteria):
            tasks = [
                Task(_score, (models, data, [each.part(*span) for each in fitted], scoring), ("compare", models, span))
                for span, data in spans(participants, models, scoring)
            ]
            measured |= joined(runner.map(tasks, "Scoring participants"))
        return measured

    def run(self, setup: Setup, runner: Runner) -> Section:
        participants = self.participants(setup)
        models = setup.models
        fitted = [fit_all(model, participants, runner) for model in models]
        measured = self._measure(fitted, runner)

        designs = designs_of(participants)
        distinct = {design: at for at, design in enumerate(dict.fromkeys(designs))}
        own_design = np.array([distinct[design] for design in designs])
        twins = np.array([first_equivalents(models, design) for design in distinct])[own_design]
        judged = {}
        for criterion, precision in self._scoring.precision.items():
            groups = own_design if criterion in CONFINED else np.zeros_like(own_design)
            shared = penalties(criterion, models, designs, precision, runner)
            judged[criterion] = Judged(score(criterion, measured, shared).equated(twins), shared, groups)

        section = Section(setup.name, self.title or "Model comparison")
        section.warnings += [text for each in fitted for text in each.warnings()]
        prior = self._priors(setup, list(distinct), runner, section)[own_design]
        Comparison(setup, fitted, measured, judged, prior, self._nestings(setup)).fill(section)
        several = len(participants) > 1
        section.methods = sentences(
            f"Each of {counted(len(participants), 'data set')} was scored on its own design.",
            describe.fitting(models),
            self.criteria_text(models),
            "Frequencies and protected exceedance come from random-effects selection." if several else "",
            str(self.model_prior) if isinstance(self.model_prior, DataPrior) else "",
        )
        section.citations = citations.of(self.criteria) + (citations.GROUP if several else [])
        return section

    def _priors(self, setup: Setup, designs: list[Design], runner: Runner, section: Section) -> Array:
        """Return the priors (designs, models), and add their table to the section unless they are the default."""
        if isinstance(self.model_prior, DataPrior):
            derived = [self.model_prior.derive(setup.models, design, self.folds, runner) for design in designs]
            prior, se = np.swapaxes(derived, 0, 1)
            columns = {"trials": np.repeat([design.total for design in designs], len(setup.models))}
            notes = (str(self.model_prior),)
            floor = NEAR_TIES
        else:
            prior = prior_weights(self.model_prior, setup, setup.names)[None]
            se = np.zeros_like(prior)
            columns = {}
            notes = ("As given, normalised.",)
            floor = 0
        if self.model_prior:
            columns |= {"model": np.tile(setup.names, len(prior)), "prior": prior.ravel(), "se": se.ravel()}
            errors = sampled("prior", se.ravel(), floor)
            title = "Prior probability of each model"
            section.tables.append(Table(f"{setup.name}_prior", title, columns, notes, errors=errors))
        return np.broadcast_to(prior, (len(designs), len(setup.models)))


def _score(models: Sequence[Model], data: Trials, fits: Sequence[Result], scoring: Scoring, rng: Rng) -> Result:
    return predictive_scores(models, data, [Fits.unpacked(each) for each in fits], scoring, rng)
