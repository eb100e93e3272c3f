"""How a family is made: the options of a model in the spec, and what they come to."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.errors import Fault, InputError, refuse
from mfa_cli.core.options import Name, Options, one_or_more
from mfa_cli.models.contract import Family
from mfa_cli.parameters.settings import Written

MAX_FILE_BYTES = 5_000_000
Conditions = Annotated[list[str], one_or_more(str)]


@dataclass(frozen=True)
class Recipe:
    """A recipe is plain data, so that it travels to workers that share no files with us."""

    make: Callable[..., Family]
    arguments: tuple[Any, ...] = ()
    files: tuple[str, ...] = ()
    """These are the user's Python files, in which errors are located."""
    simulated: int | None = None
    seed: int = 0

    @property
    def identity(self) -> Any:
        return self.make.__name__, self.arguments, self.simulated, self.seed

    def build(self) -> Family:
        family = self.make(*self.arguments)
        family.seed = self.seed
        if self.simulated:
            family.simulations = self.simulated
        return family


class LikelihoodOptions(Options):
    simulated: Annotated[int, Field(ge=100, le=10_000_000)]
    """Each likelihood rests on this many simulated trials per cell."""


class ModelOptions(Options):
    type: str | None = None
    extends: Name | None = None
    """The model inherits all settings of this model of the spec."""
    label: Name | None = None
    """Printed tables and figures show this in place of the name."""
    parameters: dict[str, Written] = {}
    constraints: Conditions = []
    """Inequalities that restrict the parameters for every estimator."""
    prior_where: Conditions = []
    """Inequalities that restrict only the prior."""
    likelihood: LikelihoodOptions | None = None
    design: DesignOptions | None = None
    """This replaces the spec's design, so that one spec can hold models of different tasks."""

    def recipe(self, make: Callable[..., Family], folder: Path) -> Recipe:
        """A type with options of its own overrides this."""
        return Recipe(make)


def read_text(path: Path, *key: str) -> str:
    """Read a spec or a model file. `key` is where the spec names it."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                Fault(f"the file is over {MAX_FILE_BYTES:,} bytes", "Is it the right one?", file=str(path))
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(Fault("the file is not UTF-8 text", "Save it as UTF-8.", file=str(path), line=line)) from None
    except OSError as error:
        remedy = "Paths are relative to the spec." if key else "Check the path; `mfa init` writes a first spec."
        raise refuse(f"cannot read {path}: {error.strerror}", remedy, *key) from None
