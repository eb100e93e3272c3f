"""What goes to stderr. Users' text is never read as markup."""

import re
from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

from mfa_cli.core.errors import Fault, InputError

MOST_FAULTS = 50
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
SECONDS_IN = {"days": 86400, "h": 3600, "min": 60}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Return the text with escapes in place of its control characters, other than line feeds."""
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0]).strip("'"), text)


def say(text: str) -> None:
    _print(Text(printable(text), "dim"))


def warn(text: str) -> None:
    _print(Text.assemble(("warning: ", "bold yellow"), printable(text)))


def complain(text: str, heading: str = "error") -> None:
    _print(Text.assemble((f"{heading}: ", "bold red"), printable(text)))


def _print(line: Text) -> None:
    Console(stderr=True, highlight=False).print(line, soft_wrap=True)


def stopped(error: BaseException) -> int:
    """Say why the command stopped, and return its exit status."""
    if isinstance(error, KeyboardInterrupt):
        say("Interrupted. Finished work is saved: run the same command to go on.")
        return INTERRUPTED
    if isinstance(error, InputError):
        _list_faults(error.faults)
        return BAD_INPUT
    complain("out of memory\n  Try fewer --jobs." if isinstance(error, MemoryError) else str(error))
    return FAILED


def _list_faults(faults: Sequence[Fault]) -> None:
    for fault in faults[:MOST_FAULTS]:
        complain(str(fault))
    if len(faults) > MOST_FAULTS:
        say(f"{len(faults)} faults, of which the first {MOST_FAULTS} are shown.")
    elif len(faults) > 1:
        say(f"{len(faults)} faults.")


def progress_bars(quiet: bool) -> Progress:
    """Return bars that show on a terminal only."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=quiet or not console.is_terminal,
        refresh_per_second=4,
    )


def duration(seconds: float) -> str:
    """Write a time to two digits, as befits an estimate, in the largest unit that it holds twice."""
    for unit, size in SECONDS_IN.items():
        if seconds >= 2 * size:
            return f"{_two_digits(seconds / size)} {unit}"
    return f"{_two_digits(max(seconds, 1))} s"


def _two_digits(amount: float) -> str:
    rounded = float(f"{amount:.2g}")
    return f"{rounded:,.0f}"
