"""`missing`, `derive` and `where`: what the spec does to a table before it is read as data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.expression import OPERATIONS, Expression, parse
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import MISSING, code_key, identifier_key, quoted
from mfa_cli.data.table import Column, Table, distinct

Value = Column | str | float | Array
"""Text from the file, quoted text, or numbers. A truth value is 0 or 1, and a missing number is NaN."""

CONSTANTS = {"na": np.nan, "true": 1.0, "false": 0.0}


def expressions(options: DataOptions) -> tuple[dict[str, Expression], list[Expression]]:
    """`derive` and `where`, parsed."""
    faults, derived, conditions = Faults(), {}, []
    for name, text in options.derive.items():
        with faults.under("derive", name):
            derived[name] = parse(text, allow_text=True)
    for at, text in enumerate(options.where):
        with faults.under("where", at):
            conditions.append(parse(text, allow_text=True))
    faults.raise_any()
    return derived, conditions


def prepare(table: Table, options: DataOptions) -> Table:
    """Blank the `missing` codes and add the derived columns."""
    table.require(options.missing)
    for name, codes in options.missing.items():
        column = table[name]
        keys = set(map(code_key, codes))
        values = ["" if code_key(text) in keys else text for text in column.values]
        table = table.with_column(replace(column, values=values), table.lookup(name))
    return with_derived(table, expressions(options)[0])


def with_derived(table: Table, derived: Mapping[str, Expression]) -> Table:
    """Add the derived columns in order. Each replaces a column that is spelled the same."""
    for name, expression in derived.items():
        evaluator = _Evaluator(table, ("derive", name))
        column = evaluator.column(evaluator(expression), expression.is_condition)
        at = table.header.index(name) if name in table.header else None
        table = table.with_column(replace(column, name=name), at)
    return table


def holds(table: Table, condition: Expression) -> Array:
    """Return the rows in which a condition is true. It is not true where it is missing."""
    evaluator = _Evaluator(table, ("where", 0))
    return np.asarray(evaluator.numbers(evaluator(condition)) == 1)


def keep_rows(table: Table, conditions: Iterable[tuple[int, Expression]]) -> Table:
    """Keep the rows that meet every condition. Each comes with its place under `where`."""
    for at, condition in conditions:
        table = _filter(table, condition, at)
    return table


def _filter(table: Table, condition: Expression, at: int) -> Table:
    evaluator = _Evaluator(table, ("where", at))
    truth = evaluator.numbers(evaluator(condition))
    unknown = np.isnan(truth)
    keep = truth == 1
    if not (unknown | keep | (truth == 0)).all():
        raise refuse(f"'{condition.text}' is no condition", "Compare it with something.", "where", at)
    if not keep.any():
        remedy = " ".join(evaluator.doubts) or "Check the condition against the values in the file."
        raise refuse(f"no row of {table.file} is left by '{condition.text}'", remedy, "where", at)
    if not keep.all():
        because = f", {unknown.sum():,} of them for a missing value" if unknown.any() else ""
        table.warn(f"`where: {condition.text}` leaves out {(~keep).sum():,} of {len(table):,} rows{because}.")
    return table.take(keep)


class _Evaluator:
    """Evaluates an expression in every row of a table."""

    def __init__(self, table: Table, key: tuple[str, str | int]) -> None:
        self.table, self.key = table, key
        self.doubts: list[str] = []

    def __call__(self, expression: Expression) -> Value:
        table = self.table
        names = [name for name in expression.names if name in table or name.lower() not in CONSTANTS]
        table.require(names, f"Text in `{self.key[0]}` needs quotes.")
        values = {name: table[name] if name in names else CONSTANTS[name.lower()] for name in expression.names}
        operations: dict[str, Callable[..., Any]] = {
            name: partial(self.numeric, operation) for name, operation in OPERATIONS.items()
        }
        operations |= {
            "==": self.equal,
            "!=": lambda a, b: 1 - self.equal(a, b),
            "in": lambda a, *items: reduce(np.maximum, (self.equal(a, item) for item in items)),
            "ifelse": self.ifelse,
        }
        result: Value = expression(values, operations)
        for doubt in self.doubts:
            table.warn(f"in `{self.key[0]}`: {doubt}")
        return result

    def numbers(self, value: Value) -> Array:
        if isinstance(value, str):
            remedy = "Write numbers without quotes, and a column's name bare or between backticks."
            raise refuse(f"the text {quoted(value)} stands where a number is due", remedy, *self.key)
        if isinstance(value, Column):
            return self.table.numbers(value)
        return np.broadcast_to(value, len(self.table))

    def column(self, value: Value, truth: bool = False) -> Column:
        if isinstance(value, Column):
            return value
        if isinstance(value, str):
            return Column("", [value.strip()], np.zeros(len(self.table), int))
        found, codes = np.unique(self.numbers(value), return_inverse=True)

        spell: Callable[[float], str] = (lambda x: str(x > 0).lower()) if truth else _exact
        return Column("", ["" if x != x else spell(x) for x in found.tolist()], codes)

    def numeric(self, operation: Callable[..., Any], *values: Value) -> Array:
        operands = [self.numbers(value) for value in values]
        return np.where(reduce(np.logical_or, map(np.isnan, operands)), np.nan, operation(*operands))

    def equal(self, a: Value, b: Value) -> Array:
        if not isinstance(a, Column | str) or not isinstance(b, Column | str):
            (left, left_missing), (right, right_missing) = self.comparable(a), self.comparable(b)
            return np.where(left_missing | right_missing, np.nan, left == right)
        # Quotes ask for the text as it is written, so that "1.10" picks one participant.
        literal = a if isinstance(a, str) else b if isinstance(b, str) else None
        key = code_key if literal is None else identifier_key
        places: dict[str, int] = {}
        columns = self.column(a), self.column(b)
        left, right = (each.map(lambda text: places.setdefault(key(text), len(places))) for each in columns)
        missing = np.zeros(len(self.table), bool)
        for each in (a, b):
            if isinstance(each, Column):
                missing |= each.among(MISSING)
                if literal is not None and literal.lower() not in MISSING and not (left == right).any():
                    self.doubts.append(f"No row holds {quoted(literal)} in column {quoted(each.name)}.")
        return np.where(missing, np.nan, left == right)

    def comparable(self, value: Value) -> tuple[Array, Array]:
        """Numbers, and where the value is missing. A word is not missing, and equals no number."""
        if isinstance(value, Column | str):
            column = self.column(value)
            return column.numbers, column.among(MISSING)
        return self.numbers(value), np.isnan(self.numbers(value))

    def ifelse(self, condition: Value, yes: Value, no: Value) -> Value:
        """Only the branch that a row takes can make its result missing."""
        truth = self.numbers(condition)
        if not isinstance(yes, Column | str) and not isinstance(no, Column | str):
            return np.where(np.isnan(truth), np.nan, np.where(truth, yes, no))
        first, second = self.column(yes), self.column(no)
        codes = np.where(truth, first.codes, second.codes + len(first.values))
        values = [*first.values, *second.values, ""]
        codes = np.where(np.isnan(truth), len(values) - 1, codes)
        renumbered, rows = distinct(codes)
        return Column(first.name or second.name, [values[code] for code in codes[rows].tolist()], renumbered)


def _exact(value: float) -> str:
    """Never with three decimals, which could be taken for a group of thousands."""
    text = repr(value).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
