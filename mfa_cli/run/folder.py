"""The output folder. A run replaces or deletes only the files that run.json says an earlier run wrote."""

import hashlib
import json
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from math import isfinite
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock

from mfa_cli.core.errors import RunError, refuse
from mfa_cli.run.saved import cannot_write, work_folder
from mfa_cli.spec.study import Study

RECORD = "run.json"
FORMAT = 1
LOCK_SECONDS = 60
"""A run holds the lock only while it moves files, so one that is held for longer has been left behind."""


def earlier_record(folder: Path) -> dict[str, Any]:
    """Return the folder's run.json, which is empty where there is none of ours."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        in_this_folder = {name: sha for name, sha in record["files"].items() if Path(name).name == name}
        return record | {"files": in_this_folder}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


@contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    """Keep other runs out of the folder, and yield the place for work in progress."""
    work = work_folder(folder)
    with ExitStack() as stack:
        # Some network file systems have no locks. Only runs that finish at the same moment need one.
        with suppress(OSError, NotImplementedError), warnings.catch_warnings(action="ignore"):
            stack.enter_context(FileLock(work / "lock", timeout=LOCK_SECONDS, fallback_to_soft=False))
        try:
            yield work
        except OSError as error:
            raise cannot_write(Path(error.filename or folder), error) from None


def check_folder(folder: Path, analyses: Iterable[str]) -> None:
    """Raise InputError where it is clear before the work that the results cannot be written."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise refuse(f"{folder} cannot be a folder, since a file is in its way", "Choose another --out.")
    certain = [RECORD, *(f"{name}.csv" for name in analyses)]
    with _locked(folder):
        _refuse_foreign(folder, dict.fromkeys(certain), inputs=[])


def _refuse_foreign(folder: Path, files: Mapping[str, bytes | None], inputs: list[Path]) -> None:
    """Raise InputError where a file that is not ours would change. A content of None is not known yet."""
    earlier = earlier_record(folder)
    ours = {*earlier["files"], RECORD} if earlier else set()
    for name, content in files.items():
        path = folder / name
        is_input = path.resolve() in inputs
        is_foreign = is_input or name not in ours
        if not (is_foreign and path.exists()):
            continue
        if path.is_dir() or path.read_bytes() != content:
            whose = "is an input of the spec" if is_input else "was not written by an earlier run"
            raise refuse(f"{path} {whose}, and this run would replace it", "Move it, or choose another --out.")


def publish(
    folder: Path, study: Study, files: Mapping[str, bytes], record: Mapping[str, Any], outdates: Callable[[str], bool]
) -> dict[Path, Path]:
    """Write the files, and return the new place of each edited file that was in their way.

    `outdates` says which earlier files of this spec the run makes obsolete, though it does not write them.
    """
    inputs = [path.resolve() for path in study.inputs]
    with _locked(folder) as work:
        _refuse_foreign(folder, {RECORD: None, **files}, inputs)
        earlier = earlier_record(folder)
        earlier_files = earlier.get("files", {})
        is_same_spec = earlier.get("name") == study.name
        kept = {}
        stale = []
        for name, sha in earlier_files.items():
            path = folder / name
            if name in files or not path.is_file():
                continue
            is_disposable = path.resolve() not in inputs and _holds(path, sha)
            if is_disposable and is_same_spec and outdates(name):
                stale.append(path)
            else:
                kept[name] = sha
        with_record = {RECORD: _record_file(study, record, files, kept), **files}
        set_aside = _places_for_edited(folder, files, earlier_files)
        _move_in(folder, work / uuid4().hex, with_record, stale, set_aside)
    return set_aside


def _record_file(study: Study, record: Mapping[str, Any], files: Mapping[str, bytes], kept: dict[str, str]) -> bytes:
    """Return run.json, which lists the digests of the new files and of those that are kept from earlier runs."""
    digests = kept | {name: _sha(content) for name, content in files.items()}
    whole = {
        "format": FORMAT,
        "name": study.name,
        **record,
        "from_earlier_runs": sorted(kept),
        "files": dict(sorted(digests.items())),
    }
    text = json.dumps(_plain(whole), indent=1, ensure_ascii=False)
    return f"{text}\n".encode()


def _places_for_edited(folder: Path, files: Mapping[str, bytes], earlier: Mapping[str, str]) -> dict[Path, Path]:
    """Find an unused name for each file that holds neither what the last run wrote nor what this one writes."""
    places = {}
    for name, content in files.items():
        path = folder / name
        if name in earlier and path.is_file() and not _holds(path, earlier[name], _sha(content)):
            candidates = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
            places[path] = next(each for each in candidates if not each.exists())
    return places


def _move_in(
    folder: Path, staging: Path, files: Mapping[str, bytes], stale: list[Path], set_aside: Mapping[Path, Path]
) -> None:
    """Replace all of the files or none.

    The new files are written first, in case the disk is full. Then all old files leave before any new one
    arrives, so that not even a killed run leaves a mix. The record comes first in `files`. It leaves last and
    arrives first, so that no file is ever unlisted.
    """
    old = staging / "old"
    leaving = [*stale, *(folder / name for name in reversed(list(files)))]
    moves = [(path, set_aside.get(path, old / path.name)) for path in leaving if path.is_file()]
    moves += [(staging / name, folder / name) for name in files]
    old.mkdir(parents=True)
    try:
        for name, content in files.items():
            (staging / name).write_bytes(content)
        with ExitStack() as undo:
            for source, target in moves:
                _move(source, target, folder)
                undo.callback(target.replace, source)
            undo.pop_all()
        shutil.rmtree(old, ignore_errors=True)
    finally:
        # An old file that could not be moved back is the only copy, and stays.
        if not any(old.glob("*")):
            shutil.rmtree(staging, ignore_errors=True)


def _move(source: Path, target: Path, folder: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        remedy = "If a program such as Excel has it open, close it. Then run the same command: finished work is saved."
        cause = f"cannot replace {folder / source.name}: {error.strerror}"
        raise RunError(f"{cause}\n  Earlier results are whole. {remedy}") from None


def _holds(path: Path, *shas: str) -> bool:
    """Say whether the file has one of these digests. The line endings that git gives it on Windows are no change."""
    content = path.read_bytes()
    return _sha(content) in shas or _sha(content.replace(b"\r\n", b"\n")) in shas


def _sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """Return the value with text in place of infinities, which JSON lacks."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not isfinite(value) else value
