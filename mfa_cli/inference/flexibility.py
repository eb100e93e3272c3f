"""Model Flexibility Analysis (Veksler, Myers & Gluck 2015): the share of a grid over the DVs that a model reaches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, prod

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.errors import RunError
from mfa_cli.core.expression import Expression
from mfa_cli.core.task import Result, Runner, Task, chunks
from mfa_cli.models.model import Model
from mfa_cli.numerics.occupancy import CodeSet, Union, encode

BLOCK = 1 << 15
"""So many points are computed at a time: few enough to stay in the processor's cache."""
BLOCKS_PER_TASK = 64
COSTLY_BLOCK = 500
"""Where a model has no closed form, so many points make both a block and a task."""
LIMIT_POINTS = 1001
"""A transform need not be monotone, so its limits are sought at so many values of a DV."""
LIMIT_REACH = 9
"""On an infinite range those values run to sinh of this, which is about 4,000."""
Dv = tuple[str, str]
"""A DV is known by its cell and its name."""


@dataclass(frozen=True)
class Grid:
    """A model's predictions over a grid of its parameters."""

    model: Model
    axes: tuple[Array, ...]
    dvs: Mapping[Dv, tuple[float, float]]
    """These are the DVs, each with its limits."""

    @property
    def size(self) -> int:
        return prod(map(len, self.axes))

    @property
    def _inner(self) -> int:
        """This is the first of the trailing axes that a block spans whole, so that they broadcast."""
        return next(at for at in range(len(self.axes) + 1) if prod(map(len, self.axes[at:])) <= self._block)

    @property
    def _block(self) -> int:
        return BLOCK if self.model.family.closed_form else COSTLY_BLOCK

    def replicated(self, number: int) -> "Grid":
        """Return the grid with the random numbers of one replicate, if its predictions are simulated."""
        if not self.model.family.simulates_dvs:
            return self
        rng = np.random.default_rng([self.model.recipe.seed, number])
        return replace(self, model=self.model.resampled(rng))

    def spans(self) -> list[tuple[int, int]]:
        """Return the tasks, as ranges of the flat index over the leading axes."""
        inner = prod(map(len, self.axes[self._inner :]))
        blocks = BLOCKS_PER_TASK if self.model.family.closed_form else 1
        return chunks(self.size // inner, blocks * self._block // inner)

    def blocks(self, span: tuple[int, int]) -> Iterator[list[Array]]:
        """Yield the parameter values of each block of a span, with one array per axis."""
        inner = self.axes[self._inner :]
        rows = self._block // prod(map(len, inner))
        for start in range(*span, rows):
            index, *trailing = np.ix_(np.arange(start, min(start + rows, span[1])), *inner)
            yield _at(self.axes[: self._inner], index) + trailing

    def drawn(self, count: int, rng: Rng) -> Iterator[list[Array]]:
        """Yield blocks of `count` allowed points in all, drawn without replacement."""
        space = self.model.space
        order = rng.permutation(self.size) if space.conditions else rng.choice(self.size, count, replace=False)
        left = count
        for start, stop in chunks(len(order), self._block):
            index = order[start:stop]
            allowed = np.broadcast_to(space.meets(space.conditions, _at(self.axes, index)), len(index))
            index = index[allowed][:left]
            if len(index):
                yield _at(self.axes, index)
            left -= len(index)
            if not left:
                return

    def allowed(self, columns: list[Array]) -> Array:
        met = self.model.space.meets(self.model.space.conditions, columns)
        return np.broadcast_to(met, np.broadcast_shapes(*(column.shape for column in columns)))

    def count(self) -> int:
        """Count the points that meet the constraints."""
        if not self.model.space.conditions:
            return self.size
        return sum(int(self.allowed(columns).sum()) for span in self.spans() for columns in self.blocks(span))

    def transformed(
        self, columns: list[Array], transforms: Sequence[Expression]
    ) -> Iterator[tuple[list[Array], Array]]:
        """For each transform, yield the DVs and a mark on the points that are allowed and have them all defined."""
        predicted = self.model.dvs(columns)
        allowed = self.allowed(columns)
        for transform in transforms:
            values = []
            usable = allowed
            for dv in self.dvs:
                value = np.asarray(transform({"x": predicted[dv]}), float)
                defined = np.isfinite(value)
                if not defined.all():
                    usable = usable & defined
                    value = np.where(defined, value, 0)
                values.append(value)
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
    """These are the transformed values (DVs, 2) that map to 0 and to 1."""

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
    """Return the cells that each grid occupies under each transform."""
    scales = _scales(grids, transforms, normalize, runner)
    return [_occupy(grid, transforms, own, runner, cells, sample, replicate) for grid, own in zip(grids, scales)]


def _occupy(
    grid: Grid,
    transforms: Sequence[Expression],
    scales: Array,
    runner: Runner,
    cells: int | None,
    sample: int | None,
    replicate: int,
) -> list[Occupancy]:
    allowed = grid.count()
    points = min(sample or allowed, allowed)
    if not points:
        raise RunError(f"model '{grid.model.name}': no point of its grid meets the constraints")
    cells = cells or points
    settings = (transforms, scales, cells ** (1 / len(grid.dvs)))
    if points == allowed:
        tasks = [Task(_occupied, (grid, span, *settings)) for span in grid.spans()]
    else:
        tasks = [Task(_occupied, (grid, points, *settings), (grid.model, replicate))]

    kept = np.zeros(len(transforms), int)
    outside = np.zeros(len(transforms), int)
    unions = [Union() for _ in transforms]
    for result in runner.map(tasks, f"MFA of {grid.model.name}"):
        kept += result["kept"]
        outside += result["outside"]
        for t, union in enumerate(unions):
            union.add(CodeSet(result[f"words{t}"], result[f"bits{t}"]))
    return [
        Occupancy(union.result(), cells, points, points - int(kept[t]), int(outside[t]), scales[t])
        for t, union in enumerate(unions)
    ]


def _scales(grids: Sequence[Grid], transforms: Sequence[Expression], normalize: str, runner: Runner) -> list[Array]:
    """Return for each grid the values (transforms, DVs, 2) that map to 0 and to 1."""
    limits = [np.array([[_limits(t, *ends) for ends in grid.dvs.values()] for t in transforms]) for grid in grids]
    if normalize == "range" and all(np.isfinite(each).all() for each in limits):
        return limits
    extremes = [_grid_extremes(grid, transforms, runner) for grid in grids]
    by_dv: dict[Dv, list[Array]] = {}
    for grid, reached in zip(grids, extremes):
        for at, dv in enumerate(grid.dvs):
            by_dv.setdefault(dv, []).append(reached[:, at])
    for grid, own, reached in zip(grids, limits, extremes):
        for at, dv in enumerate(grid.dvs):
            own[:, at] = np.where(np.isfinite(own[:, at]), own[:, at], _finite(_widest(by_dv[dv])))
        for t, transform in enumerate(transforms):
            # Evans et al. divide only what they have transformed.
            if normalize == "max" and len(transform.steps) > 1:
                own[t] = 0, _finite(reached[t])[:, 1].max()
    return limits


def _grid_extremes(grid: Grid, transforms: Sequence[Expression], runner: Runner) -> Array:
    tasks = [Task(_extremes, (grid, span, transforms)) for span in grid.spans()]
    return _widest([result["extremes"] for result in runner.map(tasks, f"Extremes of {grid.model.name}")])


def _widest(ranges: Sequence[Array]) -> Array:
    """Return the ranges (..., 2) that cover all of those given."""
    stacked = np.array(ranges)
    return np.stack([stacked[..., 0].min(axis=0), stacked[..., 1].max(axis=0)], axis=-1)


def _finite(extremes: Array) -> Array:
    """Replace the infinite extremes of a DV whose every prediction is dropped, for which any scale will do."""
    return np.where(np.isfinite(extremes), extremes, [0.0, 1.0])


def _limits(transform: Expression, low: float, high: float) -> tuple[float, float]:
    """Return the least and greatest transformed value of a DV, which are infinite where there is none."""
    if high - low < inf:
        inside = np.linspace(low, high, LIMIT_POINTS)
    else:
        inside = np.sinh(np.linspace(-LIMIT_REACH, LIMIT_REACH, LIMIT_POINTS)).clip(low, high)
    values = np.asarray(transform({"x": np.concatenate([[low], inside, [high]])}))
    return (-inf, inf) if np.isnan(values).any() else (values.min(), values.max())


def _extremes(grid: Grid, span: tuple[int, int], transforms: Sequence[Expression], rng: Rng) -> Result:
    ends = np.full((len(transforms), len(grid.dvs), 2), [inf, -inf])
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
    """Return the cells that a part of the grid occupies: a span of it, or a number of points to draw."""
    codes: list[list[Array]] = [[] for _ in transforms]
    outside = np.zeros(len(transforms), int)
    blocks = grid.drawn(part, rng) if isinstance(part, int) else grid.blocks(part)
    for columns in blocks:
        for t, (values, usable) in enumerate(grid.transformed(columns, transforms)):
            unit = [(value - low) / (high - low or 1) for value, (low, high) in zip(values, scales[t])]
            code, is_outside = encode(unit, resolution)
            code = np.broadcast_to(code, usable.shape)
            codes[t].append(code.ravel() if usable.all() else code[usable])
            if is_outside.any():
                outside[t] += np.count_nonzero(is_outside & usable)
    result = {"kept": np.array([sum(map(len, own)) for own in codes]), "outside": outside}
    for t, own in enumerate(codes):
        found = CodeSet.of(np.concatenate(own))
        result |= {f"words{t}": found.words, f"bits{t}": found.bits}
    return result
