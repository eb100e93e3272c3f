"""Cheap global starts for the optimiser, in the cube."""

from collections.abc import Mapping

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.task import chunks
from mfa_cli.core.trials import Trials
from mfa_cli.models.model import Model

MOST_REGIONS = 20
MOST_THOROUGH_REGIONS = 80
"""Each region costs a climb, so their number stops growing with k at these."""
CANDIDATES = 12
TABULATED_CANDIDATES = 128
"""A region has so many candidates. One table scores a candidate for all data sets, which makes more affordable."""
TRIES = 8
"""A model's own start is completed by the best of so many tries for each parameter that it leaves open."""
TABLE_TERMS = 10**6
"""A table holds so many terms at most."""


def starting_points(model: Model, data: Trials, thorough: bool, rng: Rng) -> Array:
    """Return starts (D, S, k): the model's own if it offers any, and the best points of regions of the cube."""
    hinted = _hinted(model, data, thorough, rng)
    if hinted is None:
        regions = min(8 + 6 * model.k, MOST_THOROUGH_REGIONS) if thorough else min(2 + model.k, MOST_REGIONS)
        return _regional(model, data, regions, rng)
    if not thorough:
        return hinted
    # A table makes each region's search ten times as dense, so fewer regions do.
    regions = 2 if model.family.tabulated else model.family.ruggedness * (2 + model.k // 2)
    return np.concatenate([hinted, _regional(model, data, regions, rng)], axis=1)


def population(model: Model, data: Trials, size: int, rng: Rng) -> Array:
    """Return a first generation (D, size, k) for differential evolution."""
    points = model.space.region.spread(rng.random((len(data), size, model.k)))
    hinted = _hinted(model, data, False, rng)
    if hinted is not None:
        points[:, : hinted.shape[1]] = hinted[:, :size]
    return points


def shared_values(model: Model, data: Trials, points: Array) -> Array:
    """Return the log-likelihood (D, V) at points (V, k) that all data sets share."""
    objective = model.objective(data)
    if not model.family.tabulated:
        return objective.values(np.broadcast_to(points, (len(data), *points.shape)), np.arange(len(data)))
    sums = []
    for start, stop in chunks(len(points), max(TABLE_TERMS // data.weights[0].size, 1)):
        table = objective.terms(points[None, start:stop], np.zeros(1, int))[0]
        sums.append(objective.weights @ table.T)
    return objective.total(np.concatenate(sums, axis=1), points)


def _regional(model: Model, data: Trials, regions: int, rng: Rng) -> Array:
    """Return the best candidate near each of several anchors, so that the starts lie in different basins."""
    per_region = TABULATED_CANDIDATES if model.family.tabulated else CANDIDATES
    uniform = rng.random((regions * per_region, model.k))
    # Local maxima often lie on bounds, so half the candidates lean toward them.
    uniform[::2] = np.sin(np.pi / 2 * uniform[::2]) ** 2
    anchors = uniform[:regions]
    # This is the squared distance, less a term that is the same for all anchors.
    nearest = ((anchors**2).sum(axis=1) - 2 * uniform @ anchors.T).argmin(axis=1)
    points = model.space.region.spread(uniform[np.argsort(nearest, kind="stable")])
    values = shared_values(model, data, points)
    ends = np.cumsum(np.bincount(nearest))
    best = [start + values[:, start:end].argmax(axis=1) for start, end in zip([0, *ends], ends)]
    return points[np.stack(best, axis=1)]


def _hinted(model: Model, data: Trials, thorough: bool, rng: Rng) -> Array | None:
    """Return the model's own starts. Of those from trimmed samples, two sets are kept."""
    if not model.family.has_starts:
        return None
    found = []
    for sample in model.cleaned_samples(data):
        points = _completed(model, model.starts(sample, thorough), len(data), rng)
        if points is None:
            return None
        found.append(points)
    if len(found) > 1:
        # The tightest trim is kept apart: where guesses lie close, a looser one starts higher and ends lower.
        found = [found[0], np.concatenate(found[1:], axis=2)]
    return np.concatenate([_best(model, data, points) for points in found], axis=1)


def _completed(model: Model, hints: Mapping[int, Array], datasets: int, rng: Rng) -> Array | None:
    """Return points (D, S, tries, k) that have the hinted values, and random ones for the other parameters."""
    if not hints:
        return None
    region = model.space.region
    starts = next(iter(hints.values())).shape[1]
    tries = max(TRIES * (model.k - len(hints)), 1)
    x = region.from_cube(region.spread(rng.random((1, starts, tries, model.k)))).repeat(datasets, axis=0)
    for j, hint in hints.items():
        x[..., j] = np.where(np.isnan(hint[..., None]), x[..., j], hint[..., None])
    return region.to_cube(x)


def _best(model: Model, data: Trials, points: Array) -> Array:
    """Of points (D, S, tries, k), return the best try for each start."""
    if points.shape[2] == 1:
        return points[:, :, 0]
    values = model.objective(data).values(points.reshape(len(data), -1, model.k), np.arange(len(data)))
    best = values.reshape(points.shape[:3]).argmax(axis=2)
    return np.take_along_axis(points, best[..., None, None], axis=2)[:, :, 0]
