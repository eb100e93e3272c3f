"""`tables:`: a paper's table, put together from the main tables of several analyses."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.core.options import Name, Options
from mfa_cli.core.output import Row, Section, Table
from mfa_cli.estimators.base import Analysis, Setup

SELECTORS = ("model", "transform", "criterion", "participant", "simulated", "fitted", "trials")


class RowOptions(Options):
    label: Name
    analysis: Name
    model: Name | None = None
    transform: str | None = None
    criterion: str | None = None
    participant: Name | None = None
    simulated: Name | None = None
    fitted: Name | None = None
    trials: Name | None = None
    published: float | None = None
    note: Name = ""

    def selection(self) -> dict[str, str]:
        chosen = {key: getattr(self, key) for key in SELECTORS}
        return {key: value for key, value in chosen.items() if value is not None}

    def check(self, analysis: Analysis, setup: Setup) -> None:
        """Raise InputError unless the row picks out exactly one value."""
        if not analysis.value:
            cause = f"`{analysis.estimator}` gives no single value to put in a table"
            raise refuse(cause, "Name another analysis.", "analysis")
        axes = analysis.axes(setup)
        faults = Faults()
        for key, value in self.selection().items():
            if key not in axes:
                cause = f"the rows of '{self.analysis}' do not differ in `{key}`"
                faults.add(cause, f"Choose by {', '.join(axes)}.", key)
            elif value not in axes[key]:
                faults.add(f"'{self.analysis}' has no {key} '{value}'", nearest(value, axes[key]), key)
        for key, values in axes.items():
            has_default = key == "transform" and "identity" in values
            if len(values) > 1 and key not in self.selection() and not has_default:
                faults.add(f"'{self.analysis}' has several values of `{key}`", f"Add `{key}: {values[0]}` or another.")
        faults.raise_any()

    def place_in(self, table: Table) -> int | None:
        """Return the number of the table's row that this one picks, if it is there."""
        matches = np.ones(len(table), bool)
        for key, wanted in self.selection().items():
            matches &= [str(value) == wanted for value in table.columns[key]]
        if matches.sum() > 1 and "transform" in table.columns:
            matches &= np.array(table.columns["transform"]) == (self.transform or "identity")
        return int(matches.argmax()) if matches.any() else None


class TableOptions(Options):
    title: Name | None = None
    rows: Annotated[list[RowOptions], Field(min_length=1)]

    def assemble(self, name: str, analyses: Mapping[str, Analysis], sections: Mapping[str, Section]) -> Section:
        rows = []
        errors: dict[str, list[float]] = {"value": [], "se": []}
        for options in self.rows:
            stored = (table for table in sections[options.analysis].tables if table.role != "view")
            table = next(table for table in stored if table.name == options.analysis)
            at = options.place_in(table)
            row: Row = {"label": options.label}
            for key, column in (("value", analyses[options.analysis].value), ("se", "se")):
                row[key] = None if at is None else table.columns[column][at]
                errors[key].append(table.errors_of(column)[at or 0])
            is_comparable = options.published is not None and row["value"] is not None
            row["published"] = options.published
            row["difference"] = row["value"] - options.published if is_comparable else None
            rows.append(row | {"note": options.note})
        errors["difference"] = errors["value"]
        title = self.title or name
        return Section(name, title, [Table.from_rows(name, title, rows, errors=errors)])
