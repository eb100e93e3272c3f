"""The cache of compiled kernels can fail in any way, at the cost of a compilation."""

import errno
import os

import numba
import pytest

from mfa_cli.numerics.compiled import kernel

DAMAGE = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: bytes(range(256)),
    "zeroed block": lambda content: content[:300] + bytes(200) + content[500:],
}


def triple(x):
    return 3 * x


def compilations():
    """Call the kernel as a new process would, and count how often it is compiled."""
    compiled = kernel()(triple)
    assert compiled(2.0) == 6
    return sum(compiled.stats.cache_misses.values())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"], ids=["index", "data"])
def test_a_damaged_cache_is_compiled_once_more(cache, pattern, damage):
    assert [compilations(), compilations()] == [1, 0]
    (file,) = cache.rglob(pattern)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [compilations(), compilations()] == [1, 0]


def test_a_cache_that_cannot_be_written_is_done_without(cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert [compilations(), compilations()] == [1, 1]
