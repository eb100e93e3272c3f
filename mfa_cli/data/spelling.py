"""When two pieces of text are the same name, the same code or the same number."""

import re
from collections.abc import Callable, Sequence
from math import isfinite, nan
from unicodedata import normalize

from mfa_cli.core.design import label

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>"})
NO_RESPONSE = MISSING | {"none", "null", "#null!", "[]", ".", "-"}
"""Missing too where a number or a response is due. As levels, `none` and `null` are names like any other."""

_TRUTH = {"true": 1.0, "false": 0.0}
_WHOLE = re.compile(r"([-+]?[0-9]+)[.,]0+")
_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]+)?[eE][-+][0-9]+")


def number(text: str) -> float:
    """NaN for what is no number. The decimal mark is a point or a comma, and `true` is 1."""
    try:
        value = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return _TRUTH.get(text.lower(), nan)
    # float() also reads `1_1` and `infinity`.
    return value if isfinite(value) and "_" not in text else nan


def as_identifier(text: str) -> str:
    """An identifier keeps its digits, since `1.1` and `1.10` are two people. `1.0` and `1e+00` are `1`."""
    text = " ".join(normalize("NFKC", text).split())
    if _EXPONENT.fullmatch(text) and number(text) < 1e15:
        return label(number(text))
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def as_level(text: str) -> str:
    """A level or a code as a spec writes it: `0,50` is `0.5`, and `TRUE` is `true`."""
    if text.lower() in _TRUTH:
        return text.lower()
    value = number(text)
    # A float does not hold every digit of a longer whole number.
    return label(value + 0.0) if abs(value) < 1e15 else as_identifier(text)


def name_key(text: str) -> str:
    """Equal for names that differ in letter case, or in a space for an underscore."""
    return "_".join(normalize("NFKC", text).casefold().split())


def header_key(text: str) -> str:
    """R writes a point for each space in a header."""
    return name_key(text).replace(".", "_")


def identifier_key(text: str) -> str:
    return as_identifier(text).casefold()


def code_key(text: str) -> str:
    key = name_key(as_level(text))
    return label(_TRUTH[key]) if key in _TRUTH else key


class Lookup:
    """Finds a name as it is spelled, or else by its key. So `R` and `r` can be two names."""

    def __init__(self, names: Sequence[str], key: Callable[[str], str] = code_key) -> None:
        self.names, self.key = names, key
        self.places: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self.places.setdefault(key(name), []).append(at)

    def all(self, text: str) -> list[int]:
        alike = self.places.get(self.key(text), [])
        return [at for at in alike if self.names[at] == text] or alike

    def __call__(self, text: str) -> int:
        """The place of the one name that fits, or -1."""
        found = self.all(text)
        return found[0] if len(found) == 1 else -1


def quoted(text: str) -> str:
    """A value from a file, made fit for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(map(quoted, names[:most])) + (", ..." if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
