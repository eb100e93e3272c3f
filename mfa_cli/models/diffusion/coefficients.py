"""The drift and the leak at the solver's nodes, in its units, in which the bounds are at +-1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.process import Formula, Process
from mfa_cli.models.faults import bad_output
from mfa_cli.models.kinds.decisions import Flat

RealTimes = Callable[[Array], Array]
"""This maps the solver's times (J, N) to seconds, where the bounds move."""
NUDGE = 1e-5
"""A bound's slope is taken between times that differ by this share."""


class Coefficients(NamedTuple):
    """Each is (N, J), with a row for each node."""

    drifts: Array
    leaks: Array
    """This has no rows if there is neither a leak nor a moving bound."""
    bounds: Array

    def tiled(self, times: int) -> "Coefficients":
        return Coefficients(*(np.tile(each, times) for each in self))


def coefficients(p: Flat, process: Process, b: Array, nodes: Array, real_times: RealTimes | None) -> Coefficients:
    """Evaluate the process for J problems, whose bounds start at b (J,)."""
    assert process.drift is not None
    t = nodes[:, None] * b**2
    bounds = b[None]
    leaks = np.zeros((len(t) if process.leak or process.bound else 0, len(b)))
    if process.bound and real_times:
        t = real_times(np.tile(nodes, (len(b), 1))).T
        before = _evaluated("bound", process.bound, p, t * (1 - NUDGE))
        after = _evaluated("bound", process.bound, p, t * (1 + NUDGE))
        bounds = (before + after) / 2
        leaks += bounds * (after - before) / (2 * NUDGE * t)
    if process.leak:
        leaks += bounds**2 * _evaluated("leak", process.leak, p, t)
    return Coefficients(_evaluated("drift", process.drift, p, t) * bounds, leaks, bounds)


def _evaluated(name: str, formula: Formula, p: Flat, t: Array) -> Array:
    values = np.empty(t.shape)
    values[:] = formula(p, t)
    if not np.isfinite(values).all():
        node, column = np.argwhere(~np.isfinite(values))[0]
        cause = f"the {name} is {values[node, column]} at t = {t[node, column]:.3g} s"
        raise bad_output(cause, {name: value[column] for name, value in p.items()})
    return values
