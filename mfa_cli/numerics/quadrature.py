"""Gauss-Legendre rules on panels that follow a density."""

from functools import cache

import numpy as np

from mfa_cli.core.arrays import Array

NEGLIGIBLE = 1e-11
"""A tail with less than this share of the mass gets no panel."""
TINY = 1e-300
"""This keeps the shares defined where the density is 0 throughout."""
INSIDE = 1e-10
"""The outer edges lie this share inside, where the cumulative share is no longer flat."""
BY_MASS = 0.35
BY_ROOT = 0.45
BY_OLD_GRID = 0.2
"""So many of the panels follow the mass, the density's fourth root, which reaches into the tails, and the old grid."""

_legendre = cache(np.polynomial.legendre.leggauss)


def gauss_nodes(edges: Array, order: int) -> tuple[Array, Array]:
    """Return nodes and weights (..., panels * order) for panel edges (..., panels + 1)."""
    nodes, weights = _legendre(order)
    half = np.diff(edges)[..., None] / 2
    shape = (*edges.shape[:-1], -1)
    return (edges[..., :-1, None] + half * (nodes + 1)).reshape(shape), (half * weights).reshape(shape)


def adapt_panels(edges: Array, density: Array, panels: int) -> Array:
    """Return new edges (R, panels + 1) from a density's values at the old ones (R, m)."""
    width = np.diff(edges)
    height = np.maximum(density[:, 1:], density[:, :-1]) + TINY
    mass = width * height + TINY
    from_left = np.cumsum(mass, axis=1)
    from_right = np.cumsum(mass[:, ::-1], axis=1)[:, ::-1]
    matters = np.minimum(from_left, from_right) > NEGLIGIBLE * from_left[:, -1:]

    def scaled(total: float, measure: Array | int) -> Array:
        kept = measure * matters
        return total * kept / kept.sum(axis=1, keepdims=True)

    share = scaled(BY_MASS, mass) + scaled(BY_ROOT, width * height**0.25 + TINY) + scaled(BY_OLD_GRID, 1)
    cumulative = np.pad(np.cumsum(share, axis=1), ((0, 0), (1, 0)))
    wanted = np.linspace(INSIDE, 1 - INSIDE, panels + 1)
    # With each row moved clear of the others, one call interpolates them all.
    offsets = 2.0 * np.arange(len(edges))[:, None]
    return np.interp(wanted + offsets, (cumulative + offsets).ravel(), edges.ravel())
