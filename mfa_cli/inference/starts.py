"""Cheap global starts for the optimiser, in the cube."""

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data
from mfa_cli.core.task import chunks
from mfa_cli.models.model import Model


def starting_points(model: Model, data: Data, thorough: bool, rng: Rng) -> Array:
    """(D, S, k): the model's own starts if it offers any, and the best points of regions of the cube."""
    hinted = _hinted(model, data, rng)
    if hinted is None:
        return _regional(model, data, min(8 + 6 * model.k, 80) if thorough else min(2 + model.k, 20), rng)
    if not thorough:
        return hinted
    # A table makes each region's search ten times as dense, so fewer regions do.
    regions = 2 if model.family.tabulated else 2 + model.k // 2
    return np.concatenate([hinted, _regional(model, data, regions, rng)], axis=1)


def population(model: Model, data: Data, size: int, rng: Rng) -> Array:
    """(D, size, k) for differential evolution."""
    points = model.space.region.spread(rng.random((len(data), size, model.k)))
    if (hinted := _hinted(model, data, rng)) is not None:
        points[:, : hinted.shape[1]] = hinted[:, :size]
    return points


def shared_values(model: Model, data: Data, points: Array) -> Array:
    """The log-likelihood (D, V) at points (V, k) that all data sets share."""
    objective, count = model.objective(data), len(data)
    if model.family.tabulated:
        parts = (points[None, start:stop] for start, stop in chunks(len(points), max(10**6 // data.weights[0].size, 1)))
        sums = [objective.weights @ objective.terms(part, np.zeros(1, int))[0].T for part in parts]
        return objective.total(np.concatenate(sums, axis=1), points)
    return objective.values(np.broadcast_to(points, (count, *points.shape)), np.arange(count))


def _regional(model: Model, data: Data, regions: int, rng: Rng) -> Array:
    """The best candidate near each of several anchors, so that the starts lie in different basins."""
    per_region = 128 if model.family.tabulated else 12
    uniform = rng.random((regions * per_region, model.k))
    # Local maxima often lie on bounds, so half the candidates lean toward them.
    uniform[::2] = np.sin(np.pi / 2 * uniform[::2]) ** 2
    nearest = ((uniform[:regions] ** 2).sum(axis=1) - 2 * uniform @ uniform[:regions].T).argmin(axis=1)
    points = model.space.region.spread(uniform[np.argsort(nearest, kind="stable")])
    values, ends = shared_values(model, data, points), np.cumsum(np.bincount(nearest))
    best = [start + values[:, start:end].argmax(axis=1) for start, end in zip([0, *ends], ends)]
    return points[np.stack(best, axis=1)]


def _hinted(model: Model, data: Data, rng: Rng) -> Array | None:
    """The model's starts, completed by the best of some random values for what it leaves out."""
    if not (hints := model.starts(data)):
        return None
    region, (count, starts) = model.space.region, next(iter(hints.values())).shape
    tries = 1 if len(hints) == model.k else 8 * (model.k - len(hints))
    x = region.from_cube(region.spread(rng.random((1, starts, tries, model.k)))).repeat(count, axis=0)
    for j, hint in hints.items():
        x[..., j] = np.where(np.isnan(hint[..., None]), x[..., j], hint[..., None])
    points = region.to_cube(x)
    if tries == 1:
        return points[:, :, 0]
    values = model.objective(data).values(points.reshape(count, -1, model.k), np.arange(count))
    best = values.reshape(count, starts, tries).argmax(axis=2)
    return np.take_along_axis(points, best[..., None, None], axis=2)[:, :, 0]
