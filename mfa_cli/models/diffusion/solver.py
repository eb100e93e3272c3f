"""The distribution of response and time for batches of parameter vectors: which kernel, on which grid."""

from collections.abc import Callable, Iterator, Mapping
from math import prod
from typing import Any
from warnings import warn

import numpy as np
from scipy.special import betaln

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion import non_decision
from mfa_cli.models.diffusion.grid import GRIDS, Grid, gauss_rules, start_rule
from mfa_cli.models.diffusion.kernels import observed, series, varying
from mfa_cli.models.diffusion.kernels.lanes import WIDTH
from mfa_cli.models.diffusion.kernels.start import ALPHA, CENTRE, HALF, LOG_BETA, NODES, SD_DRIFT, B
from mfa_cli.models.faults import Inaccurate, bad_output
from mfa_cli.models.public import Values

Drift = Callable[[Values, Array], Any]
Flat = Mapping[str, Array]
"""Values as (R,), one per parameter vector."""

AFTER_DECISION = {"non_dec", "range_non_dec", "sd_non_dec"}
TOLERANCE = np.array([[2.5e-5], [1.5e-2], [0.33]])
"""For the error estimates of `varying.tabulate`. They hold the error of a log-likelihood to about 0.01."""
UNRESOLVED = (
    "the drift changes too abruptly for the finest time grid, so the likelihood is less accurate than usual: "
    "replace a jump by a smooth ramp, or narrow the ranges"
)
FAILURE = 0.05
"""A solution is worthless where the early and the late solver differ by this much in the log density."""
VANISHED = -200
NO_DENSITY = -1e4
SHARPEST_BETA = 64
"""A start with a larger alpha is all but normal. It gets this shape, on a width that gives it the same variance."""
CHUNK = 6400
"""Early nodes times problems that are solved at once, which keeps the tables in the processor's cache."""


def log_distribution(p: Values, drift: Drift | None, rt: Array, upper: Array, cumulative: bool) -> Array:
    """The log density or log distribution function, shaped as `ResponseTimeModel.log_density`.

    Without `drift`, the drift is the constant `muc`.
    """
    datasets, variants, trials = np.broadcast_shapes(rt.shape, upper.shape, *{np.shape(v) for v in p.values()})
    if any(np.shape(value)[-1:] not in ((), (1,)) for value in p.values()):
        return _trial_by_trial(p, drift, rt, upper, cumulative, (datasets, variants, trials))
    values = np.empty((len(p), datasets, variants, 1))
    for row, value in zip(values, p.values()):
        row[:] = value
    flat = dict(zip(p, values.reshape(len(p), -1)))
    times, bound = np.zeros((2, datasets, trials + -trials % WIDTH))
    times[:, :trials], bound[:, :trials] = rt[:, 0], 2.0 * upper[:, 0] - 1
    np.clip(times, -1, 1e9, out=times)
    out = np.empty((datasets * variants, times.shape[1]))
    result = out.reshape(datasets, variants, times.shape[1])[..., :trials]
    if not out.size:
        return result
    problems = pose(flat)
    if drift is None and not (cumulative or problems[HALF].any() or non_decision.varies(flat)):
        series.log_densities(problems, flat["muc"], flat["non_dec"], times, bound, out)
        return result
    deciding = values[[name not in AFTER_DECISION for name in p]]
    shares_first = (deciding == deciding[:, :, :1]).all(axis=0)[..., 0]
    own = np.arange(len(out)).reshape(datasets, variants)
    source = np.where(shares_first, own[:, :1], own).ravel()
    horizon = np.fmax.reduce(times, axis=1, initial=0).repeat(variants) / problems[B] ** 2
    delays, column_of = non_decision.delays(flat), np.empty(len(out), int)
    for grid, solved, posed, tables in tabulate(flat, drift, problems, np.flatnonzero(source == own.ravel()), horizon):
        column_of[:] = -1
        column_of[solved[solved >= 0]] = np.flatnonzero(solved >= 0)
        columns = column_of[source]
        rows = np.flatnonzero(columns >= 0)
        rows = rows[columns[rows].argsort(kind="stable")]
        observed.evaluate(
            posed, tables, grid.times, grid.h, rows, columns[rows], delays, times, bound, gauss_rules(),
            cumulative, out,
        )  # fmt: skip
    return result


def _trial_by_trial(
    p: Values, drift: Drift | None, rt: Array, upper: Array, cumulative: bool, shape: tuple[int, int, int]
) -> Array:
    """Solve for values that differ between trials."""
    datasets, variants, trials = shape
    fixed_start = not np.any(p["range_start"]) and np.all(p["alpha"] == np.inf)
    if drift is None and fixed_start and not (cumulative or non_decision.varies(p)):
        own = (np.maximum(p["b"], 1e-4), p["bias"], p["muc"], p["sd_muc"], rt - p["non_dec"], 2.0 * upper - 1)
        size = prod(shape)
        problems = np.ones((len(own), size + -size % WIDTH))
        for row, value in zip(problems, own):
            row[:size].reshape(shape)[:] = value
        out = np.empty(problems.shape[1])
        series.separate_log_densities(problems, out)
        return out[:size].reshape(shape)

    # Each trial becomes a data set of its own. Padding is left out, since a solution costs far more than a term.
    dataset, trial = np.nonzero(~np.isnan(np.broadcast_to(rt, (datasets, 1, trials))[:, 0]))

    def apart(value: Any, width: int) -> Array:
        return np.broadcast_to(value, (datasets, width, trials))[dataset, :, trial, None]

    single = {name: apart(value, variants) for name, value in p.items()}
    out = np.zeros(shape)
    out[dataset, :, trial] = log_distribution(single, drift, apart(rt, 1), apart(upper, 1), cumulative)[..., 0]
    return out


def pose(p: Flat) -> Array:
    """What the kernels need to know besides the drift, with the rows that `kernels.start` names."""
    problems = np.zeros((7, len(p["b"])))
    problems[B], problems[SD_DRIFT], problems[ALPHA] = np.maximum(p["b"], 1e-4), p["sd_muc"], 1
    problems[CENTRE] = np.minimum(np.maximum(p["bias"], -1 + 1e-6), 1 - 1e-6)
    beta, half = p["alpha"] < np.inf, p["range_start"] / 2
    if np.count_nonzero(beta):
        problems[ALPHA, beta] = np.minimum(p["alpha"][beta], SHARPEST_BETA)
        problems[LOG_BETA] = betaln(problems[ALPHA], problems[ALPHA])
        narrowing = np.sqrt((2 * problems[ALPHA] + 1) / (2 * p["alpha"] + 1))
        half = np.where(beta, np.where(half == 0, 1, half) * narrowing, half)
    problems[HALF] = half * (1 - np.abs(problems[CENTRE]))
    return problems


def tabulate(
    p: Flat, drift: Drift | None, problems: Array, wanted: Array, horizon: Array
) -> Iterator[tuple[Grid, Array, Array, Array]]:
    """Solve each wanted problem on the coarsest grid that is fine enough.

    Yields a grid, which problem each of J columns solves (-1 for none), their part of `problems`,
    and their log densities (2, N, J).
    """
    levels = np.zeros(len(wanted), int)
    for level, grid in enumerate(GRIDS):
        size, due = max(CHUNK // grid.early // WIDTH, 1) * WIDTH, np.flatnonzero(levels == level)
        for at in range(0, len(due), size):
            part = wanted[due[at : at + size]]
            padded = part[np.minimum(np.arange(len(part) + -len(part) % WIDTH), len(part) - 1)]
            posed = problems.take(padded, axis=1)
            posed[NODES] = grid.nodes_for(horizon[padded])
            deciding = {name: value[padded] for name, value in p.items() if name not in AFTER_DECISION}
            tables, errors = _solve(deciding, drift, posed, grid)
            excess = errors[:, : len(part)] / TOLERANCE
            good = (excess <= 1).all(axis=0) | (grid is GRIDS[-1])
            if grid is GRIDS[-1]:
                _disown_failures(tables, errors)
            if np.count_nonzero(good):
                yield grid, np.where(good, part, -1), posed, tables
            if not good.all():
                # Roughness falls about as h^4, and h by 1.4 a level, so some levels can be skipped.
                rise = 1 + np.log(np.fmax(excess[1], 1)) // np.log(1.4**4)
                levels[due[at : at + size]] = np.where(good, level, np.minimum(level + rise, len(GRIDS) - 1))
        if levels.max() == level:
            return


def _disown_failures(tables: Array, errors: Array) -> None:
    """Give a density of next to 0 where even the finest grid fails, so that no search is drawn to its errors."""
    failed = ~(errors[0] < FAILURE)
    tables[..., failed] = NO_DENSITY
    if (errors / TOLERANCE)[:, ~failed].max(initial=0) > 30 or failed.any():
        warn(UNRESOLVED, Inaccurate, stacklevel=1)


def _solve(p: Flat, drift: Drift | None, problems: Array, grid: Grid) -> tuple[Array, Array]:
    """Log densities (2, N, J) at the nodes, and estimates of their error (3, J)."""
    nodes, count = int(problems[NODES].max()), problems.shape[1]
    spread = np.count_nonzero(problems[HALF])
    rule = start_rule(max(24, grid.modes + 8, 8 * int(problems[ALPHA].max() ** 0.5 + 0.99)) if spread else 1)
    if drift is None:
        tables = np.empty((2, nodes, count))
        series.tabulate(problems, p["muc"], grid.times, rule, tables)
        # The series is exact, but a narrow peak needs more nodes to be integrated and sampled.
        return tables, TOLERANCE * (6 * grid.h * np.abs(p["muc"]) * problems[B])
    t = grid.times[: nodes + 2, None] * problems[B] ** 2
    drifts = np.empty_like(t)
    drifts[:] = drift(p, t)
    if not np.isfinite(drifts).all():
        node, column = np.argwhere(~np.isfinite(drifts))[0]
        cause = f"the drift is {drifts[node, column]} at t = {t[node, column]:.3g} s"
        raise bad_output(cause, {name: value[column] for name, value in p.items()})
    if spread and np.count_nonzero(problems[HALF] * problems[SD_DRIFT]):
        return _start_by_start(problems, drifts, grid, start_rule(2 * rule.shape[1]))
    return _varying(problems, drifts, grid, rule)


def _varying(problems: Array, drifts: Array, grid: Grid, rule: Array) -> tuple[Array, Array]:
    tables, errors = (np.empty((2, len(drifts) - 2, drifts.shape[1])), np.empty((len(TOLERANCE), drifts.shape[1])))
    varying.tabulate(problems, drifts, grid.times, grid.steps, grid.pairs, grid.bands, rule, tables, errors)
    # Under a very strong drift the solvers meet where the density has all but vanished, and their gap says nothing.
    errors[0, tables[:, grid.early - 1].max(axis=0) < VANISHED] = 0
    return tables, errors


def _start_by_start(problems: Array, drifts: Array, grid: Grid, rule: Array) -> tuple[Array, Array]:
    """Average over fixed starts, since drift variability has a closed form only for those."""
    (x, weights), count = rule[..., None], problems.shape[1]
    log_weights = np.log(weights) + (problems[ALPHA] - 1) * np.log(x * (1 - x)) - problems[LOG_BETA]
    fixed = np.tile(problems, len(x))
    fixed[CENTRE] += (problems[HALF] * (2 * x - 1)).ravel()
    fixed[HALF], fixed[ALPHA], fixed[LOG_BETA] = 0, 1, 0
    tables, errors = _varying(fixed, np.tile(drifts, len(x)), grid, start_rule(1))
    errors = np.minimum(errors.reshape(-1, len(x), count), 1) * np.exp(log_weights)
    return np.logaddexp.reduce(tables.reshape(2, -1, len(x), count) + log_weights, axis=2), errors.sum(axis=1)
