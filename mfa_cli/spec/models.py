"""The `models:` block: inheritance, and the design that each model is bound to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mfa_cli.core.data.base import Observed
from mfa_cli.core.design import Design, Tree
from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.models.bind import inherit, make_recipe
from mfa_cli.models.kinds.counts import alignment, layout
from mfa_cli.models.recipe import ModelOptions, Recipe
from mfa_cli.models.registry import TYPES
from mfa_cli.spec.validation import validated


@dataclass(frozen=True)
class Declared:
    lineage: list[ModelOptions]
    """The model's ancestors, oldest first, and itself."""
    options: ModelOptions
    recipe: Recipe
    trees: tuple[Tree, ...]
    """Those of the first model with the same task, so that all such models read one data set alike."""
    aliases: list[list[str]]
    """The names that each tree goes by."""


def declare(raw: Mapping[str, Any], folder: Path, seed: int, faults: Faults) -> dict[str, Declared]:
    """The models that have no fault so far."""
    chains, options = {}, {}
    for name in raw:
        with faults.under("models", name):
            chains[name] = _chain(name, raw)
    for name, chain in chains.items():
        kind = next(raw[each]["type"] for each in reversed(chain) if "type" in raw[each])
        if isinstance(kind, str) and kind in TYPES:
            options[name] = validated(TYPES[kind][1], raw[name], faults, "models", name)
        elif "type" in raw[name]:
            faults.add(f"unknown model type '{kind}'", nearest(str(kind), TYPES), "models", name, "type")
    declared: dict[str, Declared] = {}
    for name in sorted(chains, key=lambda name: len(chains[name])):
        lineage = [own for each in chains[name] if (own := options.get(each))]
        if len(lineage) == len(chains[name]) and all(each in declared for each in chains[name][:-1]):
            with faults.under("models", name):
                recipe = make_recipe(merged := inherit(lineage), folder, seed)
                declared[name] = Declared(lineage, merged, recipe, layout(recipe.build()), [])
    aligned: dict[str, Declared] = {}
    for name in (name for name in raw if name in declared):
        aligned[name] = _aligned(declared[name], list(aligned.values()))
    return aligned


def _chain(name: str, raw: Mapping[str, Any]) -> list[str]:
    chain = [name]
    while isinstance(entry := raw[chain[0]], dict) and (parent := entry.get("extends")) is not None:
        if (parent := str(parent)) in chain:
            raise refuse(
                f"`extends` forms a cycle: {' -> '.join([*chain[::-1], parent])}",
                "Give one of them a `type` instead.",
                "extends",
            )
        if parent not in raw:
            raise refuse(
                f"there is no model '{parent}' to extend", nearest(parent, set(raw) - {name}), "extends"
            )
        chain.insert(0, parent)
    if not isinstance(entry, dict) or "type" not in entry:
        raise refuse(
            f"model '{chain[0]}' has no `type`",
            "Write, for example, {type: sdt}; `mfa models` lists the types.",
        )
    return chain


def _aligned(model: Declared, earlier: list[Declared]) -> Declared:
    own = model.trees
    rivals = [each.trees for each in earlier if each.options.design == model.options.design]
    trees = next(trees for trees in [*rivals, own] if alignment(own, trees) is not None)
    owners, order = [tree.name for tree in own for _ in tree.categories], alignment(own, trees) or ()
    firsts = [part.start for part in Design(trees=trees).tree_slices]
    return replace(
        model, trees=trees, aliases=[[tree.name, owners[order[at]]] for tree, at in zip(trees, firsts)]
    )


def typical_design(observed: Observed) -> Design:
    """The data's design, with the median number of trials among the participants who have any in a cell."""
    designs = [each.data.design_of(0) for each in observed.participants]
    trials = np.ma.median(np.ma.masked_equal([design.trials for design in designs], 0), axis=0).filled(0)
    blocks = int(np.median([design.blocks for design in designs]))
    return replace(observed.participants[0].data.design, blocks=blocks).with_trials(trials)


def design_for(model: Declared, others: list[Declared], block: DesignOptions, shared: Design) -> Design:
    """`shared` is the spec's design, as the data have filled it in. Faults have keys relative to `block`."""
    design = model.options.design.outline() if model.options.design else shared
    if design.trees != model.trees:
        design = replace(design, trees=model.trees, trials=())
    # A tree may be named as any model of the same task names it.
    kin = [each.aliases for each in others if each.trees == model.trees]
    names = [[name for aliases in kin for name in aliases[at]] for at in range(len(model.trees))]
    return block.counted(
        design, names, [name for each in others for aliases in each.aliases for name in aliases]
    )
