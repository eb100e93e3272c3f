"""How kernels that use lanes are compiled and cached."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit

from mfa_cli.numerics import compiled

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


@cache
def _digest(folder: Path) -> str:
    sources = sorted([*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")])
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:10]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    # numba watches only the function's own file. Its cache is named after the function, so a digest of
    # its folder and of this one in that name also catches a change in a callee.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    return compiled.kernel(no_cfunc_wrapper=True)(function)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(**OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function of the inner loops, which is copied into each caller."""
    return njit(forceinline=True, **OPTIONS)(function)
