r"""Write a table as a booktabs fragment to \input.

A table that fits a page floats, and shrinks if the line is too short for it. A longer one is a longtable,
which cannot shrink. Widths are in characters, for the narrowest common page: the article class's.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from math import ceil
from typing import TYPE_CHECKING

from rich.cells import cell_len

from mfa_cli.core.output import Table
from mfa_cli.report.blocks import LONGEST_WORD, Block, full_width, split
from mfa_cli.report.display import Column, Display, display
from mfa_cli.report.labels import words
from mfa_cli.report.latex_escape import escape, spell_out

if TYPE_CHECKING:
    from jinja2 import Template

LINE = 78
"""So many characters fill a line."""
SHRUNK_LINE = 115
"""A float of so many characters stays legible when it shrinks to the line."""
EMS_PER_CHARACTER = 0.5
LINES_PER_PAGE = 36
LINES_AROUND_A_BLOCK = 2
WRAPPED_SHARE = 0.8
"""Wrapped text fills about this share of each line."""

_BREAK = r"\allowbreak{}"


@dataclass(frozen=True)
class Tabular:
    """A tabular is a block of columns, with its cells as LaTeX."""

    alignments: list[str]
    header: list[str]
    rows: list[tuple[str, ...]]


def to_latex(table: Table) -> str:
    shown = display(table)
    shown = replace(shown, columns=[_spelled_out(column) for column in shown.columns])
    blocks = split(shown.columns, SHRUNK_LINE)
    floats = _count_lines(shown, blocks) <= LINES_PER_PAGE
    if not floats:
        blocks = split(shown.columns, LINE)
    return _template().render(
        floats=floats,
        label=re.sub(r"[^A-Za-z0-9_-]", "-", table.name),
        title=_text(shown.title),
        tabulars=[_tabular(block) for block in blocks],
        notes=[_text(note) for note in shown.notes],
    )


@cache
def _template() -> "Template":
    """Load the template, whose tags avoid TeX's braces. Jinja is imported here, since most commands need none."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("mfa_cli", "report"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("table.tex.jinja")


def _spelled_out(column: Column) -> Column:
    """Bring in the code points before widths are counted, because each is eight characters long."""
    if column.numeric:
        return replace(column, name=spell_out(column.name))
    return replace(column, name=spell_out(column.name), cells=[spell_out(cell) for cell in column.cells])


def _cap(block: Block) -> int:
    """Return the width to which the widest columns wrap, so that the block fills the line if it can."""
    fitting = [cap for cap in range(block.least_cap, LINE) if block.width(cap) <= LINE]
    return max(fitting, default=block.least_cap)


def _count_lines(shown: Display, blocks: list[Block]) -> int:
    """Estimate the table's height."""
    lines = sum(_wrapped_lines(text, LINE) for text in [shown.title, *shown.notes])
    for block in blocks:
        cap = _cap(block)
        header = [column.name for column in block.columns]
        lines += LINES_AROUND_A_BLOCK
        for row in [header, *block.rows]:
            lines += max(_wrapped_lines(cell, cap) for cell in row)
    return lines


def _wrapped_lines(text: str, width: int) -> int:
    if cell_len(text) <= width:
        return 1
    return ceil(cell_len(text) / (WRAPPED_SHARE * width))


def _tabular(block: Block) -> Tabular:
    cap = _cap(block)
    return Tabular(
        alignments=[_alignment(column, cap) for column in block.columns],
        header=[_text(column.name) for column in block.columns],
        rows=list(zip(*map(_cells, block.columns))),
    )


def _alignment(column: Column, cap: int) -> str:
    if full_width(column) <= cap:
        return "r" if column.numeric else "l"
    ragged = r"\raggedleft" if column.numeric else r"\raggedright"
    return rf">{{{ragged}\arraybackslash}}p{{{cap * EMS_PER_CHARACTER:g}em}}"


def _cells(column: Column) -> list[str]:
    if column.numeric:
        return [_number(cell) for cell in column.cells]
    # After a rule, booktabs would take an opening parenthesis for an option of its own.
    return [re.sub(r"^\(", "{(}", _text(cell)) for cell in column.cells]


def _text(text: str) -> str:
    r"""Escape the text, and mark where a line may break. TeX breaks only at a space or an \allowbreak."""
    pieces = []
    for word in words(text):
        bare = word.rstrip(" ")
        if len(bare) > LONGEST_WORD and " " not in bare:
            escaped = escape(bare, joint=_BREAK)
        else:
            escaped = escape(bare).replace(" ", "~")
        ending = " " if word.endswith(" ") else _BREAK
        pieces.append(escaped + ending)
    return "".join(pieces).removesuffix(_BREAK)


def _number(cell: str) -> str:
    if cell in ("", "exact"):
        return cell
    mantissa, _, exponent = cell.replace("inf", r"\infty").partition("e")
    if exponent:
        return rf"${mantissa}{{\times}}10^{{{int(exponent)}}}$"
    return f"${mantissa}$"
