"""Print tables in the terminal. All text goes to rich as `Text`, which has no markup."""

from dataclasses import replace
from itertools import accumulate

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table as RichTable
from rich.text import Text

from mfa_cli.core.output import Section
from mfa_cli.report.blocks import GAP, NARROWEST_PROSE, Block, split
from mfa_cli.report.display import Column, display, shown_tables
from mfa_cli.report.labels import words

MOST_ROWS = 40


def show(section: Section, console: Console) -> None:
    """Print the section's `main` and `view` tables."""
    for table in shown_tables(section):
        shown = display(table, MOST_ROWS)
        _print_paragraph(shown.title, "bold", console)
        for index, block in enumerate(_fewest_blocks(shown.columns, console.width)):
            if index:
                console.print()
            _print_block(block, console)
        for note in shown.notes:
            _print_paragraph(note, "dim", console)
        console.print()


def _fewest_blocks(columns: list[Column], room: int) -> list[Block]:
    """Split the table, with its long names on two lines if that saves a block. Rich wraps only at spaces."""
    narrower = []
    for column in columns:
        cells = [_on_two_lines(cell) for cell in column.cells]
        narrower.append(replace(column, name=_on_two_lines(column.name), cells=cells))
    return min(split(columns, room), split(narrower, room), key=len)


def _on_two_lines(text: str) -> str:
    """Break a long name, such as `protected_exceedance`, at the underscore nearest to its middle."""
    pieces = words(text)
    if " " in text or len(pieces) == 1:
        return text
    places = accumulate(map(len, pieces[:-1]))
    place = min(places, key=lambda place: abs(place - len(text) / 2))
    return text[:place] + "\n" + text[place:]


def _print_block(block: Block, console: Console) -> None:
    grid = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, GAP - 1, 0, 0),  # The box puts a space between columns as well.
        border_style="dim",
        header_style="bold cyan",
    )
    for column in block.columns:
        justify: JustifyMethod = "right" if column.numeric else "left"
        grid.add_column(Text(column.name.strip()), justify=justify, overflow="fold")
    for row in block.rows:
        grid.add_row(*map(Text, row))
    if block.least_width > console.width:
        # Running over the edge is better than breaking a number.
        grid.width = block.least_width
    console.print(grid, crop=False)


def _print_paragraph(text: str, style: str, console: Console) -> None:
    for line in Text(text, style).wrap(console, max(console.width, NARROWEST_PROSE)):
        line.rstrip()
        console.print(line, soft_wrap=True)
