"""Drawing decisions from their density, by rejection. No path is stepped, so no time step biases them."""

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.models.diffusion.grid import Grid, gauss_rules
from mfa_cli.models.diffusion.kernels import observed
from mfa_cli.models.diffusion.kernels.lanes import WIDTH
from mfa_cli.models.diffusion.kernels.start import B
from mfa_cli.models.diffusion.solver import Drift, Flat, pose, tabulate
from mfa_cli.models.faults import bad_output

EXHAUSTED = 25.0
"""By this many b^2 all but 1e-13 of the decisions are made, whatever the drift."""
MARGIN = 1.1
"""At a peak the log density rises above both nodes by an eighth of its second difference, or about 0.04."""
PROPOSALS = 20_000
"""Trials that are drawn at once, which keeps them in the processor's cache."""


def decisions(p: Flat, drift: Drift | None, trials: int, rng: Rng) -> tuple[Array, Array]:
    """Decision times and whether the response is the upper one, each (R, trials)."""
    count = len(p["b"])
    times, upper = np.empty((count, trials)), np.empty((count, trials), bool)
    size = PROPOSALS // max(trials, 1) + 1
    for grid, solved, posed, tables in tabulate(p, drift, pose(p), np.arange(count), np.full(count, EXHAUSTED)):
        # Over the position on the grid, the envelope is constant between nodes.
        heights = np.exp(tables.transpose(2, 0, 1)[: len(solved)], order="C") * grid.steps[: tables.shape[1]]
        heights[..., 1:] = np.maximum(heights[..., 1:], heights[..., :-1])
        envelope, good = MARGIN * heights.reshape(len(solved), -1), np.flatnonzero(solved >= 0)
        if not (sound := np.abs(np.log(envelope.sum(axis=1)[good] + 1e-300)) < 2).all():
            row = solved[good[sound.argmin()]]
            raise bad_output("the drift is too strong to solve", {name: v[row] for name, v in p.items()})
        for at in range(0, len(good), size):
            columns = good[at : at + size]
            rows = solved[columns]
            times[rows], upper[rows] = _accepted(grid, posed, tables, columns, envelope[columns], trials, rng)
    return times, upper


def _accepted(
    grid: Grid, posed: Array, tables: Array, columns: Array, envelope: Array, trials: int, rng: Rng
) -> tuple[Array, Array]:
    """The first `trials` proposals that are accepted in each column. `envelope` is (R, 2 N)."""
    rows, nodes, scale = np.arange(len(columns)), tables.shape[1], posed[B, columns, None] ** 2
    below = envelope.cumsum(axis=1)
    count = WIDTH * int(below[:, -1].max() * (trials + 3 * trials**0.5) / WIDTH + 1)
    # Row r is stacked on (r, r + 1), so that one search serves all rows.
    stacked = (below / below[:, -1:] + rows[:, None]).ravel()
    while True:
        which, within, height = rng.random((3, len(rows), count))
        cell = stacked.searchsorted(which + rows[:, None])
        side, node = np.divmod(cell, nodes)
        upper, position = side & 1, node + 1 - within
        t, log_density = grid.time_at(position) * scale, np.empty(cell.shape)
        observed.evaluate(
            posed, tables, grid.times, grid.h, rows, columns, np.zeros((5, len(rows))), t, upper - 0.5,
            gauss_rules(), False, log_density,
        )  # fmt: skip
        kept = height * envelope.take(cell) < np.exp(log_density) * scale * grid.step_at(position)
        rank = kept.cumsum(axis=1)
        if rank[:, -1].min() >= trials:
            kept &= rank <= trials
            return t[kept].reshape(len(rows), trials), upper[kept].reshape(len(rows), trials)
