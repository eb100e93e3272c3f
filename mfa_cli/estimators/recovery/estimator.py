"""The options, checks and work of `estimator: recovery`."""

from collections.abc import Sequence
from itertools import islice
from math import ceil
from typing import Annotated

from pydantic import Field

from mfa_cli.core.arrays import Rng
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.options import Names
from mfa_cli.core.output import Section
from mfa_cli.core.task import Result, Runner, Task, chunks, joined
from mfa_cli.estimators.base import Datasets, Plan, Precision, Setup, counted, listed, sentences
from mfa_cli.estimators.recovery.confusion import add_confusion
from mfa_cli.estimators.recovery.landscapes import add_landscapes, comparable
from mfa_cli.estimators.recovery.recovered import add_recovered
from mfa_cli.estimators.recovery.runs import Run
from mfa_cli.estimators.shared import citations, describe, needs
from mfa_cli.estimators.shared.complexity import Sweep
from mfa_cli.estimators.shared.generating import Cohort, Generating
from mfa_cli.estimators.shared.observed import check_fits
from mfa_cli.estimators.shared.scoring import (
    Criteria,
    PriorWeights,
    Selecting,
    check_criteria,
    penalty_seconds,
    prior_weights,
)
from mfa_cli.inference.cost import batch_size
from mfa_cli.inference.criteria import Scoring, measure, penalties, score
from mfa_cli.models.model import Model

DEFAULT_DATASETS = 200
MAX_FITS = 10_000_000
BYTES_PER_FIT = 1200


class Recovery(Generating, Selecting):
    datasets: Datasets | None = None
    """Each generating model makes this many data sets at each number of trials."""
    precision: Precision | None = None
    """This replaces `datasets`: no entry of the confusion matrix gets a larger standard error."""
    criteria: Criteria = ["bic"]
    generate: Names = []
    """These models generate data, and by default all do."""
    trials: Sweep = []
    """Numbers of trials per cell and tree to try. Unequal trees keep their proportions."""
    target: Annotated[float, Field(gt=0, le=1)] | None = None
    """Report the fewest trials at which every model is recovered this often."""
    model_prior: PriorWeights = {}
    """The inversion matrix uses this prior."""

    value = "confusion"
    suffixes = (
        "fits",
        "parameters",
        "stats",
        "accuracy",
        "target",
        "landscape",
        "observed",
        "matrix",
        "trials",
        "estimates",
    )

    @property
    def _datasets(self) -> int:
        return self.datasets or (ceil(0.25 / self.precision**2) if self.precision else DEFAULT_DATASETS)

    def _generators(self, setup: Setup) -> list[Model]:
        needs.known_models(setup, self.generate, "generate")
        return [model for model in setup.models if not self.generate or model.name in self.generate]

    def _designs(self, setup: Setup) -> dict[float, list[Design]]:
        """Return the participants' designs at each number of trials."""
        own = setup.designs(setup.models[0])
        if self.trials:
            return {n: [design.scaled(n) for design in own] for n in sorted(self.trials)}
        return {describe.per_cell(*own): own}

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        axes: dict[str, list[str]] = {
            "trials": [str(n) for n in self._designs(setup)],
            "criterion": list(self.criteria),
        }
        return axes | {"simulated": [model.name for model in self._generators(setup)], "fitted": setup.names}

    def plan(self, setup: Setup) -> Plan:
        needs.likelihood(setup.models)
        needs.same_task(setup.models)
        generators = self._generators(setup)
        if not self.trials:
            needs.simulator(generators)
        sweep = self._designs(setup)
        designs = list(dict.fromkeys(design for own in sweep.values() for design in own[: self._datasets]))
        needs.simulator(generators, designs)
        scoring = Scoring.rough(self.criteria, self.folds)
        faults = Faults()
        with faults.under():
            check_criteria(self.criteria, setup.models, designs)
        with faults.under():
            self.check_source(setup, generators)
            if comparable(setup, sweep):
                check_fits(setup, setup.models)
        with faults.under():
            prior_weights(self.model_prior, setup, [model.name for model in generators])
        if self.datasets and self.precision:
            faults.add("`datasets` and `precision` both set the size of the study", "Keep one.", "precision")
        faults.raise_any()
        each = self._datasets * len(generators)
        fits = each * len(sweep) * len(setup.models)
        if fits > MAX_FITS:
            cause = f"the study has {fits:,} fits, and {MAX_FITS:,} is the limit"
            raise refuse(cause, "Use fewer data sets.", "datasets")
        seconds = each * sum(scoring.cost(model, own[0]) for model in setup.models for own in sweep.values())
        seconds += penalty_seconds(scoring, setup.models, designs)
        # Only where it is cheap to tell. For other models, the recovered parameters show it.
        cheap = [model for model in setup.models if model.family.closed_form]
        warnings = [f"{text}." for text in needs.not_identified(cheap, designs)]
        return Plan(counted(fits, "fit"), seconds, BYTES_PER_FIT * fits, warnings)

    def run(self, setup: Setup, runner: Runner) -> Section:
        models = setup.models
        generators = self._generators(setup)
        sweep = self._designs(setup)
        scoring = Scoring.rough(self.criteria, self.folds)
        unscaled = [self.cohort(setup, model, runner) for model in generators]
        cohorts = [(n, cohort.scaled(int(n)) if self.trials else cohort) for n in sweep for cohort in unscaled]
        spans = {n: self._spans(models, designs, scoring) for n, designs in sweep.items()}
        tasks = [
            Task(_recover, (cohort.part(span), span[1] - span[0], models, scoring), ("recovery", *cohort.seed(span)))
            for n, cohort in cohorts
            for span in spans[n]
        ]
        results = iter(list(runner.map(tasks, "Simulating and fitting")))
        runs = []
        for n, cohort in cohorts:
            result = joined(islice(results, len(spans[n])))
            designs = cohort.designs_at((0, self._datasets))
            scores = {
                criterion: score(criterion, result, penalties(criterion, models, designs, precision, runner))
                for criterion, precision in scoring.precision.items()
            }
            runs.append(Run(n, cohort.model, result, scores))
        section = Section(setup.name, self.title or "Model recovery")
        prior = prior_weights(self.model_prior, setup, [model.name for model in generators])
        add_confusion(section, setup, runs, prior, self.target)
        add_recovered(section, setup, runs)
        add_landscapes(section, setup, runs, comparable(setup, sweep), runner)
        sizes = listed([describe.trials_of_all(designs) for designs in sweep.values()])
        section.methods = sentences(
            f"{listed([model.label for model in generators])} each generated",
            f"{counted(self._datasets, 'data set')} of {sizes}.",
            self.source_text(setup, generators),
            "Every model was fitted to every data set.",
            describe.fitting(models),
            self.criteria_text(models),
            "Models that tie share a win. Intervals are 95% Wilson intervals.",
        )
        section.citations = [citations.RECOVERY, *citations.of(self.criteria), *section.citations]
        return section

    def _spans(self, models: Sequence[Model], designs: Sequence[Design], scoring: Scoring) -> list[tuple[int, int]]:
        """Cut the data sets of one generator into tasks."""
        largest = max(designs, key=lambda design: design.size)
        return chunks(self._datasets, batch_size(largest.size, sum(scoring.cost(model, largest) for model in models)))


def _recover(cohort: Cohort, count: int, models: Sequence[Model], scoring: Scoring, rng: Rng) -> Result:
    data, result = cohort.generate(count, rng)
    return result | measure(models, data, cohort.designs_at((0, count)), scoring, rng)
