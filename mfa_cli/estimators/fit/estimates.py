"""The tables of estimates, and their means over participants."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Row, Table
from mfa_cli.estimators.shared.fitting import ON_BOUND, UNDETERMINED, Fitted
from mfa_cli.inference.fit import FAILED

LOCATED_TO = 0.005
"""A search finds an estimate to this share of its standard error."""
SE_SHARE = 0.02


def estimate_tables(name: str, fitted: Sequence[Fitted]) -> list[Table]:
    several = len(fitted[0].participants) > 1
    means = [row for each in fitted for row in _means(each)] if several else []
    tables = [_estimates(name, fitted)]
    if means:
        notes = ["`n` counts the participants whose data identify the parameter. The others are left out."]
        tables.append(Table.from_rows(name, "Estimates over participants", means, notes=tuple(notes), role="view"))
    return tables


def _estimates(name: str, fitted: Sequence[Fitted]) -> Table:
    parts = [_columns(each) for each in fitted]
    whole = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    by_participant = np.argsort(whole.pop("place"), kind="stable")
    columns = {key: values[by_participant] for key, values in whole.items()}
    errors = {"estimate": columns.pop("error"), "se": SE_SHARE * columns["se"]}
    notes = ["An estimate has no standard error where it lies on a bound or the data do not identify it."]
    notes += dict.fromkeys(each.model.likelihood.errors_method for each in fitted if each.model.likelihood.caveat)
    is_shown = len(fitted[0].participants) == 1 and len(by_participant) > 0
    hidden = ("participant",) if any(columns["note"]) else ("participant", "note")
    return Table(name, "Estimates", columns, tuple(notes), "main" if is_shown else "data", hidden, errors)


def _columns(fitted: Fitted) -> dict[str, Array]:
    fits = fitted.fits
    participant, parameter = np.nonzero(fits.informed)
    width = np.ptp(fitted.model.space.usual, axis=0)
    failed = (fits.status == FAILED)[:, None]
    without_se = fitted.model.likelihood.location_error * width
    error = np.where(np.isfinite(fitted.se), LOCATED_TO * fitted.se, without_se)
    note = np.select([failed, fitted.undetermined, fitted.on_bound], ["fit failed", UNDETERMINED, ON_BOUND], "")
    return {
        "place": participant,
        "participant": np.array([each.name for each in fitted.participants], object)[participant],
        "model": np.full(len(participant), fitted.model.name, object),
        "parameter": np.array(fitted.model.space.names, object)[parameter],
        "estimate": np.where(np.isfinite(fits.log_likelihood)[:, None], fits.x, np.nan)[fits.informed],
        "se": fitted.se[fits.informed],
        "note": note[fits.informed],
        "error": np.where(fitted.undetermined | failed, inf, error)[fits.informed],
    }


def _means(fitted: Fitted) -> Iterator[Row]:
    fits = fitted.fits
    counted = fits.informed & ~fitted.undetermined & (fits.status != FAILED)[:, None]
    for j, parameter in enumerate(fitted.model.space.names):
        x = fits.x[counted[:, j], j]
        row: Row = {"model": fitted.model.name, "parameter": parameter, "n": len(x)}
        if len(x) > 1:
            row |= {"mean": x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5 or None}
            row |= {"lowest": x.min(), "median": np.median(x), "highest": x.max()}
        yield row
