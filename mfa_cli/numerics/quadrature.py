"""Gauss-Legendre rules on panels that follow a density."""

from functools import cache

import numpy as np

from mfa_cli.core.arrays import Array

_legendre = cache(np.polynomial.legendre.leggauss)


def gauss_nodes(edges: Array, order: int) -> tuple[Array, Array]:
    """Nodes and weights (..., panels * order) for panel edges (..., panels + 1)."""
    nodes, weights = _legendre(order)
    half = np.diff(edges)[..., None] / 2
    shape = (*edges.shape[:-1], -1)
    return (edges[..., :-1, None] + half * (nodes + 1)).reshape(shape), (half * weights).reshape(shape)


def adapt_panels(edges: Array, density: Array, panels: int) -> Array:
    """New edges (R, panels + 1) from a density's values at the old ones (R, m).

    Panels hold equal shares of a blend of the mass, its fourth root (which reaches into the tails) and the
    old grid.
    """
    mass = np.diff(edges) * (density[:, 1:] + density[:, :-1]) + 1e-300
    tails = mass**0.25
    share = 0.4 * mass / mass.sum(axis=1, keepdims=True) + 0.5 * tails / tails.sum(axis=1, keepdims=True)
    below = np.pad(np.cumsum(share + 0.1 / mass.shape[1], axis=1), ((0, 0), (1, 0)))
    rows = 2.0 * np.arange(len(edges))[:, None]  # offsets that let one call interpolate every row
    wanted = np.linspace(0, 1, panels + 1) * below[:, -1:]
    return np.interp(wanted + rows, (below + rows).ravel(), edges.ravel())
