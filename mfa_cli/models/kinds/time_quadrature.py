"""Integrating any density of response times, with nodes that crowd where it changes."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.public import ResponseTimeModel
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


def integration_rule(
    model: ResponseTimeModel, p: Values, window: tuple[float, float], panels: int = PANELS
) -> tuple[Array, Array]:
    """Return times (R, n) and the mass (R, 2, n) of the lower and upper response at each, for values (R,)."""
    shaped = {name: value[:, None, None] for name, value in p.items()}

    def density(times: Array) -> Array:
        rows, count = times.shape
        upper = np.broadcast_to(np.repeat([False, True], count), (rows, 1, 2 * count))
        with np.errstate(all="ignore"):
            values = model.log_density(shaped, np.tile(times, 2)[:, None], upper)
        # As in a likelihood, a time whose density is undefined is impossible.
        return np.nan_to_num(np.exp(values), posinf=np.inf).reshape(rows, 2, count)

    rows = len(next(iter(p.values())))
    start = np.maximum(model.earliest(p), np.full(rows, window[0], float))
    span = np.maximum(min(window[1], LONGEST) - start, 1e-9)
    edges = start[:, None] + span[:, None] * FIRST_EDGES
    for count in (ROUGH_PANELS, panels):
        both = density(edges)
        peaks = both.max(axis=2, keepdims=True) + 1e-300
        edges = adapt_panels(edges, (both / peaks**EQUALISING).sum(axis=1), count)
    times, weights = gauss_nodes(edges, NODES_PER_PANEL)
    return times, density(times) * weights[:, None]
