"""Make a user's text safe to display, and find where it may break. Each format escapes its own markup."""

import re

LONG_NAME = 15
"""A word with more characters than this may break after its underscores and hyphens."""

_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f"  # control characters, which start terminal escape sequences
    "\u2028-\u202e\u2066-\u2069"  # separators, and overrides that reorder the text beside them
    "\ud800-\udfff\ufffe\uffff]"  # not characters: UTF-8 or XML cannot hold them
)
_BETWEEN_WORDS = re.compile(
    r"(?<= )"  # after a space,
    r"(?!(?<=\d, )[-\d.]+\])"  # but not between the two ends of an interval
)
_WITHIN_A_NAME = re.compile(
    r"(?<=\w[_-])"  # after an underscore or a hyphen,
    r"(?=[^\W\d])"  # if a letter follows
)


def visible(text: object, keep: str = "") -> str:
    r"""Spell out control characters (`\n`, `\x1b`), except those in `keep`."""

    def spell_out(found: re.Match[str]) -> str:
        character = found.group()
        return character if character in keep else character.encode("unicode_escape").decode()

    return _UNSAFE.sub(spell_out, str(text))


def code_point(character: str) -> str:
    """Return a stand-in for a character that the font lacks, so that different labels still look different."""
    return f"[U+{ord(character):04X}]"


def words(text: str) -> list[str]:
    """Split text into the pieces between which a line may break, each with its trailing space.

    A long name breaks after its underscores and hyphens. An interval such as `[0.1, 0.2]` stays whole.
    """
    pieces = []
    for word in _BETWEEN_WORDS.split(text):
        if len(word) > LONG_NAME:
            pieces.extend(_WITHIN_A_NAME.split(word))
        else:
            pieces.append(word)
    return pieces
