"""This module reads the model files of other programs: .eqn (multiTree, TreeBUGS, HMMTree) and MPTinR's .model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import isclose
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfa_cli.core.errors import Fault, Faults, InputError
from mfa_cli.core.expression import Expression, parse
from mfa_cli.models.counts.model_lines import Line, parses, read_lines
from mfa_cli.models.counts.restrictions import Restrictions, is_restriction, parse_restrictions

MAX_FAULTS = 10
EQN_FIELDS = 3
"""A line of an .eqn file has a tree, a category and a formula."""
ARBITRARY_VALUES = (0.3, 0.7)
"""Parameters take values in this range to test a sum. No product of a few of them is near 0."""
LONGEST_NUMBER = 9
"""A name with more digits is not sorted as a number."""

_LAYOUT = "Write a tree, a category and a formula, or a restriction such as `Dn = Do`."


class ModelFile(NamedTuple):
    trees: dict[str, dict[str, Expression]]
    """Each category of each tree has its probability."""
    restrictions: Restrictions


@dataclass(frozen=True)
class _Branch:
    line: Line
    tree: str
    category: str
    formula: str


def read_model_file(path: Path, restrictions_path: Path | None, define: Mapping[str, Expression]) -> ModelFile:
    """Read a model and its restrictions, which may also name the parameters of the spec's `define`."""
    lines = read_lines(path, "file")
    restricting = {line.number: line for line in lines if is_restriction(line)}
    lines = [line for line in lines if line.number not in restricting]
    filled = [line for line in lines if line.text]
    if len(filled) < 2:
        raise InputError(Fault("the model file has too few formulas", "It needs two or more.", file=str(path)))
    if _is_eqn(path, filled[-1]):
        restricting.pop(1, None)  # MPTinR takes the first line for a title, whatever it says.
        trees = _trees(_eqn_branches(filled))
    else:
        trees = _trees(_model_branches(lines))

    restrictions = list(restricting.values())
    if restrictions_path:
        restrictions += [line for line in read_lines(restrictions_path, "restrictions") if line.text]
    formulas = [*define.values(), *(formula for tree in trees.values() for formula in tree.values())]
    parameters = dict.fromkeys(name for formula in formulas for name in formula.names if name not in define)
    return ModelFile(trees, parse_restrictions(restrictions, parameters))


def _is_eqn(path: Path, last: Line) -> bool:
    """The suffix tells the format, or else the last line does: in a .model file, it is one formula."""
    suffix = path.suffix.lower()
    return suffix == ".eqn" or (suffix != ".model" and not parses(last.text))


def _eqn_branches(lines: Sequence[Line]) -> list[_Branch]:
    first, *others = map(_eqn_branch, lines)
    return others if _is_eqn_title(first, others) else [first, *others]


def _eqn_branch(line: Line) -> _Branch:
    """Fields that the line lacks are empty."""
    fields = line.text.split(maxsplit=EQN_FIELDS - 1)
    fields += [""] * (EQN_FIELDS - len(fields))
    return _Branch(line, *fields)


def _is_eqn_title(first: _Branch, others: Sequence[_Branch]) -> bool:
    """A title may start with the name of a tree, but then that tree is complete without it."""
    rest_of_tree = [branch.formula for branch in others if branch.tree == first.tree]
    if not first.formula or not rest_of_tree:
        return True
    return _sum_to_one(rest_of_tree) and not _sum_to_one([first.formula, *rest_of_tree])


def _model_branches(lines: Sequence[Line]) -> list[_Branch]:
    """Blank lines part the trees. They and their categories are numbered, as in MPTinR."""
    runs = groupby(lines, lambda line: bool(line.text or line.has_comment))
    paragraphs = [list(run) for is_written, run in runs if is_written]
    first = next(paragraph for paragraph in paragraphs if any(line.text for line in paragraph))
    formulas = [line for line in first if line.text]
    if len(formulas) == 1 or _is_model_title(formulas[0].text):
        first.remove(formulas[0])
    trees = [tree for paragraph in paragraphs for tree in _parted_by_comments(paragraph)]
    branches: list[_Branch] = []
    for number, tree in enumerate(trees, 1):
        for line in tree:
            branches.append(_Branch(line, str(number), str(len(branches) + 1), line.text))
    return branches


def _is_model_title(text: str) -> bool:
    """A title is a count or is made of words. With a `*`, the line is a formula that has a fault."""
    is_count = text.isdecimal() and text not in ("0", "1")
    return is_count or not (parses(text) or "*" in text)


def _parted_by_comments(paragraph: Sequence[Line]) -> list[list[Line]]:
    """MPTinR ends a tree at any comment line. Here it ends only a complete tree, so that a tree may hold comments."""
    is_one_tree = _sum_to_one([line.text for line in paragraph if line.text])
    trees: list[list[Line]] = [[]]
    for line in paragraph:
        if line.text:
            trees[-1].append(line)
        elif not is_one_tree and _sum_to_one([each.text for each in trees[-1]]):
            trees.append([])
    return [tree for tree in trees if tree]


def _sum_to_one(texts: Sequence[str]) -> bool:
    """Say whether these are formulas that sum to 1 at arbitrary values of their parameters."""
    if not all(map(parses, texts)):
        return False
    formulas = [parse(text) for text in texts]
    names = dict.fromkeys(name for formula in formulas for name in formula.names)
    values = dict(zip(names, np.random.default_rng(0).uniform(*ARBITRARY_VALUES, len(names))))
    return isclose(sum(float(formula(values)) for formula in formulas), 1)


def _trees(branches: Sequence[_Branch]) -> dict[str, dict[str, Expression]]:
    """Add up the branches of each category."""
    terms: dict[str, dict[str, list[Expression]]] = {}
    faults = Faults()
    for branch in branches:
        with faults.under():
            if not branch.formula:
                raise branch.line.error("the line has too few fields", _LAYOUT)
            formula = branch.line.formula(branch.formula)
            terms.setdefault(branch.tree, {}).setdefault(branch.category, []).append(formula)
    del faults.found[MAX_FAULTS:]
    faults.raise_any()
    for branch in branches:
        if len(terms[branch.tree]) == 1:
            cause = f"the line is read as the tree '{branch.tree}', which has only one category"
            raise branch.line.error(cause, "Add the tree's other categories, or begin the line with # if it is a note.")
    return {tree: {name: _sum(terms[tree][name]) for name in _in_order(terms[tree])} for tree in _in_order(terms)}


def _in_order(names: Collection[str]) -> list[str]:
    """Sort names that are all numbers. Others keep the order of the file."""
    if all(name.isdecimal() and len(name) <= LONGEST_NUMBER for name in names):
        return sorted(names, key=int)
    return list(names)


def _sum(terms: Sequence[Expression]) -> Expression:
    steps = list(terms[0].steps)
    for term in terms[1:]:
        steps += [*term.steps, ("+", 2)]
    return Expression(" + ".join(term.text for term in terms), tuple(steps))
