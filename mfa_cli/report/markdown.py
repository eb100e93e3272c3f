"""A table in the pipe syntax that GitHub and pandoc read."""

import re

from mfa_cli.core.output import Table
from mfa_cli.report.display import Column, display

WIDEST_PADDING = 40

_INLINE = re.compile(
    r"[\\`*\[\]<>|&$~^#@{}]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore within a word is no emphasis
    r"|:(?=\S)"  # emoji and bare links
)
_BLOCK = re.compile(r"^(\w*)([.)](?= |$))|^()([-+=:(])")
"""What makes a paragraph a list or a rule."""


def to_markdown(table: Table) -> str:
    shown = display(table)
    lines = [f"| {' | '.join(row)} |" for row in zip(*map(_column, shown.columns))]
    notes = [_BLOCK.sub(r"\1\3\\\2\4", _escape(note)) for note in shown.notes]
    return "\n\n".join(filter(None, [f"### {_escape(shown.title)}", "\n".join(lines), *notes])) + "\n"


def _escape(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", text.strip())


def _column(column: Column) -> list[str]:
    """The header, the rule and the cells, padded so that the source reads as a table too."""
    texts = [_escape(text) for text in (column.name, *column.cells)]
    width = min(WIDEST_PADDING, max(3, *map(len, texts)))
    header, *cells = (text.rjust(width) if column.numeric else text.ljust(width) for text in texts)
    dashes = "-" * (width - 1)
    return [header, f"{dashes}:" if column.numeric else f":{dashes}", *cells]
