"""This module reads restrictions as MPTinR writes them: `Dn = Do`, `g = 0.5`, `a = b = c` and `g1 < g2 < g3`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from math import isfinite

from mfa_cli.core.errors import Faults, nearest
from mfa_cli.core.expression import parse
from mfa_cli.models.counts.model_lines import Line, parses

_SIGN = re.compile(r"([<>]=?|==?)")
_EXAMPLES = "Write one to a line, such as `Dn = Do`, `g = 0.5` or `g1 < g2`."


@dataclass(frozen=True)
class Restrictions:
    values: dict[str, float | str]
    """Each restricted parameter is fixed at a number, or tied to others by an expression."""
    inequalities: list[str]

    def without_order_among(self, names: set[str]) -> "Restrictions":
        """Drop the inequalities that concern only these parameters."""
        kept = [text for text in self.inequalities if not set(parse(text).names) <= names]
        return replace(self, inequalities=kept)


def is_restriction(line: Line) -> bool:
    terms = _SIGN.split(line.text)[::2]
    return len(terms) > 1 and all(map(parses, terms))


def parse_restrictions(lines: Sequence[Line], parameters: Collection[str]) -> Restrictions:
    """Raise InputError, with file and line, for each line that is no restriction of these parameters."""
    restrictions = Restrictions({}, [])
    faults = Faults()
    for line in lines:
        with faults.under():
            _add(restrictions, line, parameters)
    faults.raise_any()
    return restrictions


def _add(restrictions: Restrictions, line: Line, parameters: Collection[str]) -> None:
    if not is_restriction(line):
        raise line.error("the line is no restriction", _EXAMPLES)
    parts = [part.strip() for part in _SIGN.split(line.text)]
    terms = parts[::2]
    signs = parts[1::2]
    names = [name for term in terms for name in parse(term).names]
    if not names:
        raise line.error("the restriction names no parameter", _EXAMPLES)
    for name in names:
        if name not in parameters:
            raise line.error(f"the model has no parameter '{name}'", nearest(name, parameters))
    equates = [sign in ("=", "==") for sign in signs]
    if all(equates):
        _equate(restrictions.values, line, terms, parameters)
    elif any(equates):
        raise line.error("the line has both an equality and an inequality", _EXAMPLES)
    else:
        restrictions.inequalities.extend(
            f"{left} {sign} {right}" for (left, right), sign in zip(pairwise(terms), signs)
        )


def _equate(values: dict[str, float | str], line: Line, terms: list[str], parameters: Collection[str]) -> None:
    """Give each parameter the value of the last term."""
    *names, last = terms
    expression = parse(last)
    value = last if expression.names else float(expression({}))
    if isinstance(value, float) and not isfinite(value):
        raise line.error(f"'{last}' is no finite number", _EXAMPLES)
    for name in names:
        if name not in parameters:
            raise line.error(f"'{name}' is no parameter", "Write the parameters first, and their value last.")
        if values.setdefault(name, value) != value:
            raise line.error(f"'{name}' is restricted twice", "Join the restrictions in one line, as in `a = b = 0.5`.")
    ties = {name: parse(tie).names for name, tie in values.items() if isinstance(tie, str)}
    try:
        TopologicalSorter(ties).prepare()
    except CycleError as error:
        for name in names:
            values.pop(name, None)  # Later lines are not to blame.
        raise line.error(f"the restrictions form a cycle: {' = '.join(error.args[1])}", "Remove one.") from None
