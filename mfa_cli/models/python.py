"""`type: python`: the one way in which a spec runs code."""

import ast
import linecache
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from mfa_cli.core.digest import digest
from mfa_cli.core.errors import Fault, InputError, nearest, refuse
from mfa_cli.models.contract import Family, Parameter
from mfa_cli.models.faults import locate
from mfa_cli.models.recipe import ModelOptions, Recipe, read_text


@dataclass(frozen=True)
class Source:
    module: str
    text: str
    path: str = field(compare=False)

    @property
    def identity(self) -> tuple[str, str]:
        return self.module, self.text


def python_model(sources: tuple[Source, ...], name: str) -> Family:
    """Your own model, as a Python class.

    `file:` names the file and `name:` the class, which extends a base class of `mfa_cli.api`. Loading the
    spec runs the file. See docs/cookbook.md.
    """
    return getattr(_execute(sources), name)()


@cache
def _execute(sources: tuple[Source, ...]) -> ModuleType:
    """Run the files in order. The last is the model's, and gets a name that can shadow no other module."""
    for source in sources:
        name = f"mfa_model_{digest(sources)[:16]}" if source is sources[-1] else source.module
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = source.path
        linecache.cache[source.path] = (len(source.text), None, source.text.splitlines(True), source.path)
        exec(compile(source.text, source.path, "exec"), vars(module))
    return module


def _gather(path: Path, found: dict[Path, Source | None]) -> None:
    """The file, after the files beside it that it imports: they travel with it and count for saved work."""
    found[path], text = None, read_text(path, "file")
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError as error:
        raise InputError(
            Fault(f"SyntaxError: {error.msg}", "Mend the file.", file=str(path), line=error.lineno)
        ) from None
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for name in imported + [node.module for node in nodes if isinstance(node, ast.ImportFrom)]:
        if (sibling := path.parent / f"{name}.py") not in found and sibling.is_file():
            _gather(sibling, found)
    del found[path]
    found[path] = Source(path.stem, text, str(path))


def _check_declarations(family: Family) -> None:
    def is_default(value: Any) -> bool:
        pair = isinstance(value, tuple | list) and len(value) == 2 and value[0] < value[1]
        return pair or isinstance(value, Parameter | int | float | str)

    if not isinstance(family.parameters, Mapping) or not all(map(is_default, family.parameters.values())):
        raise TypeError('`parameters` must map names to ranges (low, high), values or ties, as {"a": (0, 1)}')
    if not isinstance(family.trees, Mapping) or not all(isinstance(c, list | tuple) for c in family.trees.values()):
        raise TypeError('`trees` must map names to lists of categories, as {"old": ["hit", "miss"]}')
    if isinstance(family.constraints, str):
        raise TypeError('`constraints` must be a list, as ["a < b"]')


class PythonOptions(ModelOptions):
    file: str | None = None
    name: str | None = None
    """The class. It may be left out where the file defines one model."""

    def recipe(self, make: Callable[..., Family], folder: Path) -> Recipe:
        if not self.file:
            raise refuse("a Python model needs a `file`", "Add `file: my_model.py`.")
        found: dict[Path, Source | None] = {}
        _gather(folder / self.file, found)
        sources = tuple(source for source in found.values() if source)
        files = tuple(source.path for source in sources)
        try:
            classes = [
                name
                for name, value in vars(_execute(sources)).items()
                if isinstance(value, type) and issubclass(value, Family) and not value.__module__.startswith("mfa_cli")
            ]
            name = self.name or (classes[0] if len(classes) == 1 else "")
            if name in classes:
                _check_declarations(make(sources, name))
        except (Exception, SystemExit) as error:
            raise refuse(locate(error, files), "", "file") from None
        if name not in classes:
            remedy = nearest(name, classes) if classes else "Extend a base class of mfa_cli.api; see docs/cookbook.md."
            raise refuse(
                f"{self.file} has no model class '{name}'" if name else "`name` must say which class", remedy, "name"
            )
        return Recipe(make, (sources, name), files)
