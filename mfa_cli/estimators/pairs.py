"""Of a comparison: differences between two models, Bayes factors and likelihood-ratio tests."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import Row
from mfa_cli.core.task import Result
from mfa_cli.inference.criteria import TIE, Scores, packed, score
from mfa_cli.numerics.importance import Estimate

EVERYONE = "(all)"


def differences(criterion: str, scores: Scores, participants: Sequence[str], models: Sequence[str]) -> Iterator[Row]:
    values, errors = (np.where(scores.sound, each, np.nan).tolist() for each in (scores.value, scores.se))
    for name, value, error in zip(participants, values, errors):
        for (a, model), (b, other) in combinations(enumerate(models), 2):
            difference, se = value[a] - value[b], np.hypot(error[a], error[b])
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


def likelihood_ratios(
    measured: Result, participants: Sequence[str], models: Sequence[str], small: str, large: str, on_boundary: bool
) -> Iterator[Row]:
    """A test for each participant, and with several, one of the sum."""
    fits, pair = score("deviance", measured, packed([Estimate(0.0)])), [models.index(small), models.index(large)]
    sound = fits.sound[:, pair].all(axis=1) & np.isfinite(fits.value[:, pair[1]])
    deviance: Array = np.where(sound[:, None], fits.value[:, pair], np.nan)
    statistics = np.maximum(deviance[:, 0] - deviance[:, 1], 0).round(7)
    freedoms, errors = np.diff(measured["k"][:, pair])[:, 0], np.hypot(*fits.se[:, pair].T)
    cases = list(zip(participants, statistics, freedoms, errors))
    if len(cases) > 1:
        cases.append((EVERYONE, statistics[sound].sum(), freedoms[sound].sum(), np.linalg.norm(errors[sound])))
    caveat = "conservative: on a bound" if on_boundary else ""
    for name, statistic, df, se in cases:
        yield {
            "participant": name,
            "criterion": "likelihood_ratio",
            "model": small,
            "other": large,
            "se": se,
            "statistic": statistic,
            "df": int(df),
            "p": chdtrc(df, statistic) if df > 0 else None,
            "note": caveat if df > 0 else "no chi-square test: as many parameters",
        }
