"""`tables:`: a paper's table, put together from the main tables of several analyses."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.core.options import Name, Options
from mfa_cli.core.output import Section, Table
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
        return {key: value for key in SELECTORS if (value := getattr(self, key)) is not None}

    def check(self, analysis: Analysis, setup: Setup) -> None:
        """That the row picks out exactly one value."""
        if not analysis.value:
            raise refuse(
                f"`{analysis.estimator}` gives no single value to put in a table", "Name another analysis.", "analysis"
            )
        axes, faults = analysis.axes(setup), Faults()
        for key, value in self.selection().items():
            if key not in axes:
                faults.add(
                    f"the rows of '{self.analysis}' do not differ in `{key}`", f"Choose by {', '.join(axes)}.", key
                )
            elif value not in axes[key]:
                faults.add(f"'{self.analysis}' has no {key} '{value}'", nearest(value, axes[key]), key)
        for key, values in axes.items():
            if len(values) > 1 and key not in self.selection() and not (key == "transform" and "identity" in values):
                faults.add(f"'{self.analysis}' has several values of `{key}`", f"Add `{key}: {values[0]}` or another.")
        faults.raise_any()


class TableOptions(Options):
    title: Name | None = None
    rows: Annotated[list[RowOptions], Field(min_length=1)]

    def assemble(self, name: str, analyses: Mapping[str, Analysis], sections: Mapping[str, Section]) -> Section:
        rows = []
        errors: dict[str, list[float]] = {"value": [], "se": []}
        for row in self.rows:
            table = next(t for t in sections[row.analysis].tables if t.name == row.analysis and t.role != "view")
            column, matches = analyses[row.analysis].value, np.ones(len(table), bool)
            for key, wanted in row.selection().items():
                matches &= [str(value) == wanted for value in table.columns[key]]
            if matches.sum() > 1 and "transform" in table.columns:
                matches &= np.array(table.columns["transform"]) == (row.transform or "identity")
            at = int(matches.argmax())
            value, se = (table.columns[key][at] if matches.any() else None for key in (column, "se"))
            difference = None if row.published is None or value is None else value - row.published
            rows.append(
                {
                    "label": row.label,
                    "value": value,
                    "se": se,
                    "published": row.published,
                    "difference": difference,
                    "note": row.note,
                }
            )
            errors["value"].append(table.errors_of(column)[at])
            errors["se"].append(table.errors_of("se")[at])
        errors["difference"] = errors["value"]
        title = self.title or name
        return Section(name, title, [Table.from_rows(name, title, rows, errors=errors)])
