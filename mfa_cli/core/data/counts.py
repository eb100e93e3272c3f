"""Category counts: a product of multinomials."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, prod
from typing import Any, Self

import numpy as np
from scipy.special import gammaln, xlogy

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Folds, Summaries
from mfa_cli.core.design import Design, category_names


@dataclass(frozen=True)
class Counts(Data):
    """The weights are the counts, (D, C, categories), in the order of `design.trees`."""

    noun = "counts"
    has_trees = True

    @classmethod
    def pool(cls, batches: Sequence[Self]) -> Self:
        whole = cls.stack(batches)
        return whole.reweighted(whole.weights.sum(axis=0, keepdims=True))

    def trials(self) -> Array:
        return np.add.reduceat(self.weights, [part.start for part in self.design.tree_slices], axis=2)

    def rates(self) -> Array:
        sizes = [len(tree.categories) for tree in self.design.trees]
        with np.errstate(invalid="ignore"):
            return self.weights / np.repeat(self.trials(), sizes, axis=2)

    def constant(self) -> Array:
        return gammaln(self.trials() + 1).sum(axis=(1, 2)) - gammaln(self.weights + 1).sum(axis=(1, 2))

    def saturated(self) -> tuple[Array, Array]:
        best = self.constant() + xlogy(self.weights, np.nan_to_num(self.rates())).sum(axis=(1, 2))
        free = np.array([len(tree.categories) - 1 for tree in self.design.trees])
        return best, ((self.trials() > 0) * free).sum(axis=(1, 2))

    def folds(self, folds: int | None, rng: Rng) -> Folds:
        """By default leave one trial out, which takes one fit per category and is exact."""
        counts = np.rint(self.weights[0]).astype(int)
        if folds is None or folds >= counts.sum():
            seen = np.flatnonzero(counts)
            one = np.arange(counts.size) == seen[:, None]
            return Folds(one.reshape(-1, *counts.shape).astype(float), counts.flat[seen], random=False)
        held, dealt = np.zeros((folds, *counts.shape)), 0
        for cell, _ in enumerate(counts):
            for part in self.design.tree_slices:
                left = counts[cell, part].copy()
                for turn in range(folds):
                    size = -(-left.sum() // (folds - turn))
                    held[(dealt + turn) % folds, cell, part] = drawn = rng.multivariate_hypergeometric(left, size)
                    left -= drawn
                dealt += counts[cell, part].sum()
        return Folds(held, np.ones(folds), random=True)

    def smoothed(self, held_out: Array, possible: Array) -> Self:
        """Count each empty category as half a trial."""
        rest = self.weights - held_out
        return self.reweighted(rest + 0.5 * ((rest == 0) & possible & np.isfinite(self.rates())))

    def summaries(self) -> Summaries:
        names = category_names(self.design.trees)
        return {
            (cell, name): self.weights[:, c, k]
            for c, cell in enumerate(self.design.cell_names)
            for k, name in enumerate(names)
        }

    def columns(self) -> tuple[Array, Array, dict[str, Array]]:
        dataset, cell = np.indices(self.weights.shape[:2]).reshape(2, -1)
        counts = self.weights[dataset, cell].astype(int)
        return dataset, cell, dict(zip(category_names(self.design.trees), counts.T))

    @classmethod
    def reading(cls, design: Design) -> dict[str, Any]:
        return {}

    @classmethod
    def count_outcomes(cls, design: Design) -> int:
        return prod(comb(n + size - 1, size - 1) for _, _, n, size in _multinomials(design))

    @classmethod
    def outcomes(cls, design: Design, index: Array) -> Self:
        """The data sets at these places in the list of all that the design can yield."""
        weights = _empty(design, len(index))
        for cell, part, n, size in _multinomials(design):
            index, rank = np.divmod(index, comb(n + size - 1, size - 1))
            weights[:, cell, part] = _compositions(n, size, rank)
        return cls(design, weights)

    @classmethod
    def dimensions(cls, design: Design) -> int:
        """Free response rates in a data set."""
        return sum(size - 1 for _, _, _, size in _multinomials(design))

    @classmethod
    def from_cube(cls, design: Design, points: Array) -> tuple[Self, Array]:
        """Fractional counts from points (D, dimensions) in the unit cube, by breaking a stick in each tree.

        Also returns the log volume of rates per volume of cube, (D,).
        """
        weights, log_volume, axes = _empty(design, len(points)), np.zeros(len(points)), iter(points.T)
        for cell, part, n, _ in _multinomials(design):
            left = np.ones(len(points))
            for category in range(part.start, part.stop - 1):
                share = next(axes)
                log_volume += np.log(left)
                weights[:, cell, category] = n * left * share
                left = left * (1 - share)
            weights[:, cell, part.stop - 1] = n * left
        return cls(design, weights), log_volume

    @classmethod
    def uniform(cls, design: Design, datasets: int, rng: Rng) -> Self:
        """Draws that give every possible data set the same chance."""
        weights = _empty(design, datasets)
        for cell, part, n, size in _multinomials(design):
            weights[:, cell, part] = rng.multinomial(n, rng.dirichlet(np.ones(size), datasets))
        return cls(design, weights)


def _multinomials(design: Design) -> list[tuple[int, slice, int, int]]:
    """Cell, categories, trials and number of categories of each tree that has trials."""
    return [
        (cell, part, n, part.stop - part.start)
        for cell, row in enumerate(design.trials)
        for part, n in zip(design.tree_slices, row)
        if n
    ]


def _empty(design: Design, datasets: int) -> Array:
    return np.zeros((datasets, len(design.cells), design.tree_slices[-1].stop))


def _compositions(n: int, size: int, rank: Array) -> Array:
    """The rank-th ways to split n into `size` counts, by the combinatorial number system."""
    sums = [np.full(len(rank), n)]
    for bars in range(size - 1, 0, -1):
        before = np.array([comb(total + bars - 1, bars) for total in range(n + 1)])
        sums.append(np.searchsorted(before, rank, side="right") - 1)
        rank = rank - before[sums[-1]]
    return -np.diff(np.stack([*sums, np.zeros_like(rank)], axis=1))
