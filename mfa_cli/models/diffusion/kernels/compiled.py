"""How the kernels are compiled and cached."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
SOURCES = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()[:10]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    # numba watches only the function's own file. Its cache is named after the function, so a digest of
    # the whole folder in that name also catches a change in a callee.
    function.__qualname__ += f"_{SOURCES}"
    try:
        return njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # Neither the install folder nor the user's cache folder can be written.
        return njit(**OPTIONS)(function)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(no_cpython_wrapper=True, **OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A `routine` for inner loops."""
    return njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function)
