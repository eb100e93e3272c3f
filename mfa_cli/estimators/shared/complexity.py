"""What `nml` and `fia` share: the designs that they are asked about, and their table."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import Annotated

import numpy as np
from pydantic import Field

from mfa_cli.core.design import Design
from mfa_cli.core.design_options import MAX_TRIALS
from mfa_cli.core.errors import refuse
from mfa_cli.core.options import one_or_more
from mfa_cli.core.output import Row, Section, Table, sampled, shared
from mfa_cli.core.precision import SEARCH_ERROR
from mfa_cli.estimators.base import Setup, listed
from mfa_cli.estimators.shared import describe, needs
from mfa_cli.estimators.shared.observed import Pooling, designs_of
from mfa_cli.inference.information import informed_in
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate

Sweep = Annotated[list[Annotated[int, Field(ge=1, le=MAX_TRIALS)]], one_or_more(int)]


class ComplexityOptions(Pooling):
    trials: Sweep = []
    """Numbers of trials per cell and tree, in place of the design's. Unequal trees keep their proportions."""

    value = "complexity"

    def criteria_used(self) -> list[str]:
        return [self.estimator]

    def designs(self, setup: Setup, model: Model) -> list[Design]:
        if self.pool is not None and self.trials:
            raise refuse("`pool` and `trials` both set the number of trials", "Keep one.")
        if self.pool is not None:
            return list(dict.fromkeys(designs_of(self.participants(setup))))
        own = setup.designs(model)
        return list(dict.fromkeys([design.scaled(trials) for trials in self.trials for design in own] or own))

    def cases(self, setup: Setup) -> list[tuple[Model, Design]]:
        """Return each model with each of its designs. Raise InputError unless it can be simulated and fitted."""
        needs.likelihood(setup.models)
        cases = [(model, design) for model in setup.models for design in self.designs(setup, model)]
        for model, design in cases:
            needs.simulator([model], [design] if design.trials else [])
        return cases

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        totals = [[str(design.total) for design in self.designs(setup, model)] for model in setup.models]
        axes = {"model": setup.names}
        if max(map(len, totals)) > 1:
            axes["trials"] = sorted({total for own in totals for total in own})
        return axes

    def section(
        self, setup: Setup, title: str, estimates: Sequence[Estimate], extras: Sequence[Row], note: str
    ) -> Section:
        """Tabulate an estimate for each of `cases`, with the further columns in `extras`."""
        cases = self.cases(setup)
        section = Section(setup.name, self.title or title)
        owners = {model.name: self._owners(setup, model) for model in setup.models}
        rows = []
        for (model, design), estimate, extra in zip(cases, estimates, extras):
            row: Row = {"model": model.name}
            if any(owners.values()):
                row["participants"] = owners[model.name].get(design)
            rows.append(row | _row(model, design, estimate, extra))
            if not estimate.converged:
                section.failures.append(_failure(model, design, estimate))
        notes = (note, *(f"{model.label}: {describe.ranges(model)}." for model in setup.models))
        se = np.array([each.se for each in estimates])
        errors = sampled("complexity", se, floor=SEARCH_ERROR / 2)
        errors |= shared(np.where(se > 0, inf, 0), "ess fits")
        errors |= sampled("stable_from", [row.get("stable_from_se") for row in rows], se_column="stable_from_se")
        hidden = () if self.trials else ("per_cell",)
        section.tables.append(
            Table.from_rows(setup.name, section.title, rows, notes=notes, hidden=hidden, errors=errors)
        )
        return section

    def _owners(self, setup: Setup, model: Model) -> dict[Design, str]:
        """Name the participants who have each design, unless all have the same."""
        own = designs_of(self.participants(setup)) if self.pool is not None else setup.designs(model)
        if len(set(own)) == 1:
            return {}
        names = defaultdict(list)
        for each, unscaled in zip(self.participants(setup), own):
            for design in [unscaled.scaled(trials) for trials in self.trials] or [unscaled]:
                names[design].append(each.name)
        return {design: listed(members, 3) for design, members in names.items()}


def _row(model: Model, design: Design, estimate: Estimate, extra: Row) -> Row:
    is_sampled = estimate.se and np.isfinite(estimate.ess)
    return {
        "trials": design.total,
        "per_cell": describe.per_cell(design),
        "k": len(informed_in(model, design)),
        "complexity": estimate.value if estimate.converged else None,
        "se": estimate.se if estimate.converged else None,
        **extra,
        "ess": round(estimate.ess) if is_sampled else None,
    }


def _failure(model: Model, design: Design, estimate: Estimate) -> str:
    return (
        f"the complexity of '{model.name}' at {design.total:,} trials did not converge and is left empty. It stood at "
        f"{estimate.value:.2f} (se {estimate.se:.2g}): ask for a coarser `precision`, or narrow the ranges."
    )
