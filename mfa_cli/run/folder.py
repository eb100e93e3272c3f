"""The output folder. A run replaces or deletes only the files that run.json says an earlier run wrote."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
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
        return record | {
            "files": {name: sha for name, sha in record["files"].items() if Path(name).name == name}
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def check_folder(folder: Path, analyses: Iterable[str]) -> None:
    """What can be known before the work. Raises InputError."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise refuse(f"{folder} cannot be a folder, since a file is in its way", "Choose another --out.")
    _check_foreign(
        folder, dict.fromkeys([RECORD, *(f"{name}.csv" for name in analyses)]), earlier_record(folder), []
    )


def _check_foreign(
    folder: Path, files: Mapping[str, bytes | None], earlier: Mapping[str, Any], inputs: list[Path]
) -> None:
    ours = {*earlier["files"], RECORD} if earlier else set()
    for name, content in files.items():
        path = folder / name
        if (
            path.exists()
            and (name not in ours or path.resolve() in inputs)
            and (path.is_dir() or path.read_bytes() != content)
        ):
            # A record that appeared since it was read is that of another run, which has just finished.
            if (now := earlier_record(folder)) != earlier:
                return _check_foreign(folder, files, now, inputs)
            whose = (
                "is an input of the spec" if path.resolve() in inputs else "was not written by an earlier run"
            )
            raise refuse(
                f"{path} {whose}, and this run would replace it", "Move it, or choose another --out."
            )
    return None


def publish(
    folder: Path, study: Study, files: Mapping[str, bytes], record: Mapping[str, Any], partial: bool
) -> None:
    """Write everything aside first, so that a full disk leaves the earlier results whole; then move it in."""
    work, inputs = work_folder(folder), [path.resolve() for path in study.inputs]
    try:
        with FileLock(work / "lock"):
            earlier, staging = earlier_record(folder), work / "staging"
            _check_foreign(folder, {RECORD: None, **files}, earlier, inputs)
            others = {
                name: sha
                for name, sha in earlier.get("files", {}).items()
                if name not in files and (folder / name).is_file()
            }
            # Files of an earlier form of this spec go, unless the user has changed them or reads them.
            stale = [
                name
                for name, sha in others.items()
                if not partial
                and earlier.get("name") == study.name
                and (folder / name).resolve() not in inputs
                and _sha((folder / name).read_bytes()) == sha
            ]
            listed = {name: sha for name, sha in others.items() if name not in stale} | {
                name: _sha(content) for name, content in files.items()
            }
            whole = {"format": FORMAT, "name": study.name, **record, "files": dict(sorted(listed.items()))}
            files = {
                RECORD: (json.dumps(_plain(whole), indent=1, ensure_ascii=False) + "\n").encode(),
                **files,
            }
            shutil.rmtree(staging, ignore_errors=True)
            try:
                staging.mkdir()
                for name, content in files.items():
                    (staging / name).write_bytes(content)
                for name in stale:
                    (folder / name).unlink()
                for name in files:  # the record first: a run that is killed here leaves no file unlisted
                    (staging / name).replace(folder / name)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise cannot_write(folder, error) from None


def _sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not isfinite(value) else value
