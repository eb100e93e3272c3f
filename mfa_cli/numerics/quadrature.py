"""Gauss-Legendre rules on panels that follow a density."""

from functools import cache

import numpy as np

from mfa_cli.core.arrays import Array

NEGLIGIBLE = 1e-11
_legendre = cache(np.polynomial.legendre.leggauss)


def gauss_nodes(edges: Array, order: int) -> tuple[Array, Array]:
    """Nodes and weights (..., panels * order) for panel edges (..., panels + 1)."""
    nodes, weights = _legendre(order)
    half = np.diff(edges)[..., None] / 2
    shape = (*edges.shape[:-1], -1)
    return (edges[..., :-1, None] + half * (nodes + 1)).reshape(shape), (half * weights).reshape(shape)


def adapt_panels(edges: Array, density: Array, panels: int) -> Array:
    """New edges (R, panels + 1) from a density's values at the old ones (R, m).

    They span what is not negligible. Panels hold equal shares of a blend of the mass, the density's fourth
    root (which reaches into the tails) and the old grid.
    """
    width, height = np.diff(edges), np.maximum(density[:, 1:], density[:, :-1]) + 1e-300
    mass = width * height + 1e-300
    before, after = np.cumsum(mass, axis=1), np.cumsum(mass[:, ::-1], axis=1)[:, ::-1]
    live = np.minimum(before, after) > NEGLIGIBLE * before[:, -1:]
    parts = (0.35, mass * live), (0.45, (width * height**0.25 + 1e-300) * live), (0.2, live)
    share = sum(weight * part / part.sum(axis=1, keepdims=True) for weight, part in parts)
    below = np.pad(np.cumsum(share, axis=1), ((0, 0), (1, 0)))
    rows = 2.0 * np.arange(len(edges))[:, None]  # offsets that let one call interpolate every row
    return np.interp(np.linspace(1e-10, 1 - 1e-10, panels + 1) + rows, (below + rows).ravel(), edges.ravel())
