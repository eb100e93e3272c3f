"""Turn any text into ASCII that pdflatex sets literally, with no package and in either font encoding."""

import re
import unicodedata
from string import ascii_letters

from pylatexenc.latexencode import unicode_to_latex

from mfa_cli.report.labels import code_point

_WITHOUT_PACKAGES = re.compile(
    "[ -~"  # ASCII
    "\u00a0-\u00b7\u00b9-\u0148\u014a-\u017e"  # Latin letters
    "\u0391-\u03a1\u03a3-\u03ce\u03d1\u03d5\u03f5"  # Greek letters
    "\u2010\u2012-\u2015\u2018-\u201a\u201c-\u201e\u2020-\u2022\u2026\u2030\u2039\u203a\u2044"  # punctuation
    "\u2070\u2071\u2074-\u208e\u2090-\u2093\u2095-\u209c"  # superscripts and subscripts
    "\u2113\u2212\u223c€™∓≤≥≠≈≡∝∞→←↔⇒↑↓∈⊂⊆∑∏∫√∂]"
)
"""Half of pylatexenc's commands need some package, so it gets only these characters."""

_OVERRIDES = {
    # After the `\\` that ends a row, these three would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # The default fonts have other signs in the places of these.
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "\N{PRIME}": "$'$",
}
_ONLY_IN_T1 = '"«»„\u201a\u2039\u203aÐðÞþĐđŊŋĄąĘęĮįŲų'
"""LaTeX's default font encoding lacks these characters."""
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING COMMA BELOW}": "c",
}
_MATH_ACCENTS = {
    "\N{COMBINING CIRCUMFLEX ACCENT}": "hat",
    "\N{COMBINING TILDE}": "tilde",
    "\N{COMBINING MACRON}": "bar",
    "\N{COMBINING DOT ABOVE}": "dot",
}
_SMALL_GREEK = "αβγδεζηθικλμνξοπρστυφχψω"

_LETTER = re.compile(f".[{''.join(_ACCENTS)}]*", re.DOTALL)
_LIGATURE = re.compile(r"([-',])(?=\1)")


def spell_out(text: str) -> str:
    """Put code points in place of the characters that pdflatex cannot set."""
    pieces = []
    for letter in _letters(text):
        if _is_known(letter) or _takes_accents(letter):
            pieces.append(letter)
        else:
            pieces += [character if _is_known(character) else code_point(character) for character in letter]
    return "".join(pieces)


def escape(text: str, joint: str = "") -> str:
    """Escape the text, and put `joint` between its letters."""
    letters = _letters(spell_out(text))
    escaped = joint.join(map(_escape_letter, letters))
    return _LIGATURE.sub(r"\1{}", escaped)


def _letters(text: str) -> list[str]:
    """Split text into characters, each with the accents that follow it."""
    return _LETTER.findall(unicodedata.normalize("NFC", text))


def _is_known(letter: str) -> bool:
    return letter in _OVERRIDES or bool(_WITHOUT_PACKAGES.fullmatch(letter))


def _takes_accents(letter: str) -> bool:
    """Tell whether the letter can be built from a base and accents. Pylatexenc knows only the common pairs."""
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if base in ascii_letters:
        return all(accent in _ACCENTS for accent in accents)
    return base in _SMALL_GREEK and all(accent in _MATH_ACCENTS for accent in accents)


def _escape_letter(letter: str) -> str:
    if not _is_known(letter):
        return _build_from_accents(letter)
    escaped = _OVERRIDES.get(letter) or unicode_to_latex(letter)
    if letter in _ONLY_IN_T1:
        return rf"{{\fontencoding{{T1}}\selectfont{escaped}}}"
    return escaped


def _build_from_accents(letter: str) -> str:
    base, *accents = list(unicodedata.normalize("NFD", letter))
    commands = _ACCENTS if base in ascii_letters else _MATH_ACCENTS
    escaped = unicode_to_latex(base)
    for accent in accents:
        escaped = rf"\{commands[accent]}{{{escaped}}}"
    return escaped if base in ascii_letters else f"${escaped}$"
