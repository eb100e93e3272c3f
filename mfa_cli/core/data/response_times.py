"""Two-choice responses with their times, in seconds."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Folds, Summaries
from mfa_cli.core.design import Design

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
BINS = 5
NEUTRAL_NAMES = {"accuracy": "share_upper", "mean_rt_error": "mean_rt_lower"}
"""These replace the names of summaries where the upper response cannot be the correct one."""


def upper_is_correct(design: Design) -> bool:
    return design.seen is None or design.seen.upper_is_correct


@dataclass(frozen=True)
class ResponseTimes(Data):
    rt: Array
    upper: Array
    """True for the upper response, which the summaries take as the correct one."""

    noun = "response times"
    padding: ClassVar[dict[str, Any]] = {"rt": np.nan}

    def folds(self, folds: int | None, rng: Rng) -> Folds:
        """Deal each cell's trials out at random, by default into ten folds."""
        cell, trial = np.nonzero(self.weights[0])
        folds = min(folds or 10, len(cell))
        order = np.lexsort((rng.random(len(cell)), cell))
        held = np.zeros((folds, *self.weights.shape[1:]))
        held[np.arange(len(cell)) % folds, cell[order], trial[order]] = 1
        return Folds(held, np.ones(folds), random=True)

    def moments(self) -> dict[str, Array]:
        """Accuracy, and the mean and variance of correct responses' times: each (D, C)."""
        rt, correct = np.nan_to_num(self.rt), self.weights * self.upper
        mean = _mean(rt, correct)
        return {
            "accuracy": _mean(self.upper, self.weights),
            "mean_rt": mean,
            "var_rt": _mean((rt - mean[..., None]) ** 2, correct),
            "mean_rt_error": _mean(rt, self.weights - correct),
        }

    def summaries(self) -> Summaries:
        """Moments, quantiles of correct times, accuracy by speed, and delta functions."""
        order = np.argsort(self.rt, axis=2)
        rt, upper, weights = (np.take_along_axis(a, order, axis=2) for a in (self.rt, self.upper, self.weights))
        values = self.moments()
        quantiles = _quantiles(rt, weights * upper)
        values |= {f"q{100 * q:.0f}": quantile for q, quantile in zip(QUANTILES, quantiles)}
        # Trials with one time have no order, so each stands for their mean accuracy.
        tie = np.cumsum(np.diff(rt, axis=2, prepend=-1) != 0) - 1
        shares = np.bincount(tie, (weights * upper).ravel()) / np.maximum(np.bincount(tie, weights.ravel()), 1e-300)
        upper, after = shares[tie].reshape(rt.shape), np.cumsum(weights, axis=2)
        edges = np.linspace(0, after[..., -1:], BINS + 1)
        for number, (low, high) in enumerate(pairwise(edges), 1):
            values[f"caf{number}"] = _mean(upper, after.clip(low, high) - (after - weights).clip(low, high))
        if not upper_is_correct(self.design):
            values = {NEUTRAL_NAMES.get(name, name): value for name, value in values.items()}
        names = self.design.cell_names
        found = {(cell, name): value[:, c] for c, cell in enumerate(names) for name, value in values.items()}
        for first, second in contrasts(self.design):
            for q, quantile in zip(QUANTILES, quantiles):
                delta = quantile[:, second] - quantile[:, first]
                found[f"{names[second]} - {names[first]}", f"delta{100 * q:.0f}"] = delta
        return found

    def columns(self) -> tuple[Array, Array, dict[str, Array]]:
        at = np.nonzero(self.weights)
        return at[0], at[1], {"rt": self.rt[at], "response": np.where(self.upper[at], "upper", "lower")}

    @classmethod
    def reading(cls, design: Design) -> dict[str, Any]:
        window = {} if design.rt_range == Design().rt_range else {"rt_range": list(design.rt_range)}
        return {"rt": "rt", "response": {"column": "response", "upper": "upper", "lower": "lower"}} | window


CONGRUENCY = {"comp": 1, "compatible": 1, "congruent": 1, "incomp": -1, "incompatible": -1, "incongruent": -1}
"""Level names that say whether a trial of a conflict task is compatible."""


def contrasts(design: Design) -> list[tuple[int, int]]:
    """The pairs of cells whose quantiles a delta function subtracts, the second less the first.

    They differ in the congruency factor, or else in the first factor that has two levels.
    """
    binary = [factor for factor in design.factors if len(design.levels(factor)) == 2]
    conflict = [f for f in design.factors if {1, -1} <= {CONGRUENCY.get(v.lower()) for v in design.levels(f)}]
    if not conflict + binary:
        return []
    factor = (conflict + binary)[0]
    at = design.factors.index(factor)
    low, *_, high = sorted(design.levels(factor), key=lambda level: -CONGRUENCY.get(level.lower(), 0))
    index = {cell: c for c, cell in enumerate(design.cells)}
    twins = ((c, (*cell[:at], high, *cell[at + 1 :])) for cell, c in index.items() if cell[at] == low)
    return [(c, index[twin]) for c, twin in twins if twin in index]


def _mean(values: Array, weights: Array) -> Array:
    with np.errstate(invalid="ignore", divide="ignore"):
        return (values * weights).sum(axis=2) / weights.sum(axis=2)


def _quantiles(rt: Array, weights: Array) -> Array:
    """Hazen's quantiles of sorted, weighted times: (quantiles, D, C)."""
    found = np.full((len(QUANTILES), *rt.shape[:2]), np.nan)
    middle = np.cumsum(weights, axis=2) - weights / 2
    wanted = weights.sum(axis=2, keepdims=True) * QUANTILES
    for d, c in zip(*np.nonzero(wanted[..., 0])):
        used = weights[d, c] > 0
        found[:, d, c] = np.interp(wanted[d, c], middle[d, c, used], rt[d, c, used])
    return found
