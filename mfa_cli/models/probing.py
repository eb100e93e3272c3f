"""Trying a model at points all over its ranges, to learn what each parameter does."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.task import chunks
from mfa_cli.models.contract import Family
from mfa_cli.parameters.parameter import Values
from mfa_cli.parameters.space import Space

SPARE = 50
"""Under non-linear constraints, so many points are drawn for each that is wanted."""
MAGNITUDES = 6
MOST_VALUES = 10**6


def probes(space: Space, count: int, every_scale: bool = False) -> Array:
    """Return the same points (count or fewer, k) of the cube each time, spread over the allowed parameters.

    With `every_scale` most values lie near 0, by several orders of magnitude, since a model with a very wide range
    is saturated over nearly all of it.
    """
    rng = np.random.default_rng(0)
    region = space.region
    points = region.spread(rng.random((count * SPARE if space.nonlinear else count, space.k)))
    if every_scale:
        zero = np.clip(0, space.low, space.high)
        shrink = 10 ** -rng.uniform(-2, MAGNITUDES, points.shape).clip(0)
        # Every other point shrinks all its parameters alike.
        shrink[::2] = shrink[::2, :1]
        points = region.to_cube(zero + (region.from_cube(points) - zero) * shrink)
    allowed = space.meets(space.nonlinear, list(region.from_cube(points).T))
    return points[np.broadcast_to(allowed, len(points))][:count]


def probe_values(space: Space, x: Array, inner: bool = False) -> list[Values]:
    """Return each cell's values at parameters (..., R, k), whose rows take the space's `probe_trials` in turn."""
    return space.values(list(np.moveaxis(x, -1, 0).copy()), space.probe_trials(x.shape[-2], inner))


def influence(family: Family, space: Space) -> Array:
    """Mark (k, C, trees) whether each free parameter has a say in each tree of each cell."""
    x = space.region.from_cube(np.vstack([probes(space, 8), probes(space, 40, every_scale=True)]))
    others = np.roll(x, 1, axis=0)
    # The first variant of a point is the point itself, and each further one has another value of one parameter.
    is_moved = np.eye(space.k + 1, space.k, -1, bool)[:, None]
    batch = max(MOST_VALUES // ((space.k + 1) * space.design.scaled(1).size), 1)
    found = np.zeros((), bool)
    for start, stop in chunks(len(x), batch):
        variants = np.where(is_moved, others[start:stop], x[start:stop])
        prints = family.fingerprints(probe_values(space, variants, inner=True), space.design, variants.shape[:2])
        found = found | (np.abs(prints[1:] - prints[:1]) > 0).any(axis=(1, -1))
    for own, free in zip(found, space.free):
        if not own.any():
            own[list(free.cells)] = True
    return found
