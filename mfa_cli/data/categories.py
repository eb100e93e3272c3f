"""This module knows the names by which a file may refer to the models' trees and categories."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from mfa_cli.core.design import Tree, category_names
from mfa_cli.data.spelling import NOT_FOUND, code_key
from mfa_cli.models.kinds.alignment import standard_name, synonyms

YES = ("yes", "old", "signal", "present")
NO = ("no", "new", "noise", "absent")
ANSWERS = {"hit": YES, "false_alarm": YES, "miss": NO, "correct_rejection": NO}
"""In a detection task, these answers lead to each category."""


@dataclass(frozen=True)
class Category:
    tree: int
    """This is the place of its tree among the trees."""
    tree_name: str
    name: str
    """It is unique within its tree."""
    unique_name: str
    """It is unique among all trees."""

    @property
    def long_name(self) -> str:
        return f"{self.tree_name}_{self.name}"

    @property
    def other_names(self) -> list[str]:
        """Return its synonyms, such as `fa` and `new_fa` for `false_alarm` of the tree `noise`."""
        names = [self.name, *synonyms(self.name)]
        long_names = [f"{tree}_{name}" for tree in [self.tree_name, *synonyms(self.tree_name)] for name in names]
        return [name for name in names + long_names if name not in (self.name, self.long_name)]

    @property
    def rating(self) -> str | None:
        """Return `6` for the category `old_6` of the tree `old`."""
        ending = self.name.removeprefix(f"{self.tree_name}_")
        return ending if ending != self.name and ending.isdecimal() else None

    @property
    def answers(self) -> Sequence[str]:
        """Return the responses that make a trial of its tree fall into this category."""
        return [self.rating] if self.rating else ANSWERS.get(standard_name(self.name), ())


def categories_of(trees: tuple[Tree, ...]) -> list[Category]:
    """Return the categories of all trees, in the order of the data."""
    unique_names = iter(category_names(trees))
    return [
        Category(at, tree.name, name, next(unique_names)) for at, tree in enumerate(trees) for name in tree.categories
    ]


class CategoryLookup:
    """It finds the categories that a text may stand for.

    Each of the `namings` gives the names of a category. A later naming counts only where no earlier one fits.
    """

    def __init__(
        self,
        categories: Sequence[Category],
        namings: Sequence[Callable[[Category], Iterable[str]]],
        key: Callable[[str], str] = code_key,
    ) -> None:
        self.categories = categories
        self.key = key
        self.indexes: list[dict[str, list[tuple[int, str]]]] = []
        for naming in namings:
            index: dict[str, list[tuple[int, str]]] = {}
            for at, category in enumerate(categories):
                for name in naming(category):
                    index.setdefault(key(name), []).append((at, name))
            self.indexes.append(index)

    def all(self, text: str, tree: int = NOT_FOUND) -> set[int]:
        """Return the places of the categories that fit, within one tree if that is known. An exact spelling wins."""
        for index in self.indexes:
            entries = index.get(self.key(text), [])
            alike = [(at, name) for at, name in entries if tree in (NOT_FOUND, self.categories[at].tree)]
            if alike:
                return {at for at, name in alike if name == text} or {at for at, _ in alike}
        return set()

    def __call__(self, text: str) -> int:
        """Return the place of the one category that fits, or NOT_FOUND."""
        found = self.all(text)
        return found.pop() if len(found) == 1 else NOT_FOUND


def own_names(category: Category) -> list[str]:
    return [category.name, category.long_name]


def other_names(category: Category) -> list[str]:
    return category.other_names
