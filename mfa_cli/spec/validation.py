"""Pydantic's errors as faults that name the key, the cause and a remedy."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from mfa_cli.core.errors import Fault, Faults, Key, nearest

Block = TypeVar("Block", bound=BaseModel)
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
"""Little else depends on these keys, so the rest can be checked without them."""
_BOUNDS = {"gt": "above", "ge": "of at least", "lt": "below", "le": "of at most"}


def validated(kind: type[Block], raw: Any, faults: Faults, *key: str | int) -> Block | None:
    """Read a block, and add its faults to `faults`. What is sound of it is returned, so that checks can go on."""
    try:
        return kind.model_validate(raw)
    except ValidationError as error:
        found = _faults(kind, raw, error)
    for fault in found:
        faults.add(fault.cause, fault.remedy, *key, *fault.key)
    if not isinstance(raw, dict):
        return None
    try:
        return kind.model_validate(_sound_part(kind, raw, found))
    except ValidationError:
        return None


def _sound_part(kind: type[BaseModel], raw: dict[str, Any], faults: list[Fault]) -> dict[str, Any]:
    """Return the block without its unknown keys and faulty separate keys, and with faulty parameters left blank."""
    sound = {name: value for name, value in raw.items() if name in _names(kind)}
    for fault in faults:
        match fault.key:
            case (str(name), *_) if name in SEPARATE:
                sound.pop(name, None)
            case ("parameters", parameter, *_) if isinstance(sound.get("parameters"), dict):
                sound["parameters"] = sound["parameters"] | {parameter: {}}
    return sound


def _faults(kind: type[BaseModel], raw: Any, error: ValidationError) -> list[Fault]:
    """Return one fault for each place, and one for each key that is missing there.

    A union fails once per branch. The branch that got furthest into the value is the one that was meant.
    """
    found: dict[tuple[Key, Any], Fault] = {}
    for each in error.errors():
        place = _place(raw, each["loc"])
        missing_key = each["loc"][-1] if each["type"] == "missing" else None
        found.setdefault((place, missing_key), _explained(kind, each, place))
    passed = {fault.key[:length] for fault in found.values() for length in range(1, len(fault.key))}

    def is_of_another_branch(fault: Fault) -> bool:
        return fault.key in passed and fault.cause.startswith("expected")

    return [fault for fault in found.values() if not is_of_another_branch(fault)]


def _place(raw: Any, loc: tuple[Any, ...]) -> Key:
    """Return the key of an error, without the steps that only pydantic took, such as the branch of a union."""
    place: list[str | int] = []
    for step in loc:
        is_key = isinstance(raw, dict) and step in raw
        is_index = isinstance(raw, list) and isinstance(step, int) and step < len(raw)
        if is_key or is_index:
            place.append(step)
            raw = raw[step]
    return tuple(place)


def _explained(kind: type[BaseModel], error: Any, place: Key) -> Fault:
    problem = error["type"]
    context = error.get("ctx", {})
    shown = _shown(error["input"])
    if problem == "extra_forbidden":
        *above, unknown = error["loc"]
        return Fault(f"unknown key '{unknown}'", nearest(unknown, _keys_at(kind, tuple(above))), place)
    if problem == "missing":
        return Fault(f"`{error['loc'][-1]}` is missing", "Add it.", place)
    if problem == "value_error":
        cause, _, remedy = str(context["error"]).partition("\n")
        return Fault(cause, remedy, place)
    if problem == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return Fault(f"{shown} is not a choice here", _nearest_and_all(str(error["input"]), choices), place)
    if problem in _WANTED:
        return Fault(f"expected {_WANTED[problem]}, found {shown}", f"Write {_WANTED[problem]}.", place)
    if problem == "too_short":
        return Fault(f"{shown} has too few entries", f"Give at least {context['min_length']}.", place)
    if problem == "too_long":
        return Fault(f"{shown} has too many entries", f"Give at most {context['max_length']}.", place)
    for bound, words in _BOUNDS.items():
        if bound in context:
            return Fault(f"{shown} is out of range", f"Give a number {words} {context[bound]:,}.", place)
    return Fault(f"{shown}: {error['msg']}", "See docs/spec.md.", place)


def _shown(value: Any) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value)[:60]


def _nearest_and_all(value: str, choices: list[str]) -> str:
    """Return a remedy that lists the choices, after the closest one if any is close."""
    guess = nearest(value, choices)
    listing = nearest("", choices)
    return listing if guess == listing else f"{guess} {listing}"


def _names(kind: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in kind.model_fields.items()]


def _keys_at(kind: type[BaseModel], loc: Key) -> list[str]:
    """Return the keys that the block at this place may have."""
    for step in loc:
        if step in kind.model_fields:
            kind = next(_blocks(kind.model_fields[str(step)].annotation), kind)
    return _names(kind)


def _blocks(annotation: Any) -> Iterator[type[BaseModel]]:
    """Yield the classes of options within a field's type."""
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _blocks(inner)
