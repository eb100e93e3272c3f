"""`estimator: compare`."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Discriminator, Tag

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.options import Name, Pair
from mfa_cli.core.output import Section, Table
from mfa_cli.core.task import Runner, Task, joined
from mfa_cli.estimators import citations, describe, needs
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, sentences
from mfa_cli.estimators.compare_tables import Comparison
from mfa_cli.estimators.data_prior import DataPrior
from mfa_cli.estimators.fit_tables import fit_warnings
from mfa_cli.estimators.observed import Pooling, batches, check_fits, designs_of
from mfa_cli.estimators.scoring import PriorWeights, Selecting, check_criteria, penalty_seconds, prior_weights
from mfa_cli.inference.criteria import Criterion, Scoring, measure, penalties, score
from mfa_cli.inference.nesting import verify

PRECISION = {"aic": 0.0, "bic": 0.0, "nml": 0.02, "fia": 0.01, "evidence": 0.02, "cv": 0.25}
Nested = Annotated[
    list[Pair[Name]], BeforeValidator(lambda v: [v] if isinstance(v, list) and v and not isinstance(v[0], list) else v)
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
                "<data>" if isinstance(v, DataPrior) or (isinstance(v, dict) and "data_prior" in v) else "<numbers>"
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
        return Scoring({name: self.precision.get(name, PRECISION[name]) for name in self.criteria}, self.folds, True)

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
            check_nested(setup, self.nested, _whole_design(designs))
        if isinstance(self.model_prior, DataPrior):
            with faults.under("model_prior"):
                seconds += self.model_prior.seconds(setup.models, designs)
        else:
            with faults.under():
                prior_weights(self.model_prior, setup, setup.names)
        faults.raise_any()
        counts_k = {"aic", "bic"} & set(self.criteria) or self.nested
        warnings = [
            f"{each}. AIC, BIC and tests count them all." for each in needs.not_identified(setup.models, designs)
        ]
        size = (
            f"{counted(len(designs), 'data set')} of {counted(len(set(designs)), 'design')}, "
            f"{counted(len(setup.models), 'model')}"
        )
        return Plan(size, seconds, warnings=warnings if counts_k else [])

    def run(self, setup: Setup, runner: Runner) -> Section:
        participants, models, scoring = self.participants(setup), setup.models, self._scoring
        names, designs = np.array([each.name for each in participants]), designs_of(participants)
        seconds = sum(scoring.cost(model, designs[0]) for model in models)
        parts = enumerate(batches(participants, seconds / designs[0].size))
        tasks = [Task(measure, (models, data, scoring), ("compare", models, at)) for at, data in parts]
        measured = joined(runner.map(tasks, "Scoring participants"))

        distinct = {design: at for at, design in enumerate(dict.fromkeys(designs))}
        own_design, groups, shared = np.array([distinct[design] for design in designs]), {}, {}
        for criterion, precision in scoring.precision.items():
            by_design = criterion in ("nml", "fia")
            groups[criterion] = own_design * by_design
            found = penalties(criterion, models, list(distinct) if by_design else designs[:1], precision, runner)
            shared[criterion] = found[groups[criterion]]
        scores = {criterion: score(criterion, measured, penalty) for criterion, penalty in shared.items()}

        section = Section(setup.name, self.title or "Model comparison")
        estimates = [measured[f"x{m}"] for m in range(len(models))]
        section.warnings += fit_warnings(models, names, measured["status"], measured["log_likelihood"], estimates)
        prior = self._priors(setup, list(distinct), runner, section)[own_design]
        whole = _whole_design(designs)
        nested = {(a, b): verify(setup.model(a), setup.model(b), whole).on_boundary for a, b in self.nested}
        Comparison(setup, names, measured, scores, groups, shared, prior, nested).fill(section)
        section.methods = sentences(
            f"Each of {counted(len(names), 'data set')} was scored on its own design.",
            describe.fitting(models),
            self.criteria_text(models),
            len(names) > 1 and "Frequencies and protected exceedance come from random-effects selection.",
            isinstance(self.model_prior, DataPrior) and str(self.model_prior),
        )
        section.citations = citations.of(self.criteria) + citations.GROUP * (len(names) > 1)
        return section

    def _priors(self, setup: Setup, designs: list[Design], runner: Runner, section: Section) -> Array:
        """(designs, models). Adds their table to the section, unless they are the default."""
        if isinstance(self.model_prior, DataPrior):
            derived = [self.model_prior.derive(setup.models, design, self.folds, runner) for design in designs]
            prior, se = np.swapaxes(derived, 0, 1)
            columns = {"trials": np.repeat([design.total for design in designs], len(setup.models))}
            notes, slack = (str(self.model_prior),), 0.02
        else:
            prior = prior_weights(self.model_prior, setup, setup.names)[None]
            se, columns, notes, slack = np.zeros_like(prior), {}, ("As given, normalised.",), 0
        if self.model_prior:
            columns |= {"model": np.tile(setup.names, len(prior)), "prior": prior.ravel(), "se": se.ravel()}
            title, tolerance = "Prior probability of each model", {"prior": slack, "se": slack}
            section.tables.append(Table(f"{setup.name}_prior", title, columns, notes, tolerance=tolerance))
        return np.broadcast_to(prior, (len(designs), len(setup.models)))


def _whole_design(designs: list[Design]) -> Design:
    """With every cell that anyone has."""
    return designs[0].with_trials(np.max([design.trials for design in designs], axis=0))


def check_nested(setup: Setup, pairs: list[list[str]], design: Design | None = None) -> None:
    """That each pair is nested as it is declared to be."""
    needs.known_models(setup, [name for pair in pairs for name in pair], "nested")
    for small, large in ((setup.model(a), setup.model(b)) for a, b in pairs):
        needs.same_task([small, large])
        if small is large:
            raise refuse(f"'{small.name}' is paired with itself", "Write each pair as [smaller, larger].", "nested")
        if not (found := verify(small, large, design)).holds:
            cause = f"'{small.name}' is not nested in '{large.name}', which cannot match it at {found.worst}"
            raise refuse(
                cause,
                "Write each pair as [smaller, larger], and let the larger one's ranges hold the smaller.",
                "nested",
            )
