"""Proposals for importance sampling on the unit cube: Student-t distributions of positions on a `Chart`."""

from dataclasses import dataclass
from math import lgamma, log, pi
from typing import Self

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.weights import log_sum_exp

DF = 6
SCALE_SHARE = 0.85
"""A scale matrix is this share of the points' covariance, which leaves the t a little wider than they are."""
JITTER = 1e-12
"""This keeps a scale matrix positive definite, and a component without weight from counting as supported."""
UNIFORM_WIDTH = 1.6
"""Logits of this scale are close to uniform on the cube."""
CUBE_CURVATURE = 8
"""A normal distribution with this curvature is about as wide as the cube."""
TINY = 1e-300
"""This weight keeps the moments of an empty group defined."""
EM_STEPS = 6
"""A proposal need only be near its target, so EM is not run to its end."""
NEGLIGIBLE_WEIGHT = 1e-3
"""EM leaves out the points that have less than this share of the mean weight."""


def clouds(centres: Array, curvatures: Array, count: int, rng: Rng) -> Array:
    """Return normal draws (m, count, k) around peaks (m, k), reflected into the cube. Flat directions fill it."""
    peaks, k = centres.shape
    eigenvalues, basis = np.linalg.eigh(curvatures)
    axes = basis / np.sqrt(np.maximum(eigenvalues, 0) + CUBE_CURVATURE)[:, None]
    # The symmetric root does not depend on the signs that the eigenvectors happen to get.
    points = centres[:, None] + rng.standard_normal((peaks, count, k)) @ axes @ basis.mT
    return np.abs((points + 1) % 2 - 1)


@dataclass(frozen=True)
class StudentT:
    """A batch of m multivariate t distributions."""

    means: Array
    """These are the locations, (m, k)."""
    roots: Array
    """These are the Cholesky factors (m, k, k) of the scale matrices."""

    @classmethod
    def around(cls, positions: Array, weights: Array | None = None) -> Self:
        """Match the moments of points (m or 1, n, k) that have the weights (m, n)."""
        if weights is None:
            weights = np.ones(positions.shape[:2])
        weights = weights / weights.sum(axis=1, keepdims=True)
        means = (weights[:, None] @ positions)[:, 0]
        centred = positions - means[:, None]
        covariance = (centred * weights[..., None]).mT @ centred
        # Few effective points understate the spread, most of all across correlations.
        per_effective_point = (weights**2).sum(axis=1)[:, None, None]
        ridge = np.eye(positions.shape[2]) * (covariance * per_effective_point + JITTER)
        return cls(means, np.linalg.cholesky(SCALE_SHARE * covariance + ridge))

    def take(self, which: Array) -> Self:
        return type(self)(self.means[which], self.roots[which])

    def sample(self, count: int, rng: Rng) -> Array:
        """Return draws (m, count, k)."""
        m, k = self.means.shape
        return self.means[:, None] + _standard_t((m, count), k, rng) @ self.roots.mT

    def log_density(self, positions: Array) -> Array:
        """Return ln of the densities (m, n) at points (m or 1, n, k)."""
        k = self.means.shape[1]
        white = (positions - self.means[:, None]) @ np.linalg.inv(self.roots).mT
        squared_distance = np.einsum("mnk,mnk->mn", white, white)
        log_volume = np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        constant = lgamma((DF + k) / 2) - lgamma(DF / 2) - k / 2 * log(DF * pi)
        return constant - log_volume - (DF + k) / 2 * np.log1p(squared_distance / DF)


@dataclass(frozen=True)
class Mixture:
    shares: Array
    components: StudentT

    @property
    def k(self) -> int:
        return self.components.means.shape[1]

    @classmethod
    def equal(cls, components: StudentT) -> Self:
        count = len(components.means)
        return cls(np.full(count, 1 / count), components)

    @classmethod
    def broad(cls, k: int, width: float = UNIFORM_WIDTH) -> Self:
        """Return one round component at the centre of the cube. The wider it is, the more it favours the faces."""
        return cls.equal(StudentT(np.full((1, k), 0.5), width * np.eye(k)[None]))

    @classmethod
    def fitted(cls, positions: Array, weights: Array, most: int) -> Self:
        """Fit weighted points (n, k) by EM, with as many components, up to `most`, as the weights can support."""
        k = positions.shape[1]
        weights = weights / weights.sum()
        kept = weights > NEGLIGIBLE_WEIGHT / len(positions)
        positions = positions[kept]
        weights = weights[kept]
        ess = 1 / (weights**2).sum()
        # Each component starts with a dozen effective points per dimension, and is dropped below two.
        count = int(np.clip(ess / (12 * (k + 2)), 1, most))
        least_ess = min(2 * (k + 1), ess / 2)
        membership = _split(positions, weights, count)
        for _ in range(EM_STEPS if count > 1 else 1):
            owned = membership * weights
            supported = owned.sum(axis=1) ** 2 >= least_ess * (owned**2).sum(axis=1) + JITTER
            owned = owned[supported]
            mixture = cls(owned.sum(axis=1) / owned.sum(), StudentT.around(positions[None], owned))
            log_joint = mixture._log_joint(positions)
            membership = np.exp(log_joint - log_sum_exp(log_joint, axis=0))
        return mixture

    def widened(self, factor: float) -> Self:
        return type(self)(self.shares, StudentT(self.components.means, factor * self.components.roots))

    def blended(self, other: Self, share: float) -> Self:
        """Give this share of the mass to another mixture."""
        shares = np.concatenate([self.shares * (1 - share), other.shares * share])
        means = np.concatenate([self.components.means, other.components.means])
        roots = np.concatenate([self.components.roots, other.components.roots])
        return type(self)(shares, StudentT(means, roots))

    def sample(self, count: int, rng: Rng) -> Array:
        """Return independent draws (count, k)."""
        chosen = np.searchsorted(np.cumsum(self.shares)[:-1], rng.random(count))
        positions = _standard_t((count,), self.k, rng)
        for component, (mean, root) in enumerate(zip(self.components.means, self.components.roots)):
            own = chosen == component
            positions[own] = mean + positions[own] @ root.T
        return positions

    def log_density(self, positions: Array) -> Array:
        """Return ln of the density (...) at points (..., k)."""
        log_joint = self._log_joint(positions.reshape(-1, self.k))
        return log_sum_exp(log_joint, axis=0).reshape(positions.shape[:-1])

    def _log_joint(self, positions: Array) -> Array:
        return self.components.log_density(positions[None]) + np.log(self.shares)[:, None]


def _standard_t(shape: tuple[int, ...], k: int, rng: Rng) -> Array:
    return rng.standard_normal((*shape, k)) / np.sqrt(rng.chisquare(DF, (*shape, 1)) / DF)


def _split(positions: Array, weights: Array, count: int) -> Array:
    """Return a first membership (count, n), by halving the widest group across its longest axis again and again."""
    membership = np.ones((1, len(positions)))
    while len(membership) < count:
        groups = StudentT.around(positions[None], membership * weights + TINY)
        variances, basis = np.linalg.eigh(groups.roots @ groups.roots.mT)
        widest = np.argmax(np.sqrt(variances[:, -1]) * (membership @ weights))
        axis = basis[widest, :, -1]
        # An eigenvector's sign is arbitrary, and must not decide the order of the components.
        axis = axis * np.sign(axis[np.abs(axis).argmax()])
        beyond = (positions - groups.means[widest]) @ axis > 0
        halves = membership[widest] * [beyond, ~beyond]
        membership = np.vstack([np.delete(membership, widest, axis=0), halves])
    return membership
