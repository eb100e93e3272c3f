"""The four checks of an audit, for one measure of complexity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import hypot

import numpy as np

from mfa_cli.core.output import Row
from mfa_cli.core.task import Runner
from mfa_cli.estimators.audit.variants import range_pair, refinements
from mfa_cli.estimators.base import listed
from mfa_cli.estimators.shared import describe
from mfa_cli.estimators.shared.grids import GridOptions
from mfa_cli.inference.criteria import fia_of, information_criterion
from mfa_cli.inference.flexibility import Grid
from mfa_cli.inference.identification import identification
from mfa_cli.inference.nml import nml
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate

STANDARD_ERRORS = 3
"""A difference counts against a measure only beyond this many."""
FIT_ERROR = 1e-4


@dataclass
class Auditor:
    """Each check yields the rows of one measure."""

    options: GridOptions
    measure: str
    precision: float
    tolerance: float
    transforms: Sequence[str]
    runner: Runner
    models: Sequence[Model]
    pairs: Sequence[tuple[Model, Model]]

    @property
    def name(self) -> str:
        return describe.CRITERIA[self.measure]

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
        ranks = [identification(model, model.design).rank for model in models]
        penalties = information_criterion(self.measure, np.array(ranks), np.array([m.design.total for m in models]))
        return [Estimate(float(penalty) / 2) for penalty in penalties]

    def _ordered(self, lesser: Model, greater: Model) -> Row:
        """Fails where the model that can do less is rated the more complex."""
        first, second = self._values(lesser, greater)
        se = hypot(first.se, second.se)
        allowed = STANDARD_ERRORS * se if self.measure == "mfa" else STANDARD_ERRORS * se + FIT_ERROR
        verdict = "fails" if first.value - second.value > allowed else "holds"
        if not (first.converged and second.converged):
            verdict = "did not converge"
        return {"verdict": verdict, "value": first.value, "other_value": second.value, "se": se}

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
                pair = range_pair(model, name)
                if not pair:
                    continue
                row = self._ordered(*pair)
                narrow, wide = ("{:g}, {:g}".format(*each.space.settings[name].range or ()) for each in pair)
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
        paired = {grid.model.name for pair in rivals for grid in pair}
        yield from map(self._transformed, rivals)
        yield from (self._transformed([grid]) for grid in grids if grid.model.name not in paired)

    def _transformed(self, grids: Sequence[Grid]) -> Row:
        """Check the transform that moves the ratio of two models most, or the value of a model without a rival."""
        transforms = ["identity", *(self.transforms or _usual_transforms(grids[0]))]
        found = self._mfa(grids, transforms)
        own = np.array([[each.value for each in row] for row in found])
        own_errors = np.array([[each.se for each in row] for row in found])
        model = grids[0].model
        rival = grids[1].model if len(grids) > 1 else None
        with np.errstate(divide="ignore", invalid="ignore"):
            values = own[0] / own[1] if rival else own[0]
            errors = values * np.linalg.norm(own_errors / own, axis=0)
        errors = np.hypot(errors, errors[0])
        excess = np.nan_to_num(np.abs(values - values[0]) - STANDARD_ERRORS * errors) / values[0]
        flipped = ((values - 1) * (values[0] - 1) < 0) & (excess > 0) & (rival is not None)
        worst = max(range(1, len(transforms)), key=lambda at: (flipped[at], excess[at]))
        subject = f"the ratio of {model.label} to {rival.label}" if rival else f"MFA of {model.label}"
        change = f"goes from {values[0]:.3f} to {values[worst]:.3f}"
        if flipped[worst]:
            change += ", which reverses their order"
        return {
            "model": model.name,
            "other": rival.name if rival else None,
            "varied": transforms[worst],
            "verdict": "fails" if flipped[worst] or excess[worst] > self.tolerance else "holds",
            "value": values[0],
            "other_value": values[worst],
            "se": errors[worst],
            "finding": f"Under {transforms[worst]}, {subject} {change}.",
        }

    def granularity(self) -> Iterator[Row]:
        if self.measure != "mfa":
            yield from self._by_construction("uses no grid")
            return
        for model in self.models:
            grids = refinements(self.options.grid(model))
            found = [row[0] for row in self._mfa(grids)]
            coarse, fine = found[-2:]
            se = hypot(coarse.se, fine.se)
            settled = abs(fine.value - coarse.value) - STANDARD_ERRORS * se <= self.tolerance * fine.value
            values = listed([f"{each.value:.3f}" for each in found])
            sizes = listed([f"{grid.size:,}" for grid in grids])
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


def _usual_transforms(grid: Grid) -> list[str]:
    are_probabilities = all(limits == (0, 1) for limits in grid.dvs.values())
    return ["exp", "log", "logit", "probit"] if are_probabilities else ["exp", "log"]
