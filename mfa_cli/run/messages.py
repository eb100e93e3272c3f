"""What goes to stderr. Users' text is never read as markup."""

import re

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

from mfa_cli.core.errors import InputError

MOST_FAULTS = 50


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def say(text: str, heading: str = "", style: str = "dim") -> None:
    line = Text.assemble((f"{heading}: ", style), printable(text)) if heading else Text(printable(text), style)
    Console(stderr=True, highlight=False).print(line, soft_wrap=True)


def warn(text: str) -> None:
    say(text, "warning", "bold yellow")


def stopped(error: BaseException) -> int:
    """Say why the command stopped, and give its exit status."""
    if isinstance(error, KeyboardInterrupt):
        say("Interrupted. Finished work is saved: run the same command to go on.")
        return 130
    if not isinstance(error, InputError):
        say("out of memory\n  Try fewer --jobs." if isinstance(error, MemoryError) else str(error), "error", "bold red")
        return 1
    for fault in error.faults[:MOST_FAULTS]:
        say(str(fault), "error", "bold red")
    if len(error.faults) > 1:
        say(
            f"{len(error.faults)} "
            f"faults{f', of which the first {MOST_FAULTS} are shown' * (len(error.faults) > MOST_FAULTS)}."
        )
    return 2


def progress_bars(quiet: bool) -> Progress:
    """Shown on a terminal only."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    return Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=quiet or not console.is_terminal,
        refresh_per_second=4,
    )


def duration(seconds: float) -> str:
    """Rounded, as befits an estimate."""
    amount, unit = next(
        ((seconds / size, unit) for size, unit in ((86400, "days"), (3600, "h"), (60, "min")) if seconds >= 2 * size),
        (seconds, "s"),
    )
    return f"{float(f'{max(amount, 1):.2g}'):,.0f} {unit}"
