"""`estimator: audit`: the checks of Evans et al., for any models and any measure of complexity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import hypot, inf
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mfa_cli.core.errors import Faults, InputError
from mfa_cli.core.options import one_or_more
from mfa_cli.core.output import Row, Section, Table
from mfa_cli.core.task import Runner
from mfa_cli.estimators import citations, describe, needs
from mfa_cli.estimators.base import Plan, Precision, Setup, counted, listed
from mfa_cli.estimators.compare import Nested, check_nested
from mfa_cli.estimators.mfa import GridOptions, check_transforms, grid_seconds
from mfa_cli.estimators.scoring import penalty_seconds
from mfa_cli.estimators.variants import range_pair, refinements
from mfa_cli.inference.criteria import Scoring, fia_of, information_criterion
from mfa_cli.inference.flexibility import Grid
from mfa_cli.inference.information import touched_in
from mfa_cli.inference.nesting import verify
from mfa_cli.inference.nml import nml
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate

Measure = Literal["mfa", "nml", "fia", "aic", "bic"]
Check = Literal["nesting", "range", "transform", "granularity"]
PRECISION = {"mfa": 0.002, "nml": 0.03, "fia": 0.005}
STANDARD_ERRORS = 3
"""A difference counts against a measure only beyond this many."""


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
                    scoring = Scoring(
                        {m: self.precision or PRECISION[m] for m in ("nml", "fia") if m in self.measures}
                    )
                    seconds += (1 + len({free.base for free in model.space.free})) * penalty_seconds(
                        scoring, [model], [model.design]
                    )
                    if "fia" in self.measures and (reason := _no_fia(model)):
                        warnings.append(f"{reason}. Its checks of FIA are left out.")
        faults.raise_any()
        check_nested(setup, self.nested)
        return Plan(
            f"{counted(len(self.measures), 'measure')}, {counted(len(setup.models), 'model')}",
            seconds,
            warnings=warnings,
        )

    def run(self, setup: Setup, runner: Runner) -> Section:
        pairs, rows = self._nestings(setup), []
        for measure in dict.fromkeys(self.measures):
            models = [model for model in setup.models if measure != "fia" or not _no_fia(model)]
            auditor = _Auditor(self, measure, runner, models, pairs)
            rows += [
                {"measure": measure, "check": check} | row
                for check in self.checks
                for row in getattr(auditor, check)()
            ]
        title = self.title or "Audit of complexity measures"
        section = Section(setup.name, title)
        if "nesting" in self.checks and not pairs:
            section.warnings.append(
                "No model is known to be nested in another. Name such pairs under `nested`."
            )
        names = (
            "measure",
            "check",
            "model",
            "other",
            "varied",
            "verdict",
            "value",
            "other_value",
            "se",
            "finding",
        )
        columns = {name: [row.get(name) for row in rows] for name in names}
        se = np.nan_to_num(np.array(columns["se"], float))
        tolerance = dict.fromkeys(("value", "other_value", "se"), 2e-4 + 5 * se) | {"finding": inf}
        section.tables = [
            Table(setup.name, title, columns, role="data", tolerance=tolerance),
            *_views(setup.name, title, rows),
        ]
        section.methods = (
            f"{listed([describe.CRITERIA[m] for m in self.measures])} were audited for "
            f"{listed(self.checks)}. Nestings were "
            "verified by fitting the larger model to the smaller one's predictions. "
            "Each range in turn was tripled, or "
            f"halved where it could not be. A difference counted beyond {STANDARD_ERRORS} standard errors, "
            "and a change under a "
            f"transform or a finer grid beyond {self.tolerance:.0%}."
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
                    for pair in ((child, parent), (parent, child)):
                        if pair not in pairs and verify(*pair).holds:
                            pairs.append(pair)
                            break
        return pairs


def _no_fia(model: Model) -> str:
    try:
        needs.information([model], [model.design])
    except InputError as error:
        return error.faults[0].cause
    return ""


@dataclass
class _Auditor:
    """Each check yields the rows of one measure."""

    options: Audit
    measure: str
    runner: Runner
    models: Sequence[Model]
    pairs: Sequence[tuple[Model, Model]]

    @property
    def name(self) -> str:
        return describe.CRITERIA[self.measure]

    @property
    def precision(self) -> float:
        return self.options.precision or PRECISION.get(self.measure, 0)

    def _mfa(self, grids: Sequence[Grid], transforms: Sequence[str] = ("identity",)) -> list[list[Estimate]]:
        found = self.options.measure(grids, transforms, self.runner, self.precision)
        return [[Estimate(each.complexity, each.se) for each in row] for row in found]

    def _values(self, *models: Model) -> list[Estimate]:
        if self.measure == "mfa":
            return [row[0] for row in self._mfa([self.options.grid(model) for model in models])]
        if self.measure == "nml":
            return [nml(model, model.design, self.precision, self.runner).estimate for model in models]
        if self.measure == "fia":
            return fia_of([(model, model.design) for model in models], self.precision, self.runner)
        return [
            Estimate(
                float(information_criterion(self.measure, len(touched_in(m, m.design)), m.design.total)) / 2
            )
            for m in models
        ]

    def _ordered(self, lesser: Model, greater: Model) -> Row:
        """Fails where the model that can do less is rated the more complex."""
        a, b = self._values(lesser, greater)
        se = hypot(a.se, b.se)
        verdict = (
            "fails" if a.value - b.value > STANDARD_ERRORS * se + 1e-4 * (self.measure != "mfa") else "holds"
        )
        return {
            "verdict": verdict if a.converged and b.converged else "did not converge",
            "value": a.value,
            "other_value": b.value,
            "se": se,
        }

    def nesting(self) -> Iterator[Row]:
        for small, large in (pair for pair in self.pairs if all(model in self.models for model in pair)):
            row = self._ordered(small, large)
            relation = "more complex than" if row["verdict"] == "fails" else "no more complex than"
            finding = (
                f"{self.name} rates {small.label} ({row['value']:.3f}) {relation} {large.label} "
                f"({row['other_value']:.3f}), which contains it."
            )
            yield {"model": small.name, "other": large.name} | row | {"finding": finding}

    def range(self) -> Iterator[Row]:
        for model in self.models:
            for name in dict.fromkeys(free.base for free in model.space.free):
                if pair := range_pair(model, name):
                    row = self._ordered(*pair)
                    narrow, wide = (
                        "{:g}, {:g}".format(*each.space.settings[name].range or ()) for each in pair
                    )
                    effect = "lowers" if row["verdict"] == "fails" else "does not lower"
                    finding = (
                        f"Widening {name} of {model.label} from [{narrow}] to [{wide}] {effect} {self.name}: "
                        f"{row['value']:.3f}, then {row['other_value']:.3f}."
                    )
                    yield {"model": model.name, "varied": name} | row | {"finding": finding}

    def _by_construction(self, reason: str) -> Iterator[Row]:
        for model, each in zip(self.models, self._values(*self.models)):
            row = {
                "model": model.name,
                "verdict": "holds",
                "value": each.value,
                "other_value": each.value,
                "se": each.se,
            }
            yield row | {"finding": f"{self.name} of {model.label} {reason}, so this holds by construction."}

    def transform(self) -> Iterator[Row]:
        if self.measure != "mfa":
            yield from self._by_construction("comes from the likelihood and uses no DVs")
            return
        grids = [self.options.grid(model) for model in self.models]
        rivals = [pair for pair in combinations(grids, 2) if pair[0].dvs == pair[1].dvs]
        for case in [
            *rivals,
            *([grid] for grid in grids if not any(grid is each for pair in rivals for each in pair)),
        ]:
            probabilities = all(limits == (0, 1) for limits in case[0].dvs.values())
            transforms = [
                "identity",
                *(self.options.transforms or ["exp", "log", *["logit", "probit"] * probabilities]),
            ]
            found = np.array([[(each.value, each.se) for each in row] for row in self._mfa(case, transforms)])
            with np.errstate(divide="ignore", invalid="ignore"):
                values = found[0, :, 0] / (found[1, :, 0] if len(case) > 1 else 1)
                errors = values * np.linalg.norm(found[..., 1] / found[..., 0], axis=0)
            errors = np.hypot(errors, errors[0])
            excess = np.nan_to_num(np.abs(values - values[0]) - STANDARD_ERRORS * errors) / values[0]
            flipped = ((values - 1) * (values[0] - 1) < 0) & (excess > 0) & (len(case) > 1)
            worst = 1 + int(np.argmax((excess + 1e6 * flipped)[1:]))
            subject = (
                f"the ratio of {case[0].model.label} to {case[1].model.label}"
                if len(case) > 1
                else f"MFA of {case[0].model.label}"
            )
            yield {
                "model": case[0].model.name,
                "other": case[1].model.name if len(case) > 1 else None,
                "varied": transforms[worst],
                "verdict": "fails" if flipped[worst] or excess[worst] > self.options.tolerance else "holds",
                "value": values[0],
                "other_value": values[worst],
                "se": errors[worst],
                "finding": (
                    f"Under {transforms[worst]}, {subject} goes from {values[0]:.3f} to {values[worst]:.3f}"
                )
                + (", which reverses their order." if flipped[worst] else "."),
            }

    def granularity(self) -> Iterator[Row]:
        if self.measure != "mfa":
            yield from self._by_construction("uses no grid")
            return
        for model in self.models:
            grids = refinements(self.options.grid(model))
            *_, coarse, fine = found = [row[0] for row in self._mfa(grids)]
            se = hypot(coarse.se, fine.se)
            settled = (
                abs(fine.value - coarse.value) - STANDARD_ERRORS * se <= self.options.tolerance * fine.value
            )
            values, sizes = (
                listed([f"{each.value:.3f}" for each in found]),
                listed([f"{grid.size:,}" for grid in grids]),
            )
            yield {
                "model": model.name,
                "verdict": "holds" if settled else "fails",
                "value": coarse.value,
                "other_value": fine.value,
                "se": se,
                "finding": (
                    f"MFA of {model.label} {'settles' if settled else 'does not settle'}: "
                    f"{values} on grids of {sizes} points."
                ),
            }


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
