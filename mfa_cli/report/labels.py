"""Make a user's text safe to display, before each format escapes its own markup."""

import re

_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f"  # control characters, which start terminal escape sequences
    "\u2028-\u202e\u2066-\u2069"  # separators, and overrides that reorder the text beside them
    "\ud800-\udfff\ufffe\uffff]"  # not characters: UTF-8 or XML cannot hold them
)


def visible(text: object, keep: str = "") -> str:
    r"""Spell out control characters (`\n`, `\x1b`), except those in `keep`."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], str(text))


def code_point(character: str) -> str:
    """Stands in for a character that the font lacks, so that different labels still look different."""
    return f"[U+{ord(character):04X}]"
