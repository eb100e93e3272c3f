"""The output folder. A run replaces or deletes only the files that run.json says an earlier run wrote."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import Any

from filelock import FileLock

from mfa_cli.core.errors import refuse
from mfa_cli.run.saved import cannot_write, work_folder
from mfa_cli.spec.study import Study

RECORD = "run.json"
FORMAT = 1


def earlier_record(folder: Path) -> dict[str, Any]:
    """Empty where the folder has no run.json of ours."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        return record | {"files": {name: sha for name, sha in record["files"].items() if Path(name).name == name}}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


@contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    """Yields the folder for work in progress."""
    work = work_folder(folder)
    try:
        with FileLock(work / "lock"):
            yield work
    except OSError as error:
        raise cannot_write(folder, error) from None


def check_folder(folder: Path, analyses: Iterable[str]) -> None:
    """What can be known before the work. Raises InputError."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise refuse(f"{folder} cannot be a folder, since a file is in its way", "Choose another --out.")
    with _locked(folder):
        _refuse_foreign(folder, dict.fromkeys([RECORD, *(f"{name}.csv" for name in analyses)]), [])


def _refuse_foreign(folder: Path, files: Mapping[str, bytes | None], inputs: list[Path]) -> None:
    earlier = earlier_record(folder)
    ours = {*earlier["files"], RECORD} if earlier else set()
    for name, content in files.items():
        path = folder / name
        read = path.resolve() in inputs
        if path.exists() and (read or name not in ours) and (path.is_dir() or path.read_bytes() != content):
            whose = "is an input of the spec" if read else "was not written by an earlier run"
            raise refuse(f"{path} {whose}, and this run would replace it", "Move it, or choose another --out.")


def publish(
    folder: Path, study: Study, files: Mapping[str, bytes], record: Mapping[str, Any], outdates: Callable[[str], bool]
) -> None:
    """`outdates` says which earlier files of this spec the run makes obsolete, though it does not write them."""
    inputs = [path.resolve() for path in study.inputs]
    with _locked(folder) as work:
        _refuse_foreign(folder, {RECORD: None, **files}, inputs)
        earlier, kept, stale = earlier_record(folder), {}, []
        for name, sha in earlier.get("files", {}).items():
            if name in files or not (path := folder / name).is_file():
                continue
            unused = path.resolve() not in inputs and _sha(path.read_bytes()) == sha
            if unused and earlier.get("name") == study.name and outdates(name):
                stale.append(path)
            else:
                kept[name] = sha
        listed = dict(sorted((kept | {name: _sha(content) for name, content in files.items()}).items()))
        whole = {"format": FORMAT, "name": study.name, **record, "from_earlier_runs": sorted(kept), "files": listed}
        text = json.dumps(_plain(whole), indent=1, ensure_ascii=False) + "\n"
        # The record goes first, so that a run killed half-way leaves no file unlisted.
        _move_in(folder, work / "staging", {RECORD: text.encode(), **files}, stale)


def _move_in(folder: Path, staging: Path, files: Mapping[str, bytes], stale: list[Path]) -> None:
    """Everything is written aside first, so that a full disk leaves the earlier results whole."""
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir()
        for name, content in files.items():
            (staging / name).write_bytes(content)
        for path in stale:
            path.unlink()
        for name in files:
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not isfinite(value) else value
