"""The change of time that turns moving bounds into fixed ones.

With Y = X / b(t) and the solver's time s = integral of dt / b(t)^2, the bounds stay at +-1 and the noise at 1:

    dY = (b drift - (b b' + b^2 leak) Y) ds + dW.

So a moving bound is a leak on another clock. Bounds that meet at some t do so as s goes to infinity.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.grid import TIME_GRIDS
from mfa_cli.models.diffusion.kernels import warp
from mfa_cli.models.diffusion.process import Process
from mfa_cli.models.faults import bad_output
from mfa_cli.models.kinds.decisions import Flat
from mfa_cli.parameters.parameter import Values

GRID = TIME_GRIDS[0]
MOST_ROUNDS = 12
SETTLED = 1e-5
"""A round that finds the nodes within this share of their place leaves them within a hundredth of that."""
SPENT = 60.0
"""The clock goes this far beyond where fixed bounds would need it. By then a log density is below -70."""
LEAKY_END = 1e4
"""With a leak, decisions can take far longer, and it goes this far."""
BEYOND = 7
"""It has so many more nodes than can be read, since the solver looks ahead."""
CEILING = "b#ceiling"
PROBES = 16
HEADROOM = 4
SHARPNESS = 16
"""Bounds level off at HEADROOM times their highest at PROBES times, which changes them by 1e-11 up to there."""
LEAST_B = 1e-4
"""The kernels work in units of b, so it must not be 0."""


def levelled_off(p: Flat, process: Process, latest: Array | float) -> tuple[Flat, Process]:
    """Return a process whose bounds level off well after the `latest` seconds (R, 1), if they are still rising.

    Between bounds that part without end, the solver's time would stop.
    """
    bound = process.bound
    assert bound is not None
    columns = {name: value[:, None] for name, value in p.items()}
    t = latest * np.ones((len(p["b"]), 1)) * np.linspace(0, 1, PROBES)
    highest = np.fmax.reduce(np.broadcast_to(bound(columns, t), t.shape), axis=1, initial=LEAST_B)

    def held(p: Values, t: Array) -> Array:
        free = np.asarray(bound(p, t))
        share = free / p[CEILING]
        if not (share > 1 / HEADROOM).any():
            return free
        share = share.clip(-HEADROOM, HEADROOM)
        return np.asarray(p[CEILING] * share / (1 + share**SHARPNESS) ** (1 / SHARPNESS))

    return {**p, CEILING: HEADROOM * highest}, process._replace(bound=held)


class Reading(NamedTuple):
    """The solver's time at some real times. It stays at the clock's last node from there on."""

    time: Array
    rate: Array
    """This is ds / dt, and 0 beyond the last node."""


@dataclass(frozen=True)
class Clock:
    """The real times at the nodes of the solver's time, for R parameter vectors."""

    nodes: Array
    """These are (R, N), and start at 0."""
    seconds: Array
    bounds: Array

    @classmethod
    def of(cls, process: Process, p: Flat, latest: Array | float) -> Self:
        """Find nodes up to the `latest` seconds (R, 1), by moving them until the integral between them is right."""
        bound = process.bound
        assert bound is not None
        columns = {name: value[:, None] for name, value in p.items()}

        def bounds_at(seconds: Array) -> Array:
            found = np.empty(seconds.shape)
            found[:] = bound(columns, seconds)
            return found

        first = bounds_at(np.zeros((len(p["b"]), 1)))
        if not np.isfinite(first).all():
            row = np.isfinite(first).argmin()
            raise bad_output(f"the bound is {first[row, 0]} at t = 0", {name: value[row] for name, value in p.items()})
        first = np.maximum(first, LEAST_B)
        end = min(np.max(latest / first**2) + (LEAKY_END if process.leak else SPENT), LEAKY_END)
        nodes = np.append(0, GRID.times[: GRID.nodes_for(np.array(end)) + BEYOND])
        seconds = nodes * first**2
        for _ in range(MOST_ROUNDS):
            middles = bounds_at((seconds[:, 1:] + seconds[:, :-1]) / 2)
            moved = np.empty(seconds.shape)
            mismatch = warp.move_nodes(nodes, seconds, np.hstack([first, bounds_at(seconds[:, 1:])]), middles, moved)
            seconds = moved
            if mismatch < SETTLED:
                break
        return cls(np.tile(nodes, (len(first), 1)), seconds, np.hstack([first, bounds_at(seconds[:, 1:])]))

    def read(self, rows: Array, seconds: Array) -> Reading:
        """Return the solver's time at real times (len(rows), n), by the clocks of these rows."""
        x, y, slopes = (each[:, :-BEYOND].copy() for each in (self.seconds, self.nodes, self.bounds**-2))
        return Reading(*_interpolated(x, y, slopes, rows, seconds))

    def real(self, rows: Array, times: Array) -> Array:
        """Invert `read`."""
        return _interpolated(self.nodes, self.seconds, self.bounds**2, rows, times)[0]


def _interpolated(x: Array, y: Array, slopes: Array, rows: Array, at: Array) -> tuple[Array, Array]:
    values, derivatives = np.empty((2, *at.shape))
    warp.interpolate(x, y, slopes, rows, np.ascontiguousarray(at), values, derivatives)
    return values, derivatives
