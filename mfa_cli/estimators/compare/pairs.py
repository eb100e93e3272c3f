"""The tables of differences between two models, Bayes factors and likelihood-ratio tests."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Row, Table, sampled, shared
from mfa_cli.core.precision import ERRORS_ALLOWED, SE_SHARE, SEARCH_ERROR
from mfa_cli.estimators.base import listed
from mfa_cli.estimators.shared.fitting import Fitted
from mfa_cli.inference.chi_square import chi_bar_tail
from mfa_cli.inference.criteria import TIE, Scores
from mfa_cli.inference.nesting import Nesting

EVERYONE = "(all)"
DEVIANCE_ERROR = 3 * SEARCH_ERROR
"""This is the error of a difference between two deviances."""
BETTER = 0.1
"""A smaller model whose deviance is lower by this much is not nested where the participant lies."""


def differences(criterion: str, scores: Scores, participants: Sequence[str], models: Sequence[str]) -> Iterator[Row]:
    values = np.where(scores.sound, scores.value, np.nan).tolist()
    errors = np.where(scores.sound[:, None] & scores.sound[..., None], scores.gap_errors(), np.nan).tolist()
    for name, value, error in zip(participants, values, errors):
        for (a, model), (b, other) in combinations(enumerate(models), 2):
            difference = value[a] - value[b]
            se = error[a][b]
            log_factor = -difference / 2 if criterion == "evidence" else np.nan
            winner = model if difference < 0 else other
            yield {
                "participant": name,
                "criterion": criterion,
                "model": model,
                "other": other,
                "difference": difference,
                "se": se,
                "bayes_factor": np.inf if log_factor > 709 else np.exp(log_factor),
                "log_bayes_factor": log_factor,
                "log_bayes_factor_se": se / 2 if criterion == "evidence" else np.nan,
                "favours": winner if abs(difference) > max(2 * se, TIE) else "undecided",
            }


def likelihood_ratios(small: Fitted, large: Fitted, df: Array, nesting: Nesting, summed: Array) -> Iterator[Row]:
    """Yield a test for each participant, and with several, one of the sum over those marked in `summed`."""
    with np.errstate(invalid="ignore"):
        statistics = 2 * (large.fits.log_likelihood - small.fits.log_likelihood)
    statistics[~(small.sound & large.sound)] = np.nan
    errors = 2 * np.hypot(small.fits.error, large.fits.error)
    held = large.fits.on_bound[:, list(nesting.on_bound)].sum(axis=1)
    groups = [(each.name, np.array([d])) for d, each in enumerate(small.participants)]
    if len(groups) > 1:
        groups.append((EVERYONE, np.flatnonzero(summed)))
    for name, members in groups:
        statistic = np.maximum(statistics[members], 0).sum()
        freedoms = int(np.maximum(df[members], 0).sum())
        one_sided = 0
        tested = freedoms
        note = ""
        if len(nesting.on_bound) == 1:
            one_sided = int((df[members] > 0).sum())
            note = "chi-bar-square, as the smaller model lies on a bound"
        elif nesting.on_bound:
            # Given which parameters end on their bounds, the statistic is chi-square in the others (Susko 2013).
            tested -= int(np.minimum(held, df)[members].sum())
            note = f"p has {tested} df, as the smaller model lies on bounds"
        obstacle = _obstacle(nesting, freedoms, statistics[members] + 3 * errors[members])
        p, nearby = (chi_bar_tail(tested, one_sided, statistic + shift) for shift in (0, DEVIANCE_ERROR))
        yield {
            "participant": name,
            "criterion": "likelihood_ratio",
            "model": small.model.name,
            "other": large.model.name,
            "se": float(np.linalg.norm(errors[members])),
            "statistic": statistic,
            "df": freedoms,
            "p": None if obstacle else p,
            "note": f"no chi-square test: {obstacle}" if obstacle else note,
            "p_error": abs(nearby - p),
        }


def _obstacle(nesting: Nesting, df: int, statistics: Array) -> str:
    """Say why no chi-square distribution applies, if none does."""
    if nesting.idle:
        return f"the smaller model leaves {listed(nesting.idle)} without effect"
    if df <= 0:
        return "as many parameters"
    if np.isnan(statistics).any():
        return "a fit failed"
    return "the smaller model fits better" if (statistics < -BETTER).any() else ""


def pairs_table(name: str, rows: Sequence[Row], summed: int) -> Table:
    """Store the rows of `differences` and `likelihood_ratios`. Those of everyone sum so many participants."""

    def column(key: str) -> Array:
        return np.array([row.get(key) for row in rows], float)

    se = np.nan_to_num(column("se"))
    counts = np.array([summed if row["participant"] == EVERYONE else 1 for row in rows])
    errors = sampled("difference", se, floor=DEVIANCE_ERROR * np.sqrt(counts))
    error = errors["difference"]
    is_marginal = np.abs(np.abs(column("difference")) - np.maximum(2 * se, TIE)) < ERRORS_ALLOWED * se + TIE / 2
    errors |= shared(error, "statistic") | {
        "bayes_factor": column("bayes_factor") * error / 2,
        "log_bayes_factor": error / 2,
        "log_bayes_factor_se": SE_SHARE * se / 2,
        "p": column("p_error") * error / DEVIANCE_ERROR,
        "favours": np.where(is_marginal, inf, 0),
    }
    stored = [{key: value for key, value in row.items() if key != "p_error"} for row in rows]
    return Table.from_rows(name, "Pairs of models", stored, role="data", errors=errors)
