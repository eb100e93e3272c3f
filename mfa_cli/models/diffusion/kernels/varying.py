"""Time-varying drift: join the early and the late solution, and estimate their error."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.compiled import kernel, routine
from mfa_cli.models.diffusion.kernels.early import solve_early
from mfa_cli.models.diffusion.kernels.elementary import log
from mfa_cli.models.diffusion.kernels.lanes import WIDTH, absolute, load, maximum, spread, store, where
from mfa_cli.models.diffusion.kernels.late import solve_late
from mfa_cli.models.diffusion.kernels.series import drift_exponent
from mfa_cli.models.diffusion.kernels.start import CENTRE, NODES, SD_DRIFT, B

OVERLAP = 4
"""Nodes that both solvers compute."""


@routine
def _integrate(rate: Array, steps: Array, out: Array) -> None:
    """The integral from 0 to each node but the last two, by the quintic through six nodes."""
    total = f0 = f1 = f2 = spread(0.0)
    f3, f4 = load(rate, 0) * steps[0], load(rate, 1) * steps[1]
    for node in range(len(rate) - 2):
        f5 = load(rate, node + 2) * steps[node + 2]
        total += 11 / 1440 * (f0 + f5) - 93 / 1440 * (f1 + f4) + 802 / 1440 * (f2 + f3)
        store(out, node, total)
        f0, f1, f2, f3, f4 = f1, f2, f3, f4, f5


@kernel
def tabulate(
    problems: Array, drifts: Array, times: Array, steps: Array, pairs: Array, bands: Array, rule: Array,
    out: Array, errors: Array,
) -> None:  # fmt: skip
    """Fill out (2, N, J) with the log density at the lower and upper bound, from drifts (N + 2, J).

    `errors` (2, J) gets the largest gap between the two solvers, and the largest sixth difference of the late
    solution. Drift variability is right only for a fixed start.
    """
    nodes, switch = len(drifts), len(pairs)
    drift, path = np.zeros((nodes, WIDTH)), np.zeros((nodes, WIDTH))
    growth, grown = np.zeros((nodes, WIDTH)), np.zeros((nodes, WIDTH))
    early, late, work = (
        np.zeros((2, switch, WIDTH)),
        np.zeros((2, nodes, WIDTH)),
        np.zeros((2, switch, WIDTH)),
    )
    for first in range(0, drifts.shape[1], WIDTH):
        b, needed = load(problems, (B, first)), load(problems, (NODES, first))
        sd = load(problems, (SD_DRIFT, first)) * b
        for node in range(nodes):
            store(drift, node, load(drifts, (node, first)) * b)
        _integrate(drift, steps, path)
        solve_early(problems, first, drift, path, times, pairs, rule, work, early)
        tilt = load(path, switch - 1) / times[switch - 1]
        solve_late(problems, first, drift, tilt, steps, bands, rule, switch - OVERLAP, growth, late)
        _integrate(growth, steps, grown)
        gap = rough = spread(0.0)
        for side in range(2):
            distance = 2.0 * side - 1.0 - load(problems, (CENTRE, first))
            f0 = f1 = f2 = f3 = f4 = f5 = spread(0.0)
            for node in range(nodes - 2):
                value = load(late, (side, node)) + load(grown, node)
                if node >= switch + 6:
                    sixth = value + f0 - 6.0 * (f1 + f5) + 15.0 * (f2 + f4) - 20.0 * f3
                    rough = maximum(where(needed > node, absolute(sixth), 0.0), rough)
                elif switch - OVERLAP <= node < switch:
                    gap = maximum(absolute(value - load(early, (side, node))), gap)
                f0, f1, f2, f3, f4, f5 = f1, f2, f3, f4, f5, value
                if node < switch:
                    value = load(early, (side, node))
                t = spread(times[node])
                value += drift_exponent(t, distance - load(path, node), spread(0.0), sd * sd)
                store(out, (side, node, first), value - 0.5 * log(1.0 + sd * sd * t))
        store(errors, (0, first), gap)
        store(errors, (1, first), rough)
