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
from mfa_cli.models.settings import Written

MAX_FILE_BYTES = 5_000_000
Conditions = Annotated[list[str], one_or_more(str)]


@dataclass(frozen=True)
class Recipe:
    """Plain data, so that it travels to workers that share no files with us."""

    make: Callable[..., Family]
    arguments: tuple[Any, ...] = ()
    files: tuple[str, ...] = ()
    """The user's Python files, in which errors are located."""
    simulated: int | None = None
    seed: int = 0

    @property
    def identity(self) -> Any:
        return self.make.__name__, self.arguments, self.simulated, self.seed

    def build(self) -> Family:
        family = self.make(*self.arguments)
        family.seed, family.simulations = self.seed, self.simulated or family.simulations
        return family


class LikelihoodOptions(Options):
    simulated: Annotated[int, Field(ge=100, le=10_000_000)]
    """Simulated trials per cell behind each likelihood."""


class ModelOptions(Options):
    type: str | None = None
    extends: Name | None = None
    """A model of this spec, all of whose settings are inherited."""
    label: Name | None = None
    """For printed tables and figures."""
    parameters: dict[str, Written] = {}
    constraints: Conditions = []
    """Inequalities that restrict the parameters for every estimator."""
    prior_where: Conditions = []
    """Inequalities that restrict only the prior."""
    likelihood: LikelihoodOptions | None = None
    design: DesignOptions | None = None
    """In place of the spec's, so that one spec can hold models of different tasks."""

    def recipe(self, make: Callable[..., Family], folder: Path) -> Recipe:
        """A type with options of its own overrides this."""
        return Recipe(make)


def read_text(path: Path, *key: str) -> str:
    """A spec or a model file."""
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
