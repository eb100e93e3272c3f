"""Evaluating a costly smooth function at many points that lie on a line, as the trials of a regression do."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.polynomial import chebyshev

from mfa_cli.core.arrays import Array

Points = Mapping[str, Array]
"""This holds each coordinate as (D, V, n), or as (D, V, 1) where the n points share it."""
NODES = chebyshev.chebpts2(21)
TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(NODES, len(NODES) - 1))
OFF_LINE = 1e-9
TOLERANCE = 1e-5
"""The last two coefficients, which stand for the error, may add up to this."""


def along_line(function: Callable[[Points], Array], points: Points) -> Array:
    """Return function(points), (D, V, 1 or n). Each row is interpolated, unless it is no line or not smooth enough."""
    varying = [name for name, values in points.items() if values.shape[2] > 1]
    if not varying or points[varying[0]].shape[2] <= 2 * len(NODES):
        return function(points)
    coordinates = np.array([points[name] for name in varying])
    widest = np.ptp(coordinates, axis=3, keepdims=True).argmax(axis=0)[None]
    leading = np.take_along_axis(coordinates, widest, axis=0)
    first = np.take_along_axis(coordinates, leading.argmin(axis=3, keepdims=True), axis=3)
    span = np.take_along_axis(coordinates, leading.argmax(axis=3, keepdims=True), axis=3) - first
    length = np.ptp(leading, axis=3, keepdims=True)
    share = (leading - leading.min(axis=3, keepdims=True)) / np.where(length, length, 1)
    is_line = np.abs(first + share * span - coordinates).max(axis=(0, 3)) < OFF_LINE
    if not is_line.any():
        return function(points)

    coefficients = function({**points, **dict(zip(varying, first + span * (NODES + 1) / 2))}) @ TO_COEFFICIENTS.T
    values = chebyshev.chebval(2 * share[0] - 1, np.moveaxis(coefficients, 2, 0)[..., None], tensor=False)
    is_smooth = np.abs(coefficients[..., -2:]).sum(axis=2) < TOLERANCE
    rest = ~(is_line & is_smooth)
    if rest.any():
        values[rest] = function({name: own[rest][None] for name, own in points.items()})[0]
    return np.asarray(values)
