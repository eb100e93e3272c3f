"""Model Flexibility Analysis (Veksler, Myers & Gluck 2015): the share of a grid over the DVs that a model reaches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.errors import RunError
from mfa_cli.core.expression import Expression
from mfa_cli.core.task import Result, Runner, Task, chunks
from mfa_cli.models.model import Model
from mfa_cli.numerics.occupancy import CodeSet, Union, encode

BLOCK = 1 << 15
"""Points computed at a time: few enough to stay in the processor's cache."""
Dv = tuple[str, str]
"""Cell and name."""


@dataclass(frozen=True)
class Grid:
    """A model's predictions over a grid of its parameters."""

    model: Model
    axes: tuple[Array, ...]
    dvs: Mapping[Dv, tuple[float, float]]
    """With their limits."""

    @property
    def size(self) -> int:
        return prod(map(len, self.axes))

    @property
    def _inner(self) -> int:
        """The first of the trailing axes that a block spans whole, so that they broadcast."""
        return next(at for at in range(len(self.axes) + 1) if prod(map(len, self.axes[at:])) <= self._block)

    @property
    def _block(self) -> int:
        return BLOCK if self.model.family.closed_form else 500

    def replicated(self, number: int) -> "Grid":
        """Return the grid with the random numbers of one replicate, if its predictions are simulated."""
        if not self.model.family.simulates_dvs:
            return self
        rng = np.random.default_rng([self.model.recipe.seed, number])
        return replace(self, model=self.model.resampled(rng))

    def spans(self) -> list[tuple[int, int]]:
        """Tasks, as ranges of the flat index over the leading axes."""
        inner = prod(map(len, self.axes[self._inner :]))
        return chunks(self.size // inner, self._block * (64 if self.model.family.closed_form else 1) // inner)

    def blocks(self, span: tuple[int, int]) -> Iterator[list[Array]]:
        """Parameter values, one array per axis."""
        inner = self.axes[self._inner :]
        rows = self._block // prod(map(len, inner))
        for start in range(*span, rows):
            index, *trailing = np.ix_(np.arange(start, min(start + rows, span[1])), *inner)
            yield _at(self.axes[: self._inner], index) + trailing

    def drawn(self, count: int, rng: Rng) -> Iterator[list[Array]]:
        """Blocks of `count` allowed points, drawn without replacement."""
        space, left = self.model.space, count
        order = rng.permutation(self.size) if space.conditions else rng.choice(self.size, count, replace=False)
        for start, stop in chunks(len(order), self._block):
            index = order[start:stop]
            index = index[np.broadcast_to(space.meets(space.conditions, _at(self.axes, index)), len(index))][:left]
            if len(index):
                yield _at(self.axes, index)
            if not (left := left - len(index)):
                return

    def allowed(self, columns: list[Array]) -> Array:
        met = self.model.space.meets(self.model.space.conditions, columns)
        return np.broadcast_to(met, np.broadcast_shapes(*(column.shape for column in columns)))

    def count(self) -> int:
        """Points that meet the constraints."""
        if not self.model.space.conditions:
            return self.size
        return sum(int(self.allowed(columns).sum()) for span in self.spans() for columns in self.blocks(span))

    def transformed(
        self, columns: list[Array], transforms: Sequence[Expression]
    ) -> Iterator[tuple[list[Array], Array]]:
        """For each transform: the DVs, and which points are allowed and have all of them defined."""
        predicted, allowed = self.model.dvs(columns), self.allowed(columns)
        for transform in transforms:
            values, usable = [np.asarray(transform({"x": predicted[dv]}), float) for dv in self.dvs], allowed
            for at, value in enumerate(values):
                if not (defined := np.isfinite(value)).all():
                    usable, values[at] = usable & defined, np.where(defined, value, 0)
            yield values, usable


def _at(axes: Sequence[Array], index: Array) -> list[Array]:
    places = np.unravel_index(index.ravel(), [len(axis) for axis in axes]) if axes else ()
    return [axis[place].reshape(index.shape) for axis, place in zip(axes, places)]


@dataclass(frozen=True)
class Occupancy:
    occupied: CodeSet
    cells: int
    predictions: int
    dropped: int
    outside: int
    scale: Array
    """(DVs, 2): the transformed values that map to 0 and to 1."""

    @property
    def complexity(self) -> float:
        return len(self.occupied) / self.cells

    @property
    def resolution(self) -> float:
        return float(self.cells ** (1 / len(self.scale)))


def occupy(
    grids: Sequence[Grid],
    transforms: Sequence[Expression],
    normalize: str,
    runner: Runner,
    cells: int | None = None,
    sample: int | None = None,
    replicate: int = 0,
) -> list[list[Occupancy]]:
    """By grid and transform."""
    found = []
    for grid, scales in zip(grids, _scales(grids, transforms, normalize, runner)):
        allowed = grid.count()
        points = min(sample or allowed, allowed)
        if not points:
            raise RunError(f"model '{grid.model.name}': no point of its grid meets the constraints")
        resolution = (cells or points) ** (1 / len(grid.dvs))
        parts: list[Any] = grid.spans() if points == allowed else [points]
        seed = (grid.model, replicate) if points < allowed else ()
        tasks = [Task(_occupied, (grid, part, transforms, scales, resolution), seed) for part in parts]
        tallies, sets = np.zeros((len(transforms), 2), int), [Union() for _ in transforms]
        for result in runner.map(tasks, f"MFA of {grid.model.name}"):
            tallies += result["tallies"]
            for t, union in enumerate(sets):
                union.add(CodeSet(result[f"words{t}"], result[f"bits{t}"]))
        found.append(
            [
                Occupancy(union.result(), cells or points, points, points - int(kept), int(outside), scale)
                for union, (kept, outside), scale in zip(sets, tallies, scales)
            ]
        )
    return found


def _scales(grids: Sequence[Grid], transforms: Sequence[Expression], normalize: str, runner: Runner) -> list[Array]:
    """For each grid, (transforms, DVs, 2)."""
    limits = [np.array([[_limits(t, *ends) for ends in grid.dvs.values()] for t in transforms]) for grid in grids]
    if normalize == "range" and all(np.isfinite(each).all() for each in limits):
        return limits
    extremes = []
    for grid in grids:
        tasks = [Task(_extremes, (grid, span, transforms)) for span in grid.spans()]
        parts = np.array([result["extremes"] for result in runner.map(tasks, f"Extremes of {grid.model.name}")])
        extremes.append(np.stack([parts[..., 0].min(axis=0), parts[..., 1].max(axis=0)], axis=-1))
    for grid, own, reached in zip(grids, limits, extremes):
        for at, dv in enumerate(grid.dvs):
            seen = np.array([ends[:, list(g.dvs).index(dv)] for g, ends in zip(grids, extremes) if dv in g.dvs])
            widest = np.stack([seen[..., 0].min(axis=0), seen[..., 1].max(axis=0)], axis=-1)
            own[:, at] = np.where(np.isfinite(own[:, at]), own[:, at], _finite(widest))
        for t, transform in enumerate(transforms):
            # Evans et al. divide only what they have transformed.
            if normalize == "max" and len(transform.steps) > 1:
                own[t] = 0, _finite(reached[t])[:, 1].max()
    return limits


def _finite(extremes: Array) -> Array:
    """Where every prediction is dropped, any scale will do."""
    return np.where(np.isfinite(extremes), extremes, [0.0, 1.0])


def _limits(transform: Expression, low: float, high: float) -> tuple[float, float]:
    """The least and greatest transformed value of a DV; infinite where there is none."""
    inside = np.linspace(low, high, 1001) if high - low < inf else np.sinh(np.linspace(-9, 9, 1001)).clip(low, high)
    values = np.broadcast_to(transform({"x": np.concatenate([[low], inside, [high]])}), 1003)
    return (-inf, inf) if np.isnan(values).any() else (values.min(), values.max())


def _extremes(grid: Grid, span: tuple[int, int], transforms: Sequence[Expression], rng: Rng) -> Result:
    ends = np.zeros((len(transforms), len(grid.dvs), 2)) + [inf, -inf]  # noqa: RUF005
    for columns in grid.blocks(span):
        for own, (values, usable) in zip(ends, grid.transformed(columns, transforms)):
            everything = usable.all()
            for pair, value in zip(own, values):
                kept = value if everything else np.broadcast_to(value, usable.shape)[usable]
                pair[:] = kept.min(initial=pair[0]), kept.max(initial=pair[1])
    return {"extremes": ends}


def _occupied(
    grid: Grid,
    part: tuple[int, int] | int,
    transforms: Sequence[Expression],
    scales: Array,
    resolution: float,
    rng: Rng,
) -> Result:
    """`part` is a span of the grid, or a number of points to draw."""
    codes: list[list[Array]] = [[] for _ in transforms]
    tallies = np.zeros((len(transforms), 2), int)
    for columns in grid.drawn(part, rng) if isinstance(part, int) else grid.blocks(part):
        for t, (values, usable) in enumerate(grid.transformed(columns, transforms)):
            unit = [(value - low) / (high - low or 1) for value, (low, high) in zip(values, scales[t])]
            code, outside = encode(unit, resolution)
            code = np.broadcast_to(code, usable.shape)
            codes[t].append(code.ravel() if usable.all() else code[usable])
            tallies[t] += len(codes[t][-1]), np.count_nonzero(outside & usable) if outside.any() else 0
    result = {"tallies": tallies}
    for t, own in enumerate(codes):
        found = CodeSet.of(np.concatenate(own))
        result |= {f"words{t}": found.words, f"bits{t}": found.bits}
    return result
