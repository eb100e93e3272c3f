"""The examples that `mfa init` writes: a folder each, whose spec opens with a line on what it shows."""

from pathlib import Path

from mfa_cli.core.errors import nearest, refuse

EXAMPLES = {spec.stem: spec for spec in sorted(Path(__file__).parent.glob("*/*.yaml"))}


def listing() -> str:
    summaries = {
        name: spec.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ") for name, spec in EXAMPLES.items()
    }
    return "\n".join(f"{name:<{max(map(len, summaries))}}  {summary}" for name, summary in summaries.items())


def write(name: str, folder: Path) -> list[Path]:
    """The paths written, the spec's first. A file that differs from ours is never replaced."""
    if name not in EXAMPLES:
        raise refuse(f"there is no example '{name}'", f"{nearest(name, EXAMPLES)} `mfa init list` describes them.")
    spec = EXAMPLES[name]
    files = {folder / path.name: path.read_bytes() for path in [spec, *sorted(spec.parent.iterdir())] if path.is_file()}
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise refuse(f"{path} exists already", "Move it, or choose another folder with --dir.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content)
    except OSError as error:
        raise refuse(f"cannot write {error.filename}: {error.strerror}", "Choose another folder with --dir.") from None
    return list(files)
