"""The model files of other programs: .eqn (multiTree, TreeBUGS, HMMTree) and MPTinR's .model."""

from dataclasses import replace
from pathlib import Path

from mfa_cli.core.errors import Fault, InputError
from mfa_cli.core.expression import Expression, parse

MAX_LINES = 10_000
Trees = dict[str, dict[str, Expression]]


def parse_model_file(text: str, path: Path) -> Trees:
    """Tree to category to formula. Raises InputError with the file's lines."""
    # A line that holds only a comment is no blank line, so it does not end a tree.
    lines = [
        (number, line.split("#")[0].strip())
        for number, line in enumerate(text.splitlines(), 1)
        if not line.lstrip().startswith("#")
    ]
    filled = [(number, line) for number, line in lines if line]
    if not 2 <= len(filled) <= MAX_LINES:
        cause = f"the model file has {len(filled):,} lines of formulas"
        raise InputError(Fault(cause, f"It needs 2 to {MAX_LINES:,}.", file=str(path)))
    is_eqn = {".eqn": True, ".model": False}.get(path.suffix.lower(), not _parses(filled[-1][1]))
    branches = _eqn(filled) if is_eqn else _model(lines, filled[0])
    trees: dict[str, dict[str, list[Expression]]] = {}
    faults = []
    for number, fields in branches:
        try:
            if len(fields) < 3:
                raise InputError(Fault("the line has too few fields", "Write a tree, a category and a formula."))
            trees.setdefault(fields[0], {}).setdefault(fields[1], []).append(parse(fields[2]))
        except InputError as error:
            faults += [replace(fault, file=str(path), line=number) for fault in error.faults]
    if faults:
        raise InputError(*faults[:10])
    return {tree: {name: _sum(trees[tree][name]) for name in _in_order(trees[tree])} for tree in _in_order(trees)}


def _eqn(filled: list[tuple[int, str]]) -> list[tuple[int, list[str]]]:
    rows = [(number, line.split(None, 2)) for number, line in filled]
    # A title or a count comes first, and names no tree: a real tree has more than one branch.
    first = rows[0][1]
    return rows[len(first) < 3 or all(fields[0] != first[0] for _, fields in rows[1:]) :]


def _model(lines: list[tuple[int, str]], first: tuple[int, str]) -> list[tuple[int, list[str]]]:
    """Trees are parted by blank lines. They and their categories are numbered, as in MPTinR."""
    alone = not dict(lines).get(first[0] + 1, "#")
    titled = alone or (first[1].isdecimal() and first[1] not in "01") or not (_parses(first[1]) or "*" in first[1])
    rows: list[tuple[int, list[str]]] = []
    tree, after_blank = 0, True
    for number, line in lines:
        if line and not (titled and number == first[0]):
            tree += after_blank
            rows.append((number, [str(tree), str(len(rows) + 1), line]))
        after_blank = not line or not rows
    return rows


def _parses(text: str) -> bool:
    try:
        return bool(parse(text))
    except InputError:
        return False


def _in_order(names: dict) -> list[str]:
    return sorted(names, key=int) if all(name.isdecimal() and len(name) < 10 for name in names) else list(names)


def _sum(branches: list[Expression]) -> Expression:
    steps = [*branches[0].steps, *(step for branch in branches[1:] for step in (*branch.steps, ("+", 2)))]
    return Expression(" + ".join(branch.text for branch in branches), tuple(steps))
