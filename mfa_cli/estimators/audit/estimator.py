"""The options, checks and work of `estimator: audit`."""

from math import inf
from typing import Annotated, Literal

from pydantic import Field

from mfa_cli.core.errors import Faults, InputError
from mfa_cli.core.options import one_or_more
from mfa_cli.core.output import Row, Section, Table, sampled
from mfa_cli.core.precision import SEARCH_ERROR
from mfa_cli.core.task import Runner
from mfa_cli.estimators.audit.checks import STANDARD_ERRORS, Auditor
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
    """By default exp and log, and logit and probit too where every DV is a probability."""
    tolerance: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The share by which a ratio may move under a transform, or a value under a finer grid."""
    precision: Precision | None = None

    def _precision(self, measure: str) -> float:
        return self.precision or PRECISION.get(measure, 0)

    def plan(self, setup: Setup) -> Plan:
        faults, seconds, warnings = Faults(), 0.0, []
        check_transforms(self.transforms, faults)
        for model in setup.models:
            with faults.under():
                if "mfa" in self.measures:
                    grid = self.grid(model)
                    seconds += grid_seconds(refinements(grid)[-1], 1) + grid_seconds(grid, 4 + 3 * model.k)
                if set(self.measures) - {"mfa"}:
                    needs.likelihood([model])
                    needs.simulator([model])
                    scoring = Scoring({m: self._precision(m) for m in ("nml", "fia") if m in self.measures})
                    seconds += (1 + len({free.base for free in model.space.free})) * penalty_seconds(
                        scoring, [model], [model.design]
                    )
                    if "fia" in self.measures and (reason := _no_fia(model)):
                        warnings.append(f"{reason}. Its checks of FIA are left out.")
        faults.raise_any()
        for pair in declared_pairs(setup, self.nested):
            nested(*pair)
        return Plan(
            f"{counted(len(self.measures), 'measure')}, {counted(len(setup.models), 'model')}",
            seconds,
            warnings=warnings,
        )

    def run(self, setup: Setup, runner: Runner) -> Section:
        pairs, rows = self._nestings(setup), []
        for measure in dict.fromkeys(self.measures):
            models = [model for model in setup.models if measure != "fia" or not _no_fia(model)]
            auditor = Auditor(
                self, measure, self._precision(measure), self.tolerance, self.transforms, runner, models, pairs
            )
            rows += [
                {"measure": measure, "check": check} | row for check in self.checks for row in getattr(auditor, check)()
            ]
        title = self.title or "Audit of complexity measures"
        section = Section(setup.name, title)
        if "nesting" in self.checks and not pairs:
            section.warnings.append("No model is known to be nested in another. Name such pairs under `nested`.")
        names = ("measure", "check", "model", "other", "varied", "verdict", "value", "other_value", "se", "finding")
        columns = {name: [row.get(name) for row in rows] for name in names}
        errors = sampled("value", columns["se"], floor=SEARCH_ERROR / 4)
        errors |= {"other_value": errors["value"], "finding": inf}
        section.tables = [
            Table(setup.name, title, columns, role="data", errors=errors),
            *_views(setup.name, title, rows),
        ]
        section.methods = sentences(
            f"The audit of {listed([describe.CRITERIA[m] for m in self.measures])} covered {listed(self.checks)}.",
            "nesting" in self.checks
            and "Nestings were verified by fitting the larger model to the smaller one's predictions.",
            "range" in self.checks and "Each range in turn was tripled, or halved where it could not be.",
            f"A difference counted beyond {STANDARD_ERRORS} standard errors.",
            f"Under a transform or a finer grid, a value or a ratio could move by {self.tolerance:.0%}.",
        )
        section.citations = [citations.CRITIQUE, *citations.of(self.measures)]
        return section

    def _nestings(self, setup: Setup) -> list[tuple[Model, Model]]:
        def ancestors(name: str) -> list[str]:
            return [name, *ancestors(setup.parents[name])] if name in setup.parents else [name]

        pairs = [(setup.model(small), setup.model(large)) for small, large in self.nested]
        for child in setup.models if "nesting" in self.checks else ():
            for parent in (setup.model(name) for name in ancestors(child.name)[1:] if name in setup.names):
                if child.design == parent.design and child.family.observes is parent.family.observes:
                    orders = [(child, parent), (parent, child)]
                    if not any(pair in pairs for pair in orders):
                        pairs += [pair for pair in orders if verify(*pair).holds][:1]
        return pairs


def _no_fia(model: Model) -> str:
    try:
        needs.information([model], [model.design])
    except InputError as error:
        return error.faults[0].cause
    return ""


def _views(name: str, title: str, rows: list[Row]) -> list[Table]:
    """The verdicts at a glance, and the findings: all of them if they are few, else those that fail."""
    glance: dict[str, Row] = {}
    for measure, check in dict.fromkeys((row["measure"], row["check"]) for row in rows):
        verdicts = [row["verdict"] for row in rows if (row["measure"], row["check"]) == (measure, check)]
        worst = next((verdict for verdict in ("fails", "did not converge") if verdict in verdicts), "holds")
        glance.setdefault(measure, {"measure": measure})[check] = (
            f"{worst} ({verdicts.count(worst)} of {len(verdicts)})"
        )
    shown = rows if len(rows) <= 16 else [row for row in rows if row["verdict"] != "holds"]
    findings = [{key: row[key] for key in ("measure", "check", "verdict", "finding")} for row in shown]
    note = (f"Every check, with its figures, is in {name}.csv.",)
    views = (title, list(glance.values())), ("Findings", findings)
    return [
        Table.from_rows(name, heading, own, role="view", notes=note * (own is findings))
        for heading, own in views
        if own
    ]
