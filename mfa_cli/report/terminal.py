"""Tables for the terminal."""

import re

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.segment import Segments
from rich.table import Table as RichTable
from rich.text import Text

from mfa_cli.core.output import Section
from mfa_cli.report.display import Display, display, shown_tables
from mfa_cli.report.widths import Block, arrange, span

MOST_ROWS = 40
GAP = 2


def show(section: Section, console: Console) -> None:
    """Print the section's `main` and `view` tables. All text goes in as `Text`, which has no markup."""
    for table in shown_tables(section):
        shown = display(table, MOST_ROWS)
        console.print(Text(shown.title, style="bold"))
        spans = [span(column, cell_len, _breakable) for column in shown.columns]
        for number, block in enumerate(arrange(spans, shown.keys, console.width, GAP)):
            if number:
                console.print()
            console.print(_grid(shown, block, console), crop=False)
        for note in shown.notes:
            console.print(Text(note, style="dim"))
        console.print()


def _breakable(word: str) -> bool:
    return not re.search(r"\d[.,]\d|^\W*\d+\W*$", word)


def _grid(shown: Display, block: Block, console: Console) -> Segments:
    """Rich squeezes a table into the console's width, so each block is laid out at its own."""
    grid = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, GAP - 1, 0, 0),
        border_style="dim",
        header_style="bold cyan",
    )
    for i, width in block.items():
        column = shown.columns[i]
        justify: JustifyMethod = "right" if column.numeric else "left"
        grid.add_column(Text(column.name), width=width, justify=justify, overflow="fold")
    for row in shown.rows:
        grid.add_row(*(Text(row[i]) for i in block))
    return Segments(
        console.render(grid, console.options.update_width(sum(block.values()) + GAP * len(block)))
    )
