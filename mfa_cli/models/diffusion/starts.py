"""Starting values for fits, from the moments of each cell."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.data.response_times import ResponseTimes


def moment_estimates(data: ResponseTimes) -> dict[str, Array]:
    """`muc`, `b` and `non_dec` of a constant drift, each (D, 1, C), after Wagenmakers et al. (2007).

    With y = muc b, the accuracy is (1 + tanh y) / 2, and the decision time has the mean b^2 tanh(y) / y and
    the variance b^4 (tanh y - y / cosh^2 y) / y^3.
    """
    weights, used = data.weights, data.weights > 0
    rt, count = np.where(used, data.rt, 0), weights.sum(axis=2)
    empty = count <= 0
    count = np.where(empty, 1, count)
    mean = (weights * rt).sum(axis=2) / count
    variance = np.maximum((weights * (rt - mean[..., None]) ** 2).sum(axis=2) / count, 1e-5)
    fastest = np.where(used, rt, np.inf).min(axis=(1, 2), initial=10.0)[:, None]
    y = np.arctanh((2 * (weights * data.upper).sum(axis=2) - count) / (count + 1) * ~empty)
    y = np.where(np.abs(y) < 0.05, 0.05, y)
    b = (variance * y**3 / (np.tanh(y) - y / np.cosh(y) ** 2)) ** 0.25
    b = _pooled(b, count * ~empty, 0.5)
    non_dec = _pooled(mean - b**2 * np.tanh(y) / y, count * ~empty, 0.3)
    non_dec = np.maximum(np.minimum(non_dec, fastest - 0.06 * b**2), 0.5 * fastest)
    muc = b * np.tanh(y) / np.maximum(mean - non_dec, 1e-3)
    muc = np.where(empty, _pooled(muc, count * ~empty, 3.0), muc)
    return {"muc": muc[:, None], "b": b[:, None], "non_dec": non_dec[:, None]}


def _pooled(values: Array, counts: Array, fallback: float) -> Array:
    total = counts.sum(axis=1, keepdims=True)
    return np.where(
        total > 0, (values * counts).sum(axis=1, keepdims=True) / np.maximum(total, 1e-300), fallback
    )
