"""The tables of how well each model fits each participant, and the sums over participants."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.observed import Participant
from mfa_cli.core.output import Role, Table, sampled, shared
from mfa_cli.core.precision import SEARCH_ERROR
from mfa_cli.estimators.base import counted
from mfa_cli.estimators.fit.predictions import Predictions
from mfa_cli.estimators.shared.fitting import Fitted
from mfa_cli.estimators.shared.observed import parameter_counts
from mfa_cli.inference.chi_square import tail, too_sparse
from mfa_cli.inference.criteria import information_criterion
from mfa_cli.inference.fit import AT_BOUND, FAILED, STATUS
from mfa_cli.responses.categorical import totals

MOST_SHOWN = 12
"""With more fits than this, only their sums are shown."""
SUMMED = ("log_likelihood", "k", "aic", "bic", "g2", "df")

Columns = dict[str, Array]
"""Each column is (participants, models)."""


def fit_tables(name: str, title: str, fitted: Sequence[Fitted], predictions: Predictions) -> list[Table]:
    participants = fitted[0].participants
    models = [each.model for each in fitted]
    fits = [each.fits for each in fitted]
    notes = tuple(dict.fromkeys(model.likelihood.note for model in models if model.likelihood.note))
    approximate = bool(notes)

    def across(field: str) -> Array:
        return np.stack([getattr(each, field) for each in fits], axis=1)

    value = across("log_likelihood")
    k = parameter_counts(models, participants)
    n = np.array([each.data.n for each in participants])
    columns = {
        "participant": predictions.names[:, None],
        "model": np.array([model.name for model in models]),
        "log_likelihood": value,
        "se": across("error"),
        "k": k,
        "n": n.round().astype(int),
        "aic": information_criterion("aic", k, n) - 2 * value,
        "bic": information_criterion("bic", k, n) - 2 * value,
    }
    errors = sampled("log_likelihood", columns["se"], floor=SEARCH_ERROR)
    deviance_error = 2 * errors["log_likelihood"]
    errors |= shared(deviance_error, "aic bic g2")
    test = _test_of_fit(participants, fitted, columns, predictions.predicted, deviance_error)
    if test:
        errors["p"] = test.pop("p_error")
    columns |= test
    if approximate:
        columns["likelihood"] = np.array([model.likelihood.label for model in models])
        columns["bias"] = across("bias")
        errors["bias"] = errors["log_likelihood"]
    columns["status"] = STATUS[across("status")]
    # Of many equally good estimates, some lie on a bound and some do not.
    is_arbitrary = np.transpose([each.undetermined.any(axis=1) for each in fitted]) | (columns["se"] > 0)
    errors["status"] = np.where(is_arbitrary & (across("status") != FAILED), inf, 0)
    columns = {key: np.broadcast_to(column, value.shape) for key, column in columns.items()}

    hidden = ["n", "bias"]
    if not approximate:
        hidden.append("se")
    if len(participants) == 1:
        hidden.append("participant")
    if not any(columns.get("note", np.empty(0)).flat):
        hidden.append("note")
    role: Role = "main" if value.size <= MOST_SHOWN or len(participants) == 1 else "data"
    main = Table(name, title, _flat(columns), notes, role, tuple(hidden), _flat(errors))
    return [main, _sums(main, columns, fitted)] if len(participants) > 1 else [main]


def _flat(columns: Columns) -> dict[str, Array]:
    return {key: column.ravel() for key, column in columns.items()}


def _test_of_fit(
    participants: Sequence[Participant], fitted: Sequence[Fitted], columns: Columns, expected: Array, error: Array
) -> Columns:
    """Return G2 against the saturated model with its test, for the kind of data that has such a model."""
    saturated = [each.data.response.saturated(each.data) for each in participants]
    if saturated[0] is None:
        return {}
    best, free_rates = np.moveaxis(np.array(saturated), 1, 0)
    g2 = np.maximum(2 * (best - columns["log_likelihood"]), 0)
    df = np.maximum(free_rates.astype(int) - columns["k"], 0)
    # An estimate that a bound holds has not been free to improve the fit, so the test does not count it.
    held = np.transpose([each.on_bound.sum(axis=1) for each in fitted])
    tested = np.minimum(df + held, free_rates.astype(int))
    has_trials = np.array([totals(each.data).ravel() > 0 for each in participants])
    expected = np.where(has_trials[:, None], expected, np.nan)
    sparse = np.transpose([too_sparse(expected[:, m], tested[:, m]) for m in range(len(fitted))])
    has_p = (df > 0) & ~sparse & (columns["se"] == 0) & np.transpose([each.sound for each in fitted])
    note = np.select(
        [(df > 0) & sparse, has_p & (tested > df)],
        ["too sparse for a chi-square p", np.char.mod("p has %d df, as bounds hold estimates", tested)],
        "",
    )
    p = np.where(has_p, tail(tested, g2), np.nan)
    return {"g2": g2, "df": df, "p": p, "note": note, "p_error": np.abs(tail(tested, g2 + error) - p)}


def _sums(main: Table, columns: Columns, fitted: Sequence[Fitted]) -> Table:
    """Sum over the participants for whom every model's fit converged."""
    kept = np.all([each.sound for each in fitted], axis=0)
    sums: dict[str, Any] = {"model": columns["model"][0]}
    sums |= {name: columns[name][kept].sum(axis=0) for name in SUMMED if name in columns}
    if "bias" in columns:
        # The biases have one sign, so they add in full.
        bias = columns["bias"][kept]
        sums["se"] = np.sqrt((columns["se"][kept] ** 2 - bias**2).sum(axis=0) + bias.sum(axis=0) ** 2)
    for status in STATUS[[AT_BOUND, FAILED]].tolist():
        if (columns["status"] == status).any():
            sums[status] = (columns["status"] == status).sum(axis=0)
    errors = shared(np.hypot(sums.get("se", 0), SEARCH_ERROR), "log_likelihood aic bic g2")
    notes = [f"Each data set has its row in {main.name}.csv.", *main.notes]
    if not kept.all():
        notes.append(f"All sums leave out the {counted((~kept).sum(), 'data set')} for which a fit failed.")
    return Table(
        main.name,
        f"{main.title}: sums over {counted(kept.sum(), 'data set')}",
        sums,
        tuple(notes),
        "view",
        errors=errors,
    )
