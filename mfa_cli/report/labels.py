"""Make a user's text safe to display, and break it into lines. Each format escapes its own markup."""

import re
from collections.abc import Callable

LONG_NAME = 15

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


def words(text: str) -> list[str]:
    """The pieces between which a line may break, each with its trailing space.

    A long name breaks after its underscores and hyphens. An interval such as `[0.1, 0.2]` stays whole.
    """
    spaced = re.split(r"(?<= )(?:(?<!\d, )|(?![-\d.]+\]))", text)
    return [
        piece
        for word in spaced
        for piece in (re.split(r"(?<=\w[_-])(?=[^\W\d])", word) if len(word) > LONG_NAME else [word])
    ]


def break_lines(text: str, measure: Callable[[str], float], room: float) -> list[str]:
    """A word is split only if it is longer than a line."""
    lines = [""]
    for word in words(text):
        for piece in [word] if measure(word.rstrip(" ")) <= room else word:
            if lines[-1] and piece != " " and measure((lines[-1] + piece).rstrip(" ")) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip(" ") for line in lines if line.strip(" ")]
