"""Write a table in the pipe syntax that GitHub and pandoc read."""

import re

from mfa_cli.core.output import Table
from mfa_cli.report.display import Column, display

NARROWEST_COLUMN = 3
WIDEST_PADDING = 40

_INLINE_MARKUP = re.compile(
    r"[\\`*\[\]<>|&$~^#@{}]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore within a word is no emphasis
    r"|:(?=\S)"  # emoji and bare links
)
_LIST_NUMBER = re.compile(r"^(\w*)([.)])(?= |$)")
_BULLET_OR_RULE = re.compile(r"^[-+=:(]")


def to_markdown(table: Table) -> str:
    shown = display(table)
    paragraphs = [f"### {_escape(shown.title)}"]
    if shown.columns:
        rows = zip(*map(_padded_cells, shown.columns))
        paragraphs.append("\n".join("| " + " | ".join(row) + " |" for row in rows))
    paragraphs += [_escape_paragraph(note) for note in shown.notes if note.strip()]
    return "\n\n".join(paragraphs) + "\n"


def _escape(text: str) -> str:
    return _INLINE_MARKUP.sub(r"\\\g<0>", text.strip())


def _escape_paragraph(text: str) -> str:
    """Escape the text, and also an opening that would make it a list or a rule."""
    text = _LIST_NUMBER.sub(r"\1\\\2", _escape(text))
    return _BULLET_OR_RULE.sub(r"\\\g<0>", text)


def _padded_cells(column: Column) -> list[str]:
    """Return the header, the rule and the cells, padded so that the source reads as a table too."""
    header = _escape(column.name)
    cells = [_escape(cell) for cell in column.cells]
    width = max(NARROWEST_COLUMN, len(header), *map(len, cells))
    width = min(width, WIDEST_PADDING)
    dashes = "-" * (width - 1)
    if column.numeric:
        return [text.rjust(width) for text in [header, f"{dashes}:", *cells]]
    return [text.ljust(width) for text in [header, f":{dashes}", *cells]]
