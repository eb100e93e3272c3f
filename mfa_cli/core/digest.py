"""Digests of what determines a result: the keys of saved work and the source of seeds."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel


def digest(*things: Any) -> str:
    """Return a digest that is the same in every process and on every machine, unlike a hash of a pickle."""
    sha = hashlib.sha256()
    for part in _parts(things):
        sha.update(len(part).to_bytes(8) + part)
    return sha.hexdigest()


def _parts(thing: Any) -> Iterator[bytes]:
    if isinstance(thing, np.generic):
        yield repr(thing.item()).encode()
    elif thing is None or isinstance(thing, str | int | float):
        yield repr(thing).encode()
    elif isinstance(thing, np.ndarray):
        yield f"{thing.dtype.str}{thing.shape}".encode()
        yield thing.tobytes()
    elif isinstance(thing, list | tuple):
        yield f"[{len(thing)}".encode()
        for item in thing:
            yield from _parts(item)
    elif isinstance(thing, Mapping):
        yield from _parts(list(thing.items()))
    elif isinstance(thing, BaseModel):
        yield from _parts(thing.model_dump(exclude_defaults=True))
    elif hasattr(thing, "identity"):
        yield from _parts(thing.identity)
    elif is_dataclass(thing):
        values = [getattr(thing, field.name) for field in fields(thing)]
        yield from _parts([type(thing).__name__, *values])
    else:
        raise TypeError(f"no digest is defined for {type(thing).__name__}")
