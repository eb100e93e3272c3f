"""From a path to lines of text."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from mfa_cli.core.errors import Fault, InputError, nearest, refuse

MAX_BYTES = 500_000_000

_LINE = re.compile(r"[^\r\n]+(?:\r?\r?\n|\r)?|\r?\r?\n|\r")
_SAVE_AS_TEXT = "Save it as 'CSV UTF-8' in Excel, or with `write.csv(..., fileEncoding = \"UTF-8\")` in R."


@dataclass(frozen=True)
class Source:
    file: str
    text: str
    digest: str

    def lines(self) -> Iterator[str]:
        """One at a time, since a list of them takes several times the memory of the text."""
        return map(itemgetter(0), _LINE.finditer(self.text))

    def error(self, cause: str, remedy: str, line: int | None = None) -> InputError:
        return InputError(Fault(cause, remedy, file=self.file, line=line))


def load(path: Path) -> Source:
    file = os.path.normpath(path)
    try:
        if not path.is_file():
            beside = [each.name for each in path.parent.glob("*") if each.is_file() and each != path]
            remedy = f"The path is relative to the spec. {nearest(path.name, sorted(beside))}"
            raise refuse(f"there is no file '{file}'", remedy, "file")
        if (size := path.stat().st_size) > MAX_BYTES:
            cause = f"'{file}' has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB"
            raise refuse(cause, "Save only the columns that the spec uses, or split the file.", "file")
        raw = path.read_bytes()
    except OSError as error:
        raise refuse(f"cannot read '{file}': {error.strerror}", "Check the path and rights.", "file") from None
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(Fault("the file is not UTF-8 text", _SAVE_AS_TEXT, file=file, line=line)) from None
    if "\0" in text:
        raise InputError(Fault("the file is not UTF-8 text: it holds null bytes", _SAVE_AS_TEXT, file=file))
    return Source(file, text, hashlib.sha256(raw).hexdigest())
