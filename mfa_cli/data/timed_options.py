"""This module reads which option each trial's response is, and which one would have been correct."""

from dataclasses import replace

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.timing import BOUNDS, NO_OPTION
from mfa_cli.data.options import ResponseOptions
from mfa_cli.data.spelling import NO_RESPONSE, Lookup, as_level, as_yaml, code_key, listed, quoted
from mfa_cli.data.table import DataTable, TextColumn, advise_missing

NONE_CORRECT = "none"
"""This is the level of the correct response on trials that have none."""
MOST_SUGGESTED = 12
SURE = 4
"""A share differs from another if it is this many standard errors away."""


class OptionCodes:
    """The options of a task, and the codes that a file has for them."""

    def __init__(self, table: DataTable, response: ResponseOptions, is_derived: bool) -> None:
        self.response = response
        self.names = tuple(response.options) or BOUNDS
        if response.options:
            by_option = [[name] for name in response.options]
        elif response.upper or response.lower:
            by_option = [response.upper, response.lower]
        elif is_derived and set(table[response.column].values) <= {"true", "false", ""}:
            # A file's own 1 or TRUE means a correct response in one lab and an error in the next.
            by_option = [["true"], ["false"]]
        else:
            by_option = [[name] for name in BOUNDS]
        self._lookup = Lookup([code for codes in by_option for code in codes])
        self._option_of_code = [at for at, codes in enumerate(by_option) for _ in codes]

    def _options(self, column: TextColumn) -> Array:
        def option_of(text: str) -> int:
            return min((self._option_of_code[at] for at in self._lookup.all(text)), default=NO_OPTION)

        return column.map(option_of)

    def responses(self, table: DataTable, timed: Array) -> Array:
        """Return each row's option. A row that is `timed` must have a known code, or none."""
        column = table[self.response.column]
        option = self._options(column)
        unknown = (option == NO_OPTION) & timed & ~column.among(NO_RESPONSE)
        if self.response.options:
            cause = "this response is none of the `options`"
            advice = "Add it to `options` of `response`."
        else:
            cause = "this response code is neither `upper` nor `lower`"
            advice = "List it under `upper` or `lower` of `response`." + _offer_options(column)
        table.refuse(column, unknown, cause, lambda text: f"{advice} {advise_missing(column, text)}")
        return option

    def correct(self, table: DataTable, option: Array) -> Array:
        """Return the correct option of each row, given its response."""
        assert self.response.correct is not None
        column = table[self.response.correct]
        correct = self._options(column)
        if self.response.options:
            advice = f"It must be one of {listed(self.names)}, or blank where none is correct. `derive` can recode it."
        else:
            advice = "List it beside the response's own code, as in `upper: [1, right]`."
        unknown = (correct == NO_OPTION) & ~column.among(NO_RESPONSE)
        table.refuse(
            column, unknown, "`correct` names the column of the right response, and this is no response", advice
        )
        _refuse_accuracy(table, column, correct, option)
        return correct


def _offer_options(column: TextColumn) -> str:
    codes = list(dict.fromkeys(as_level(text) for text in column.values if text.lower() not in NO_RESPONSE))
    if len(codes) > MOST_SUGGESTED:
        return ""
    options = ", ".join(map(as_yaml, codes))
    return f" Or list all responses: `response: {{column: {as_yaml(column.name)}, options: [{options}]}}`."


def _refuse_accuracy(table: DataTable, column: TextColumn, correct: Array, option: Array) -> None:
    """Stop where a column of 0 and 1 says whether the response was right, and not which one was."""
    answered = option != NO_OPTION
    is_one = column.map(lambda text: code_key(text) == "1", bool)[answered]
    is_binary = {code_key(text) for text in column.values if text.lower() not in NO_RESPONSE} <= {"0", "1"}
    agreement = np.mean(correct[answered] == option[answered])
    if is_binary and is_one.mean() - agreement > SURE / np.sqrt(len(is_one)):
        cause = (
            f"column {quoted(column.name)} is 1 on {is_one.mean():.0%} of the trials but equals the response on "
            f"{agreement:.0%}, so it looks like accuracy"
        )
        remedy = "`correct` names the column of the right response, such as the stimulus. Name that, or `derive` it."
        raise table.error(cause, remedy)


def with_correct(design: Design, cell: Array, correct: Array, column: str) -> tuple[Design, Array]:
    """Return the design in which each cell has one correct option, and each row's cell in it.

    Where the factors do not settle the correct option, its column becomes a last factor.
    """
    pairs, finer_cell = np.unique(np.column_stack([cell, correct]), axis=0, return_inverse=True)
    old_cells, correct_options = pairs.T.tolist()
    timing = replace(design.timing, correct=tuple(correct_options))
    if len(pairs) == len(design.cells):
        return replace(design, timing=timing), cell
    levels = [*timing.options, NONE_CORRECT]
    cells = tuple((*design.cells[old], levels[option]) for old, option in zip(old_cells, correct_options))
    # Go and no-go stimuli are not pooled, since only one of them has correct responses with a time.
    timing = replace(timing, adds_factor=timing.untimed == NO_OPTION)
    return replace(design, factors=(*design.factors, column), cells=cells, timing=timing), finer_cell.ravel()
