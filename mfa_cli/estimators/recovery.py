"""`estimator: recovery`."""

from collections.abc import Sequence
from itertools import islice
from math import ceil
from typing import Annotated

from pydantic import Field

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.options import Names
from mfa_cli.core.output import Section
from mfa_cli.core.task import Result, Runner, Task, chunks, joined
from mfa_cli.estimators import citations, describe, needs
from mfa_cli.estimators.base import Datasets, Plan, Precision, Setup, counted, listed, sentences
from mfa_cli.estimators.complexity import Sweep
from mfa_cli.estimators.confusion import Run, add_confusion
from mfa_cli.estimators.generating import Generating, generate
from mfa_cli.estimators.landscapes import add_landscapes, comparable
from mfa_cli.estimators.observed import check_fits
from mfa_cli.estimators.recovered import add_recovered
from mfa_cli.estimators.scoring import Criteria, PriorWeights, Selecting, check_criteria, penalty_seconds, prior_weights
from mfa_cli.inference.cost import batch_size
from mfa_cli.inference.criteria import Scoring, measure, penalties, score
from mfa_cli.models.model import Model

DEFAULT_DATASETS = 200
MAX_FITS = 10_000_000


class Recovery(Generating, Selecting):
    datasets: Datasets | None = None
    """Per generating model and number of trials."""
    precision: Precision | None = None
    """In place of `datasets`: enough that no entry of the confusion matrix has a larger standard error."""
    criteria: Criteria = ["bic"]
    generate: Names = []
    """The models that generate data; all of them, unless given."""
    trials: Sweep = []
    """Numbers of trials per cell and tree to try. Unequal trees keep their proportions."""
    target: Annotated[float, Field(gt=0, le=1)] | None = None
    """Report the fewest trials at which every model is recovered this often."""
    model_prior: PriorWeights = {}
    """For the inversion matrix."""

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

    def _designs(self, setup: Setup) -> dict[float, Design]:
        design = setup.models[0].design
        return {n: design.scaled(n) for n in sorted(self.trials)} or {describe.per_cell(design): design}

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        axes: dict[str, list[str]] = {
            "trials": [str(n) for n in self._designs(setup)],
            "criterion": list(self.criteria),
        }
        return axes | {"simulated": [model.name for model in self._generators(setup)], "fitted": setup.names}

    def plan(self, setup: Setup) -> Plan:
        needs.likelihood(setup.models)
        needs.same_task(setup.models)
        generators, faults = self._generators(setup), Faults()
        needs.simulator(generators, list(self._designs(setup).values()) if self.trials else [])
        designs, scoring = list(self._designs(setup).values()), Scoring.rough(self.criteria, self.folds)
        with faults.under():
            check_criteria(self.criteria, setup.models, designs)
        with faults.under():
            self.check_source(setup, generators)
            if comparable(setup, designs):
                check_fits(setup, setup.models)
        with faults.under():
            prior_weights(self.model_prior, setup, [model.name for model in generators])
        if self.datasets and self.precision:
            faults.add("`datasets` and `precision` both set the size of the study", "Keep one.", "precision")
        faults.raise_any()
        each = self._datasets * len(generators)
        if (fits := each * len(designs) * len(setup.models)) > MAX_FITS:
            raise refuse(
                f"the study has {fits:,} fits, and {MAX_FITS:,} is the limit", "Use fewer data sets.", "datasets"
            )
        seconds = each * sum(scoring.cost(model, design) for model in setup.models for design in designs)
        # Only where it is cheap to tell. For other models, the recovered parameters show it.
        unidentified = needs.not_identified([model for model in setup.models if model.family.tabulated], designs)
        warnings = [f"{each}." for each in unidentified] + needs.whole_design(setup)
        return Plan(
            counted(fits, "fit"), seconds + penalty_seconds(scoring, setup.models, designs), 1200 * fits, warnings
        )

    def run(self, setup: Setup, runner: Runner) -> Section:
        models, generators, designs = setup.models, self._generators(setup), self._designs(setup)
        scoring = Scoring.rough(self.criteria, self.folds)
        shared = {c: penalties(c, models, list(designs.values()), p, runner) for c, p in scoring.precision.items()}
        estimates = {model.name: self.estimates(setup, model, runner) for model in generators}
        spans = {
            n: chunks(self._datasets, batch_size(design.size, sum(scoring.cost(model, design) for model in models)))
            for n, design in designs.items()
        }
        tasks = [
            Task(
                _recover,
                (model, models, design, span, estimates[model.name], scoring),
                ("recovery", model, design, span),
            )
            for n, design in designs.items()
            for model in generators
            for span in spans[n]
        ]
        results, runs = runner.map(tasks, "Simulating and fitting"), []
        for at, (n, design) in enumerate(designs.items()):
            for model in generators:
                result = joined(islice(results, len(spans[n])))
                runs.append(Run(n, design, model, result, {c: score(c, result, shared[c][at]) for c in self.criteria}))
        next(results, None)  # lets the runner finish
        section = Section(setup.name, self.title or "Model recovery")
        prior = prior_weights(self.model_prior, setup, [model.name for model in generators])
        add_confusion(section, setup, runs, prior, self.target)
        add_recovered(section, setup, runs)
        add_landscapes(section, setup, runs, runner)
        sizes = listed([describe.trials(design) for design in designs.values()])
        section.methods = sentences(
            f"{listed([model.label for model in generators])} each generated",
            f"{counted(self._datasets, 'data set')} of {sizes}.",
            self.source_text(generators),
            "Every model was fitted to every data set.",
            describe.fitting(models),
            self.criteria_text(models),
            "Models that tie share a win. Intervals are 95% Wilson intervals.",
        )
        section.citations = [citations.RECOVERY, *citations.of(self.criteria), *section.citations]
        return section


def _recover(
    generator: Model,
    models: Sequence[Model],
    design: Design,
    span: tuple[int, int],
    estimates: Array | None,
    scoring: Scoring,
    rng: Rng,
) -> Result:
    data, result = generate(generator, design, span, estimates, rng)
    return result | measure(models, data, scoring, rng)
