"""This module decides when two pieces of text are the same name, the same code or the same number."""

import json
import re
from collections.abc import Callable, Sequence
from math import isfinite, isnan, nan
from unicodedata import normalize

from mfa_cli.core.design import label

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>"})
NO_RESPONSE = MISSING | {"none", "null", "#null!", "[]", ".", "-"}
"""These are missing where a number or a response is due. As levels, `none` and `null` are names like any other."""
NOT_FOUND = -1
EXACT_BELOW = 1e15
"""A float holds every digit of a whole number below this."""
LONGEST_QUOTE = 40
"""A message shows so many characters of a value."""

_TRUTH = {"true": 1.0, "false": 0.0}
_WHOLE = re.compile(r"([-+]?[0-9]+)[.,]0+")
_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]+)?[eE][-+][0-9]+")
_LIST_OF_ONE = re.compile(r"""\[\s*(['"]?)([^,'"\[\]]+)\1\s*\]""")
_THREE_DECIMALS = re.compile(r"-?[0-9]+\.[0-9]{3}")


def unbracketed(text: str) -> str:
    """Return the value in a list of one, as PsychoPy writes `[0.501]` and `['left']`. Other text stays as it is."""
    found = _LIST_OF_ONE.fullmatch(text)
    return found[2] if found else text


def number(text: str) -> float:
    """Return the number, or NaN for what is none. The decimal mark is a point or a comma, and `true` is 1."""
    try:
        value = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        inner = unbracketed(text)
        return _TRUTH.get(text.lower(), nan) if inner == text else number(inner)
    # float() also reads `1_1` and `infinity`.
    return value if isfinite(value) and "_" not in text else nan


def is_number(text: str) -> bool:
    return not isnan(number(text))


def exact_text(value: float) -> str:
    """Write a number in full, but never with three decimals, which could be taken for a group of thousands."""
    text = repr(value).removesuffix(".0")
    return text + "0" if _THREE_DECIMALS.fullmatch(text) else text


def as_identifier(text: str) -> str:
    """An identifier keeps its digits, since `1.1` and `1.10` are two people. `1.0` and `1e+00` are `1`."""
    text = " ".join(normalize("NFKC", text).split())
    if _EXPONENT.fullmatch(text) and number(text) < EXACT_BELOW:
        return label(number(text))
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def as_level(text: str) -> str:
    """Spell a level or a code as a spec does: `0,50` is `0.5`, and `TRUE` is `true`."""
    if text.lower() in _TRUTH:
        return text.lower()
    value = number(text) + 0.0  # The sum turns -0 into 0.
    if abs(value) < EXACT_BELOW and not text.startswith("["):
        return label(value)
    return as_identifier(text)


def name_key(text: str) -> str:
    """Return a key that is equal for names that differ in letter case, or in a space for an underscore."""
    return "_".join(normalize("NFKC", text).casefold().split())


def header_key(text: str) -> str:
    """R writes a point for each space in a header."""
    return name_key(text).replace(".", "_")


def identifier_key(text: str) -> str:
    return as_identifier(unbracketed(text)).casefold()


def code_key(text: str) -> str:
    key = name_key(as_level(unbracketed(text)))
    return label(_TRUTH[key]) if key in _TRUTH else key


class Lookup:
    """It finds a name as it is spelled, or else by its key. So `R` and `r` can be two names."""

    def __init__(self, names: Sequence[str], key: Callable[[str], str] = code_key) -> None:
        self.names = names
        self.key = key
        self.places: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self.places.setdefault(key(name), []).append(at)

    def all(self, text: str) -> list[int]:
        """Return the places of the names that fit."""
        alike = self.places.get(self.key(text), [])
        return [at for at in alike if self.names[at] == text] or alike

    def __call__(self, text: str) -> int:
        """Return the place of the one name that fits, or NOT_FOUND."""
        found = self.all(text)
        return found[0] if len(found) == 1 else NOT_FOUND

    def spelling(self, text: str) -> str | None:
        """Return the one name that fits, if there is one."""
        at = self(text)
        return None if at == NOT_FOUND else self.names[at]


def quoted(text: str) -> str:
    """Make a value from a file fit for a message."""
    if len(text) > LONGEST_QUOTE:
        text = text[: LONGEST_QUOTE - len("...")] + "..."
    return repr(text)


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append("...")
    return ", ".join(shown)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def as_yaml(text: str) -> str:
    """Write a name or a code so that a spec reads it back as the same."""
    is_plain = re.fullmatch(r"0|-?[1-9][0-9]*|[A-Za-z]\w*", text)
    is_keyword = text.lower() in ("yes", "no", "on", "off", "null", "true", "false")
    return text if is_plain and not is_keyword else json.dumps(text, ensure_ascii=False)
