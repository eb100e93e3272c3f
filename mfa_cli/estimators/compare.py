"""`estimator: compare`."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Discriminator, Tag

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.options import Name, Pair
from mfa_cli.core.output import Section, Table
from mfa_cli.core.task import Result, Runner, Task, joined
from mfa_cli.estimators import citations, describe, needs
from mfa_cli.estimators.base import Plan, Precision, Setup, counted
from mfa_cli.estimators.compare_tables import Comparison
from mfa_cli.estimators.data_prior import DataPrior
from mfa_cli.estimators.fit import APPROXIMATE, fit_warnings
from mfa_cli.estimators.observed import Pooling, batches, check_fits, designs_of
from mfa_cli.estimators.scoring import PriorWeights, Selecting, check_criteria, penalty_seconds, prior_weights
from mfa_cli.inference.criteria import Criterion, Scoring, measure, penalties, score
from mfa_cli.inference.nesting import verify

PRECISION = {"aic": 0.0, "bic": 0.0, "nml": 0.02, "fia": 0.01, "evidence": 0.02, "cv": 0.25}
Nested = Annotated[
    list[Pair[Name]],
    BeforeValidator(lambda v: [v] if isinstance(v, list) and v and not isinstance(v[0], list) else v),
]


def _each_criterion(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(("nml", "fia", "evidence", "cv"), value)


class Compare(Pooling, Selecting):
    precision: Annotated[
        dict[Criterion, Precision],
        BeforeValidator(_each_criterion, json_schema_input_type=float | dict[Criterion, float]),
    ] = {}
    """The wanted standard error on the log-likelihood scale, which is half that of a score. One, or one per
    criterion."""
    model_prior: Annotated[
        Annotated[PriorWeights, Tag("<numbers>")] | Annotated[DataPrior, Tag("<data>")],
        Discriminator(
            lambda v: (
                "<data>"
                if isinstance(v, DataPrior) or (isinstance(v, dict) and "data_prior" in v)
                else "<numbers>"
            )
        ),
    ] = {}
    """A number for each model, or a `data_prior` to derive them from."""
    nested: Nested = []
    """Pairs [smaller, larger] for likelihood-ratio tests."""

    value = "score"
    suffixes = ("group", "pairs", "prior", "complexity")

    @property
    def _scoring(self) -> Scoring:
        return Scoring(
            {name: self.precision.get(name, PRECISION[name]) for name in self.criteria}, self.folds, True
        )

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        names = [each.name for each in self.participants(setup)]
        return {"participant": names, "model": setup.names, "criterion": list(self.criteria)}

    def plan(self, setup: Setup) -> Plan:
        designs, faults = designs_of(self.participants(setup)), Faults()
        check_fits(setup, setup.models)
        seconds = sum(self._scoring.cost(model, design) for model in setup.models for design in designs)
        with faults.under():
            check_criteria(self.criteria, setup.models, designs)
            seconds += penalty_seconds(self._scoring, setup.models, designs)
        with faults.under():
            check_nested(setup, self.nested, designs[0])
        if isinstance(self.model_prior, DataPrior):
            with faults.under("model_prior"):
                seconds += self.model_prior.seconds(setup.models)
        else:
            with faults.under():
                prior_weights(self.model_prior, setup, setup.names)
        faults.raise_any()
        counts_k = {"aic", "bic"} & set(self.criteria) or self.nested
        warnings = [
            f"{each}. AIC, BIC and tests count them all."
            for each in needs.not_identified(setup.models, designs)
        ]
        size = (
            f"{counted(len(designs), 'data set')} of {counted(len(set(designs)), 'design')}, "
            f"{counted(len(setup.models), 'model')}"
        )
        return Plan(size, seconds, warnings=warnings if counts_k else [])

    def run(self, setup: Setup, runner: Runner) -> Section:
        participants, models, scoring = self.participants(setup), setup.models, self._scoring
        designs = designs_of(participants)
        parts = batches(
            participants, sum(scoring.cost(model, designs[0]) for model in models) / designs[0].size
        )
        tasks = [
            Task(measure, (models, data, scoring), ("compare", models, at)) for at, data in enumerate(parts)
        ]
        measured: Result = joined(runner.map(tasks, "Scoring participants"))
        scores, groups, complexity = {}, {}, {}
        for criterion, precision in scoring.precision.items():
            distinct = list(dict.fromkeys(designs)) if criterion in ("nml", "fia") else designs[:1]
            place = {design: at for at, design in enumerate(distinct)}
            groups[criterion] = np.array([place.get(design, 0) for design in designs])
            complexity[criterion] = penalties(criterion, models, distinct, precision, runner)[
                groups[criterion]
            ]
            scores[criterion] = score(criterion, measured, complexity[criterion])
        section = Section(setup.name, self.title or "Model comparison")
        names = np.array([each.name for each in participants])
        section.warnings = fit_warnings(setup.names, names, measured["status"], measured["log_likelihood"])
        prior = self._prior(setup, runner, section)
        nested = {
            (a, b): verify(setup.model(a), setup.model(b), designs[0]).on_boundary for a, b in self.nested
        }
        Comparison(setup, names, measured, scores, groups, complexity, prior, nested).fill(section)
        section.methods = " ".join(
            [
                f"{counted(len(names), 'data set')} were each scored on their own design.",
                describe.FITTING,
                self.criteria_text(models),
                *[APPROXIMATE] * any(model.noisy for model in models),
                *[
                    (
                        "Model frequencies and protected exceedance probabilities come from "
                        "random-effects selection."
                    )
                ]
                * (len(names) > 1),
                section.methods,
            ]
        ).strip()
        section.citations = citations.of(self.criteria) + citations.GROUP * (len(names) > 1)
        return section

    def _prior(self, setup: Setup, runner: Runner, section: Section) -> Array:
        if isinstance(self.model_prior, DataPrior):
            prior, se = self.model_prior.derive(setup.models, runner)
            section.methods = (
                "Each model's prior is the share of data sets that it wins by "
                f"{describe.CRITERIA[self.model_prior.criterion]}, "
                f"under a {self.model_prior.data_prior} prior on data sets."
            )
        else:
            prior, se = prior_weights(self.model_prior, setup, setup.names), np.zeros(len(setup.models))
        if self.model_prior:
            columns: dict[str, Any] = {"model": setup.names, "prior": prior, "se": se}
            notes, tolerance = (
                (section.methods,) * bool(section.methods),
                {"prior": 0.02 * bool(section.methods), "se": se},
            )
            section.tables.append(
                Table(
                    f"{setup.name}_prior",
                    "Prior probability of each model",
                    columns,
                    notes,
                    tolerance=tolerance,
                )
            )
        return prior


def check_nested(setup: Setup, pairs: list[list[str]], design: Design | None = None) -> None:
    """That each pair is nested as it is declared to be."""
    needs.known_models(setup, [name for pair in pairs for name in pair], "nested")
    for small, large in ((setup.model(a), setup.model(b)) for a, b in pairs):
        needs.same_task([small, large])
        if small is large:
            raise refuse(
                f"'{small.name}' is paired with itself", "Write each pair as [smaller, larger].", "nested"
            )
        if not (found := verify(small, large, design)).holds:
            cause = f"'{small.name}' is not nested in '{large.name}', which cannot match it at {found.worst}"
            raise refuse(
                cause,
                "Write each pair as [smaller, larger], and let the larger one's ranges hold the smaller.",
                "nested",
            )
