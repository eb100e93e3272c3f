"""This module matches the names of columns to a pattern such as "{category}_{rate}"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mfa_cli.core.design import Tree
from mfa_cli.core.errors import refuse
from mfa_cli.data.categories import Category, categories_of
from mfa_cli.data.spelling import as_level
from mfa_cli.models.kinds.alignment import synonyms

LONGEST_NAME = 200
"""A longer field is no column's name, and would be slow to match."""

_FIELD = re.compile(r"\{\s*([^{}]*?)\s*\}")


@dataclass(frozen=True)
class ColumnMeaning:
    category: int
    levels: tuple[str, ...]
    by_synonym: bool


@dataclass(frozen=True)
class _Form:
    """This is one way to write the columns of one category."""

    category: int
    regex: re.Pattern[str]
    by_synonym: bool


class ColumnPattern:
    """Each field of the pattern other than {tree} and {category} is a factor."""

    def __init__(self, text: str, trees: tuple[Tree, ...], other_factors: Sequence[str]) -> None:
        self.text = text
        self.parts = _FIELD.split(text.strip())  # Plain text and fields take turns.
        self.fields = self.parts[1::2]
        self.factors = [name for name in self.fields if name not in ("tree", "category")]
        self.categories = categories_of(trees)
        self._check_fields(other_factors)
        self.forms = [
            _Form(at, re.compile(self._regex(values), flags), by_synonym)
            for at, category in enumerate(self.categories)
            for by_synonym, spellings in ((False, self._spellings(category)), (True, self._synonyms(category)))
            for values in spellings
            for flags in (re.NOFLAG, re.IGNORECASE)
        ]
        # The longest name goes first, so that `old_sure_10` is not category `old` at level `sure_10`.
        self.forms.sort(key=lambda form: (form.by_synonym, -len(form.regex.pattern), form.regex.flags))

    def _check_fields(self, other_factors: Sequence[str]) -> None:
        if "category" not in self.fields:
            remedy = 'Write a pattern such as "{category}_{rate}", or a list of columns.'
            raise refuse(f"the pattern '{self.text}' lacks {{category}}", remedy, "columns")
        names = [*self.fields, *set(other_factors)]
        if not all(self.fields) or len(set(names)) < len(names):
            remedy = "Give each field a name that no other field and none of `factors` has."
            raise refuse(f"a field of the pattern '{self.text}' has no name of its own", remedy, "columns")

    def _spellings(self, category: Category) -> list[dict[str, str]]:
        """Return the values that {tree} and {category} take for a category, the usual ones first."""
        if "tree" in self.fields:
            return [{"tree": category.tree_name, "category": category.name}]
        return [{"category": category.unique_name}, {"category": category.long_name}]

    def _synonyms(self, category: Category) -> Iterator[dict[str, str]]:
        if "tree" in self.fields:
            for tree in [category.tree_name, *synonyms(category.tree_name)]:
                for name in [category.name, *synonyms(category.name)]:
                    yield {"tree": tree, "category": name}
        elif category.name == category.unique_name:
            for name in synonyms(category.name):
                yield {"category": name}

    def _regex(self, values: Mapping[str, str]) -> str:
        """Return a regular expression with these values filled in, and a group for the level of each factor."""
        between_levels = [self.parts[0]]
        for field, text in zip(self.fields, self.parts[2::2]):
            if field in values:
                between_levels[-1] += values[field] + text
            else:
                between_levels.append(text)
        regex, *after_levels = map(_literal, between_levels)
        # A level ends where the text after it first fits. Atomic groups rule out slow backtracking.
        for text in after_levels[:-1]:
            regex += f"(?>(.+?){text})"
        if after_levels:
            regex += f"(.+?){after_levels[-1]}"
        return regex

    def match(self, name: str) -> ColumnMeaning | None:
        """Return the category and the levels that a column's name gives."""
        if len(name) > LONGEST_NAME:
            return None
        for form in self.forms:
            found = form.regex.fullmatch(name)
            if found:
                levels = tuple(as_level(level.strip()) for level in found.groups())
                return ColumnMeaning(form.category, levels, form.by_synonym)
        return None

    def name(self, category: int, levels: dict[str, str]) -> str:
        """Return the name of the column for a category at these levels."""
        values = levels | self._spellings(self.categories[category])[0]
        return _FIELD.sub(lambda field: values[field[1]], self.text)


def _literal(text: str) -> str:
    """Return a regular expression for this text, in which spaces and underscores are alike."""
    words = re.split(r"[\s_]+", text)
    return r"[\s_]++".join(map(re.escape, words))
