"""How kernels are compiled. Import this only when one is needed, since numba is slow to load."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit`, cached wherever numba finds a folder to write to.

    The cache follows the kernel's own file only, so whatever a kernel calls belongs in that file.
    """

    def compile_(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        except RuntimeError:  # neither the install folder nor the user's cache is writable
            return njit(nogil=True, error_model="numpy", **options)(function)

    return compile_
