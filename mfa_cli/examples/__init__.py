"""The examples that `mfa init` writes: a folder each, whose spec opens with a line on what it shows."""

from pathlib import Path

from mfa_cli.core.errors import nearest, refuse

EXAMPLES = {spec.stem: spec for spec in sorted(Path(__file__).parent.glob("*/*.yaml"))}


def listing() -> str:
    width = max(map(len, EXAMPLES))
    return "\n".join(f"{name:<{width}}  {_summary(spec)}" for name, spec in EXAMPLES.items())


def _summary(spec: Path) -> str:
    first_line = spec.read_text(encoding="utf-8").splitlines()[0]
    return first_line.lstrip("# ")


def write(name: str, folder: Path) -> list[Path]:
    """Write an example and return its paths, the spec's first. A file that differs from ours is never replaced."""
    if name not in EXAMPLES:
        raise refuse(f"there is no example '{name}'", f"{nearest(name, EXAMPLES)} `mfa init list` describes them.")
    spec = EXAMPLES[name]
    sources = [spec, *sorted(spec.parent.iterdir())]
    files = {folder / path.name: path.read_bytes() for path in sources if path.is_file()}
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
