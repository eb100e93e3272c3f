"""Matching the trees and categories of two count models, so that they can share a data set."""

from collections.abc import Sequence
from functools import cache

from mfa_cli.core.design import Tree
from mfa_cli.models.contract import Family

SYNONYMS = {
    "hits": "hit", "misses": "miss", "fa": "false_alarm", "false_alarms": "false_alarm",
    "cr": "correct_rejection", "correct_rejections": "correct_rejection", "old": "signal", "new": "noise",
}  # fmt: skip


def layout(family: Family) -> tuple[Tree, ...]:
    return tuple(Tree(name, tuple(categories)) for name, categories in family.trees.items())


@cache
def alignment(own: tuple[Tree, ...], common: tuple[Tree, ...], by_position: bool = True) -> tuple[int, ...] | None:
    """Where each category of `common` stands among a model's own, or None if that cannot be told.

    Names decide: a tree's own, else those of its categories. Where they leave a choice, the order does,
    provided that `by_position` allows it or one of the models only numbers its categories.
    """
    if own == common:
        return tuple(range(sum(len(tree.categories) for tree in own)))
    by_position = by_position or any(all(c.isdecimal() for t in trees for c in t.categories) for trees in (own, common))
    names = [
        [[{_key(t.name)} for t in trees], [set(map(_key, t.categories)) for t in trees]] for trees in (own, common)
    ]
    if (trees := _paired(list(zip(*names)), by_position)) is None:
        return None
    order: list[int] = []
    for at, tree in zip(trees, common):
        keys = [[{_key(category)} for category in each.categories] for each in (own[at], tree)]
        if (categories := _paired([(keys[0], keys[1])], by_position)) is None:
            return None
        order += [sum(len(each.categories) for each in own[:at]) + k for k in categories]
    return tuple(order)


def _key(name: str) -> str:
    return SYNONYMS.get(name.casefold(), name.casefold())


def _paired(clues: Sequence[Sequence[list[set[str]]]], by_position: bool) -> list[int] | None:
    """For each of theirs, which of mine it is. A clue gives the names of mine and of theirs."""
    size, found = len(clues[0][0]), dict[int, int]()
    if size != len(clues[0][1]):
        return None
    for mine, theirs in clues:
        for at, names in enumerate(theirs):
            matches = [j for j in range(size) if j not in found.values() and mine[j] & names]
            if at not in found and len(matches) == 1:
                found[at] = matches[0]
    left = [j for j in range(size) if j not in found.values()]
    if len(left) > 1 and not by_position:
        return None
    return [found[at] if at in found else left.pop(0) for at in range(size)]
