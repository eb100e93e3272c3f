"""Tables of the decision time's density, each on the coarsest time grid that is fine enough for its problem."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from warnings import warn

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import betaln

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.clock import LEAST_B, Clock
from mfa_cli.models.diffusion.coefficients import Coefficients, RealTimes, coefficients
from mfa_cli.models.diffusion.grid import REFINEMENT, TIME_GRIDS, TimeGrid, gauss_rules, start_rule
from mfa_cli.models.diffusion.kernels import observed, series, varying
from mfa_cli.models.diffusion.kernels.start import ALPHA, CENTRE, HALF, LOG_BETA, NODES, PROBLEM_ROWS, SD_DRIFT, B
from mfa_cli.models.diffusion.kernels.varying import GAP, ROUGHNESS
from mfa_cli.models.diffusion.process import Process
from mfa_cli.models.faults import Inaccurate
from mfa_cli.models.kinds import non_decision
from mfa_cli.models.kinds.decisions import Flat
from mfa_cli.numerics.simd.lanes import WIDTH, whole_lanes

AFTER_DECISION = set(non_decision.PARAMETERS)
LARGEST_BIAS = 1 - 1e-6
"""A start on a bound would have no density."""
SHARPEST_BETA = 64
"""A start with a larger alpha is all but normal. It gets this shape, on a width that gives it the same variance."""
LEAST_START_POINTS = 24
DRIFT_POINTS = 24
CHUNK = 6400
"""So many early nodes times problems are solved at once, which keeps the tables in the processor's cache."""

TOLERANCE = np.array([[2.5e-5], [1.5e-2], [0.33]])
"""These limits on the error estimates of `varying.tabulate` hold the error of a log-likelihood to about 0.01."""
PEAK_NODES = 6
"""Under a constant drift, a grid is fine enough if 1 / h is this many times muc b."""
LARGEST_SWING = 18
SWING_FROM = 0.03
"""A larger change of the drift after this time magnifies the late solver's rounding. Only a late handover shows it."""
WARNING_EXCESS = 30
"""On the finest grid, an error estimate of this many times its tolerance gives a warning."""
FAILURE = 0.05
"""A solution is worthless where the early and the late solver differ by this much in the log density."""
NO_DENSITY = -1e4
"""It then gets this log density, so that no search is drawn to its errors."""
UNRESOLVED = (
    "the drift or the bound changes too abruptly for the finest time grid, so the likelihood is less accurate than "
    "usual: replace a jump by a smooth ramp, or narrow the ranges"
)


@dataclass(frozen=True)
class DensityTables:
    """The solutions of J problems on one grid, with a column for each."""

    grid: TimeGrid
    problems: Array
    log_densities: Array
    """These are the log densities (2, N, J) at the lower and the upper bound."""
    columns: Array
    """These are the columns that hold a good solution. The others are padding, or need a finer grid."""
    solved: Array
    """For each of those columns, this is the index of its problem among all that were posed."""

    def read(
        self, rows: Array, columns: Array, delays: Array, rt: Array, bound: Array, cumulative: bool, out: Array
    ) -> None:
        """Fill `rows` of `out` from these columns, as `observed.evaluate` describes."""
        observed.evaluate(
            self.problems, self.log_densities, self.grid.times, self.grid.h, rows, columns, delays, rt, bound,
            gauss_rules(), cumulative, out,
        )  # fmt: skip


def pose(p: Flat, b: Array) -> Array:
    """Return what the kernels need to know besides the drift, in the rows that `kernels.start` names."""
    problems = np.zeros((PROBLEM_ROWS, len(b)))
    problems[B] = np.maximum(b, LEAST_B)
    problems[SD_DRIFT] = p["sd_muc"]
    problems[CENTRE] = np.minimum(np.maximum(p["bias"], -LARGEST_BIAS), LARGEST_BIAS)
    problems[ALPHA] = 1
    half = p["range_start"] / 2
    is_beta = p["alpha"] < np.inf
    if np.count_nonzero(is_beta):
        problems[ALPHA, is_beta] = np.minimum(p["alpha"][is_beta], SHARPEST_BETA)
        problems[LOG_BETA] = betaln(problems[ALPHA], problems[ALPHA])
        narrowing = np.sqrt((2 * problems[ALPHA] + 1) / (2 * p["alpha"] + 1))
        # A beta start without a stated range spans all the room there is.
        half = np.where(is_beta, np.where(half == 0, 1, half) * narrowing, half)
    problems[HALF] = half * (1 - np.abs(problems[CENTRE]))
    return problems


def tabulate(
    p: Flat, process: Process, problems: Array, wanted: Array, horizon: Array, clock: Clock | None = None
) -> Iterator[DensityTables]:
    """Solve each wanted problem up to its horizon, in units of b^2, and move it to a finer grid until it is good.

    Moving bounds need a clock for the wanted problems. Their tables and horizons are in its time.
    """
    finest = len(TIME_GRIDS) - 1
    levels = np.zeros(len(wanted), int)
    for level, grid in enumerate(TIME_GRIDS):
        due = np.flatnonzero(levels == level)
        size = max(CHUNK // grid.early // WIDTH, 1) * WIDTH
        for start in range(0, len(due), size):
            chunk = due[start : start + size]
            count = len(chunk)
            # The last problem is repeated to fill the lanes.
            in_lanes = chunk[np.minimum(np.arange(whole_lanes(count)), count - 1)]
            padded = wanted[in_lanes]
            posed = problems.take(padded, axis=1)
            posed[NODES] = grid.nodes_for(horizon[padded])
            deciding = {name: value[padded] for name, value in p.items() if name not in AFTER_DECISION}
            real_times = partial(clock.real, in_lanes) if clock else None
            log_densities, errors = _solve(deciding, process, posed, grid, real_times)
            if level == finest:
                _disown_failures(log_densities, errors)

            excess = errors[:, :count] / TOLERANCE
            good = (excess <= 1).all(axis=0) | (level == finest)
            columns = np.flatnonzero(good)
            if columns.size:
                yield DensityTables(grid, posed, log_densities, columns, padded[columns])
            if columns.size < count:
                levels[chunk[~good]] = np.minimum(level + _levels_to_rise(excess[ROUGHNESS, ~good]), finest)
        if levels.max() == level:
            return


def _levels_to_rise(excess_roughness: Array) -> Array:
    """Return how many grids further on to try next. Roughness falls about as h^4, so some can be skipped."""
    return 1 + np.log(np.fmax(excess_roughness, 1)) // np.log(REFINEMENT**4)


def _disown_failures(log_densities: Array, errors: Array) -> None:
    """Warn where even the finest grid is inaccurate, and leave next to no density where it fails."""
    failed = ~(errors[GAP] < FAILURE)
    log_densities[..., failed] = NO_DENSITY
    if failed.any() or (errors / TOLERANCE).max() > WARNING_EXCESS:
        warn(UNRESOLVED, Inaccurate, stacklevel=1)


def _solve(
    p: Flat, process: Process, problems: Array, grid: TimeGrid, real_times: RealTimes | None
) -> tuple[Array, Array]:
    """Return the log densities (2, N, J) at the nodes, and estimates of their error (3, J)."""
    nodes = int(problems[NODES].max())
    start_points = _start_points(problems, grid)
    if process.drift is None:
        log_densities = np.empty((2, nodes, problems.shape[1]))
        series.tabulate(problems, p["muc"], grid.times, start_rule(start_points), log_densities)
        # The series is exact, but a narrow peak needs more nodes to be integrated and sampled.
        return log_densities, TOLERANCE * (PEAK_NODES * grid.h * np.abs(p["muc"]) * problems[B])
    # Integrating the drift up to a node takes the two nodes after it.
    own = coefficients(p, process, problems[B], grid.times[: nodes + 2], real_times)
    if process.leak and np.count_nonzero(problems[SD_DRIFT]):
        return _drift_by_drift(problems, own, grid, start_rule(start_points))
    if start_points > 1 and np.count_nonzero(problems[HALF] * problems[SD_DRIFT]):
        return _start_by_start(problems, own, grid, start_rule(2 * start_points))
    return _varying(problems, own, grid, start_rule(start_points))


def _start_points(problems: Array, grid: TimeGrid) -> int:
    """Return how many starts resolve both the late solver's modes and the peak of the narrowest beta density."""
    if not np.count_nonzero(problems[HALF]):
        return 1
    # A beta density is about 1 / sqrt(alpha) wide. Rounding up lets nearby problems share a rule.
    for_peak = 8 * int(problems[ALPHA].max() ** 0.5 + 0.99)
    return max(LEAST_START_POINTS, grid.modes + 8, for_peak)


def _varying(problems: Array, own: Coefficients, grid: TimeGrid, rule: Array) -> tuple[Array, Array]:
    nodes, count = own.drifts.shape
    log_densities = np.empty((2, nodes - 2, count))
    errors = np.empty((len(TOLERANCE), count))
    varying.tabulate(
        problems, own.drifts, own.leaks, grid.times, grid.steps, grid.pairs, grid.bands, rule, log_densities, errors
    )
    if grid.handover < TimeGrid.handover:
        swing = np.ptp(own.drifts[grid.times.searchsorted(SWING_FROM) :], axis=0)
        errors[GAP, swing > LARGEST_SWING] = np.inf
    return log_densities, errors


def _start_by_start(problems: Array, own: Coefficients, grid: TimeGrid, rule: Array) -> tuple[Array, Array]:
    """Average over fixed starts, since drift variability has a closed form only for those."""
    x, weights = rule[..., None]
    log_weights = np.log(weights) + (problems[ALPHA] - 1) * np.log(x * (1 - x)) - problems[LOG_BETA]
    fixed = np.tile(problems, len(x))
    fixed[CENTRE] += (problems[HALF] * (2 * x - 1)).ravel()
    fixed[HALF] = 0
    fixed[ALPHA] = 1
    fixed[LOG_BETA] = 0
    return _mixture(fixed, own.tiled(len(x)), grid, start_rule(1), log_weights)


def _drift_by_drift(problems: Array, own: Coefficients, grid: TimeGrid, rule: Array) -> tuple[Array, Array]:
    """Average over drifts by Gauss-Hermite quadrature, since their variability has no closed form under a leak."""
    x, weights = hermegauss(DRIFT_POINTS)
    fixed = np.tile(problems, len(x))
    fixed[SD_DRIFT] = 0
    tiled = own.tiled(len(x))
    shifts = (x[:, None] * problems[SD_DRIFT]).ravel() * tiled.bounds
    log_weights = np.log(weights / weights.sum())[:, None].repeat(problems.shape[1], axis=1)
    return _mixture(fixed, tiled._replace(drifts=tiled.drifts + shifts), grid, rule, log_weights)


def _mixture(
    problems: Array, own: Coefficients, grid: TimeGrid, rule: Array, log_weights: Array
) -> tuple[Array, Array]:
    """Solve problems (parts J), and sum the parts with their weights (parts, J)."""
    log_densities, errors = _varying(problems, own, grid, rule)
    by_part = log_densities.reshape(2, -1, *log_weights.shape) + log_weights
    errors = np.minimum(errors.reshape(-1, *log_weights.shape), 1) * np.exp(log_weights)
    return np.logaddexp.reduce(by_part, axis=2), errors.sum(axis=1)
