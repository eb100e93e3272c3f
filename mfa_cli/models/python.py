"""`type: python`: the one way in which a spec runs code."""

import ast
import linecache
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from mfa_cli.core.digest import digest
from mfa_cli.core.errors import Fault, InputError, nearest, refuse
from mfa_cli.models.adoption import adopt
from mfa_cli.models.contract import Family
from mfa_cli.models.faults import locate
from mfa_cli.models.public import DvModel
from mfa_cli.models.recipe import ModelOptions, Recipe, read_text
from mfa_cli.models.side_files import FileLog
from mfa_cli.models.stray_methods import stray_methods
from mfa_cli.parameters.parameter import Parameter

KEPT_PROGRAMS = 500
"""A worker that outlives many runs keeps the modules of as many files as one spec can name."""
_logs: list[FileLog] = []
"""These belong to the programs that have run in this process, and whose imports may still be in memory."""


@dataclass(frozen=True)
class Source:
    module: str
    text: str
    path: str

    @property
    def identity(self) -> tuple[str, str]:
        return self.module, self.text


@dataclass(frozen=True)
class Program:
    """A model file, after the files beside it that it imports, as one loading of a spec found them."""

    sources: tuple[Source, ...]
    token: str = field(default_factory=lambda: uuid4().hex)
    """It makes every process run the files anew for each loading, since what they read may have changed."""
    side_files: dict[str, str] = field(default_factory=dict, compare=False)
    """This holds the digest, by path, of each other file that the code read while the spec was loaded."""

    @property
    def identity(self) -> tuple[Source, ...]:
        return self.sources

    def note_side_files(self) -> None:
        """Call this once the models have been tried out."""
        self.side_files.update(_execute(self).log.files())

    def late_files(self) -> list[tuple[str, str]]:
        """Return the path and digest of each further file that the code has read in this process."""
        known = {(Path(path).name, sha) for path, sha in self.side_files.items()}
        return [(path, sha) for path, sha in _execute(self).log.files() if (Path(path).name, sha) not in known]


@dataclass(frozen=True)
class _Executed:
    module: ModuleType
    log: FileLog


def python_model(program: Program, name: str) -> Family:
    """Your own model, as a Python class.

    `file:` names the file and `name:` the class, which extends a base class of `mfa_cli.api`. Loading the
    spec runs the file. See docs/cookbook.md.
    """
    return adopt(getattr(_execute(program).module, name)())


def programs_of(recipe: Recipe) -> list[Program]:
    """Return the program of a Python model, and an empty list for any other."""
    return [argument for argument in recipe.arguments if isinstance(argument, Program)]


@cache
def _program(sources: tuple[Source, ...]) -> Program:
    """The models of a spec that name the same file share one execution of it."""
    return Program(sources)


def forget_programs() -> None:
    """Call this before a spec is loaded."""
    _program.cache_clear()


@lru_cache(KEPT_PROGRAMS)
def _execute(program: Program) -> _Executed:
    """Run the files in order. The last is the model's, and gets a name that can shadow no other module."""
    sources = program.sources
    log = FileLog(ignored={Path(source.path).absolute() for source in sources})
    _forget_imports()
    _logs.append(log)
    for source in sources:
        name = f"mfa_model_{digest(sources)[:16]}" if source is sources[-1] else source.module
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = source.path
        log.watch(module)
        linecache.cache[source.path] = (len(source.text), None, source.text.splitlines(True), source.path)
        exec(compile(source.text, source.path, "exec"), vars(module))
    return _Executed(module, log)


def _forget_imports() -> None:
    """A module of the user's that an earlier program imported must be read again to be current, and to be logged."""
    files = {Path(path) for log in _logs for path, _ in log.files() if path.endswith(".py")}
    del _logs[:-KEPT_PROGRAMS]
    if not files:
        return
    for name, module in list(sys.modules.items()):
        if Path(getattr(module, "__dict__", {}).get("__file__") or "") in files:
            del sys.modules[name]


def _gather(path: Path, found: dict[Path, Source | None]) -> None:
    """Add a file to `found`, after the files beside it that it imports. They travel with it to the workers."""
    text = read_text(path, "file")
    found[path] = None  # This ends the recursion where files import each other.
    try:
        imported = _imports(text)
    except SyntaxError as error:
        raise InputError(
            Fault(f"SyntaxError: {error.msg}", "Mend the file.", file=str(path), line=error.lineno)
        ) from None
    for name in imported:
        sibling = path.parent / f"{name}.py"
        if sibling not in found and sibling.is_file():
            _gather(sibling, found)
    del found[path]
    found[path] = Source(path.stem, text, str(path))


def _imports(text: str) -> list[str | None]:
    nodes = list(ast.walk(ast.parse(text)))
    whole = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return [*whole, *(node.module for node in nodes if isinstance(node, ast.ImportFrom))]


def _importers(program: Program) -> list[str]:
    """Return the texts of the files beside the program that import a part of it, and so may call its methods."""
    modules = {source.module for source in program.sources}
    texts = []
    for path in Path(program.sources[-1].path).parent.glob("*.py"):
        with suppress(InputError, SyntaxError, ValueError):
            text = read_text(path)
            if modules.intersection(_imports(text)):
                texts.append(text)
    return texts


def _check_methods(program: Program, model: type, models: Collection[type]) -> None:
    texts = {source.path: source.text for source in program.sources}
    # The other files are read only if they might clear a method.
    strays = stray_methods(model, models, texts) and stray_methods(model, models, texts, _importers(program))
    if strays:
        raise InputError(*strays)


def _is_built_in(model: type) -> bool:
    return model.__module__.startswith("mfa_cli.")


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
    """This names the class. It may be left out where the file defines one model."""

    def recipe(self, make: Callable[..., Family], folder: Path) -> Recipe:
        if not self.file:
            raise refuse("a Python model needs a `file`", "Add `file: my_model.py`.")
        found: dict[Path, Source | None] = {}
        _gather(folder / self.file, found)
        program = _program(tuple(source for source in found.values() if source))
        files = tuple(source.path for source in program.sources)
        try:
            classes = {
                name: value
                for name, value in vars(_execute(program).module).items()
                if isinstance(value, type) and issubclass(value, DvModel) and not _is_built_in(value)
            }
            name = self.name or (next(iter(classes)) if len(classes) == 1 else "")
            if name in classes:
                _check_declarations(make(program, name))
        except (Exception, SystemExit) as error:
            raise refuse(locate(error, files), "", "file") from None
        if name not in classes:
            remedy = nearest(name, classes) if classes else "Extend a base class of mfa_cli.api; see docs/cookbook.md."
            raise refuse(
                f"{self.file} has no model class '{name}'" if name else "`name` must say which class", remedy, "name"
            )
        _check_methods(program, classes[name], classes.values())
        return Recipe(make, (program, name), files)
