"""Two-choice responses with their times.

The outcomes are `rt`, in seconds, and `upper`, which is true for the response that summaries take as the correct one.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.output import OBSERVED_STYLE, PREDICTED_STYLE, Panel, Rule, Series
from mfa_cli.core.trials import DEFAULT_FOLDS, Folds, Measure, Response, Rows, Summaries, Trials
from mfa_cli.responses.bins import binned

PERCENTILES = (10, 30, 50, 70, 90)
SPEED_BINS = 5
NEUTRAL_NAMES = {"accuracy": "share_upper", "mean_rt_error": "mean_rt_lower"}
"""These replace the names of summaries where the upper response cannot be the correct one."""
CONGRUENCY = {"comp": 1, "compatible": 1, "congruent": 1, "incomp": -1, "incompatible": -1, "incongruent": -1}
"""These names of levels say whether a trial of a conflict task is compatible."""


def response_times(design: Design, weights: Array, rt: Array, upper: Array, given: Array | None = None) -> Trials:
    return Trials(TIMED, design, weights, {"rt": rt, "upper": upper}, given)


class Timed(Response):
    noun = "response times"
    padding = {"rt": np.nan}

    def folds(self, data: Trials, folds: int | None, rng: Rng) -> Folds:
        """Deal each cell's trials out at random."""
        cell, trial = np.nonzero(data.weights[0])
        folds = min(folds or DEFAULT_FOLDS, len(cell))
        order = np.lexsort((rng.random(len(cell)), cell))
        held = np.zeros((folds, *data.weights.shape[1:]))
        held[np.arange(len(cell)) % folds, cell[order], trial[order]] = 1
        return Folds(held, np.ones(folds), random=True)

    def dvs(self, data: Trials) -> Mapping[str, Array]:
        """Return the accuracy, the mean and variance of correct responses' times, and the mean time of errors."""
        rt = np.nan_to_num(data["rt"])
        correct = data.weights * data["upper"]
        mean = _mean(rt, correct)
        return {
            "accuracy": _mean(data["upper"], data.weights),
            "mean_rt": mean,
            "var_rt": _mean((rt - mean[..., None]) ** 2, correct),
            "mean_rt_error": _mean(rt, data.weights - correct),
        }

    def measures(self, data: Trials) -> Mapping[str, Measure]:
        """Return the accuracy, the time of all responses, and that of correct ones."""
        rt = np.nan_to_num(data["rt"])
        correct = data.weights * data["upper"]
        return {
            "accuracy": Measure(correct, data.weights),
            "rt": Measure(rt * data.weights, data.weights),
            "mean_rt": Measure(rt * correct, correct),
        }

    def default_dvs(self, design: Design) -> Sequence[str]:
        return ["accuracy", "mean_rt"]

    def summaries(self, data: Trials) -> Summaries:
        """Return the DVs, quantiles of correct times, accuracy by speed, and delta functions."""
        order = np.argsort(data["rt"], axis=2)
        rt, upper, weights = (np.take_along_axis(each, order, 2) for each in (data["rt"], data["upper"], data.weights))
        quantiles = _quantiles(rt, weights * upper)
        values = dict(self.dvs(data))
        values |= {f"q{percent}": quantile for percent, quantile in zip(PERCENTILES, quantiles)}
        values |= {f"caf{at + 1}": accuracy for at, accuracy in enumerate(_accuracy_by_speed(rt, upper, weights))}
        renamed = {} if _upper_is_correct(data.design) else NEUTRAL_NAMES
        cells = data.design.cell_names
        found = {
            (cell, renamed.get(name, name)): value[:, c]
            for c, cell in enumerate(cells)
            for name, value in values.items()
        }
        for first, second in contrasts(data.design):
            for percent, quantile in zip(PERCENTILES, quantiles):
                found[f"{cells[second]} - {cells[first]}", f"delta{percent}"] = quantile[:, second] - quantile[:, first]
        if data.design.covariates:
            found |= binned(data, {renamed.get(name, name): each for name, each in self.measures(data).items()})
        return found

    def panels(self, design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
        cells = design.cell_names
        quantiles = []
        accuracy = []
        deltas = []
        for values, style in ((observed, OBSERVED_STYLE), (predicted, PREDICTED_STYLE)):
            times = [np.array([values[cell, f"q{percent}"] for percent in PERCENTILES]) for cell in cells]
            for cell, own in zip(cells, times):
                quantiles.append(Series(own, np.array(PERCENTILES) / 100, cell, style))
                by_speed = np.array([values[cell, f"caf{at + 1}"] for at in range(SPEED_BINS)])
                accuracy.append(Series(range(SPEED_BINS), by_speed, cell, style))
            for first, second in contrasts(design):
                label = f"{cells[second]} - {cells[first]}"
                delta = np.array([values[label, f"delta{percent}"] for percent in PERCENTILES])
                deltas.append(Series((times[first] + times[second]) / 2, delta, label, style))
        kind = "correct" if _upper_is_correct(design) else "upper"
        share = "Accuracy" if _upper_is_correct(design) else "Share of upper responses"
        bins = [str(at + 1) for at in range(SPEED_BINS)]
        panels = [
            Panel(f"Quantiles of {kind} responses", "Response time (s)", "Probability", quantiles),
            Panel(f"{share} by speed", "Speed bin, fast to slow", share, accuracy, x_names=bins),
        ]
        if deltas:
            panels.append(Panel("Delta function", "Mean response time (s)", "Difference (s)", [*deltas, Rule("y")]))
        return panels

    def rows(self, data: Trials) -> Rows:
        made = data.weights > 0
        dataset, cell, trial = np.nonzero(made)
        columns = {"rt": data["rt"][made], "response": np.where(data["upper"][made], "upper", "lower")}
        return Rows(dataset, cell, trial, columns)

    def reading(self, design: Design) -> dict[str, Any]:
        keys: dict[str, Any] = {"rt": "rt", "response": {"column": "response", "upper": "upper", "lower": "lower"}}
        if design.is_truncated:
            keys["rt_range"] = list(design.rt_range)
        return keys


TIMED = Timed()


def _upper_is_correct(design: Design) -> bool:
    return design.seen is None or design.seen.upper_is_correct


def contrasts(design: Design) -> list[tuple[int, int]]:
    """Return the pairs of cells whose quantiles a delta function subtracts, the second less the first.

    They differ in the congruency factor, or else in the first factor that has two levels.
    """

    def congruency(level: str) -> int:
        return CONGRUENCY.get(level.lower(), 0)

    conflicts = [factor for factor in design.factors if {1, -1} <= set(map(congruency, design.levels(factor)))]
    binary = [factor for factor in design.factors if len(design.levels(factor)) == 2]
    if not (conflicts or binary):
        return []
    factor = (conflicts or binary)[0]
    at = design.factors.index(factor)
    first, *_, second = sorted(design.levels(factor), key=lambda level: -congruency(level))
    places = {cell: c for c, cell in enumerate(design.cells)}
    twins = {c: (*cell[:at], second, *cell[at + 1 :]) for cell, c in places.items() if cell[at] == first}
    return [(c, places[twin]) for c, twin in twins.items() if twin in places]


def _mean(values: Array, weights: Array) -> Array:
    with np.errstate(invalid="ignore", divide="ignore"):
        return (values * weights).sum(axis=2) / weights.sum(axis=2)


def _quantiles(rt: Array, weights: Array) -> Array:
    """Return Hazen's quantiles (quantiles, D, C) of sorted, weighted times."""
    found = np.full((len(PERCENTILES), *rt.shape[:2]), np.nan)
    middle = np.cumsum(weights, axis=2) - weights / 2
    wanted = weights.sum(axis=2, keepdims=True) * PERCENTILES / 100
    for d, c in zip(*np.nonzero(wanted[..., 0])):
        used = weights[d, c] > 0
        found[:, d, c] = np.interp(wanted[d, c], middle[d, c, used], rt[d, c, used])
    return found


def _accuracy_by_speed(rt: Array, upper: Array, weights: Array) -> list[Array]:
    """Return the accuracy (D, C) in each bin of sorted, weighted times."""
    # Trials with one time have no order, so each stands for their mean accuracy.
    tie = np.cumsum(np.diff(rt, axis=2, prepend=-1) != 0) - 1
    shares = np.bincount(tie, (weights * upper).ravel()) / np.maximum(np.bincount(tie, weights.ravel()), 1e-300)
    accuracy = shares[tie].reshape(rt.shape)
    after = np.cumsum(weights, axis=2)
    before = after - weights
    edges = np.linspace(0, after[..., -1:], SPEED_BINS + 1)
    return [_mean(accuracy, after.clip(low, high) - before.clip(low, high)) for low, high in pairwise(edges)]
