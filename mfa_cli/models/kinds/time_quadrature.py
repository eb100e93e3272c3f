"""Integrating any density of response times, with nodes that crowd where it changes."""

from typing import Any, Protocol

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.quadrature import adapt_panels, gauss_nodes
from mfa_cli.parameters.parameter import Values

LONGEST = 200.0
"""Beyond this many seconds a density counts as 0."""
PANELS = 80
ROUGH_PANELS = 48
NODES_PER_PANEL = 4
FIRST_EDGES = np.append(0, np.geomspace(5e-7, 1, 63))
"""The first look at a density is at these shares of the window, which cover every time scale."""
EQUALISING = 0.7
"""Each response's density is divided by this power of its peak, since the rarer one has a shape of its own."""


class TimedDensity(Protocol):
    options: tuple[str, ...]

    def option_log_density(self, p: Values, rt: Array, option: Array) -> Array: ...

    def earliest(self, p: Values) -> Any: ...


def integration_rule(
    model: TimedDensity, p: Values, window: tuple[float, float], panels: int = PANELS
) -> tuple[Array, Array]:
    """Return times (R, n) and the mass (R, options, n) of each response at each, for values (R,)."""
    options = len(model.options)
    shaped = {name: value[:, None, None] for name, value in p.items()}

    def density(times: Array) -> Array:
        rows, count = times.shape
        option = np.broadcast_to(np.arange(options).repeat(count), (rows, 1, options * count))
        with np.errstate(all="ignore"):
            values = model.option_log_density(shaped, np.tile(times, options)[:, None], option)
        # As in a likelihood, a time whose density is undefined is impossible.
        return np.nan_to_num(np.exp(values), posinf=np.inf).reshape(rows, options, count)

    rows = len(next(iter(p.values())))
    start = np.maximum(model.earliest(p), np.full(rows, window[0], float))
    span = np.maximum(min(window[1], LONGEST) - start, 1e-9)
    edges = start[:, None] + span[:, None] * FIRST_EDGES
    for count in (ROUGH_PANELS, panels):
        by_option = density(edges)
        peaks = by_option.max(axis=2, keepdims=True) + 1e-300
        edges = adapt_panels(edges, (by_option / peaks**EQUALISING).sum(axis=1), count)
    times, weights = gauss_nodes(edges, NODES_PER_PANEL)
    return times, density(times) * weights[:, None]
