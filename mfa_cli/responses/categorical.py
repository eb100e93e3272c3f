"""Counts of categories: a product of multinomials.

The weights are the counts. For each stimulus in turn, they run through the categories of `design.trees`.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design, category_names
from mfa_cli.core.output import Panel, Rule, Series
from mfa_cli.core.trials import DEFAULT_FOLDS, Folds, Measure, Response, Rows, Saturated, Summaries, Trials
from mfa_cli.responses.bins import binned
from mfa_cli.responses.outcomes import count_outcomes


def counts(design: Design, weights: Array, given: Array | None = None) -> Trials:
    return Trials(CATEGORICAL, design, weights, {}, given)


def by_stimulus(data: Trials) -> Array:
    """Return the counts as (D, C, m, categories)."""
    return data.weights.reshape(*data.weights.shape[:2], -1, data.design.tree_slices[-1].stop)


def totals(data: Trials) -> Array:
    """Return the trials (D, C, m, categories) of the tree that each category belongs to."""
    sizes = [len(tree.categories) for tree in data.design.trees]
    return np.repeat(CATEGORICAL.stimulus_trials(data), sizes, axis=3)


def rates(data: Trials) -> Array:
    """Return each category's share (D, C, categories) of its tree, over all stimuli."""
    with np.errstate(invalid="ignore"):
        return by_stimulus(data).sum(axis=2) / totals(data).sum(axis=2)


class Categorical(Response):
    noun = "counts"
    has_trees = True
    dv_limits = (0, 1)

    def stimulus_trials(self, data: Trials) -> Array:
        return np.add.reduceat(by_stimulus(data), [part.start for part in data.design.tree_slices], axis=3)

    def constant(self, data: Trials) -> Array:
        orders = gammaln(self.stimulus_trials(data) + 1).sum(axis=(1, 2, 3))
        return orders - gammaln(data.weights + 1).sum(axis=(1, 2))

    def saturated(self, data: Trials) -> Saturated | None:
        """With covariates nearly every trial is a table of its own, and a perfect fit says nothing."""
        if data.design.covariates:
            return None
        best = self.constant(data) + xlogy(data.weights, np.nan_to_num(rates(data))).sum(axis=(1, 2))
        free = np.array([len(tree.categories) - 1 for tree in data.design.trees])
        return Saturated(best, ((data.trials() > 0) * free).sum(axis=(1, 2)))

    def count_outcomes(self, design: Design) -> int | None:
        return None if design.covariates else count_outcomes(design)

    def folds(self, data: Trials, folds: int | None, rng: Rng) -> Folds:
        """Without covariates the default leaves one trial out, which takes one fit for each count above 0."""
        table = np.rint(by_stimulus(data)[0]).astype(int)
        shape = data.weights.shape[1:]
        if folds is None and data.design.covariates:
            folds = DEFAULT_FOLDS
        if folds is None or folds >= table.sum():
            seen = np.flatnonzero(table)
            one = np.arange(table.size) == seen[:, None]
            return Folds(one.reshape(-1, *shape).astype(float), table.flat[seen], random=False)
        held = np.zeros((folds, *table.shape))
        dealt = 0
        for cell, part in product(range(len(table)), data.design.tree_slices):
            left = table[cell, :, part].copy()
            for turn in range(folds):
                size = ceil(left.sum() / (folds - turn))
                drawn = rng.multivariate_hypergeometric(left.ravel(), size).reshape(left.shape)
                held[(dealt + turn) % folds, cell, :, part] = drawn
                left -= drawn
            dealt += table[cell, :, part].sum()
        return Folds(held.reshape(folds, *shape), np.ones(folds), random=True)

    def describe_folds(self, design: Design, folds: int | None) -> str:
        halves = "Where a fit ruled out a held-out trial, empty categories counted as half a trial."
        if folds or design.covariates:
            return f"{super().describe_folds(design, folds)} {halves}"
        return f"Cross-validation used one trial left out at a time, the same for all models. {halves}"

    def smoothed(self, data: Trials, held_out: Array, possible: Array) -> Trials:
        """Count each empty category as half a trial, which the stimuli of its tree share."""
        rest = data.weights - held_out
        presented = totals(data) > 0
        halves = 0.5 * presented / np.maximum(presented.sum(axis=2, keepdims=True), 1)
        return data.reweighted(rest + halves.reshape(rest.shape) * ((rest == 0) & possible))

    def dvs(self, data: Trials) -> Mapping[str, Array]:
        return dict(zip(category_names(data.design.trees), np.moveaxis(rates(data), 2, 0)))

    def measures(self, data: Trials) -> Mapping[str, Measure]:
        names = category_names(data.design.trees)
        table = by_stimulus(data)
        trials = totals(data)
        places = {name: names.index(name) for name in self.default_dvs(data.design)}
        return {name: Measure(table[..., k], trials[..., k]) for name, k in places.items()}

    def default_dvs(self, design: Design) -> Sequence[str]:
        """The last category of a tree follows from the others."""
        names = category_names(design.trees)
        return [name for part in design.tree_slices for name in names[part][:-1]]

    def summaries(self, data: Trials) -> Summaries:
        names = category_names(data.design.trees)
        table = by_stimulus(data)
        sums = table.sum(axis=2)
        cells = enumerate(data.design.cell_names)
        found = {(cell, name): sums[:, c, k] for c, cell in cells for k, name in enumerate(names)}
        return found | binned(data, self.measures(data))

    def panels(self, design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
        keys = list(product(design.cell_names, category_names(design.trees)))
        points = Series(np.array([predicted[key] for key in keys]), np.array([observed[key] for key in keys]))
        return [Panel("Counts by category", "Predicted", "Observed", [Rule("diagonal"), points], square=True)]

    def rows(self, data: Trials) -> Rows:
        table = by_stimulus(data)
        dataset, cell, stimulus = np.nonzero(table.any(axis=3))
        columns = table[dataset, cell, stimulus].astype(int).T
        return Rows(dataset, cell, stimulus, dict(zip(category_names(data.design.trees), columns)))

    def reading(self, design: Design) -> dict[str, Any]:
        return {}


CATEGORICAL = Categorical()
