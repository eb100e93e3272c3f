"""Finished tasks on disk: one .npz file each, named by what determines its contents."""

import errno
import io
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mfa_cli.core.digest import digest
from mfa_cli.core.errors import RunError
from mfa_cli.core.task import Result
from mfa_cli.run.provenance import Provenance
from mfa_cli.run.versions import package_versions, source_digest

FOLDER = ".saved"
BYTES_PER_SECOND = 1e7
"""A result larger than its computing time at this rate is cheaper to compute again than to keep."""
ALWAYS_KEPT = 1e6
"""A result of at most this many bytes is kept however quickly it was computed."""
SEAL = "__key__"
"""Under this name a file holds the digest of its key and its arrays."""


def cannot_write(path: Path, error: OSError) -> RunError:
    is_full = errno.errorcode.get(error.errno or 0) in ("ENOSPC", "EDQUOT")
    remedy = "Free some space, or choose" if is_full else "Choose"
    return RunError(f"cannot write to {path}: {error.strerror}\n  Earlier results are whole. {remedy} another --out.")


def work_folder(out: Path) -> Path:
    folder = out / FOLDER
    ignore = folder / ".gitignore"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not ignore.exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
    except OSError as error:
        raise cannot_write(out, error) from None
    return folder


class SavedWork:
    def __init__(self, out: Path, usable: Sequence[Mapping[str, str]]) -> None:
        """Only results that were computed with one of the `usable` sets of package versions are found again."""
        self.folder = work_folder(out)
        self.usable = usable
        self.code = digest(source_digest(), package_versions())

    def _path(self, key: str, versions: Mapping[str, str]) -> Path:
        return self.folder / f"{digest(self.code, versions, key)[:40]}.npz"

    def _find(self, key: str) -> Path | None:
        paths = (self._path(key, versions) for versions in self.usable)
        return next(filter(Path.exists, paths), None)

    def has(self, key: str) -> bool:
        return self._find(key) is not None

    def load(self, key: str) -> Result | None:
        """Return the result, or None if its file is missing or damaged. The archive's checksums and the seal tell."""
        path = self._find(key)
        if not path:
            return None
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
                result = dict(archive)
            seal = result.pop(SEAL)
            return result if seal == digest(key, result) else None
        except Exception:  # zipfile and NumPy raise errors of many kinds on damage
            return None

    def save(self, key: str, result: Result, seconds: float) -> None:
        size = sum(array.nbytes for array in result.values())
        if size > max(ALWAYS_KEPT, seconds * BYTES_PER_SECOND):
            return
        arrays: dict[str, Any] = {SEAL: digest(key, result), **result}
        archive = io.BytesIO()
        np.savez(archive, **arrays)
        path = self._path(key, Provenance.of(result).versions)
        try:
            _write_whole(path, archive.getbuffer())
        except OSError as error:
            # Windows cannot replace a file that another run is reading, but that file holds the same result.
            if not path.is_file():
                raise cannot_write(self.folder, error) from None


def _write_whole(path: Path, content: memoryview) -> None:
    """Write under another name first, so that no reader meets a part of the file."""
    handle, name = tempfile.mkstemp(".part", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(content)
        Path(name).replace(path)
    except OSError:
        Path(name).unlink(missing_ok=True)
        raise
