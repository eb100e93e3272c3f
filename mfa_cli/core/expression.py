"""The expression language of formulas, ties, constraints, transforms and data filters.

Text is parsed into a list of allowed operations on arrays. It is never run as Python.
"""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from mfa_cli.core.errors import InputError, nearest, refuse

MAX_LENGTH = 50_000
MAX_DEPTH = 50


def _pnorm(q: Any, mean: Any = None, sd: Any = 1.0) -> Any:
    return special.ndtr(q if mean is None else np.divide(q - mean, sd))


FUNCTIONS: dict[str, tuple[Callable[..., Any], int, int]] = {
    # name: (function, fewest arguments, most arguments)
    "exp": (np.exp, 1, 1),
    "log": (np.log, 1, 1),
    "sqrt": (np.sqrt, 1, 1),
    "abs": (np.abs, 1, 1),
    "sign": (np.sign, 1, 1),
    "pnorm": (_pnorm, 1, 3),
    "qnorm": (lambda p, mean=0.0, sd=1.0: mean + sd * special.ndtri(p), 1, 3),
    "dnorm": (lambda x, mean=0.0, sd=1.0: np.exp(-(np.divide(x - mean, sd) ** 2) / 2) / sd / 2.5066282746310002, 1, 3),
    "probit": (special.ndtri, 1, 1),
    "logit": (special.logit, 1, 1),
    "qlogis": (special.logit, 1, 1),
    "logistic": (special.expit, 1, 1),
    "plogis": (special.expit, 1, 1),
    "min": (lambda *values: reduce(np.minimum, values), 2, 20),
    "max": (lambda *values: reduce(np.maximum, values), 2, 20),
    "ifelse": (np.where, 3, 3),
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": lambda a, b: np.add(a, b, dtype=float),
    "-": lambda a, b: np.subtract(a, b, dtype=float),
    "*": lambda a, b: np.multiply(a, b, dtype=float),
    "/": np.divide,
    "^": lambda a, b: np.power(a, b, dtype=float),
    "negate": lambda a: np.negative(a, dtype=float),
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "in": lambda a, *items: reduce(np.logical_or, (a == item for item in items)),
    **COMPARISONS,
    **{name: function for name, (function, _, _) in FUNCTIONS.items()},
}
_BINDING = {"or": 1, "and": 2, **dict.fromkeys([*COMPARISONS, "in"], 4), "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_SPELLINGS = {"**": "^", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "\u2212": "-"}
_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<symbol>\*\*|[<>=!]=|&&|\|\||[-+*/^<>()\[\],&|!\u2212]|(?:and|or|not|in)(?![\w.]))
    |(?P<name>[^\W\d][\w.]*|`[^`]+`)|(?P<text>"[^"]*"|'[^']*')|(?P<other>\S))""",
    re.VERBOSE,
)

Step = tuple[str, Any]
"""("number", 0.5), ("text", "old"), ("name", "g.10"), or an operation and its number of arguments."""


@dataclass(frozen=True)
class Expression:
    text: str
    steps: tuple[Step, ...]
    """In postfix order, so that a long sum needs no recursion."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(value for kind, value in self.steps if kind == "name"))

    def __call__(self, values: Mapping[str, Any], operations: Mapping[str, Callable[..., Any]] = OPERATIONS) -> Any:
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for kind, value in self.steps:
                if kind == "name":
                    stack.append(values[value])
                elif kind in ("number", "text"):
                    stack.append(value)
                else:
                    stack[-value:] = [operations[kind](*stack[-value:])]
        return stack[0]

    def operands(self) -> list["Expression"]:
        """The arguments of the outermost operation."""
        starts: list[int] = []
        for at, (kind, value) in enumerate(self.steps[:-1]):
            if kind in ("name", "number", "text"):
                starts.append(at)
            else:
                del starts[len(starts) - value + 1 :]
        return [Expression(self.text, self.steps[a:b]) for a, b in zip(starts, [*starts[1:], -1])]

    def margin(self, values: Mapping[str, Any]) -> Any:
        """A condition as a number: positive where it holds, and 0 on its edge."""
        kind, parts = self.steps[-1][0], self.operands()
        if kind in ("<", "<=", ">", ">="):
            return np.subtract(parts[0](values), parts[1](values), dtype=float) * (1 if ">" in kind else -1)
        if combine := {"and": np.minimum, "or": np.maximum, "not": np.negative}.get(kind):
            return combine(*(part.margin(values) for part in parts))
        return np.where(self(values), 1.0, -1.0)

    def conjuncts(self) -> list["Expression"]:
        """The conditions that must all hold: `a < b < c` has two."""
        found, pending = [], [self]
        while pending:
            part = pending.pop()
            if part.steps[-1][0] == "and":
                pending += reversed(part.operands())
            else:
                found.append(part)
        return found

    @property
    def is_condition(self) -> bool:
        return self.steps[-1][0] in (*COMPARISONS, "and", "or", "not", "in")


def parse(text: str, allow_text: bool = False) -> Expression:
    """Raises InputError. Quoted text is for data filters only."""
    if len(text) > MAX_LENGTH:
        raise refuse(f"the expression is longer than {MAX_LENGTH:,} characters", "Split it up with `define`.")
    parser = _Parser(text, allow_text)
    parser.expression(0, 0)
    parser.expect("")
    return Expression(text, tuple(parser.steps))


class _Parser:
    """Precedence climbing."""

    def __init__(self, text: str, allow_text: bool) -> None:
        self.text, self.allow_text, self.at = text, allow_text, 0
        self.steps: list[Step] = []
        self.tokens = [
            (str(match.lastgroup), _SPELLINGS.get(word := match[0].lstrip(), word), match.end() - len(word))
            for match in _TOKEN.finditer(text.rstrip())
        ] + [("symbol", "", len(text))]

    def error(self, cause: str, remedy: str) -> InputError:
        column = self.tokens[self.at][2]
        return refuse(f"{cause} at character {column + 1} of '{self.text[:80]}'", remedy)

    def unexpected(self, wanted: str) -> InputError:
        word = self.tokens[self.at][1]
        remedy = "Compare with '=='." if word == "=" else f"Expected {wanted}."
        return self.error(f"unexpected '{word[:20]}'" if word else "unexpected end", remedy)

    def take(self, symbol: str) -> bool:
        found = self.tokens[self.at][:2] == ("symbol", symbol)
        self.at += found
        return found

    def expect(self, symbol: str) -> None:
        if not self.take(symbol):
            raise self.unexpected(f"'{symbol}'" if symbol else "an operator such as + - * / ^")

    def items(self, closing: str, depth: int) -> int:
        count = 0
        while not count or self.take(","):
            self.expression(0, depth + 1)
            count += 1
        self.expect(closing)
        return count

    def expression(self, binding: int, depth: int) -> None:
        if depth > MAX_DEPTH or len(self.steps) > MAX_LENGTH:
            raise self.error(f"nested more than {MAX_DEPTH} deep", "Split the expression up with `define`.")
        self.operand(depth)
        middle: list[Step] = []
        while _BINDING.get(symbol := self.tokens[self.at][1], 0) > binding:
            self.at += 1
            if symbol == "in":
                self.expect("[")
                self.steps.append(("in", 1 + self.items("]", depth)))
                continue
            chained = middle if symbol in COMPARISONS else []  # a < b < c is a < b and b < c
            self.steps += chained
            right = len(self.steps)
            self.expression(_BINDING[symbol] - (symbol == "^"), depth + 1)
            middle = self.steps[right:] if symbol in COMPARISONS else []
            self.steps += [(symbol, 2), ("and", 2)] if chained else [(symbol, 2)]

    def operand(self, depth: int) -> None:
        kind, word, _ = self.tokens[self.at]
        if self.take("("):
            self.expression(0, depth + 1)
            self.expect(")")
        elif self.take("+"):
            self.expression(7, depth + 1)
        elif self.take("-") or self.take("not"):
            self.expression(7 if word == "-" else 3, depth + 1)
            self.steps.append(("negate" if word == "-" else "not", 1))
        elif kind == "name" and self.tokens[self.at + 1][1] == "(":
            if word not in FUNCTIONS:
                raise self.error(f"unknown function '{word[:40]}'", nearest(word, FUNCTIONS))
            self.at += 2
            count, (_, fewest, most) = self.items(")", depth), FUNCTIONS[word]
            if not fewest <= count <= most:
                wanted = fewest if fewest == most else f"{fewest} to {most}"
                raise self.error(f"{word} has {count} arguments", f"It takes {wanted}.")
            self.steps.append((word, count))
        elif kind in ("number", "name") or (kind == "text" and self.allow_text):
            self.at += 1
            self.steps.append((kind, float(word) if kind == "number" else word[1:-1] if word[0] in "`'\"" else word))
        else:
            raise self.unexpected("a number, a name or '('")
