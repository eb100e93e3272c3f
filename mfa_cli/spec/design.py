"""The design that each model is bound to: from the `design:` block, the data, or both."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfa_cli.core.design import Design
from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.errors import Faults
from mfa_cli.core.observed import Observed
from mfa_cli.core.trials import Trials
from mfa_cli.data.options import DataOptions
from mfa_cli.models.bind import undeclared_names
from mfa_cli.spec.models import Declared
from mfa_cli.spec.stimuli import with_stimuli


def read_data(
    data: DataOptions, folder: Path, outline: Design, models: Mapping[str, Declared], attributes: Sequence[str]
) -> Observed:
    """Counts are read as the first count model names them."""
    from mfa_cli.data.read import kind_of, read

    trees = [each.trees for each in models.values() if each.trees and not each.options.design]
    design = replace(outline, trees=trees[0] if trees and kind_of(data).has_trees else ())
    return read(data, folder, design, attributes, _candidates(models.values()))


def _candidates(models: Iterable[Declared]) -> list[str]:
    """Return the names that could be covariates."""
    return list(dict.fromkeys(name for each in models for name in undeclared_names(each.lineage, each.recipe)))


def typical_design(observed: Observed, block: DesignOptions) -> Design:
    """The data's design, with the median number of trials among the participants who have any in a cell."""
    design = observed.participants[0].data.design
    own = [each.data.design_of(0) for each in observed.participants]
    trials = np.ma.median(np.ma.masked_equal([each.trials for each in own], 0), axis=0).filled(0)
    if not (block.bandit and (block.bandit.trials or block.trials)):
        design = replace(design, blocks=int(np.median([each.blocks for each in own])))
    if design.covariates:
        # Those who have the most trials in some cell have every cell between them.
        firsts = np.unique(np.array([each.trials for each in own]).argmax(axis=0))
        some = [observed.participants[at].data for at in firsts]
        design = replace(design, stimuli=Trials.pool(some).design_of(0).stimuli)
    return design.with_trials(trials)


def design_for(
    name: str, models: Mapping[str, Declared], block: DesignOptions, shared: Design, folder: Path, faults: Faults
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
        kin_models = [each for each in models.values() if each.options.design == own]
        design = with_stimuli(design, own or block, _candidates(kin_models), folder)
    return design
