"""Which code computed a result."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import mfa_cli

NUMERICAL = ("numpy", "scipy", "numba")


@cache
def package_versions() -> dict[str, str]:
    return {"model-flexibility": mfa_cli.__version__} | {name: version(name) for name in NUMERICAL}


@cache
def source_digest() -> str:
    """Return the digest of our own source, so that no edit of it can meet work that the code before it saved."""
    sha = hashlib.sha256()
    for path in sorted(Path(mfa_cli.__file__).parent.rglob("*.py")):
        sha.update(path.read_text(encoding="utf-8").encode())
    return sha.hexdigest()
