"""Analyses of observed data: pooling, the checks that they share, and their batches."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from mfa_cli.core.data.base import Data, Participant
from mfa_cli.core.design import Design
from mfa_cli.core.errors import Fault, InputError, refuse
from mfa_cli.core.options import Name
from mfa_cli.estimators import describe, needs
from mfa_cli.estimators.base import Analysis, Setup
from mfa_cli.inference.cost import batch_size
from mfa_cli.models.model import Model

POOLED = "pooled"


class Pooling(Analysis):
    pool: Annotated[
        list[Name] | None,
        BeforeValidator(
            lambda v: ([] if v else None) if isinstance(v, bool) else [v] if isinstance(v, str) else v,
            json_schema_input_type=bool | str | list[str],
        ),
        PlainSerializer(lambda columns: columns or True, when_used="unless-none"),
    ] = None
    """`true` adds all participants up; a list of columns adds them up within the groups that those define."""

    def attributes(self) -> list[str]:
        return self.pool or []

    def participants(self, setup: Setup) -> Sequence[Participant]:
        if not setup.observed:
            raise refuse(
                f"`{'pool' if self.pool is not None else self.estimator}` needs observed data",
                "Add a `data:` block to the spec.",
            )
        if self.pool is None:
            return setup.observed.participants
        groups = defaultdict(list)
        for each in setup.observed.participants:
            groups[".".join(each.attributes[column] for column in self.pool) or POOLED].append(each.data)
        return [Participant(name, members[0].pool(members), {}) for name, members in groups.items()]


def check_fits(setup: Setup, models: Sequence[Model]) -> None:
    """That the models can be fitted to the observed data."""
    assert setup.observed is not None
    needs.likelihood(models)
    first = setup.observed.participants[0].data
    for model in models:
        own, found = model.design, first.design
        if model.family.observes is not type(first) or (own.cells, own.trees) != (found.cells, found.trees):
            cause = (
                f"model '{model.name}' describes {describe.task(model)}, "
                f"but the data are {describe.kind(first.noun, found)}"
            )
            raise refuse(cause, needs.SAME_TASK)
    faults: dict[int, Fault] = {}
    for model in (model for model in models if not model.noisy):
        points = model.probes(256)
        cells = model.cells(model.space.region.from_cube(np.vstack([points, points.round()])))
        with model.guard():
            impossible = model.family.rules_out(cells)
        if impossible is None:
            continue
        for each in setup.observed.participants:
            for place, cause, remedy in impossible(each.data):
                line = int(each.lines[place]) if each.lines is not None else None
                fault = Fault(f"{cause} under model '{model.name}'", remedy, file=setup.observed.file, line=line)
                faults.setdefault(line or 0, fault)
    if faults:
        shown = [faults[line] for line in sorted(faults)[:5]]
        more = f" ({len(faults) - 5:,} more lines are like these)" * (len(faults) > 5)
        raise InputError(*shown[:-1], replace(shown[-1], cause=shown[-1].cause + more))


def designs_of(participants: Sequence[Participant]) -> list[Design]:
    return [each.data.design_of(0) for each in participants]


def batches(participants: Sequence[Participant], seconds_per_term: float) -> list[Data]:
    """Successive participants, stacked into tasks. One with many more trials than the others starts a new task."""
    group: list[Data] = []
    found, widest = [], 0
    for each in participants:
        size = each.data.weights.size
        if group and len(group) >= batch_size(max(widest, size), max(widest, size) * seconds_per_term, 500):
            found.append(each.data.stack(group))
            group, widest = [], 0
        group.append(each.data)
        widest = max(widest, size)
    return [*found, group[0].stack(group)]
