"""This module finds the category of each row in a long or trial-level file of counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Tree, category_names
from mfa_cli.core.errors import Faults, InputError, nearest
from mfa_cli.data.categories import ANSWERS, YES, Category, CategoryLookup, categories_of, other_names, own_names
from mfa_cli.data.options import CodedColumn
from mfa_cli.data.spelling import NO_RESPONSE, NOT_FOUND, Lookup, as_yaml, code_key, is_number, listed, number, quoted
from mfa_cli.data.table import MAX_FAULTS, DataTable, TextColumn, advise_missing, distinct
from mfa_cli.models.kinds.alignment import standard_name

BINARY = ["0", "1"]
CORRECT = ("hit", "correct_rejection")


def row_categories(table: DataTable, tree: CodedColumn | None, response: CodedColumn, trees: tuple[Tree, ...]) -> Array:
    """Return each row's place among the categories of all trees, or NOT_FOUND where the response is missing."""
    responses = table[response.column]
    lookup = _response_lookup(response, categories_of(trees))
    tree_of_row = np.full(len(table), NOT_FOUND)
    if tree:
        tree_of_row = _row_trees(table, tree, trees)
        _offer_codes(table, tree, tree_of_row, response, lookup, trees)
        _refuse_unknown_trees(table, table[tree.column], tree_of_row, responses, trees)

    pairs = distinct(tree_of_row * len(responses.values) + responses.codes)
    fitting = [lookup.all(responses[row], tree_of_row[row]) for row in pairs.first_row]
    fits = np.array([len(each) for each in fitting])[pairs.of_row]
    faults = Faults()
    with faults.under():
        remedy = (
            f"Name the column of item types with `tree`, or write the categories as {listed(category_names(trees))}."
        )
        table.refuse(responses, fits > 1, "more than one category has this name", remedy)
    unknown = (fits == 0) & ~responses.among(NO_RESPONSE)
    for at in np.unique(tree_of_row[unknown])[:MAX_FAULTS]:
        with faults.under():
            _refuse_unknown_responses(table, responses, unknown & (tree_of_row == at), trees, at)
    faults.raise_any()
    category = np.array([min(each, default=NOT_FOUND) for each in fitting])[pairs.of_row]
    if not response.codes:
        _warn_of_short_scale(table, responses, lookup.categories)
    return category


def _response_lookup(response: CodedColumn, categories: Sequence[Category]) -> CategoryLookup:
    """Return a lookup in which the spec's codes replace the names of their categories."""
    by_name = CategoryLookup(categories, [own_names, other_names])
    stated: dict[Category, list[str]] = {}
    faults = Faults()
    for name, codes in response.codes.items():
        places = by_name.all(name)
        if not places:
            remedy = nearest(name, [each.unique_name for each in categories])
            faults.add(f"the models have no category '{name}'", remedy, "response", "codes", name)
        for at in places:
            stated.setdefault(categories[at], []).extend(codes)
    owners: dict[tuple[int, str], Category] = {}
    for category, codes in stated.items():
        for code in codes:
            owner = owners.setdefault((category.tree, code), category)
            if owner != category:
                cause = f"the code '{code}' stands for both '{owner.name}' and '{category.name}' of one tree"
                faults.add(cause, "Keep it in one.", "response", "codes")
    faults.raise_any()
    namings = [
        lambda each: stated.get(each, []),
        lambda each: [] if each in stated else own_names(each),
        lambda each: [] if each in stated else [*each.other_names, *each.answers],
    ]
    return CategoryLookup(categories, namings)


def _row_trees(table: DataTable, tree: CodedColumn, trees: tuple[Tree, ...]) -> Array:
    """Return the place of each row's tree, or NOT_FOUND."""
    names = [each.name for each in trees]
    by_name = Lookup(names)
    by_synonym = Lookup(names, lambda text: standard_name(code_key(text)))

    def named(text: str) -> int:
        return by_name(text) if by_name.all(text) else by_synonym(text)

    stated: dict[str, int] = {}
    faults = Faults()
    for name, codes in tree.codes.items():
        if named(name) == NOT_FOUND:
            faults.add(f"the models have no tree '{name}'", nearest(name, names), "tree", "codes", name)
        for code in codes:
            if stated.setdefault(code_key(code), named(name)) != named(name):
                faults.add(f"the code '{code}' stands for two trees", "Keep it in one.", "tree", "codes", name)
    faults.raise_any()
    return table[tree.column].map(lambda text: stated.get(code_key(text), named(text)))


def _refuse_unknown_trees(
    table: DataTable, column: TextColumn, tree_of_row: Array, responses: TextColumn, trees: tuple[Tree, ...]
) -> None:
    names = [each.name for each in trees]
    is_empty = responses.among(NO_RESPONSE) & column.among(NO_RESPONSE)

    def remedy(text: str) -> str:
        return f"{nearest(text, names)} Or map it: `{_line('tree', column, {names[0]: text})}`."

    table.refuse(column, (tree_of_row == NOT_FOUND) & ~is_empty, "the models have no such tree", remedy)


def _refuse_unknown_responses(
    table: DataTable, column: TextColumn, rows: Array, trees: tuple[Tree, ...], tree: int
) -> None:
    if tree == NOT_FOUND:
        cause = f"the models have no such category, only {listed(category_names(trees), 20)}"
    else:
        cause = f"tree '{trees[tree].name}' has no such category, only {listed(trees[tree].categories, 20)}"
    mapping = f"`response: {{column: {as_yaml(column.name)}, codes: {{<category>: <code>, ...}}}}`"
    table.refuse(column, rows, cause, lambda text: f"Correct it, or map it: {mapping}. {advise_missing(column, text)}")


def _warn_of_short_scale(table: DataTable, responses: TextColumn, categories: Sequence[Category]) -> None:
    """A scale that ends below the models' own may have fewer points than they assume."""
    points = [int(each.rating) for each in categories if each.rating]
    given = [number(text) for text in responses.values if is_number(text)]
    if points and given and max(given) < max(points):
        cause = f"no rating is above {max(given):g}, but the models have {max(points)}"
        table.warn(f"{cause}. If the scale is shorter, set `ratings`.")


def _offer_codes(
    table: DataTable,
    tree: CodedColumn,
    tree_of_row: Array,
    response: CodedColumn,
    lookup: CategoryLookup,
    trees: tuple[Tree, ...],
) -> None:
    """Stop with the lines to paste, where a column has one number for each tree, or for each category of a tree."""
    items = table[tree.column]
    responses = table[response.column]
    unclear = []
    tree_lines = []
    item_codes = _numeric_codes(items)
    if not tree.codes and len(item_codes) == len(trees) and (tree_of_row[~items.among(NO_RESPONSE)] == NOT_FOUND).any():
        unclear.append(items)
        tree_lines.append(_line("tree", items, _tree_codes(trees, item_codes)))

    readings: dict[str, list[str]] = {"If the codes mean this": []}
    codes = _numeric_codes(responses)
    has_one_each = all(len(each.categories) == len(codes) for each in trees)
    if not response.codes and has_one_each and not all(map(lookup.all, codes)):
        unclear.append(responses)
        offered = _response_codes(lookup.categories, codes)
        readings = {meaning: [_line("response", responses, mapping)] for meaning, mapping in offered.items()}
    if not unclear:
        return
    lines = []
    for meaning, response_lines in readings.items():
        lines.append(f"{meaning}, write under `data`:")
        lines += [f"  {line}" for line in tree_lines + response_lines]
    lines.append("Swap any codes that mean the opposite.")
    raise _unclear_codes(table, unclear, "\n  ".join(lines))


def _unclear_codes(table: DataTable, columns: Sequence[TextColumn], remedy: str) -> InputError:
    holdings = [f"column {quoted(each.name)} holds {listed(_numeric_codes(each))}" for each in columns]
    return table.error(f"{' and '.join(holdings)}, which can be read in more than one way", remedy, row=0)


def _numeric_codes(column: TextColumn) -> list[str]:
    """Return a column's codes in ascending order, or none unless all are numbers."""
    codes = {code_key(text) for text in column.values if text.lower() not in NO_RESPONSE}
    return sorted(codes, key=number) if all(map(is_number, codes)) else []


def _tree_codes(trees: tuple[Tree, ...], codes: list[str]) -> dict[str, str]:
    """Return the likeliest meaning of the codes: 1 for a signal, and otherwise the trees in order."""
    if codes == BINARY and standard_name(trees[0].name) != "noise":
        codes = codes[::-1]
    return {tree.name: code for tree, code in zip(trees, codes)}


def _response_codes(categories: Sequence[Category], codes: list[str]) -> dict[str, dict[str, str]]:
    """Return the usual meanings of the codes, each under the words that introduce it."""
    standard = {each.unique_name: standard_name(each.name) for each in categories}
    if len(codes) == len(BINARY) and set(standard.values()) <= set(ANSWERS):
        low, high = codes
        says_yes = {name: high if ANSWERS[kind] == YES else low for name, kind in standard.items()}
        is_correct = {name: high if kind in CORRECT else low for name, kind in standard.items()}
        return {f"If a response of {high} means yes": says_yes, "If it means correct": is_correct}
    in_order = {name: codes[at % len(codes)] for at, name in enumerate(standard)}
    return {"If the codes follow the order of the categories": in_order}


def _line(key: str, column: TextColumn, codes: Mapping[str, str]) -> str:
    pairs = ", ".join(f"{as_yaml(name)}: {as_yaml(code)}" for name, code in codes.items())
    return f"{key}: {{column: {as_yaml(column.name)}, codes: {{{pairs}}}}}"
