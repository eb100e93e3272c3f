"""Which column of a wide file holds the count of which category, in which cell."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import isnan

from mfa_cli.core.design import Design, Tree, category_names
from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.data.options import DataOptions
from mfa_cli.data.spelling import Lookup, as_level, code_key, header_key, listed, name_key, number, quoted
from mfa_cli.data.table import Table

_FIELD = re.compile(r"\{\s*([^{}]*?)\s*\}")
_HINT = "Name the columns as the model names its categories, or map them with `columns`."


@dataclass(frozen=True)
class Block:
    """The columns that hold one cell."""

    levels: dict[str, str]
    columns: list[str | None]
    """By category. `None` throughout a tree that the cell lacks."""


def long_names(trees: tuple[Tree, ...]) -> list[str]:
    return [f"{tree.name}_{category}" for tree in trees for category in tree.categories]


class Pattern:
    """Column names such as "{category}_{rate}", where each further field is a factor."""

    def __init__(self, text: str, trees: tuple[Tree, ...], taken: Sequence[str]) -> None:
        self.text, self.parts = text, _FIELD.split(text.strip())
        fields = self.parts[1::2]
        self.factors = [name for name in fields if name not in ("tree", "category")]
        if "category" not in fields:
            remedy = 'Write a pattern such as "{category}_{rate}", or a list of columns.'
            raise refuse(f"the pattern '{text}' lacks {{category}}", remedy, "columns")
        if not all(fields) or len({*fields, *taken}) < len(fields) + len(set(taken)):
            remedy = "Give each field a name that no other field and none of `factors` has."
            raise refuse(f"a field of the pattern '{text}' has no name of its own", remedy, "columns")
        pairs = [(tree.name, category) for tree in trees for category in tree.categories]
        if "tree" not in fields:
            pairs = [("", name) for name in category_names(trees)]
        self.fixed = [{"tree": tree, "category": category} for tree, category in pairs]
        forms = [*enumerate(self.fixed)]
        if "tree" not in fields:
            forms += [(k, {"category": name}) for k, name in enumerate(long_names(trees))]
        self.forms = [(k, re.compile(self._regex(names), flags)) for k, names in forms for flags in (0, re.I)]
        # The longest name goes first, so that `old_sure_10` is not category `old` at level `sure_10`.
        self.forms.sort(key=lambda form: (-len(form[1].pattern), form[1].flags))

    def _regex(self, names: dict[str, str]) -> str:
        runs = [""]
        for at, part in enumerate(self.parts):
            if at % 2 and part not in names:
                runs.append("")
            else:
                runs[-1] += names[part] if at % 2 else part
        first, *later = (r"[\s_]++".join(map(re.escape, re.split(r"[\s_]+", run))) for run in runs)
        # A level ends where the text after it first fits. Atomic groups rule out slow backtracking.
        return first + "".join([*(f"(?>(.+?){run})" for run in later[:-1]), *(f"(.+?){run}" for run in later[-1:])])

    def match(self, name: str) -> tuple[int, tuple[str, ...]] | None:
        """The category and the levels that a column's name gives."""
        for category, form in self.forms if len(name) <= 200 else ():
            if found := form.fullmatch(name):
                return category, tuple(as_level(level.strip()) for level in found.groups())
        return None

    def name(self, category: int, levels: dict[str, str]) -> str:
        return _FIELD.sub(lambda field: (levels | self.fixed[category])[field[1]], self.text)


def expected_columns(options: DataOptions, design: Design) -> list[str]:
    """Names that the columns of counts may have, unless a pattern gives them."""
    if isinstance(options.columns, list):
        return options.columns
    if isinstance(options.columns, str):
        return []
    mapped = options.columns.values() if isinstance(options.columns, dict) else ()
    return [*mapped, *category_names(design.trees), *long_names(design.trees)]


def find_blocks(table: Table, options: DataOptions, design: Design) -> list[Block]:
    if isinstance(options.columns, str):
        blocks = _by_pattern(table, Pattern(options.columns, design.trees, options.factors), options, design)
    elif isinstance(options.columns, list):
        blocks = blocks_by_position(options.columns, options.factors, design, design.trees)
    else:
        blocks = [_by_name(table, options.columns or {}, design.trees)]
    names = [name for block in blocks for name in block.columns if name is not None]
    used = set(map(table.lookup, [*options.participant, *options.factors]))
    if not options.columns and not any(name in table for name in names):
        _offer_positions(table, names, used)
    table.require(names, "" if options.columns else _HINT)
    for name in names:
        if table.lookup(name) in used:
            remedy = "Give each category a column of its own."
            raise refuse(f"column {quoted(table[name].name)} is used twice", remedy, "columns")
        used.add(table.lookup(name))
    if not options.columns:
        _refuse_further_ratings(table, design.trees, used)
    return blocks


def _offer_positions(table: Table, categories: Sequence[str], used: Collection[int | None]) -> None:
    """Stop with the line to paste, if the file has just as many unused columns as there are categories."""
    spare = [name for at, name in enumerate(table.header) if name and at not in used]
    if len(spare) != len(categories) or not all(isnan(number(name)) for name in spare):
        return
    cause = f"no column of the header on line {table.header_line} of {table.file} is named as a category of the models"
    remedy = (
        f"If they hold the categories {listed(categories, 30)} in that order, add to `data`:\n"
        f"    columns: {json.dumps(spare, ensure_ascii=False)}\n"
        "  If that line is a title, remove it."
    )
    raise refuse(cause, remedy, "file")


def _refuse_further_ratings(table: Table, trees: tuple[Tree, ...], used: Collection[int | None]) -> None:
    """A column `old_7` beside the categories `old_1` to `old_6` holds trials that would be lost in silence."""

    def stem(name: str) -> str:
        return key.rstrip("0123456789") if (key := header_key(name))[-1:].isdigit() else ""

    stems = {stem(name) for name in category_names(trees)} - {""}
    if extra := [name for at, name in enumerate(table.header) if at not in used and stem(name) in stems]:
        remedy = "Set `ratings` to the points of the scale, or list the columns to use under `columns`."
        raise refuse(f"the models have no category for {listed(extra)} of {table.file}", remedy, "file")


def _by_name(table: Table, mapping: dict[str, str], trees: tuple[Tree, ...]) -> Block:
    short, long = category_names(trees), long_names(trees)
    columns: list[str | None] = [b if a not in table and b in table else a for a, b in zip(short, long)]
    faults, lookup = Faults(), Lookup([*short, *long], header_key)
    for category, column in mapping.items():
        if len(places := {at % len(short) for at in lookup.all(category)}) == 1:
            columns[places.pop()] = column
        else:
            faults.add(f"the models have no category '{category}'", nearest(category, short), "columns", category)
    faults.raise_any()
    return Block({}, columns)


def blocks_by_position(names: list[str], taken: list[str], design: Design, trees: tuple[Tree, ...]) -> list[Block]:
    """Cell by cell, over the design's factors that no column of the file gives."""
    categories = category_names(trees)
    size = len(categories)
    if len(names) == size:
        return [Block({}, [*names])]
    spread = [at for at, factor in enumerate(design.factors) if name_key(factor) not in map(name_key, taken)]
    cells = dict.fromkeys(tuple((design.factors[at], cell[at]) for at in spread) for cell in design.cells)
    if len(names) != size * len(cells):
        each = f", or {size * len(cells)} for the design's {len(cells)} cells" if spread else ""
        cause = f"{len(names)} columns are listed, but the models need {size}{each}"
        raise refuse(cause, f"List them in this order: {listed(categories, 30)}.", "columns")
    return [Block(dict(cell), [*names[c * size : (c + 1) * size]]) for c, cell in enumerate(cells)]


def _by_pattern(table: Table, pattern: Pattern, options: DataOptions, design: Design) -> list[Block]:
    blocks: dict[tuple[str, ...], Block] = {}
    size = len(pattern.fixed)
    taken = set(map(table.lookup, [*options.participant, *options.factors]))
    for at, name in enumerate(table.header):
        if at in taken or not (found := pattern.match(name)):
            continue
        category, levels = found
        new = Block(dict(zip(pattern.factors, levels)), [None] * size)
        columns = blocks.setdefault(tuple(map(code_key, levels)), new).columns
        if (other := columns[category]) is not None:
            cause = f"columns {listed([other, name])} of {table.file} are the same category and cell"
            raise refuse(cause, "Rename or remove one of them.", "columns")
        columns[category] = name
    if not blocks:
        example = pattern.name(0, dict.fromkeys(pattern.factors, "1"))
        remedy = f"It stands for names such as {quoted(example)}. The file has {listed(table.header, 20)}."
        raise refuse(f"no column of {table.file} fits the pattern '{pattern.text}'", remedy, "columns")
    # A cell may lack a whole tree that another cell has. Any other gap is named, to be found missing.
    for part in design.tree_slices:
        having = [block for block in blocks.values() if any(block.columns[part])]
        for block in having or blocks.values():
            for category in range(part.start, part.stop):
                block.columns[category] = block.columns[category] or pattern.name(category, block.levels)
    return list(blocks.values())
