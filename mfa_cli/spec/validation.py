"""Pydantic's errors as faults that name the key, the cause and a remedy."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from mfa_cli.core.errors import Fault, Faults, Key, nearest

Model = TypeVar("Model", bound=BaseModel)
_WANTED = {
    "float_type": "a number",
    "finite_number": "a finite number",
    "int_type": "a whole number",
    "string_type": "text",
    "bool_type": "true or false",
    "list_type": "a list, such as [a, b]",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
}
SEPARATE = ("title", "label", "seed", "trials", "precision", "datasets")
"""Keys on which little else depends, so that the rest can be checked without them."""
_BOUNDS = {"gt": "above", "ge": "of at least", "lt": "below", "le": "of at most"}


def validated(kind: type[Model], raw: Any, faults: Faults, *key: str | int) -> Model | None:
    """Adds the faults to `faults`. Unknown keys and bad parameters are set aside, so that checks can go on."""
    try:
        return kind.model_validate(raw)
    except ValidationError as error:
        found = _faults(kind, raw, error)
    faults.found += [Fault(fault.cause, fault.remedy, (*key, *fault.key)) for fault in found]
    if not isinstance(raw, dict):
        return None
    bad = {fault.key[:2] for fault in found}
    rest = {name: value for name, value in raw.items() if name in _names(kind)}
    rest = {
        name: value for name, value in rest.items() if not (name in SEPARATE and any(k[:1] == (name,) for k in bad))
    }
    if isinstance(parameters := rest.get("parameters"), dict):
        rest["parameters"] = {name: {} if ("parameters", name) in bad else v for name, v in parameters.items()}
    try:
        return kind.model_validate(rest)
    except ValidationError:
        return None


def _faults(kind: type[BaseModel], raw: Any, error: ValidationError) -> list[Fault]:
    """A union fails once per branch. The branch that got furthest into the value is the one that was meant."""
    found: dict[tuple[Key, Any], Fault] = {}
    for each in error.errors():
        place = _place(raw, each["loc"])
        found.setdefault((place, each["type"] == "missing" and each["loc"][-1]), _explained(kind, each, place))
    passed = {fault.key[:n] for fault in found.values() for n in range(1, len(fault.key))}
    return [fault for fault in found.values() if not (fault.key in passed and fault.cause.startswith("expected"))]


def _place(raw: Any, loc: tuple[Any, ...]) -> Key:
    """Without the steps that only pydantic took, such as the branch of a union."""
    place: list[str | int] = []
    for step in loc:
        if (isinstance(raw, dict) and step in raw) or (
            isinstance(raw, list) and isinstance(step, int) and step < len(raw)
        ):
            place.append(step)
            raw = raw[step]
    return tuple(place)


def _explained(kind: type[BaseModel], error: Any, place: Key) -> Fault:
    name, value, context = error["type"], error["input"], error.get("ctx", {})
    shown = "nothing" if value is None else str(value).lower() if isinstance(value, bool) else repr(value)[:60]
    if name == "extra_forbidden":
        return Fault(
            f"unknown key '{error['loc'][-1]}'", nearest(error["loc"][-1], _keys_at(kind, error["loc"][:-1])), place
        )
    if name == "missing":
        return Fault(f"`{error['loc'][-1]}` is missing", "Add it.", place)
    if name == "value_error":
        cause, _, remedy = str(context["error"]).partition("\n")
        return Fault(cause, remedy, place)
    if name == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        remedy = nearest(str(value), choices)
        return Fault(
            f"{shown} is not a choice here", remedy if "Use" in remedy else f"{remedy} {nearest('', choices)}", place
        )
    if name in _WANTED:
        return Fault(f"expected {_WANTED[name]}, found {shown}", f"Write {_WANTED[name]}.", place)
    if name in ("too_short", "too_long"):
        limit = f"at least {context['min_length']}" if name == "too_short" else f"at most {context['max_length']}"
        return Fault(f"{shown} has too {'few' if name == 'too_short' else 'many'} entries", f"Give {limit}.", place)
    if bound := next((f"{words} {context[key]:,}" for key, words in _BOUNDS.items() if key in context), None):
        return Fault(f"{shown} is out of range", f"Give a number {bound}.", place)
    return Fault(f"{shown}: {error['msg']}", "See docs/spec.md.", place)


def _names(kind: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in kind.model_fields.items()]


def _keys_at(kind: type[BaseModel], loc: Key) -> list[str]:
    for step in loc:
        if step in kind.model_fields:
            kind = next(_blocks(kind.model_fields[str(step)].annotation), kind)
    return _names(kind)


def _blocks(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _blocks(inner)
