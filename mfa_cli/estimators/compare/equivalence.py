"""Models that are one and the same within a participant, because they differ only in cells that others had."""

from collections.abc import Iterator, Sequence

import numpy as np

from mfa_cli.core.design import Design
from mfa_cli.core.digest import digest
from mfa_cli.estimators.base import listed
from mfa_cli.models.model import Model


def first_equivalents(models: Sequence[Model], design: Design) -> list[int]:
    """Return, for each model, the first one that has the same likelihood and prior in the cells of a design."""
    cells = np.flatnonzero(np.any(design.trials, axis=1)).tolist()
    forms = [digest(model.recipe, model.space.form_in(cells)) for model in models]
    return [forms.index(form) for form in forms]


def between_participants(models: Sequence[Model], designs: Sequence[Design]) -> Iterator[str]:
    """Yield a warning for each model that lets a parameter differ by a factor of which everyone has one level."""
    design = designs[0]
    present = {tuple(np.any(each.trials, axis=1)) for each in designs}
    between = [
        factor
        for at, factor in enumerate(design.factors)
        if len(design.levels(factor)) > 1
        and all(len({cell[at] for cell, has in zip(design.cells, own) if has}) == 1 for own in present)
    ]
    for model in models:
        settings = model.space.settings
        used = [
            factor for factor in between if any(factor in (settings[free.base].by or ()) for free in model.space.free)
        ]
        if used:
            yield (
                f"Each participant has one level of {listed(used)}, so `by` it changes nothing in the fits of "
                f"'{model.name}'. To test the groups' difference, compare the models with `pool: true`."
            )
