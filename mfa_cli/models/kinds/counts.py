"""Models of category counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Summaries
from mfa_cli.core.data.counts import Counts
from mfa_cli.core.design import Design, category_names
from mfa_cli.core.output import Panel, Rule, Series
from mfa_cli.models.contract import Family, Values
from mfa_cli.models.faults import ModelError, bad_output, rows_of
from mfa_cli.models.kinds.alignment import alignment, layout

ByTree = Mapping[str, Sequence[Any]]


class CountModel(Family):
    """Give `trees`, and `probabilities`, `simulate` or both."""

    observes = Counts
    tabulated = True

    def probabilities(self, p: Values) -> ByTree:
        """For each tree, the probabilities of its categories in order. Values are arrays that broadcast."""
        raise NotImplementedError

    def simulate(self, p: Values, trials: int, rng: Rng) -> ByTree:
        """For each tree, the counts of its categories in `trials` trials. Values are numbers."""
        raise NotImplementedError

    @property
    def has_likelihood(self) -> bool:
        return self.defines("probabilities")

    @property
    def has_simulator(self) -> bool:
        return self.defines("simulate") or self.has_likelihood

    def _ordered(self, result: ByTree, design: Design) -> list[Any]:
        """One entry per category, in the design's order."""
        if not isinstance(result, Mapping) or any(
            isinstance(result.get(tree), Mapping) or len(result.get(tree, ())) != len(categories)
            for tree, categories in self.trees.items()
        ):
            shape = ", ".join(f"'{tree}': [{', '.join(names)}]" for tree, names in self.trees.items())
            raise ModelError(f"it must return a list for each tree, as {{{shape}}}")
        flat = [value for tree in self.trees for value in result[tree]]
        return [flat[at] for at in alignment(layout(self), design.trees) or ()]

    def _table(self, cells: Sequence[Values], design: Design, shape: tuple[int, ...]) -> Array:
        """Probabilities (*shape, C, categories)."""
        table = np.empty((len(cells), design.tree_slices[-1].stop, *shape))
        for c, p in enumerate(cells):
            for k, value in enumerate(self._ordered(self.probabilities(p), design)):
                table[c, k] = value
        return np.moveaxis(table, (0, 1), (-2, -1))

    def terms(self, cells: Sequence[Values], data: Data, out: Array) -> None:
        out[:] = self._table(cells, data.design, out.shape[:2])
        np.log(out, out=out)

    def estimate(self, p: Values, design: Design, data: Data, rng: Rng) -> Array:
        sample = self.draw([p], design, 1, rng)
        # Half a count in each category keeps a rare one possible and removes the leading bias of the log.
        return np.log(sample.reweighted(sample.weights + 0.5).rates()[0])

    def draw(self, cells: Sequence[Values], design: Design, datasets: int, rng: Rng) -> Counts:
        counts = np.zeros((datasets, len(cells), design.tree_slices[-1].stop))
        if not self.defines("simulate"):
            table = np.nan_to_num(self._table(cells, design, (datasets,))).clip(1e-300, 1)
            for part, trials in zip(design.tree_slices, np.array(design.trials).T):
                counts[..., part] = rng.multinomial(trials, table[..., part] / table[..., part].sum(2, keepdims=True))
            return Counts(design, counts)
        for c, (cell, row) in enumerate(zip(cells, design.trials)):
            for d, p in enumerate(rows_of(cell, datasets)):
                runs = {n: self._simulated(p, n, design, rng) for n in sorted(set(row) - {0})}
                for part, n in zip(design.tree_slices, row):
                    counts[d, c, part] = runs[n][part] if n else 0
        return Counts(design, counts)

    def _simulated(self, p: Values, trials: int, design: Design, rng: Rng) -> Array:
        try:
            counts = self._ordered(self.simulate(p, trials, rng), design)
        except ModelError as error:
            raise bad_output(f"simulate: {error}", p) from None
        if any(np.ndim(count) for count in counts):
            raise bad_output("simulate must return one count, not an array, for each category", p)
        for tree, part in zip(design.trees, design.tree_slices):
            if sum(counts[part]) != trials or min(counts[part]) < 0:
                found = ", ".join(f"{count:g}" for count in counts[part])
                raise bad_output(f"simulate gave counts of {found} for {trials} trials of '{tree.name}'", p)
        return np.array(counts, float)

    def expected(self, cells: Sequence[Values], design: Design, datasets: int) -> Data:
        if not self.has_likelihood:
            return super().expected(cells, design, datasets)
        trials = np.repeat(design.trials, [len(tree.categories) for tree in design.trees], axis=1)
        return Counts(design, np.nan_to_num(self._table(cells, design, (datasets,))).clip(0, 1) * trials)

    def responses(self, cells: Sequence[Values], design: Design, shape: tuple[int, ...]) -> Array:
        if not self.has_likelihood:
            return super().responses(cells, design, shape)
        table, widest = self._table(cells, design, shape), max(len(tree.categories) for tree in design.trees)
        return table[..., [np.resize(np.arange(part.start, part.stop), widest) for part in design.tree_slices]]

    def check(self, cells: Sequence[Values], design: Design) -> None:
        if not self.has_likelihood:
            return
        count = max(np.size(value) for cell in cells for value in [0, *cell.values()])
        table = self._table(cells, design, (count,))
        for tree, part in zip(design.trees, design.tree_slices):
            for row, c, k in np.argwhere(~(np.abs(table[..., part] - 0.5) <= 0.5 + 1e-9))[:1]:
                cause = f"'{tree.categories[k]}' of tree '{tree.name}' has probability {table[row, c, part][k]:.4g}"
                raise bad_output(cause, rows_of(cells[c], count)[row])
            for row, c in np.argwhere(np.abs(table[..., part].sum(axis=2) - 1) > 1e-6)[:1]:
                cause = f"tree '{tree.name}' sums to {table[row, c, part].sum():.7g}, not 1"
                raise bad_output(cause, rows_of(cells[c], count)[row])

    def dvs(self, p: Values, design: Design, cell: int) -> Mapping[str, Any]:
        if self.defines("predict") or not self.has_likelihood:
            return super().dvs(p, design.with_trials(np.ones((len(design.cells), len(design.trees)))), cell)
        return dict(zip(category_names(design.trees), self._ordered(self.probabilities(p), design)))

    def limits_of(self, dv: str) -> tuple[float, float]:
        return super().limits_of(dv) if self.defines("predict") else (0, 1)

    def derived_dvs(self, data: Data) -> Mapping[str, Array]:
        assert isinstance(data, Counts)
        return dict(zip(category_names(data.design.trees), np.moveaxis(data.rates(), 2, 0)))

    def default_dvs(self, names: Sequence[str], design: Design) -> Sequence[str]:
        if self.defines("predict"):
            return names
        return [name for part in design.tree_slices for name in names[part][:-1]]

    def panels(self, design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
        keys = list(observed)
        points = Series(np.array([predicted[key] for key in keys]), np.array([observed[key] for key in keys]))
        return [Panel("Counts by category", "Predicted", "Observed", [Rule("diagonal"), points], square=True)]
