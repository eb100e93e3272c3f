"""This module matches the trees and categories of two count models, so that they can share a data set."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from mfa_cli.core.design import Tree
from mfa_cli.models.contract import Family

SYNONYMS = {
    "hits": "hit",
    "misses": "miss",
    "fa": "false_alarm",
    "false_alarms": "false_alarm",
    "cr": "correct_rejection",
    "correct_rejections": "correct_rejection",
    "old": "signal",
    "new": "noise",
}


class _Clue(NamedTuple):
    """Each item of two lists has some names. Items that share a name may be the same."""

    own: list[set[str]]
    common: list[set[str]]


def standard_name(name: str) -> str:
    """Return the spelling that a name shares with its synonyms."""
    return SYNONYMS.get(name.casefold(), name.casefold())


def synonyms(name: str) -> list[str]:
    """Return the other names of a tree or category."""
    standard = standard_name(name)
    alike = [standard, *(each for each in SYNONYMS if SYNONYMS[each] == standard)]
    return [each for each in alike if each != name.casefold()]


def layout(family: Family) -> tuple[Tree, ...]:
    return tuple(Tree(name, tuple(categories)) for name, categories in family.trees.items())


def is_numbered(trees: tuple[Tree, ...]) -> bool:
    return all(category.isdecimal() for tree in trees for category in tree.categories)


@cache
def alignment(own: tuple[Tree, ...], common: tuple[Tree, ...], by_position: bool = True) -> tuple[int, ...] | None:
    """Return where each category of `common` stands among a model's own, or None if that cannot be told.

    Names decide: a tree's own, else those of its categories. Where they leave a choice, the order does,
    provided that `by_position` allows it or one of the models only numbers its categories.
    """
    sizes = [len(tree.categories) for tree in own]
    if own == common:
        return tuple(range(sum(sizes)))
    by_position = by_position or is_numbered(own) or is_numbered(common)
    by_tree_name = _clue([tree.name for tree in own], [tree.name for tree in common])
    by_categories = _Clue(_category_names(own), _category_names(common))
    trees = _paired([by_tree_name, by_categories], by_position)
    if trees is None:
        return None
    order: list[int] = []
    for at, tree in zip(trees, common):
        categories = _paired([_clue(own[at].categories, tree.categories)], by_position)
        if categories is None:
            return None
        start = sum(sizes[:at])
        order += [start + place for place in categories]
    return tuple(order)


def _clue(own: Sequence[str], common: Sequence[str]) -> _Clue:
    return _Clue([{standard_name(name)} for name in own], [{standard_name(name)} for name in common])


def _category_names(trees: tuple[Tree, ...]) -> list[set[str]]:
    return [set(map(standard_name, tree.categories)) for tree in trees]


def _paired(clues: Sequence[_Clue], by_position: bool) -> list[int] | None:
    """Return for each common item its place among the own ones. Earlier clues decide first."""
    size = len(clues[0].own)
    if size != len(clues[0].common):
        return None
    found: dict[int, int] = {}
    unpaired = list(range(size))
    for clue in clues:
        for at, names in enumerate(clue.common):
            matches = [place for place in unpaired if clue.own[place] & names]
            if at not in found and len(matches) == 1:
                found[at] = matches[0]
                unpaired.remove(matches[0])
    if len(unpaired) > 1 and not by_position:
        return None
    return [found[at] if at in found else unpaired.pop(0) for at in range(size)]
