"""What every kind of data offers. A batch holds D data sets of C cells with n observations each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design

Summaries = dict[tuple[str, str], Array]
"""(cell, statistic) to its value in each data set, (D,). NaN where it is undefined."""


@dataclass(frozen=True)
class Data(ABC):
    """A log-likelihood is `constant() + sum(weights * terms)`, with one term per observation.

    A weight is a count, 1 for a trial, 0 for padding and for what is held out, or an expected frequency.
    """

    design: Design
    """The cells and the task. Trial counts are the data's own: see `design_of`."""
    weights: Array
    """(D, C, n), as is every array of a subclass."""

    noun: ClassVar[str]
    has_trees: ClassVar[bool] = False
    padding: ClassVar[dict[str, Any]] = {}
    """The value that fills an array beyond a cell's last trial, where that is not 0."""

    def __len__(self) -> int:
        return len(self.weights)

    def _arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "design"}

    def take(self, index: Array | slice | list[int]) -> Self:
        return replace(self, **{name: array[index] for name, array in self._arrays().items()})

    def cell(self, index: int) -> Self:
        """The data of one cell."""
        arrays = {name: array[:, index : index + 1] for name, array in self._arrays().items()}
        return replace(self, design=self.design.cell(index), **arrays)

    def reweighted(self, weights: Array) -> Self:
        return replace(self, weights=weights)

    @classmethod
    def stack(cls, batches: Sequence[Self]) -> Self:
        """One batch of all the data sets, padded to the longest."""
        width = max(batch.weights.shape[2] for batch in batches)

        def padded(batch: Self, name: str) -> Array:
            array = getattr(batch, name)
            if not (extra := width - array.shape[2]):
                return array
            return np.pad(array, ((0, 0), (0, 0), (0, extra)), constant_values=cls.padding.get(name, 0))

        first = batches[0]
        joined: dict[str, Any] = {
            name: np.concatenate([padded(batch, name) for batch in batches]) for name in first._arrays()
        }
        return replace(first, **joined)

    @classmethod
    def pool(cls, batches: Sequence[Self]) -> Self:
        """The data sets of all batches, added up into one."""
        whole = cls.stack(batches)
        cells = whole.weights.shape[1]
        joined: dict[str, Any] = {
            name: array.transpose(1, 0, 2).reshape(1, cells, -1) for name, array in whole._arrays().items()
        }
        return replace(whole, **joined)

    @property
    def n(self) -> Array:
        """Trials in each data set, (D,)."""
        return self.weights.sum(axis=(1, 2))

    def trials(self) -> Array:
        """(D, C, trees), with one tree for data that have none."""
        return self.weights.sum(axis=2, keepdims=True)

    def design_of(self, index: int) -> Design:
        """The design on which one data set was collected."""
        return self.design.with_trials(self.take([index]).trials()[0])

    def constant(self) -> Array:
        """The part of the log-likelihood that no parameter touches, (D,)."""
        return np.zeros(len(self))

    def saturated(self) -> tuple[Array, Array] | None:
        """The log-likelihood and the parameter count of a model that fits perfectly, if there is one."""
        return None

    def contradiction(self) -> str:
        """Say how a single data set contradicts what the spec says of its task, if it does."""
        return ""

    @classmethod
    def count_outcomes(cls, design: Design) -> int | None:
        """How many data sets the design can yield, if they can be listed."""
        return None

    @abstractmethod
    def folds(self, folds: int | None, rng: Rng) -> "Folds":
        """Split a single data set for cross-validation. `None` asks for this kind's default."""

    def smoothed(self, held_out: Array, possible: Array) -> Self | None:
        """Return training data whose fit rules out nothing that is `possible` (C, n), if this kind has such."""
        return None

    @abstractmethod
    def summaries(self) -> Summaries:
        """The statistics that are shown as observed beside predicted."""

    @abstractmethod
    def columns(self) -> tuple[Array, Array, dict[str, Array]]:
        """The data as the rows of a file: each row's data set, its cell, and this kind's own columns."""

    @classmethod
    @abstractmethod
    def reading(cls, design: Design) -> dict[str, Any]:
        """The keys under `data:` that read back what `columns` gives."""


@dataclass(frozen=True)
class Folds:
    held_out: Array
    """(F, C, n): the weights that each fold holds out."""
    times: Array
    """(F,): how many identical folds each one stands for."""
    random: bool
    """Whether another split would give another score."""


@dataclass(frozen=True)
class Participant:
    name: str
    data: Data
    """A batch of one."""
    attributes: dict[str, str]
    """Columns that are constant within this participant and that an analysis pools by."""


@dataclass(frozen=True)
class Observed:
    """A data file, read."""

    file: str
    digest: str
    """SHA-256 of the file."""
    participants: tuple[Participant, ...]
    warnings: tuple[str, ...] = ()
    """What was left out, with counts."""
