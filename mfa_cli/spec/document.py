"""YAML text to plain values with line numbers, by rules that suit a spec.

Numbers are read as people write them (`1e-3`, `-.5`, `010`), only `true` and `false` are truth values (`yes`,
`no` and `null` are names in this field), a repeated key is a fault, and no tag builds an object.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from mfa_cli.core.design import label
from mfa_cli.core.errors import Fault, InputError, Key

MAX_DEPTH = 30
MAX_VALUES = 200_000
"""With aliases counted as often as they are used."""
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]{1,3}(?:_[0-9]{3})+)")
_WORDS = {"": None, "~": None, "true": True, "false": False, ".nan": float("nan")} | {
    sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", ".inf")
}


def scalar(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        number = float(text)
        if text.isdigit() and len(text) < 40:
            return int(text)
        return int(number) if abs(number) < 1e15 and number.is_integer() else number
    return _WORDS.get(text.lower(), text)


@dataclass
class Document:
    file: str
    value: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    """Those that leave the rest readable."""
    garbled: set[int] = field(default_factory=set)
    """Lines on which further faults would only be echoes."""

    def located(self, fault: Fault) -> Fault:
        """With the line of its key, or of the nearest key above that the file has."""
        if fault.file:
            return fault
        line = next((self.lines[fault.key[:n]] for n in range(len(fault.key), 0, -1) if fault.key[:n] in self.lines), 1)
        return replace(fault, file=self.file, line=line)


def parse_document(text: str, file: str) -> Document:
    """Raises InputError where the text is no YAML."""
    document = Document(file)
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        builder = _Builder(document, events)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                if document.lines:
                    raise builder.error(
                        event, "the file holds a second document", "Remove the `---`, or split the file."
                    )
                document.value = builder.value(next(events), (), False)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else text[: getattr(error, "position", 0)].count("\n") + 1
        opened = getattr(error, "context_mark", None)
        begun = (
            f" ({getattr(error, 'context', '')}, from line {opened.line + 1})"
            if opened and opened.line + 1 != line
            else ""
        )
        source = "".join(text.splitlines()[line - 1 : line])
        remedy = (
            "Indent with spaces, not tabs."
            if "\t" in source
            else "Check the indentation and brackets, and quote text that holds `: ` or starts with a symbol."
        )
        cause = f"this is not valid YAML: {getattr(error, 'problem', None) or getattr(error, 'reason', '')}{begun}"
        raise InputError(Fault(cause, remedy, file=file, line=line)) from None
    return document


class _Builder:
    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self.document, self.events, self.count = document, events, 0
        self.anchors: dict[str, tuple[Any, int]] = {}

    def fault(self, event: Any, cause: str, remedy: str) -> Fault:
        return Fault(cause, remedy, file=self.document.file, line=_line(event))

    def error(self, event: Any, cause: str, remedy: str) -> InputError:
        return InputError(self.fault(event, cause, remedy))

    def value(self, event: Any, key: Key, in_flow: bool) -> Any:
        self.document.lines.setdefault(key, _line(event))
        before, alias = self.count, isinstance(event, yaml.AliasEvent)
        if alias and event.anchor not in self.anchors:
            raise self.error(event, f"*{event.anchor} refers to no anchor above it", "Quote text that starts with `*`.")
        self.count += self.anchors[event.anchor][1] if alias else 1
        if len(key) > MAX_DEPTH or self.count > MAX_VALUES:
            cause = f"the spec is nested over {MAX_DEPTH} deep or expands to over {MAX_VALUES:,} values"
            raise self.error(event, cause, "Use `extends` in place of aliases, and `step` in place of long lists.")
        if alias:
            if len(key) + _depth(found := self.anchors[event.anchor][0]) > MAX_DEPTH:
                raise self.error(
                    event, f"the spec is nested over {MAX_DEPTH} deep", "Use `extends` in place of aliases."
                )
            return found
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise self.error(
                event,
                f"a spec takes no tags such as {event.tag[:40]}",
                "Remove it, or quote text that starts with `!`.",
            )
        if isinstance(event, yaml.ScalarEvent):
            found = self.scalar(event, in_flow)
        elif isinstance(event, yaml.SequenceStartEvent):
            found = [self.value(item, (*key, at), bool(event.flow_style)) for at, item in enumerate(self.items())]
        else:
            found = self.mapping(key, bool(event.flow_style))
        if event.anchor:
            self.anchors[event.anchor] = found, self.count - before
        return found

    def items(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def scalar(self, event: Any, in_flow: bool) -> Any:
        if event.style or event.tag:
            return event.value
        if in_flow and event.value.count("(") > event.value.count(")"):
            cause = f"'{event.value[:60]}' lacks a ')': inside braces or brackets, YAML splits text at a comma"
            self.document.faults.append(self.fault(event, cause, "Put the whole formula in quotes."))
            self.document.garbled.add(_line(event))
        return scalar(event.value)

    def mapping(self, key: Key, in_flow: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self.items():
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error(event, "a key must be a name", "Quote text that starts with a brace or bracket.")
            name = label(n) if not event.style and isinstance(n := scalar(event.value), int | float) else event.value
            if name in found:
                cause = f"'{name}' is given twice; the first is on line {self.document.lines[(*key, name)]}"
                self.document.faults.append(self.fault(event, cause, "Remove or rename one of them."))
            self.document.lines.setdefault((*key, name), _line(event))
            value = self.value(next(self.events), (*key, name), in_flow)
            bases = value if isinstance(value, list) else [value]
            if name == "<<" and all(isinstance(each, dict) for each in bases):
                merged |= {k: v for base in reversed(bases) for k, v in base.items()}
            else:
                found.setdefault(name, value)
        return merged | found


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _depth(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, inner), default=-1)
