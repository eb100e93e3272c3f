"""YAML text to plain values with line numbers, by rules that suit a spec.

Numbers are read as people write them (`1e-3`, `-.5`, `010`), only `true` and `false` are truth values (`yes`,
`no` and `null` are names in this field), a repeated key is a fault, and no tag builds an object.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf, nan
from typing import Any, NamedTuple

import yaml

from mfa_cli.core.design import label
from mfa_cli.core.errors import Fault, InputError, Key

MAX_DEPTH = 30
MAX_VALUES = 200_000
"""An alias counts as often as it is used."""
MAX_DIGITS = 39
"""A longer run of digits is read as a float."""
EXACT_INTEGERS = 1e15
"""Below this, a float holds every whole number."""
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]{1,3}(?:_[0-9]{3})+)")
_WORDS = {
    "": None,
    "~": None,
    "true": True,
    "false": False,
    ".nan": nan,
    **dict.fromkeys(["inf", ".inf", "+inf", "+.inf"], inf),
    **dict.fromkeys(["-inf", "-.inf"], -inf),
}
_TEXT_TAG = "tag:yaml.org,2002:str"
_MERGE_KEY = "<<"


def scalar(text: str) -> Any:
    """Return what unquoted text stands for."""
    if not _NUMBER.fullmatch(text):
        return _WORDS.get(text.lower(), text)
    if text.isdigit() and len(text) <= MAX_DIGITS:
        return int(text)
    number = float(text)
    if number.is_integer() and abs(number) < EXACT_INTEGERS:
        return int(number)
    return number


@dataclass
class Document:
    file: str
    value: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    """These faults leave the rest readable."""
    garbled: set[int] = field(default_factory=set)
    """On these lines, further faults would only be echoes."""

    def located(self, fault: Fault) -> Fault:
        """Return the fault with the line of its key, or of the nearest key above that the file has."""
        if fault.file:
            return fault
        key = fault.key
        while key and key not in self.lines:
            key = key[:-1]
        return replace(fault, file=self.file, line=self.lines[key] if key else 1)


def parse_document(text: str, file: str) -> Document:
    """Read the text, or raise InputError where it is no YAML."""
    document = Document(file)
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        _Builder(document, events).read()
    except yaml.YAMLError as error:
        raise InputError(_syntax_fault(error, text, file)) from None
    return document


def _syntax_fault(error: yaml.YAMLError, text: str, file: str) -> Fault:
    mark = getattr(error, "problem_mark", None)
    if mark:
        line = mark.line + 1
    else:
        position = getattr(error, "position", 0)
        line = text[:position].count("\n") + 1

    problem = getattr(error, "problem", None) or getattr(error, "reason", "")
    cause = f"this is not valid YAML: {problem}"
    opened = getattr(error, "context_mark", None)
    if opened and opened.line + 1 != line:
        cause += f" ({getattr(error, 'context', '')}, from line {opened.line + 1})"

    source = "".join(text.splitlines()[line - 1 : line])
    if "\t" in source:
        remedy = "Indent with spaces, not tabs."
    else:
        remedy = "Check the indentation and brackets, and quote text that holds `: ` or starts with a symbol."
    return Fault(cause, remedy, file=file, line=line)


class _Anchored(NamedTuple):
    value: Any
    size: int
    """It holds this many values, once its aliases are expanded."""


class _Builder:
    """The builder fills a document from the parser's events. `in_flow` means inside braces or brackets."""

    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self.document = document
        self.events = events
        self.values_read = 0
        self.anchors: dict[str, _Anchored] = {}

    def fault(self, event: Any, cause: str, remedy: str) -> Fault:
        return Fault(cause, remedy, file=self.document.file, line=_line(event))

    def error(self, event: Any, cause: str, remedy: str) -> InputError:
        return InputError(self.fault(event, cause, remedy))

    def read(self) -> None:
        for event in self.events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            if self.document.lines:
                raise self.error(event, "the file holds a second document", "Remove the `---`, or split the file.")
            self.document.value = self.value(next(self.events), (), in_flow=False)

    def value(self, event: Any, key: Key, in_flow: bool) -> Any:
        self.document.lines.setdefault(key, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, key)
        read_before = self.values_read
        self.count(event, key, 1)
        if event.tag and event.tag != _TEXT_TAG:
            cause = f"a spec takes no tags such as {event.tag[:40]}"
            raise self.error(event, cause, "Remove it, or quote text that starts with `!`.")
        if isinstance(event, yaml.ScalarEvent):
            found = self.scalar(event, in_flow)
        elif isinstance(event, yaml.SequenceStartEvent):
            found = self.sequence(key, bool(event.flow_style))
        else:
            found = self.mapping(key, bool(event.flow_style))
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(found, self.values_read - read_before)
        return found

    def count(self, event: Any, key: Key, values: int) -> None:
        self.values_read += values
        if len(key) > MAX_DEPTH or self.values_read > MAX_VALUES:
            cause = f"the spec is nested over {MAX_DEPTH} deep or expands to over {MAX_VALUES:,} values"
            raise self.error(event, cause, "Use `extends` in place of aliases, and `step` in place of long lists.")

    def alias(self, event: Any, key: Key) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, f"*{event.anchor} refers to no anchor above it", "Quote text that starts with `*`.")
        anchored = self.anchors[event.anchor]
        self.count(event, key, anchored.size)
        if len(key) + _depth(anchored.value) > MAX_DEPTH:
            raise self.error(event, f"the spec is nested over {MAX_DEPTH} deep", "Use `extends` in place of aliases.")
        return anchored.value

    def items(self) -> Iterator[Any]:
        """Yield events up to the end of the collection that is open."""
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event

    def scalar(self, event: Any, in_flow: bool) -> Any:
        if event.style or event.tag:
            return event.value
        if in_flow and event.value.count("(") > event.value.count(")"):
            cause = f"'{event.value[:60]}' lacks a ')': inside braces or brackets, YAML splits text at a comma"
            self.document.faults.append(self.fault(event, cause, "Put the whole formula in quotes."))
            self.document.garbled.add(_line(event))
        return scalar(event.value)

    def sequence(self, key: Key, in_flow: bool) -> list[Any]:
        return [self.value(event, (*key, at), in_flow) for at, event in enumerate(self.items())]

    def mapping(self, key: Key, in_flow: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self.items():
            name = self.name(event)
            inner_key = (*key, name)
            if name in found:
                cause = f"'{name}' is given twice; the first is on line {self.document.lines[inner_key]}"
                self.document.faults.append(self.fault(event, cause, "Remove or rename one of them."))
            self.document.lines.setdefault(inner_key, _line(event))
            value = self.value(next(self.events), inner_key, in_flow)
            bases = value if isinstance(value, list) else [value]
            if name == _MERGE_KEY and all(isinstance(base, dict) for base in bases):
                for base in reversed(bases):
                    merged |= base
            else:
                found.setdefault(name, value)
        return merged | found

    def name(self, event: Any) -> str:
        """Return a mapping's key as text. An unquoted number is spelled as a level of that value is."""
        if not isinstance(event, yaml.ScalarEvent):
            raise self.error(event, "a key must be a name", "Quote text that starts with a brace or bracket.")
        meaning = event.value if event.style else scalar(event.value)
        return label(meaning) if isinstance(meaning, int | float) else event.value


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list) and value:
        return 1 + max(map(_depth, value))
    return 0
