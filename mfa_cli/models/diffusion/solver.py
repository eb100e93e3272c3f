"""The distribution of response and time for D data sets, each with V parameter vectors and n trials."""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.clock import LEAST_B, Clock, levelled_off
from mfa_cli.models.diffusion.kernels import series
from mfa_cli.models.diffusion.kernels.delays import DELAY_ROWS
from mfa_cli.models.diffusion.kernels.start import HALF, B
from mfa_cli.models.diffusion.process import Process
from mfa_cli.models.diffusion.tabulation import AFTER_DECISION, pose, tabulate
from mfa_cli.models.kinds import non_decision
from mfa_cli.models.kinds.decisions import Flat
from mfa_cli.numerics.simd.lanes import whole_lanes
from mfa_cli.parameters.parameter import Values

TIME_LIMITS = (-1, 1e9)
"""Times are clipped to these seconds, so that an infinite end of `rt_range` stays on the grid."""


def log_distribution(p: Values, process: Process, rt: Array, upper: Array, cumulative: bool) -> Array:
    """Return the log density or the log distribution function, shaped as `ResponseTimeModel.log_density`."""
    shapes = {np.shape(value) for value in p.values()}
    shape = np.broadcast_shapes(rt.shape, upper.shape, *shapes)
    if all(own[-1:] in ((), (1,)) for own in shapes):
        return _by_vector(p, process, rt, upper, cumulative, shape)
    fixed_start = not np.any(p["range_start"]) and np.all(p["alpha"] == np.inf)
    if process.drift is None and fixed_start and not (cumulative or non_decision.varies(p)):
        return _series_by_trial(p, rt, upper, shape)
    return _solved_by_trial(p, process, rt, upper, cumulative, shape)


def _by_vector(p: Values, process: Process, rt: Array, upper: Array, cumulative: bool, shape: tuple[int, ...]) -> Array:
    """Solve for values that all trials of a data set share."""
    datasets, variants, trials = shape
    if not prod(shape):
        return np.empty(shape)
    values = np.empty((len(p), datasets, variants, 1))
    for row, value in zip(values, p.values()):
        row[:] = value
    flat = dict(zip(p, values.reshape(len(p), -1)))
    source = partial(_sources, values, [name not in AFTER_DECISION for name in p])
    if process.bound:
        shaped = dict(zip(p, values))
        return _between_moving_bounds(shaped, flat, process, source(), rt, upper, cumulative)
    problems = pose(flat, flat["b"])
    times, bound = _in_lanes(rt, upper, datasets, trials)
    out = np.empty((datasets * variants, times.shape[1]))

    if process.drift is None and not (cumulative or problems[HALF].any() or non_decision.varies(flat)):
        series.log_densities(problems, flat["muc"], flat["non_dec"], times, bound, out)
    else:
        sources = source()
        distinct = np.flatnonzero(sources == np.arange(len(out)))
        horizon = np.fmax.reduce(times, axis=1, initial=0).repeat(variants) / problems[B] ** 2
        delays = np.array(non_decision.delays(flat))
        for tables in tabulate(flat, process, problems, distinct, horizon):
            rows, columns = _readers(sources, tables.solved, tables.columns)
            tables.read(rows, columns, delays, times, bound, cumulative, out)
    return out.reshape(datasets, variants, -1)[..., :trials]


def _between_moving_bounds(
    p: Values, flat: Flat, process: Process, sources: Array, rt: Array, upper: Array, cumulative: bool
) -> Array:
    """Solve on the clock that holds the bounds still, and read the tables at its times. Values are (D, V, 1)."""
    datasets, variants = p["b"].shape[:2]
    rt = np.broadcast_to(np.clip(rt, *TIME_LIMITS), (datasets, 1, rt.shape[2]))
    distinct, clock_of = np.unique(sources, return_inverse=True)
    latest = np.fmax.reduce(rt, axis=2, initial=0).repeat(variants, axis=1).reshape(-1, 1)
    flat, process = levelled_off(flat, process, latest)
    deciding = {name: value[distinct] for name, value in flat.items() if name not in AFTER_DECISION}
    clock = Clock.of(process, deciding, latest[distinct])
    problems = pose(flat, clock.bounds[clock_of, 0])
    horizon = clock.read(clock_of, latest).time[:, 0]
    solved = list(tabulate(flat, process, problems, distinct, horizon, clock))
    readers = [_readers(sources, tables.solved, tables.columns) for tables in solved]
    no_delays = np.zeros((DELAY_ROWS, len(sources)))
    b_squared = problems[B, :, None] ** 2

    def log_decided(t: Array) -> Array:
        reading = clock.read(clock_of, t.reshape(len(sources), -1))
        sides = np.broadcast_to(upper[:, :, None], t.shape).reshape(len(sources), 1, -1)
        times, bound = _in_lanes((reading.time * b_squared)[:, None], sides, *reading.time.shape)
        out = np.empty(times.shape)
        for tables, (rows, columns) in zip(solved, readers):
            tables.read(rows, columns, no_delays, times, bound, cumulative, out)
        found = out[:, : reading.time.shape[1]]
        return (found if cumulative else found + np.log(np.maximum(reading.rate, 0) * b_squared)).reshape(t.shape)

    with np.errstate(divide="ignore"):
        return non_decision.convolved(log_decided, p, rt)


def _in_lanes(rt: Array, upper: Array, datasets: int, trials: int) -> tuple[Array, Array]:
    """Return the times and the bounds, as +-1, with each data set's trials padded to whole lanes."""
    times, bound = np.zeros((2, datasets, whole_lanes(trials)))
    times[:, :trials] = rt[:, 0]
    bound[:, :trials] = 2.0 * upper[:, 0] - 1
    np.clip(times, *TIME_LIMITS, out=times)
    return times, bound


def _sources(values: Array, is_deciding: list[bool]) -> Array:
    """Return for each vector (D V,) the one whose table it reads, given the values (m, D, V, 1).

    A vector that differs from its data set's first only in the non-decision time shares that one's table.
    """
    deciding = values[is_deciding]
    shares_first = (deciding == deciding[:, :, :1]).all(axis=0)[..., 0]
    own = np.arange(shares_first.size).reshape(shares_first.shape)
    return np.where(shares_first, own[:, :1], own).ravel()


def _readers(source: Array, solved: Array, columns: Array) -> tuple[Array, Array]:
    """Return the vectors whose source is among those solved, and the column of each, in the order of the columns."""
    column_of = np.full(len(source), -1)
    column_of[solved] = columns
    needed = column_of[source]
    rows = np.flatnonzero(needed >= 0)
    rows = rows[needed[rows].argsort(kind="stable")]
    return rows, needed[rows]


def _series_by_trial(p: Values, rt: Array, upper: Array, shape: tuple[int, ...]) -> Array:
    """Sum the series for values that differ between trials."""
    rows = {
        series.TRIAL_B: np.maximum(p["b"], LEAST_B),
        series.TRIAL_CENTRE: p["bias"],
        series.TRIAL_DRIFT: p["muc"],
        series.TRIAL_SD_DRIFT: p["sd_muc"],
        series.TRIAL_TIME: rt - p["non_dec"],
        series.TRIAL_BOUND: 2.0 * upper - 1,
    }
    size = prod(shape)
    trials = np.ones((len(rows), whole_lanes(size)))
    for row, value in rows.items():
        trials[row, :size].reshape(shape)[:] = value
    out = np.empty(trials.shape[1])
    series.separate_log_densities(trials, out)
    return out[:size].reshape(shape)


def _solved_by_trial(
    p: Values, process: Process, rt: Array, upper: Array, cumulative: bool, shape: tuple[int, ...]
) -> Array:
    """Solve for values that differ between trials, by making each trial a data set of its own."""
    datasets, variants, trials = shape
    # Padding is left out, since a solution costs far more than a term.
    dataset, trial = np.nonzero(~np.isnan(np.broadcast_to(rt, (datasets, 1, trials))[:, 0]))

    def apart(value: Any, width: int) -> Array:
        return np.broadcast_to(value, (datasets, width, trials))[dataset, :, trial, None]

    single = {name: apart(value, variants) for name, value in p.items()}
    out = np.zeros(shape)
    out[dataset, :, trial] = log_distribution(single, process, apart(rt, 1), apart(upper, 1), cumulative)[..., 0]
    return out
