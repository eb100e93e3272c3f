"""Proposals for importance sampling on the unit cube: Student-t distributions of its logits.

Logits turn a peak on a bound into an interior one with an exponential tail, which a t covers.
"""

from dataclasses import dataclass
from math import lgamma, log, pi
from typing import Self

import numpy as np
from scipy.special import expit, logit

from mfa_cli.core.arrays import Array, Rng

DF = 6


def log_sum_exp(values: Array, axis: int = -1) -> Array:
    top = np.maximum(values.max(axis=axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)


def to_cube(z: Array) -> tuple[Array, Array]:
    """Points (..., k) in the cube, and the log volume of cube per volume of logits."""
    size = np.abs(z)
    return expit(z), -(size + 2 * np.log1p(np.exp(-size))).sum(axis=-1)


def to_logits(points: Array, rng: Rng) -> Array:
    """Points on a face are moved a little way in, each by its own distance."""
    inset = 0.02 * rng.random(points.shape) + 1e-9
    return logit(np.where(points <= 0, inset, np.where(points >= 1, 1 - inset, points)))


def clouds(centres: Array, curvatures: Array, count: int, rng: Rng) -> Array:
    """Normal draws (m, count, k) around peaks (m, k), reflected into the cube. Flat directions fill it."""
    k = centres.shape[1]
    size, basis = np.linalg.eigh(curvatures)
    axes = basis / np.sqrt(np.maximum(size, 0) + 8)[:, None]
    # The symmetric root does not depend on the signs that the eigenvectors happen to get.
    points = centres[:, None] + rng.standard_normal((len(centres), count, k)) @ axes @ basis.transpose(0, 2, 1)
    return np.abs((points + 1) % 2 - 1)


@dataclass(frozen=True)
class StudentT:
    """m distributions at once."""

    means: Array
    """(m, k)."""
    roots: Array
    """(m, k, k): Cholesky factors of the scale matrices."""

    @classmethod
    def around(cls, z: Array, weights: Array | None = None) -> Self:
        """Matched to the moments of points (m or 1, n, k) with weights (m, n)."""
        weights = np.ones(z.shape[:2]) if weights is None else weights
        weights = weights / weights.sum(axis=1, keepdims=True)
        means = (weights[:, None] @ z)[:, 0]
        centred = z - means[:, None]
        scale = (centred * weights[..., None]).transpose(0, 2, 1) @ centred
        # Few effective points understate the spread, most of all across correlations.
        doubt = (weights**2).sum(axis=1)[:, None, None]
        return cls(means, np.linalg.cholesky(0.85 * scale + np.eye(z.shape[2]) * (scale * doubt + 1e-12)))

    def sample(self, count: int, rng: Rng) -> Array:
        """(m, count, k)."""
        m, k = self.means.shape
        z = rng.standard_normal((m, count, k)) / np.sqrt(rng.chisquare(DF, (m, count, 1)) / DF)
        return self.means[:, None] + z @ self.roots.transpose(0, 2, 1)

    def log_density(self, z: Array) -> Array:
        """(m or 1, n, k) to (m, n)."""
        k = self.means.shape[1]
        white = (z - self.means[:, None]) @ np.linalg.inv(self.roots).transpose(0, 2, 1)
        log_volume = np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        constant = lgamma((DF + k) / 2) - lgamma(DF / 2) - k / 2 * log(DF * pi)
        return constant - log_volume - (DF + k) / 2 * np.log1p(np.einsum("mnk,mnk->mn", white, white) / DF)


@dataclass(frozen=True)
class Mixture:
    shares: Array
    parts: StudentT

    @classmethod
    def equal(cls, parts: StudentT) -> Self:
        return cls(np.full(len(parts.means), 1 / len(parts.means)), parts)

    @classmethod
    def broad(cls, k: int, width: float = 1.6) -> Self:
        """With the default width, close to uniform on the cube."""
        return cls.equal(StudentT(np.zeros((1, k)), width * np.eye(k)[None]))

    @classmethod
    def fitted(cls, z: Array, weights: Array, most: int) -> Self:
        """By EM on weighted points (n, k), with as many components, up to `most`, as the weights can support."""
        k, weights = z.shape[1], weights / weights.sum()
        kept = weights > 1e-3 / len(z)
        z, weights = z[kept], weights[kept]
        count = int(np.clip(1 / (weights**2).sum() / (12 * (k + 2)), 1, most))
        member = _split(z, weights, count)
        for _ in range(6 if count > 1 else 1):
            owned = member * weights
            owned = owned[
                owned.sum(axis=1) ** 2
                >= np.minimum(2 * k + 2, 0.5 / (weights**2).sum()) * (owned**2).sum(axis=1) + 1e-12
            ]
            mixture = cls(owned.sum(axis=1) / owned.sum(), StudentT.around(z[None], owned))
            joint = mixture._joint(z)
            member = np.exp(joint - log_sum_exp(joint, 0))
        return mixture

    def blended(self, other: Self, share: float) -> Self:
        """With `share` of the mass given to `other`."""
        means, roots = (np.concatenate([getattr(m.parts, name) for m in (self, other)]) for name in ("means", "roots"))
        return type(self)(np.concatenate([self.shares * (1 - share), other.shares * share]), StudentT(means, roots))

    def sample(self, count: int, rng: Rng) -> Array:
        """Independent draws (count, k)."""
        k = self.parts.means.shape[1]
        part = np.searchsorted(np.cumsum(self.shares)[:-1], rng.random(count))
        z = StudentT(np.zeros((1, k)), np.eye(k)[None]).sample(count, rng)[0]
        for at, (mean, root) in enumerate(zip(self.parts.means, self.parts.roots)):
            z[part == at] = mean + z[part == at] @ root.T
        return z

    def _joint(self, z: Array) -> Array:
        return self.parts.log_density(z[None]) + np.log(self.shares)[:, None]

    def log_density(self, z: Array) -> Array:
        """(..., k) to (...)."""
        return log_sum_exp(self._joint(z.reshape(-1, z.shape[-1])), 0).reshape(z.shape[:-1])


def _split(z: Array, weights: Array, count: int) -> Array:
    """A first membership (count, n): halve the widest group across its longest axis, again and again."""
    member = np.ones((1, len(z)))
    while len(member) < count:
        groups = StudentT.around(z[None], member * weights + 1e-300)
        size, basis = np.linalg.eigh(groups.roots @ groups.roots.transpose(0, 2, 1))
        widest = np.argmax(np.sqrt(size[:, -1]) * (member @ weights))
        axis = basis[widest, :, -1]
        side = (z - groups.means[widest]) @ (axis * np.sign(axis[np.abs(axis).argmax()])) > 0
        member = np.vstack([np.delete(member, widest, 0), member[widest] * side, member[widest] * ~side])
    return member
