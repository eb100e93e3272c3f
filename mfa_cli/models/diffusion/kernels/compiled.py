"""How the kernels are compiled and cached."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit

from mfa_cli.numerics import compiled

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
SOURCES = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()[:10]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    # numba watches only the function's own file. Its cache is named after the function, so a digest of
    # the whole folder in that name also catches a change in a callee.
    function.__qualname__ += f"_{SOURCES}"
    return compiled.kernel(no_cfunc_wrapper=True)(function)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(**OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function of the inner loops, which is copied into each caller."""
    return njit(forceinline=True, **OPTIONS)(function)
