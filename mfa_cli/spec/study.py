"""A spec that has passed every check, with its data read and its models bound."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mfa_cli.core.errors import Fault
from mfa_cli.core.observed import Observed
from mfa_cli.estimators.assembled import TableOptions
from mfa_cli.estimators.base import Analysis, Plan, Setup
from mfa_cli.models.model import Model


@dataclass(frozen=True)
class Planned:
    options: Analysis
    setup: Setup
    plan: Plan


@dataclass(frozen=True)
class Study:
    path: Path
    title: str
    seed: int
    models: Mapping[str, Model]
    observed: Observed | None
    analyses: Mapping[str, Planned]
    tables: Mapping[str, TableOptions]
    resolved: Mapping[str, Any]
    """This is the spec with `extends` and all defaults spelled out. It is a valid spec."""
    digests: Mapping[str, str]
    """This is the SHA-256 of each data and model file."""
    warnings: Sequence[str]
    """These are about the data and the models. Each analysis's plan has its own."""
    located: Callable[[Fault], Fault]
    """This gives a fault that names a key of the spec its file and line."""

    @property
    def inputs(self) -> list[Path]:
        return [self.path, *(self.path.parent / file for file in self.digests)]

    @property
    def name(self) -> str:
        return self.path.stem
