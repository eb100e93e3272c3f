"""Integrals over the unit cube by adaptive importance sampling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.mixture import Mixture, log_sum_exp, to_cube

LEAST_ESS = 100
LARGEST_SHARE = 0.05
"""Of the sum, for one weight. An estimate that a few weights carry has an unreliable standard error."""
BATCH = 20_000
COMPONENTS = 6


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float = 0.0
    ess: float = np.nan
    draws: int = 0
    converged: bool = True


@dataclass
class Weights:
    """Running sums of importance weights, on the log scale."""

    count: int = 0
    total: float = -np.inf
    squares: float = -np.inf
    largest: float = -np.inf

    def add(self, log_weights: Array) -> "Weights":
        self.count += len(log_weights)
        self.total = float(np.logaddexp(self.total, log_sum_exp(log_weights)))
        self.squares = float(np.logaddexp(self.squares, log_sum_exp(2 * log_weights)))
        self.largest = max(self.largest, float(log_weights.max()))
        return self

    @property
    def ess(self) -> float:
        """Kish's effective sample size."""
        return float(np.exp(2 * self.total - self.squares)) if self.total > -np.inf else 0.0

    @property
    def se(self) -> float:
        """Of the log of the mean weight."""
        return max(1 / self.ess - 1 / self.count, 0) ** 0.5 if self.ess else np.inf

    @property
    def sound(self) -> bool:
        return self.ess >= LEAST_ESS and self.largest - self.total <= np.log(LARGEST_SHARE)

    def missing(self, precision: float) -> int:
        """How many more draws `precision` looks to need."""
        if self.sound and self.se <= precision:
            return 0
        return int(self.count * np.clip((self.se / precision) ** 2 * 1.1 - 1, 0.15 if self.sound else 1, 7)) + 1

    def estimate(self, precision: float) -> Estimate:
        value = self.total - np.log(self.count)
        return Estimate(float(value), self.se, self.ess, self.count, not self.missing(precision))


def tempered(log_weights: Array, ess: float) -> Array:
    """The weights, raised to the highest power up to 1 that leaves about this effective sample size."""
    possible = np.isfinite(log_weights)
    centred, power = log_weights[possible] - log_weights.max(), 1.0
    while (w := np.exp(power * centred)).sum() ** 2 < min(ess, possible.sum() / 2) * (w @ w):
        power *= 0.7
    weights = np.zeros(len(log_weights))
    weights[possible] = w
    return weights


def log_integral(
    log_function: Callable[[Array], Array], guess: Mixture, precision: float, most: int, rng: Rng
) -> Estimate:
    """ln of the integral of exp(log_function), which maps points (n, k) to (n,), in at most `most` draws.

    Pilot rounds refit the proposal and are thrown away, so the estimate rests on independent draws. Part of
    the proposal stays with the `guess`, so that no peak which it names can be lost.
    """

    def weigh(proposal: Mixture, count: int) -> tuple[Array, Array]:
        z = proposal.sample(count, rng)
        points, log_volume = to_cube(z)
        return z, log_function(points) + log_volume - proposal.log_density(z)

    k, parts = guess.parts.means.shape[1], len(guess.shares)
    proposal, size, before = guess, 300 + 100 * k + 30 * parts, 0.0
    for _ in range(30):
        z, log_weights = weigh(proposal, size)
        pilot = Weights().add(log_weights)
        efficiency, needed = pilot.ess / size, (pilot.se / precision) ** 2 * size
        # Adapting stops once it would cost more draws than it can save.
        if pilot.sound and (efficiency > 0.6 or needed < (12 if efficiency < 1.1 * before else 3) * size):
            break
        if pilot.ess:
            fitted = Mixture.fitted(z, tempered(log_weights, 10 * (k + 2)), COMPONENTS)
            proposal = fitted.blended(guess, 0.1 if parts <= COMPONENTS else 0.5)
        if efficiency < 1.3 * before or not pilot.ess:
            if size >= BATCH:
                break
            size = min(2 * size, BATCH)
        before = efficiency
    weights, wanted = Weights(), int(np.clip(needed, 500, BATCH))
    while wanted and weights.count < most:
        weights.add(weigh(proposal, min(wanted, BATCH))[1])
        wanted = weights.missing(precision) if weights.ess else 0
    return weights.estimate(precision)
