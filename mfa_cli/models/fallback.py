"""Telling the methods that a model has written from those that only stand in for them."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def fallback(method: Method) -> Method:
    """Mark a method that only stands in for one that a model may write."""
    vars(method)["is_fallback"] = True
    return method


def is_written(method: Callable[..., Any]) -> bool:
    return not getattr(method, "is_fallback", False)
