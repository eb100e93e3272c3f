"""This module finds the files that a spec names, and loads each as text."""

import glob
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from mfa_cli.core.encoding import decode
from mfa_cli.core.errors import Fault, InputError, nearest, refuse
from mfa_cli.data import workbook

MAX_BYTES = 500_000_000
SEPARATORS = ",;\t| "

_LOCK_FILE = "~$"
"""Excel keeps a file with this prefix beside each open workbook."""
_NAME_PART = re.compile(r"[0-9]+|[^\W\d_]+|.", re.DOTALL)
"""A part of a file's name is a number, a word or any other character."""


@dataclass(frozen=True)
class TextFile:
    path: str
    content: bytes
    """The text is held as UTF-8, in which a large file takes least memory."""
    digest: str
    """This is the SHA-256 of the file as it is on disk."""
    separators: str = SEPARATORS
    """One of these parts the fields of a row."""

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8", newline="\n")

    def error(self, cause: str, remedy: str, line: int | None = None) -> InputError:
        return InputError(Fault(cause, remedy, file=self.path, line=line))


def find_files(entries: Sequence[str], folder: Path) -> list[str]:
    """Return each file that these paths and patterns name, once, and relative to the folder."""
    found: dict[str, str] = {}
    for entry in entries:
        for name in _expand(entry, folder):
            found.setdefault(os.path.normpath(folder / name), name)
    return list(found.values())


def _expand(entry: str, folder: Path) -> list[str]:
    if not re.search(r"[*?[]", entry) or os.path.lexists(folder / entry):
        return [entry]
    # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
    matches = map(Path, glob.glob(entry, root_dir=folder, recursive=True))  # noqa: PTH207
    names = [path.as_posix() for path in matches if (folder / path).is_file() and not path.name.startswith(_LOCK_FILE)]
    if not names:
        raise refuse(f"no file fits the pattern '{entry}'", "The pattern is relative to the spec.", "file")
    return sorted(names, key=_natural_order)


def _natural_order(name: str) -> list[str | int]:
    """Return a key by which `s2` comes before `s10`."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def distinguishing_names(paths: Sequence[str]) -> list[str]:
    """Return the paths without the start and end that all share: `sub-01.csv` beside `sub-02.csv` is `01`."""
    parts = [_NAME_PART.findall(path) for path in paths]
    start = _shared_start(parts)
    end = _shared_start([each[::-1] for each in parts])
    names = ["".join(each[start : len(each) - end]) for each in parts]
    return names if all(names) else list(paths)


def _shared_start(lists: Sequence[list[str]]) -> int:
    """Count the items at the start that all lists share."""
    shared = takewhile(lambda items: len(set(items)) == 1, zip(*lists))
    return len(list(shared))


def load(path: Path, wanted: Callable[[str], bool], sheet: str | None = None) -> TextFile:
    """Load a text file, or a workbook's sheet as a line of text for each row.

    Without `sheet`, it is the one sheet that has `wanted` columns.
    """
    shown = os.path.normpath(path)
    raw = _read_bytes(path, shown)
    digest = hashlib.sha256(raw).hexdigest()
    if raw.startswith(workbook.SIGNATURE):
        return TextFile(shown, workbook.as_text(raw, shown, sheet, wanted).encode(), digest, workbook.SEPARATOR)
    if sheet is not None:
        raise refuse(f"'{shown}' is no .xlsx workbook, so it has no sheets", "Remove `sheet`.", "sheet")
    return TextFile(shown, decode(raw, shown).encode(), digest)


def _read_bytes(path: Path, shown: str) -> bytes:
    try:
        if path.is_dir():
            raise refuse(f"'{shown}' is a folder", "Name its files with a pattern, such as raw/*.csv.", "file")
        if not path.is_file():
            beside = sorted(each.name for each in path.parent.glob("*") if each.is_file())
            remedy = f"The path is relative to the spec. {nearest(path.name, beside)}"
            raise refuse(f"there is no file '{shown}'", remedy, "file")
        size = path.stat().st_size
        if size > MAX_BYTES:
            cause = f"'{shown}' has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB"
            raise refuse(cause, "Save only the columns that the spec uses, or split the file.", "file")
        return path.read_bytes()
    except OSError as error:
        raise refuse(f"cannot read '{shown}': {error.strerror}", "Check the path and rights.", "file") from None
