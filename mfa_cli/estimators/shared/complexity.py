"""What `nml` and `fia` share: the designs that they are asked about, and their table."""

from collections.abc import Sequence
from math import inf
from typing import Annotated, Any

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
from mfa_cli.inference.information import touched_in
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

    def _owners(self, setup: Setup, model: Model, design: Design) -> str | None:
        """Name the participants whose design this is, unless all have the same."""
        if self.pool is None and len(set(setup.designs(model))) == 1:
            return None
        participants = self.participants(setup)
        own = designs_of(participants) if self.pool is not None else setup.designs(model)
        names = [
            each.name
            for each, unscaled in zip(participants, own)
            if design in ([unscaled.scaled(trials) for trials in self.trials] or [unscaled])
        ]
        return None if len(names) == len(participants) else listed(names, 3)

    def cases(self, setup: Setup) -> list[tuple[Model, Design]]:
        """Raises InputError unless each model can be simulated and fitted."""
        needs.likelihood(setup.models)
        cases = [(model, design) for model in setup.models for design in self.designs(setup, model)]
        for model, design in cases:
            needs.simulator([model], [design] if design.trials else [])
        return cases

    def axes(self, setup: Setup) -> dict[str, list[str]]:
        totals = {model.name: [str(d.total) for d in self.designs(setup, model)] for model in setup.models}
        varied = max(map(len, totals.values())) > 1
        return {"model": setup.names} | (
            {"trials": sorted({n for each in totals.values() for n in each})} if varied else {}
        )

    def section(
        self, setup: Setup, title: str, estimates: Sequence[Estimate], extras: Sequence[Row], note: str
    ) -> Section:
        cases, title = self.cases(setup), self.title or title
        rows: list[dict[str, Any]] = [
            {"model": model.name, "participants": self._owners(setup, model, design)}
            | {"trials": design.total, "per_cell": describe.per_cell(design), "k": len(touched_in(model, design))}
            | {"complexity": each.value if each.converged else None, "se": each.se if each.converged else None}
            | extra
            | {"ess": round(each.ess) if each.se and np.isfinite(each.ess) else None}
            for (model, design), each, extra in zip(cases, estimates, extras)
        ]
        if not any(row["participants"] for row in rows):
            rows = [{key: value for key, value in row.items() if key != "participants"} for row in rows]
        notes = (note, *(f"{model.label}: {describe.ranges(model)}." for model in setup.models))
        se = np.array([each.se for each in estimates])
        errors = sampled("complexity", se, floor=SEARCH_ERROR / 2) | shared(np.where(se > 0, inf, 0), "ess fits")
        errors |= sampled("stable_from", [row.get("stable_from_se") for row in rows], 0, "stable_from_se")
        hidden = () if self.trials else ("per_cell",)
        table = Table.from_rows(setup.name, title, rows, notes=notes, hidden=hidden, errors=errors)
        section = Section(setup.name, title, [table])
        section.failures = [
            f"the complexity of '{model.name}' at {design.total:,} trials did not converge and is left empty. "
            f"It stood at {each.value:.2f} (se {each.se:.2g}): ask for a coarser `precision`, or narrow the ranges."
            for (model, design), each in zip(cases, estimates)
            if not each.converged
        ]
        return section
