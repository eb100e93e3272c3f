"""The design that each model is bound to: from the `design:` block, the data, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfa_cli.core.data.base import Observed
from mfa_cli.core.design import Design
from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.errors import Faults
from mfa_cli.data.options import DataOptions
from mfa_cli.spec.models import Declared


def read_data(
    data: DataOptions, folder: Path, outline: Design, models: Mapping[str, Declared], attributes: Sequence[str]
) -> Observed:
    """Counts are read as the first count model names them."""
    from mfa_cli.data.read import kind_of, read

    trees = [each.trees for each in models.values() if each.trees and not each.options.design]
    return read(data, folder, replace(outline, trees=trees[0] if trees and kind_of(data).has_trees else ()), attributes)


def typical_design(observed: Observed, block: DesignOptions) -> Design:
    """The data's design, with the median number of trials among the participants who have any in a cell."""
    design = observed.participants[0].data.design
    own = [each.data.design_of(0) for each in observed.participants]
    trials = np.ma.median(np.ma.masked_equal([each.trials for each in own], 0), axis=0).filled(0)
    if not (block.bandit and (block.bandit.trials or block.trials)):
        design = replace(design, blocks=int(np.median([each.blocks for each in own])))
    return design.with_trials(trials)


def design_for(
    name: str, models: Mapping[str, Declared], block: DesignOptions, shared: Design, faults: Faults
) -> Design:
    """`shared` is the design of `block`, as the data have filled it in. After a fault, it lacks its trials."""
    model, own = models[name], models[name].options.design
    design = shared if shared.trees == model.trees else replace(shared, trees=model.trees, trials=())
    # A tree may be named as any model of the same task names it.
    kin = [each.aliases for each in models.values() if each.trees == model.trees]
    names = [[alias for aliases in kin for alias in aliases[at]] for at in range(len(model.trees))]
    known = [alias for each in models.values() for aliases in each.aliases for alias in aliases]
    with faults.under(*(("models", name, "design") if own else ("design",))):
        design = replace(own.outline(), trees=model.trees) if own else design
        design = (own or block).counted(design, names, known)
    return design
