"""Tables for the terminal. All text goes to rich as `Text`, which has no markup."""

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.segment import Segments
from rich.table import Table as RichTable
from rich.text import Text

from mfa_cli.core.output import Section
from mfa_cli.report.display import Column, Display, display, shown_tables
from mfa_cli.report.labels import break_lines
from mfa_cli.report.widths import Block, lay_out

MOST_ROWS = 40
GAP = 2


def show(section: Section, console: Console) -> None:
    """Print the section's `main` and `view` tables."""
    for table in shown_tables(section):
        shown = display(table, MOST_ROWS)
        _paragraph(shown.title, "bold", console)
        for number, (block, remarks) in enumerate(lay_out(shown, cell_len, console.width, GAP).parts):
            if number:
                console.print()
            _grid(shown, block, remarks, console)
        for note in shown.notes:
            _paragraph(note, "dim", console)
        console.print()


def _grid(shown: Display, block: Block, remarks: Column | None, console: Console) -> None:
    """Cells arrive wrapped, because what a fixed column width includes differs between versions of rich."""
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
        grid.add_column(_wrapped(column.name, width), justify=justify, no_wrap=True)
    rows = [[_wrapped(row[i], width) for i, width in block.items()] for row in shown.rows]
    for row in rows:
        grid.add_row(*row)
    # Rich squeezes a table into the console's width, numbers included, so each is laid out at its own.
    options = console.options.update_width(sum(block.values()) + GAP * len(block))
    lines = console.render_lines(grid, options, pad=False, new_lines=True)
    heights = [1 + max(cell.plain.count("\n") for cell in row) for row in rows]
    start, end = 0, len(lines) - sum(heights)
    for number, height in enumerate(heights):
        end += height
        console.print(Segments(segment for line in lines[start:end] for segment in line), crop=False)
        start = end
        if remarks:
            _paragraph(remarks.cells[number], "italic", console, indent="  ")


def _wrapped(text: str, width: int) -> Text:
    return Text("\n".join(break_lines(text, cell_len, width)))


def _paragraph(text: str, style: str, console: Console, indent: str = "") -> None:
    for line in break_lines(text, cell_len, max(20, console.width - len(indent))):
        console.print(Text(indent + line, style=style), soft_wrap=True)
