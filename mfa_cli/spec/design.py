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
    """Read the data file. Counts are read as the first count model names them."""
    from mfa_cli.data.read import kind_of, read

    trees = [each.trees for each in models.values() if each.trees and not each.options.design]
    design = replace(outline, trees=trees[0] if trees and kind_of(data).has_trees else ())
    return read(data, folder, design, attributes, covariate_candidates(models.values()))


def covariate_candidates(models: Iterable[Declared]) -> list[str]:
    """Return the names that could be covariates."""
    names = []
    for model in models:
        names += undeclared_names(model.lineage, model.recipe)
    return list(dict.fromkeys(names))


def typical_design(observed: Observed, block: DesignOptions) -> Design:
    """Return the data's design, with the median number of trials among the participants who have any in a cell."""
    design = observed.participants[0].data.design
    own_designs = [each.data.design_of(0) for each in observed.participants]
    trials = np.array([each.trials for each in own_designs])
    if not (block.bandit and (block.bandit.trials or block.trials)):
        blocks = np.median([each.blocks for each in own_designs])
        design = replace(design, blocks=int(blocks))
    if design.covariates:
        # Those who have the most trials in some cell have every cell between them.
        fullest = np.unique(trials.argmax(axis=0))
        pooled = Trials.pool([observed.participants[at].data for at in fullest])
        design = replace(design, stimuli=pooled.design_of(0).stimuli)
    medians = np.ma.median(np.ma.masked_equal(trials, 0), axis=0)
    return design.with_trials(medians.filled(0))


def design_for(
    name: str, models: Mapping[str, Declared], block: DesignOptions, shared: Design, folder: Path, faults: Faults
) -> Design:
    """Return one model's design. After a fault, it lacks its trials.

    `shared` is the design of `block`, as the data have filled it in.
    """
    model = models[name]
    own_block = model.options.design
    design = shared
    if shared.trees != model.trees:
        design = replace(shared, trees=model.trees, trials=())
    all_tree_names = [alias for each in models.values() for aliases in each.aliases for alias in aliases]
    sharing_block = [each for each in models.values() if each.options.design == own_block]
    key = ("models", name, "design") if own_block else ("design",)
    with faults.under(*key):
        if own_block:
            block = own_block
            design = replace(own_block.outline(), trees=model.trees)
        design = block.counted(design, _tree_names(model, models.values()), all_tree_names)
        design = with_stimuli(design, block, covariate_candidates(sharing_block), folder)
    return design


def _tree_names(model: Declared, models: Iterable[Declared]) -> list[list[str]]:
    """Return the names of each of the model's trees, which may be named as any model of the same task names it."""
    names: list[list[str]] = [[] for _ in model.trees]
    for other in models:
        if other.trees == model.trees:
            for tree_names, aliases in zip(names, other.aliases):
                tree_names += aliases
    return names
