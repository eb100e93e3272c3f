r"""A table as a booktabs fragment to \input.

A table that fits a page floats, and shrinks if the line is too short for it. A longer one is a longtable,
which cannot shrink, so widths are estimated here for the narrowest common page: the article class's.
"""

import re
from functools import lru_cache
from math import ceil

from mfa_cli.core.output import Table
from mfa_cli.report.display import Column, Display, display
from mfa_cli.report.labels import words
from mfa_cli.report.latex_escape import escape
from mfa_cli.report.widths import LONGEST_WORD, Block, Layout, lay_out

EM = 100
"""Widths are in hundredths of an em."""
GAP = 90
ROOM = {r"\small": 3500, r"\footnotesize": 3850, r"\scriptsize": 4200}
"""The line's width in each size of type."""
SHRUNK_ROOMS = (4600, 5000, 5400)
"""Widths of a float that stays legible when it shrinks to the line."""
LINES_PER_PAGE = 36

_CHARACTERS = {"0123456789_[]": 50, " .,:;'!|()ijlft-": 34, "abcdeghknopqrsuvxyz/": 53, "MW@%m": 100}


def to_latex(table: Table) -> str:
    shown = display(table)
    label = r"\label{tab:" + re.sub(r"[^A-Za-z0-9_-]", "-", table.name) + "}"
    size, layout = _largest_type(shown)
    floating = layout
    if len(layout.blocks) > 1:
        wider = (lay_out(shown, _width, room, GAP) for room in SHRUNK_ROOMS)
        floating = min(wider, key=lambda layout: len(layout.blocks))
    if _height(shown, floating, ROOM[size]) <= LINES_PER_PAGE:
        package, lines = "graphicx", _floating(shown, floating, size, label)
    else:
        package, lines = "longtable", _long(shown, layout, size, label)
    return "\n".join([rf"% Needs \usepackage{{array,booktabs,{package}}}", *lines]) + "\n"


def _largest_type(shown: Display) -> tuple[str, Layout]:
    """The largest size among those that break the table up least."""
    layouts = [(size, lay_out(shown, _width, room, GAP)) for size, room in ROOM.items()]
    return min(layouts, key=lambda pair: (len(pair[1].blocks), pair[1].remarks is not None))


def _floating(shown: Display, layout: Layout, size: str, label: str) -> list[str]:
    lines = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{_text(shown.title)}}}{label}", _setup(size)]
    for block, remarks in layout.parts:
        lines += [
            rf"\sbox0{{\begin{{tabular}}{{{_preamble(shown, block)}}}",
            *_head(shown, block),
            *_body(shown, block, remarks),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\smallskip\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi\par",
        ]
    return [*lines, *_notes(shown), r"\end{table}"]


def _long(shown: Display, layout: Layout, size: str, label: str) -> list[str]:
    title = _text(shown.title)
    continued = rf"\caption[]{{{title} (continued)}}\\"
    lines = [r"\begingroup", _setup(size), r"\setlength{\LTcapwidth}{\linewidth}\setlength{\LTpost}{0pt}"]
    for number, (block, remarks) in enumerate(layout.parts):
        if number:
            lines.append(r"\addtocounter{table}{-1}")
        lines += [
            rf"\begin{{longtable}}{{{_preamble(shown, block)}}}",
            continued if number else rf"\caption{{{title}}}{label}\\",
            *_head(shown, block),
            r"\endfirsthead",
            continued,
            *_head(shown, block),
            r"\endhead",
            r"\bottomrule",
            r"\endfoot",
            *_body(shown, block, remarks),
            r"\end{longtable}",
        ]
    return [*lines, *_notes(shown), r"\endgroup\bigskip"]


def _setup(size: str) -> str:
    return rf"{size}\setlength{{\tabcolsep}}{{{GAP / 2 / EM}em}}"


def _preamble(shown: Display, block: Block) -> str:
    def kind(column: Column, width: int) -> str:
        if max(map(_width, (column.name, *column.cells))) <= width:
            return "r" if column.numeric else "l"
        ragged = "raggedleft" if column.numeric else "raggedright"
        return rf">{{\{ragged}\arraybackslash}}p{{{width / EM}em}}"

    return "@{}" + "".join(kind(shown.columns[i], width) for i, width in block.items()) + "@{}"


def _head(shown: Display, block: Block) -> list[str]:
    return [r"\toprule", " & ".join(_text(shown.columns[i].name) for i in block) + r" \\", r"\midrule"]


def _body(shown: Display, block: Block, remarks: Column | None) -> list[str]:
    columns = [map(_number if shown.columns[i].numeric else _text, shown.columns[i].cells) for i in block]
    # After a rule, booktabs would take an opening parenthesis for an option of its own.
    rows = [re.sub(r"^\(", "{(}", " & ".join(row)) + r" \\" for row in zip(*columns)]
    if not remarks:
        return rows
    across = rf"\multicolumn{{{len(block)}}}{{@{{\quad}}p{{{_remark_width(block) / EM}em}}@{{}}}}"
    return [
        f"{row}*\n" + rf"{across}{{\raggedright {_text(remark)}}} \\ \addlinespace" if remark else row
        for row, remark in zip(rows, remarks.cells)
    ]


def _remark_width(block: Block) -> int:
    return max(25 * EM, sum(width + GAP for width in block.values()) - GAP - EM)


def _notes(shown: Display) -> list[str]:
    if not shown.notes:
        return []
    return [r"\smallskip{\raggedright", *(_text(note) + r"\par" for note in shown.notes), "}"]


def _text(text: str) -> str:
    r"""TeX breaks a line only at a space, or where \allowbreak lets it."""
    pieces = []
    for word in words(text):
        bare = word.rstrip(" ")
        if _width(bare) > _width("n") * LONGEST_WORD and " " not in bare:
            pieces.append(escape(word, r"\allowbreak{}"))
        else:
            pieces.append(escape(bare).replace(" ", "~") + word[len(bare) :])
    return "".join(p if p.endswith(" ") else p + r"\allowbreak{}" for p in pieces[:-1]) + pieces[-1]


def _number(cell: str) -> str:
    if cell in ("", "exact"):
        return cell
    mantissa, _, exponent = cell.replace("inf", r"\infty").partition("e")
    return rf"${mantissa}{{\times}}10^{{{int(exponent)}}}$" if exponent else f"${mantissa}$"


@lru_cache(maxsize=4096)
def _width(text: str) -> int:
    """An estimate for Computer Modern that errs on the wide side."""
    if re.fullmatch(r"-?\d[\d.]*(e[+-]\d+)?", text):
        return sum({".": 28, "-": 78, "+": 78, "e": 78}.get(character, 50) for character in text)
    # A character that the fonts lack is spelled out as its code point.
    spelled = 450 * escape(text).count("{[}U+")
    return spelled + sum(next((w for group, w in _CHARACTERS.items() if c in group), 78) for c in text)


def _height(shown: Display, layout: Layout, room: int) -> int:
    """In lines. Wrapping leaves about a fifth of each line empty."""

    def lines(text: str, width: int) -> int:
        return 1 if _width(text) <= width else ceil(1.2 * _width(text) / width)

    blocks, remarks = layout.blocks, layout.remarks
    rows = [[column.name for column in shown.columns], *shown.rows[: LINES_PER_PAGE + 1]]
    body = sum(max(lines(row[i], width) for i, width in block.items()) for block in blocks for row in rows)
    if remarks:
        body += sum(1 + lines(text, _remark_width(blocks[-1])) for text in remarks.cells if text)
    return body + 2 * len(blocks) + sum(lines(text, room) for text in (shown.title, *shown.notes))
