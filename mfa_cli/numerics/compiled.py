"""How kernels are compiled. Import this only when one is needed, since numba is slow to load."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile as `njit` does, with a cache wherever numba finds a folder to write to.

    The cache follows the kernel's own file only, so whatever a kernel calls belongs in that file.
    """

    def compile_(function: Callable[..., Any]) -> Any:
        compiled = njit(nogil=True, error_model="numpy", **options)(function)
        # `cache=True` sets this attribute to numba's own cache, which lets every failure through.
        with suppress(RuntimeError):  # neither the install folder nor the user's cache is writable
            compiled._cache = _DispensableCache(function)
        return compiled

    return compile_


class _Checksummed(CompileResultCacheImpl):
    """Damaged machine code raises no exception but crashes the process, so it is stored with a checksum."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = dumps(super().reduce(compiled))
        return sha256(content).digest(), content

    def rebuild(self, target_context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, content = stored
        if sha256(content).digest() != checksum:
            raise ValueError("the cached kernel is damaged")
        return super().rebuild(target_context, pickle.loads(content))


class _DispensableCache(FunctionCache):
    """A cache that cannot be read or written costs a compilation, and nothing more."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        with self._emptied_on_failure():
            return super().load_overload(signature, target_context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with self._emptied_on_failure():
            super().save_overload(signature, compiled)

    @contextmanager
    def _emptied_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # unpickling raises errors of many kinds on damage
            with suppress(OSError):
                self.flush()
