"""Count models written as formulas, in the spec or in a model file."""

from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from mfa_cli.core.design import Design
from mfa_cli.core.errors import Faults, refuse
from mfa_cli.core.expression import Expression, parse
from mfa_cli.core.options import Name
from mfa_cli.models.contract import Family
from mfa_cli.models.counts.model_files import parse_model_file
from mfa_cli.models.kinds.counts import CountFamily
from mfa_cli.models.public import ByTree, Parameter, Values
from mfa_cli.models.recipe import ModelOptions, Recipe, read_text

Formulas = Mapping[str, Mapping[str, Expression | None]]
"""Tree to category to its probability. None is what the others leave."""


class Formula(CountFamily):
    """Your own count model, as formulas.

    Write `trees:` (tree, category, formula; `rest` for what the others leave) with `parameters:` and, for
    shared terms, `define:`. Or name a `file:` in .eqn or MPTinR's .model format, whose probabilities default
    to [0, 1].
    """

    def __init__(self, formulas: Formulas, define: Mapping[str, Expression], default: tuple[float, float] | None):
        self.formulas, self.define, self.default = formulas, define, default
        self.trees = {tree: list(categories) for tree, categories in formulas.items()}

    def mentions(self) -> dict[str, tuple[str, ...]]:
        places = [(("define", name), formula) for name, formula in self.define.items()] + [
            (("trees", tree, category), formula)
            for tree, categories in self.formulas.items()
            for category, formula in categories.items()
            if formula
        ]
        return {name: key for key, formula in places for name in formula.names if name not in self.define}

    def defaults(self, design: Design) -> Mapping[str, Parameter]:
        if not self.default:
            return dict.fromkeys(self.mentions(), Parameter())
        formulas = [*self.define.values(), *(each for tree in self.formulas.values() for each in tree.values() if each)]
        others = {name for formula in formulas for name in _no_probabilities(formula, self.define)}
        unbounded = Parameter(about="no probability in the model file")
        return {name: unbounded if name in others else Parameter(self.default) for name in self.mentions()}

    def probabilities(self, p: Values) -> ByTree:
        scope, result = dict(p), {}
        for name, formula in self.define.items():
            scope[name] = formula(scope)
        for tree, categories in self.formulas.items():
            values = [formula(scope) if formula else None for formula in categories.values()]
            result[tree] = [1 - sum(v for v in values if v is not None) if each is None else each for each in values]
        return result


def _no_probabilities(formula: Expression, define: Mapping[str, Expression]) -> Iterator[str]:
    """Yield the names that stand in a function, a divisor or an exponent, as a branch's probability never does."""
    pending = [(formula, False)]
    while pending:
        part, inside = pending.pop()
        operation, value = part.steps[-1]
        if operation == "name" and inside and value in define:
            pending.append((define[value], True))
        elif operation == "name" and inside:
            yield value
        elif operation not in ("name", "number"):
            for place, operand in enumerate(part.operands()):
                plain = operation in ("+", "-", "*", "negate") or (operation in ("/", "^") and place == 0)
                pending.append((operand, inside or not plain))


class FormulaOptions(ModelOptions):
    file: str | None = None
    """A multiTree or TreeBUGS .eqn file, or an MPTinR .model file."""
    trees: dict[Name, dict[Name, Name]] = {}
    define: dict[str, Name] = {}

    def recipe(self, make: Callable[..., Family], folder: Path) -> Recipe:
        if bool(self.file) == bool(self.trees):
            raise refuse("a formula model needs either `trees` or a `file`", "Give one of the two.")
        faults, define = Faults(), {}
        formulas: dict[str, dict[str, Expression | None]] = {}
        if self.file:
            read = parse_model_file(read_text(folder / self.file, "file"), folder / self.file)
            formulas = {tree: dict(categories) for tree, categories in read.items()}
        for tree, categories in self.trees.items():
            if len(categories) < 2 or list(categories.values()).count("rest") > 1:
                faults.add(
                    "a tree needs two categories or more, and one `rest` at most",
                    "Write out the others.",
                    "trees",
                    tree,
                )
            for category, text in categories.items():
                with faults.under("trees", tree, category):
                    formulas.setdefault(tree, {})[category] = None if text == "rest" else parse(text)
        for name, text in self.define.items():
            with faults.under("define", name):
                define[name] = parse(text)
                if name in self.parameters:
                    raise refuse(f"'{name}' is a parameter as well", "Rename one of them.")
        faults.raise_any()
        try:
            order = TopologicalSorter({name: formula.names for name, formula in define.items()}).static_order()
            define = {name: define[name] for name in order if name in define}
        except CycleError as error:
            raise refuse(f"the definitions form a cycle: {' -> '.join(error.args[1])}", "Break it.", "define") from None
        return Recipe(make, (formulas, define, (0.0, 1.0) if self.file else None))
