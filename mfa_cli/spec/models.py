"""The `models:` block: types, inheritance, and which models describe one task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mfa_cli.core.design import Design, Tree
from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.models.bind import inherit, make_recipe
from mfa_cli.models.kinds.alignment import alignment, layout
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


def declare(raw: Mapping[str, Any], folder: Path, seed: int, by_position: bool, faults: Faults) -> dict[str, Declared]:
    """The models that have no fault so far. `by_position` says that the data give categories in a set order."""
    chains, options = {}, {}
    for name in raw:
        with faults.under("models", name):
            chains[name] = _chain(name, raw)
    for name, chain in chains.items():
        kind = next(raw[each]["type"] for each in reversed(chain) if "type" in raw[each])
        if isinstance(kind, str) and kind in TYPES:
            options[name] = validated(TYPES[kind][1], raw[name], faults, "models", name)
        elif "type" in raw[name]:
            faults.add(
                f"unknown model type '{kind}'",
                f"{nearest(str(kind), TYPES)} `mfa models` describes them.",
                "models",
                name,
                "type",
            )
    declared: dict[str, Declared] = {}
    for name in sorted(chains, key=lambda name: len(chains[name])):
        lineage = [own for each in chains[name] if (own := options.get(each))]
        if len(lineage) == len(chains[name]) and all(each in declared for each in chains[name][:-1]):
            with faults.under("models", name):
                recipe = make_recipe(merged := inherit(lineage), folder, seed)
                declared[name] = Declared(lineage, merged, recipe, layout(recipe.build()), [])
    aligned: dict[str, Declared] = {}
    for name in (name for name in raw if name in declared):
        aligned[name] = _aligned(declared[name], list(aligned.values()), by_position)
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
            raise refuse(f"there is no model '{parent}' to extend", nearest(parent, set(raw) - {name}), "extends")
        chain.insert(0, parent)
    if not isinstance(entry, dict) or "type" not in entry:
        raise refuse(
            f"model '{chain[0]}' has no `type`", "Write, for example, {type: sdt}; `mfa models` lists the types."
        )
    return chain


def _aligned(model: Declared, earlier: list[Declared], by_position: bool) -> Declared:
    own = model.trees
    rivals = [each.trees for each in earlier if each.options.design == model.options.design]
    trees = next(trees for trees in [*rivals, own] if alignment(own, trees, by_position) is not None)
    owners, order = [tree.name for tree in own for _ in tree.categories], alignment(own, trees) or ()
    firsts = [part.start for part in Design(trees=trees).tree_slices]
    return replace(model, trees=trees, aliases=[[tree.name, owners[order[at]]] for tree, at in zip(trees, firsts)])
