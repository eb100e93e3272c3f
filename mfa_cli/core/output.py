"""What an analysis hands to the report: tables, descriptions of figures, and words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.precision import SE_SHARE, rounded

Row = dict[str, Any]
Role = Literal["main", "data", "detail", "view"]
Style = Literal["line", "points", "both", "steps"]
OBSERVED_STYLE: Style = "points"
PREDICTED_STYLE: Style = "line"
Numbers = Sequence[float] | Array


def shared(error: Any, columns: str) -> dict[str, Any]:
    """Give one error to the columns that are named, with spaces between them."""
    return dict.fromkeys(columns.split(), error)


def sampled(column: str, se: Any, floor: Any = 0.0, se_column: str = "se") -> dict[str, Any]:
    """Return the errors of a Monte Carlo estimate and of its standard error. `floor` is for its other errors."""
    se = np.nan_to_num(np.asarray(se, float), posinf=0)
    return {column: np.hypot(se, floor), se_column: SE_SHARE * se}


@dataclass(frozen=True)
class Table:
    """Columns of text, integers, floats or truth values. None and NaN are empty cells."""

    name: str
    """This is the file's stem, of letters, digits, `_` and `-`."""
    title: str
    columns: Mapping[str, Sequence[Any] | Array]
    notes: tuple[str, ...] = ()
    role: Role = "main"
    """`main` is shown and stored as CSV. `data` is stored only. `detail` is too, but has a row per simulated
    data set, so a reference folder may leave it out. `view` is shown only: a stored table, rearranged."""
    hidden: tuple[str, ...] = ()
    """Only the CSV file has these columns."""
    errors: Mapping[str, Any] = field(default_factory=dict)
    """A column's error of computation is one number, or one per row. It sets the digits that are written and the
    tolerance of `--check`. An infinite error marks a cell, text too, that may differ between machines."""

    @classmethod
    def from_rows(cls, name: str, title: str, rows: Sequence[Row], **options: Any) -> Self:
        names = dict.fromkeys(key for row in rows for key in row)
        return cls(name, title, {key: [row.get(key) for row in rows] for key in names}, **options)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def errors_of(self, column: str) -> Array:
        """Return the error of each cell. It is 0 where none is given."""
        errors = np.asarray(self.errors.get(column, 0.0), float)
        return np.broadcast_to(np.where(np.isnan(errors), 0, errors), len(self))

    def take(self, rows: Array) -> Self:
        """Return the table with these rows only."""
        columns = {name: [values[row] for row in rows] for name, values in self.columns.items()}
        errors = {name: self.errors_of(name)[rows] for name in self.errors}
        return replace(self, columns=columns, errors=errors)

    def rounded(self) -> Self:
        """Return the table with no more digits than its errors support."""
        columns = dict(self.columns)
        for name in self.errors.keys() & columns.keys():
            if _has_floats(columns[name]):
                columns[name] = rounded(np.array(columns[name], float), self.errors_of(name))
        return replace(self, columns=columns)

    @property
    def rows(self) -> list[Row]:
        return [dict(zip(self.columns, values)) for values in zip(*self.columns.values())]


def _has_floats(values: Sequence[Any] | Array) -> bool:
    if isinstance(values, np.ndarray) and values.dtype != object:
        values = values[:1]  # All have the same type.
    return any(isinstance(value, float) for value in values)


@dataclass(frozen=True)
class Series:
    """Marks with one `label` have one colour and marker throughout a figure, and one entry in its legend."""

    x: Numbers
    y: Numbers
    label: str = ""
    style: Style = "points"
    """`steps` is a filled histogram, with one more x (the edges) than y."""
    low: Numbers | None = None
    high: Numbers | None = None
    """`low` and `high` give an interval for each y."""


@dataclass(frozen=True)
class Rule:
    """A reference line across a panel."""

    axis: Literal["x", "y", "diagonal"]
    at: float = 0.0
    label: str = ""


@dataclass(frozen=True)
class Matrix:
    """A heat map of proportions, with each value written in its cell and the first row on top."""

    values: Array
    rows: Sequence[str]
    columns: Sequence[str]


@dataclass(frozen=True)
class Raster:
    """Filled cells: mask[i, j] is row i from the bottom and column j."""

    mask: Array
    extent: tuple[float, float, float, float]
    """The edges are given as left, right, bottom and top."""


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    marks: Sequence[Series | Rule | Matrix | Raster]
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None
    x_names: Sequence[str] = ()
    """These names stand at x = 0, 1, 2, ..., in place of numbers."""
    log_x: bool = False
    square: bool = False


@dataclass(frozen=True)
class Figure:
    name: str
    """This is the file's stem, as for a table."""
    caption: str
    panels: Sequence[Panel]
    columns: int = 3
    """A row has at most this many panels."""


@dataclass
class Section:
    """The result of one analysis, or of one entry under `tables:`."""

    name: str
    title: str
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    methods: str = ""
    """This says what was done, with the real settings, in sentences fit for a paper."""
    citations: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Each names a value that could not be computed. The run writes the rest, and exits with 1."""


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[Section]
    warnings: Sequence[str]
    """These are about the spec and the data. Each section has its own as well."""
    methods: str
    """This describes the models, design and data. Each section's follows it."""
    citations: Sequence[str]
    """These include the sections' citations."""
    spec: str
    """This is the resolved spec, as YAML."""
    provenance: Mapping[str, str]
    """This holds the seed, the files' digests and the packages' versions."""
