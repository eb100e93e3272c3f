"""Gradient and curvature by quadratic regression, which tolerates noise and bounds."""

from collections.abc import Callable

import numpy as np

from mfa_cli.core.arrays import Array, Rng


def quadratic_surface(
    function: Callable[[Array], Array], centre: Array, axes: Array, pairs: int, rng: Rng
) -> tuple[Array, Array]:
    """Fit a quadratic to `function` at centre +- axes @ z, for normal z, within the unit cube.

    axes: (k, k). `pairs` is the number of mirrored pairs of points per coefficient; mirroring keeps cubic
    terms out of the curvature. Returns the gradient (k,) and minus the Hessian (k, k) at the centre.
    """
    k = len(centre)
    first, second = np.triu_indices(k)
    z = rng.standard_normal((pairs * (len(first) + k + 1), k))
    points = np.clip(centre + np.concatenate([z, -z]) @ axes.T, 0, 1)
    values, whiten = function(points), np.linalg.inv(axes)
    usable = np.isfinite(values)
    if usable.sum() <= len(z) // pairs:
        return np.zeros(k), np.zeros((k, k))
    z, values = (points[usable] - centre) @ whiten.T, values[usable] - values[usable].max()
    # Points far below the top say little about it, and a quadratic describes them worst.
    weight = 1 / (1 + (values / (2 + k)) ** 2)
    features = np.column_stack([np.ones(len(z)), z, z[:, first] * z[:, second]]) * weight[:, None]
    gram = features.T @ features
    coefficients = np.linalg.solve(gram + 1e-12 * np.eye(len(gram)), features.T @ (values * weight))
    half = np.zeros((k, k))
    half[first, second] = coefficients[k + 1 :]
    return whiten.T @ coefficients[1 : k + 1], -whiten.T @ (half + half.T) @ whiten
