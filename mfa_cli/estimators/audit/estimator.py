"""The options, checks and work of `estimator: audit`."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from mfa_cli.core.errors import Faults, InputError
from mfa_cli.core.options import one_or_more
from mfa_cli.core.output import Section
from mfa_cli.core.task import Runner
from mfa_cli.estimators.audit.checks import STANDARD_ERRORS, Auditor
from mfa_cli.estimators.audit.tables import tables
from mfa_cli.estimators.audit.variants import refinements
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, listed, sentences
from mfa_cli.estimators.shared import citations, describe, needs
from mfa_cli.estimators.shared.grids import GridOptions, check_transforms, grid_seconds
from mfa_cli.estimators.shared.nested import Nested, declared_pairs, nested
from mfa_cli.estimators.shared.scoring import penalty_seconds
from mfa_cli.inference.criteria import Scoring
from mfa_cli.inference.nesting import verify
from mfa_cli.models.model import Model

Measure = Literal["mfa", "nml", "fia", "aic", "bic"]
Check = Literal["nesting", "range", "transform", "granularity"]
PRECISION = {"mfa": 0.002, "nml": 0.03, "fia": 0.005}
METHODS = {
    "nesting": "Nestings were verified by fitting the larger model to the smaller one's predictions.",
    "range": "Each range in turn was tripled, or halved where it could not be.",
}


class Audit(GridOptions):
    measures: Annotated[list[Measure], Field(min_length=1), one_or_more(Measure)] = ["mfa", "nml"]
    checks: Annotated[list[Check], Field(min_length=1), one_or_more(Check)] = [
        "nesting",
        "range",
        "transform",
        "granularity",
    ]
    nested: Nested = []
    """Pairs [smaller, larger]. Those that follow from `extends` are found unasked."""
    transforms: Annotated[list[str], one_or_more(str)] = []
    """The default is exp and log, with logit and probit where every DV is a probability."""
    tolerance: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """A ratio may move by this share under a transform, and a value under a finer grid."""
    precision: Precision | None = None

    def _precision(self, measure: str) -> float:
        return self.precision or PRECISION.get(measure, 0)

    def plan(self, setup: Setup) -> Plan:
        faults = Faults()
        check_transforms(self.transforms, faults)
        seconds = 0.0
        for model in setup.models:
            with faults.under():
                seconds += self._seconds(model)
        faults.raise_any()
        for pair in declared_pairs(setup, self.nested):
            nested(*pair)
        reasons = [_obstacle_to_fia(model) for model in setup.models if "fia" in self.measures]
        warnings = [f"{reason}. Its checks of FIA are left out." for reason in reasons if reason]
        size = f"{counted(len(self.measures), 'measure')}, {counted(len(setup.models), 'model')}"
        return Plan(size, seconds, warnings=warnings)

    def _seconds(self, model: Model) -> float:
        """Estimate the work for one model. Raise InputError if a measure cannot be computed for it."""
        seconds = 0.0
        if "mfa" in self.measures:
            grid = self.grid(model)
            seconds += grid_seconds(refinements(grid)[-1], 1) + grid_seconds(grid, 4 + 3 * model.k)
        if set(self.measures) - {"mfa"}:
            needs.likelihood([model])
            needs.simulator([model])
            scoring = Scoring({name: self._precision(name) for name in ("nml", "fia") if name in self.measures})
            variants = 1 + len({free.base for free in model.space.free})
            seconds += variants * penalty_seconds(scoring, [model], [model.design])
        return seconds

    def run(self, setup: Setup, runner: Runner) -> Section:
        pairs = self._nestings(setup)
        rows = []
        for measure in dict.fromkeys(self.measures):
            models = [model for model in setup.models if measure != "fia" or not _obstacle_to_fia(model)]
            precision = self._precision(measure)
            auditor = Auditor(self, measure, precision, self.tolerance, self.transforms, runner, models, pairs)
            for check in self.checks:
                rows += [{"measure": measure, "check": check} | row for row in getattr(auditor, check)()]
        section = Section(setup.name, self.title or "Audit of complexity measures")
        section.tables = tables(setup.name, section.title, rows)
        if "nesting" in self.checks and not pairs:
            section.warnings.append("No model is known to be nested in another. Name such pairs under `nested`.")
        section.methods = sentences(
            f"The audit of {listed([describe.CRITERIA[m] for m in self.measures])} covered {listed(self.checks)}.",
            *(text for check, text in METHODS.items() if check in self.checks),
            f"A difference counted beyond {STANDARD_ERRORS} standard errors.",
            f"Under a transform or a finer grid, a value or a ratio could move by {self.tolerance:.0%}.",
        )
        section.citations = [citations.CRITIQUE, *citations.of(self.measures)]
        return section

    def _nestings(self, setup: Setup) -> list[tuple[Model, Model]]:
        """Return the pairs (smaller, larger) that are declared, and those that are found among relatives."""
        pairs = [(setup.model(small), setup.model(large)) for small, large in self.nested]
        if "nesting" not in self.checks:
            return pairs
        for child in setup.models:
            for ancestor in _ancestors(setup, child):
                orders = [(child, ancestor), (ancestor, child)]
                if child.experiment == ancestor.experiment and not any(pair in pairs for pair in orders):
                    pairs += islice((pair for pair in orders if verify(*pair).holds), 1)
        return pairs


def _ancestors(setup: Setup, model: Model) -> Iterator[Model]:
    """Yield the models of the analysis that this one extends, nearest first."""
    name = model.name
    while name in setup.parents:
        name = setup.parents[name]
        if name in setup.names:
            yield setup.model(name)


def _obstacle_to_fia(model: Model) -> str:
    try:
        needs.information([model], [model.design])
    except InputError as error:
        return error.faults[0].cause
    return ""
