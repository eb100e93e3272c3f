"""This module turns the bytes of a user's file into text."""

import re
from math import inf

from mfa_cli.core.errors import Fault, InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""These are in order of preference, since almost any bytes are valid Windows-1252."""

_LINE_END = re.compile(r"\r\r?\n|\r")


def decode(raw: bytes, file: str) -> str:
    """Return the text, with a line feed at the end of each line."""
    from charset_normalizer import from_bytes

    # A table is no prose, so no reading is ruled out for looking untidy.
    readings = from_bytes(raw, cp_isolation=ENCODINGS, threshold=inf, preemptive_behaviour=False)
    reading = min(readings, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if reading is None or "\0" in str(reading):
        cause = "the file is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark"
        raise InputError(Fault(cause, "Save it as UTF-8 text. In Excel, choose 'CSV UTF-8' or .xlsx.", file=file))
    return _LINE_END.sub("\n", str(reading))
