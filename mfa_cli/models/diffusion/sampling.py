"""Drawing decisions from their density, by rejection. No path is stepped, so no time step biases them."""

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.models.diffusion.clock import LEAKY_END, Clock, levelled_off
from mfa_cli.models.diffusion.kernels.delays import DELAY_ROWS
from mfa_cli.models.diffusion.kernels.start import B
from mfa_cli.models.diffusion.process import Process
from mfa_cli.models.diffusion.tabulation import DensityTables, pose, tabulate
from mfa_cli.models.faults import bad_output
from mfa_cli.models.kinds.decisions import Flat
from mfa_cli.numerics.simd.lanes import WIDTH

EXHAUSTED = 25.0
"""By this many b^2 all but 1e-13 of the decisions are made, whatever the drift."""
LEAKY_HORIZON = 1e7
"""A leak holds the process away from the bounds, so it is followed this far."""
RISING_SECONDS = 20.0
"""Bounds that rise without end are followed exactly for so long."""
MARGIN = 1.1
"""At a peak the log density rises above both nodes by an eighth of its second difference, or about 0.04."""
PROPOSALS = 20_000
"""About so many trials are drawn at once, which keeps them in the processor's cache."""
MASS_LIMITS = np.exp([-2, 2])
"""An envelope's mass is a little over 1. One outside these limits comes from a failed solution."""
SPARE = 3
"""Proposals are made for this many standard deviations more trials than are wanted, so one round mostly does."""


def decisions(p: Flat, process: Process, trials: int, rng: Rng) -> tuple[Array, Array]:
    """Return decision times and whether the response is the upper one, each (R, trials)."""
    count = len(p["b"])
    times = np.empty((count, trials))
    upper = np.empty((count, trials), bool)
    size = PROPOSALS // max(trials, 1) + 1
    everyone = np.arange(count)
    horizon = np.full(count, LEAKY_HORIZON if process.leak else EXHAUSTED)
    clock = None
    if process.bound:
        p, process = levelled_off(p, process, RISING_SECONDS)
        clock = Clock.of(process, p, latest=0.0)
        horizon = horizon.clip(max=LEAKY_END)
    problems = pose(p, clock.bounds[:, 0] if clock else p["b"])
    for tables in tabulate(p, process, problems, everyone, horizon, clock):
        envelopes = _envelopes(tables)
        _check_masses(envelopes, tables.solved, p)
        for start in range(0, len(envelopes), size):
            part = slice(start, start + size)
            rows = tables.solved[part]
            times[rows], upper[rows] = _accepted(tables, tables.columns[part], envelopes[part], trials, rng)
    return (clock.real(everyone, times / problems[B, :, None] ** 2) if clock else times), upper


def _envelopes(tables: DensityTables) -> Array:
    """Return bounds (R, 2 N) on the densities per position on the grid, which are constant between nodes."""
    log_densities = tables.log_densities.transpose(2, 0, 1)[tables.columns]
    heights = np.exp(log_densities, order="C") * tables.grid.steps[: log_densities.shape[2]]
    heights[..., 1:] = np.maximum(heights[..., 1:], heights[..., :-1])
    return MARGIN * heights.reshape(len(heights), -1)


def _check_masses(envelopes: Array, solved: Array, p: Flat) -> None:
    least, most = MASS_LIMITS
    masses = envelopes.sum(axis=1)
    sound = (masses > least) & (masses < most)
    if not sound.all():
        row = solved[sound.argmin()]
        raise bad_output(
            "the drift or the leak is too strong to solve", {name: value[row] for name, value in p.items()}
        )


def _accepted(tables: DensityTables, columns: Array, envelopes: Array, trials: int, rng: Rng) -> tuple[Array, Array]:
    """Return the times and responses of the first `trials` proposals that are accepted in each column."""
    rows = np.arange(len(columns))
    nodes = tables.log_densities.shape[1]
    b_squared = tables.problems[B, columns, None] ** 2
    no_delays = np.zeros((DELAY_ROWS, len(rows)))
    cumulative = envelopes.cumsum(axis=1)
    masses = cumulative[:, -1:]
    proposals = WIDTH * int(masses.max() * (trials + SPARE * trials**0.5) / WIDTH + 1)
    # Row r is stacked on (r, r + 1), so that one search serves all rows.
    stacked = (cumulative / masses + rows[:, None]).ravel()
    while True:
        which, within, height = rng.random((3, len(rows), proposals))
        interval = stacked.searchsorted(which + rows[:, None])
        side, node = np.divmod(interval, nodes)
        upper = side & 1
        position = node + 1 - within
        t = tables.grid.time_at(position) * b_squared
        log_density = np.empty(t.shape)
        tables.read(rows, columns, no_delays, t, 2.0 * upper - 1, cumulative=False, out=log_density)
        density = np.exp(log_density) * b_squared * tables.grid.step_at(position)
        kept = height * envelopes.take(interval) < density
        rank = kept.cumsum(axis=1)
        if rank[:, -1].min() >= trials:
            kept &= rank <= trials
            return t[kept].reshape(len(rows), trials), upper[kept].reshape(len(rows), trials)
