"""The tables, warnings and figure of fits to observed data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
from scipy.special import chdtrc

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Figure, Role, Row, Section, Series, Table, within
from mfa_cli.core.task import Result
from mfa_cli.estimators import describe
from mfa_cli.estimators.base import Setup, listed
from mfa_cli.inference.criteria import information_criterion
from mfa_cli.inference.fit import FAILED, STATUS
from mfa_cli.models.contract import Parameter
from mfa_cli.models.model import Model

MOST_SHOWN = 12
"""Fits. More are shown as sums."""


@dataclass(frozen=True)
class Fitted:
    setup: Setup
    names: Array
    results: Sequence[Result]
    """By model."""

    def fill(self, section: Section) -> None:
        main = self._main(section.title)
        section.tables = [main, self._estimates()]
        if len(self.names) > 1:
            section.tables += [self._sums(main), *self._mean_estimates()]
        section.tables.append(self._statistics())
        section.figures.append(self._figure())
        estimates = [np.where(result["touched"], result["x"], np.nan) for result in self.results]
        status, value = self._all("status"), self._all("log_likelihood")
        section.warnings += fit_warnings(self.setup.models, self.names, status, value, estimates)

    def _all(self, key: str) -> Array:
        """(participants, models, ...)."""
        return np.stack([result[key] for result in self.results], axis=1)

    @property
    def _approximate(self) -> bool:
        return any(model.noisy for model in self.setup.models)

    def _main(self, title: str) -> Table:
        value, se, k, n = (self._all(key).ravel() for key in ("log_likelihood", "error", "k", "n"))
        people, models = len(self.names), self.setup.models
        columns = {"participant": self.names.repeat(len(models)), "model": np.tile(self.setup.names, people)}
        columns |= {"log_likelihood": value, "se": se, "k": k, "n": n.round().astype(int)}
        columns |= {name: information_criterion(name, k, n) - 2 * value for name in ("aic", "bic")}
        if "saturated" in self.results[0]:
            g2 = np.maximum(2 * (self._all("saturated").ravel() - value), 0).round(7)
            df = self._all("saturated_k").ravel() - k
            columns |= {"g2": g2, "df": df, "p": np.where(df > 0, chdtrc(np.maximum(df, 1), g2), np.nan)}
        if self._approximate:
            kinds = ["approximate" if model.noisy else "exact" for model in models]
            columns |= {"likelihood": np.tile(kinds, people), "bias": self._all("bias").ravel()}
        columns["status"] = STATUS[self._all("status").ravel()]

        slack = 2e-3 + 5 * se
        tolerance = within(slack, "log_likelihood se") | within(2 * slack, "aic bic g2")
        tolerance |= within(10 * slack, "p bias") | {"status": np.where(columns["status"] == "failed", 0, inf)}
        hidden = ["n", "bias"] + ["se"] * (not self._approximate) + ["participant"] * (people == 1)
        role: Role = "main" if len(value) <= MOST_SHOWN or people == 1 else "data"
        notes = (describe.APPROXIMATE,) * self._approximate
        return Table(self.setup.name, title, columns, notes, role, tuple(hidden), tolerance)

    def _sums(self, main: Table) -> Table:
        columns: dict[str, Any] = {"model": self.setup.names}
        for name in ("log_likelihood", "k", "aic", "bic", "g2", "df"):
            if name in main.columns:
                columns[name] = np.reshape(main.columns[name], (len(self.names), -1)).sum(axis=0)
        if self._approximate:  # the biases have one sign, so they add in full
            error, bias = self._all("error"), self._all("bias")
            columns["se"] = np.sqrt((error**2 - bias**2).sum(axis=0) + bias.sum(axis=0) ** 2)
        for code, status in enumerate(STATUS.tolist()):
            if code and (counts := (self._all("status") == code).sum(axis=0)).any():
                columns[status] = counts
        notes = (f"Each data set has its row in {main.name}.csv.", *main.notes)
        return Table(main.name, f"{main.title}: sums over {len(self.names):,} data sets", columns, notes, "view")

    def _estimates(self) -> Table:
        rows = [
            (name, model.name, parameter, result["x"][d, j], result["se"][d, j])
            for d, name in enumerate(self.names.tolist())
            for model, result in zip(self.setup.models, self.results)
            for j, parameter in enumerate(model.space.names)
            if result["touched"][d, j]
        ]
        heads = ("participant", "model", "parameter", "estimate", "se")
        columns = {head: [row[at] for row in rows] for at, head in enumerate(heads)}
        se = np.nan_to_num(np.array(columns["se"], float), nan=inf)
        notes = ("An estimate has no standard error where it lies on a bound or the likelihood is flat.",)
        role: Role = "main" if len(self.names) == 1 and rows else "data"
        tolerance = {"estimate": 0.05 * se, "se": 0.1 * se}
        return Table(f"{self.setup.name}_parameters", "Estimates", columns, notes, role, heads[:1], tolerance)

    def _mean_estimates(self) -> list[Table]:
        rows: list[Row] = []
        for model, result in zip(self.setup.models, self.results):
            for j, parameter in enumerate(model.space.names):
                if len(x := result["x"][result["touched"][:, j] & (result["status"] != FAILED), j]) > 1:
                    mean = {"mean": x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5 or None}
                    spread = {"lowest": x.min(), "median": np.median(x), "highest": x.max()}
                    rows.append({"model": model.name, "parameter": parameter} | mean | spread)
        name = f"{self.setup.name}_parameters"
        return [Table.from_rows(name, "Estimates over participants", rows, role="view")] if rows else []

    def _statistics(self) -> Table:
        observed, predicted, keys = (self._all("observed"), self._all("predicted"), self.results[0]["statistics"][0])
        d, m, s = np.nonzero(np.isfinite(observed) | np.isfinite(predicted))
        columns = {"participant": self.names[d], "model": np.array(self.setup.names)[m]}
        columns |= {"cell": keys[s, 0], "statistic": keys[s, 1]}
        columns |= {"observed": observed[d, m, s], "predicted": predicted[d, m, s]}
        share = np.array([0.05 if model.family.simulates_dvs else 2e-3 for model in self.setup.models])
        tolerance = {"predicted": share[m] * (1 + np.abs(np.nan_to_num(columns["predicted"])))}
        return Table(f"{self.setup.name}_stats", "Observed and predicted", columns, role="data", tolerance=tolerance)

    def _figure(self) -> Figure:
        values = np.array([self._all("observed"), self._all("predicted")])
        both, keys = (np.isfinite(values).all(axis=0), list(map(tuple, self.results[0]["statistics"][0].tolist())))
        with np.errstate(invalid="ignore"):
            observed, predicted = np.where(both, values, 0).sum(axis=1) / both.sum(axis=0)
        panels = [
            replace(panel, title=f"{model.label}: {panel.title}")
            for model, seen, expected in zip(self.setup.models, observed, predicted)
            for panel in model.family.panels(model.design, dict(zip(keys, seen)), dict(zip(keys, expected)))
        ]
        lines = any(isinstance(mark, Series) and mark.style == "line" for panel in panels for mark in panel.marks)
        caption = "Observed (points) and predicted (lines)" if lines else "Observed against predicted"
        caption += ", averaged over participants." if len(self.names) > 1 else "."
        per_model = len(panels) // len(self.setup.models)
        return Figure(f"{self.setup.name}_predictions", caption, panels, per_model if per_model > 1 else 3)


def fit_warnings(
    models: Sequence[Model], names: Array, status: Array, log_likelihood: Array, estimates: Sequence[Array]
) -> Iterator[str]:
    """`status` and `log_likelihood` are (participants, models); `estimates` has each model's (participants, k)."""
    for m, model in enumerate(models):
        impossible = log_likelihood[:, m] == -inf
        if lost := list(names[impossible]):
            yield f"No parameters of '{model.name}' can produce the data of {listed(lost)}."
        if lost := list(names[(status[:, m] == FAILED) & ~impossible]):
            yield f"The fit of '{model.name}' did not converge for {listed(lost)}."
        if pinned := list(_pinned(model, estimates[m])):
            yield (
                f"Most estimates of '{model.name}' are held by their range: {listed(pinned)}. "
                "Widen it, and check how the responses are coded."
            )


def _pinned(model: Model, estimates: Array) -> Iterator[str]:
    """Ends of ranges at which over half the fits lie, unless the model has a natural end there."""
    for free, values in zip(model.space.free, estimates.T):
        natural = (0, 1, *model.space.defaults.get(free.base, Parameter()).limits)
        for end in free.setting.range or ():
            if end not in natural and np.isclose(values, end).sum() > np.isfinite(values).sum() / 2:
                yield f"{free.name} at {end:g}"
