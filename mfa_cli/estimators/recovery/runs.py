"""What a recovery study has simulated and fitted, and the confusion matrices that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.output import shared
from mfa_cli.core.precision import SE_SHARE
from mfa_cli.core.task import Result
from mfa_cli.inference.criteria import Scores
from mfa_cli.models.model import Model

Z = 1.959964
"""A 95% interval reaches this many standard errors to either side."""
STRAYS = 5e-4
"""About this share of fits ends on another of two near-equal maxima on another machine."""


@dataclass(frozen=True)
class Run:
    """The data sets of one generator at one number of trials."""

    trials: float
    generator: Model
    result: Result
    scores: Mapping[str, Scores]

    def __len__(self) -> int:
        return len(self.result["n"])


@dataclass(frozen=True)
class Confusion:
    """One criterion at one number of trials. Each array has a row per generator and a column per fitted model."""

    trials: float
    criterion: str
    columns: Mapping[str, Array]
    errors: Mapping[str, Array]
    """How far each entry can move between machines, on which a near tie can fall the other way."""

    @classmethod
    def of(cls, runs: Sequence[Run], criterion: str, prior: Array) -> Self:
        """Count the wins in each generator's run."""
        scores = [run.scores[criterion] for run in runs]
        count = np.array([each.wins().sum(axis=0) for each in scores])
        usable = count.sum(axis=1, keepdims=True).round()
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (count / usable).clip(0, 1)
            low, high = wilson(share, usable)
            # The interval's width stands in for a standard error that would be 0, and read as exact, at 0 or 1.
            is_inner = np.abs(share - 0.5) < 0.5 - 1e-12
            se = np.where(is_inner, np.sqrt(share * (1 - share) / usable), (high - low) / (2 * Z))
            inversion, inversion_se = _inverted(share, se, prior)
        failed = np.broadcast_to([[(~each.usable).sum()] for each in scores], count.shape)
        columns = {"count": count, "confusion": share, "se": se, "low": low, "high": high}
        columns |= {"inversion": inversion, "inversion_se": inversion_se, "failed": failed}
        return cls(runs[0].trials, criterion, columns, _errors(scores, columns))


def wilson(share: Array, n: Array) -> tuple[Array, Array]:
    """Return the ends of Wilson's 95% interval for a share of n."""
    centre = share + Z**2 / (2 * n)
    half = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    scale = 1 + Z**2 / n
    return ((centre - half) / scale).round(12), ((centre + half) / scale).round(12)


def _inverted(share: Array, se: Array, prior: Array) -> tuple[Array, Array]:
    """Return p(generator | best fit) by Bayes' rule, and its standard error by the delta method."""
    mass = prior[:, None] * share
    variance = (prior[:, None] * se) ** 2
    others_variance = np.maximum(variance.sum(axis=0) - variance, 0)
    inversion = mass / mass.sum(axis=0)
    return inversion, np.sqrt((1 - inversion) ** 2 * variance + inversion**2 * others_variance) / mass.sum(axis=0)


def _errors(scores: Sequence[Scores], columns: Mapping[str, Array]) -> dict[str, Array]:
    datasets = len(scores[0].value)
    shape = columns["count"].shape
    unsettled = np.array([[each.unsettled().sum()] for each in scores])
    count = np.broadcast_to(np.sqrt(unsettled) / 4 + STRAYS * datasets, shape)
    inversion = np.broadcast_to(count.sum(axis=0) / np.maximum(columns["count"].sum(axis=0), 1), shape)
    errors = shared(count, "count failed") | shared(count / datasets, "confusion low high")
    errors["se"] = np.minimum(count / datasets, SE_SHARE * columns["se"])
    errors["inversion"] = inversion
    errors["inversion_se"] = np.minimum(inversion, SE_SHARE * columns["inversion_se"])
    return errors
