"""Whether one model can do all that another does."""

from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.inference.fit import fit
from mfa_cli.models.model import Model
from mfa_cli.numerics.evolution import evolve
from mfa_cli.numerics.objective import IMPOSSIBLE, Objective

PROBES = 24
SLACK = 1e-5
"""Log-likelihood per trial that the larger model may fall short by."""


@dataclass(frozen=True)
class Nesting:
    holds: bool
    on_boundary: bool
    """The smaller model lies on a bound of the larger, so a chi-square test of the two is conservative."""
    worst: str
    """The smaller model's parameters that the larger one matches least."""


def verify(small: Model, large: Model, design: Design | None = None) -> Nesting:
    """At points all over the smaller model's range, fit the larger one to the data that the smaller expects."""
    x = small.space.region.from_cube(small.probes(4 if large.noisy else PROBES))
    if small.can_fit and large.can_fit:
        data = small.expected(x, design or (small.design if small.design.trials else small.design.scaled(100)))
        fits = fit(large, data, np.random.default_rng(0), thorough=True)
        shortfall = small.log_likelihood(x[:, None], data)[:, 0] - fits.log_likelihood
        excess = shortfall - (SLACK * data.n + 4 * fits.roughness + 2 * small.noisy)
        near = (large.objective(data).held(fits.maxima.point, 5e-4) & fits.touched).any(axis=1)
    else:
        excess, near = _unmatched_dvs(small, large, x), np.False_
    at = ", ".join(f"{name} = {value:.4g}" for name, value in zip(small.space.names, x[excess.argmax()]))
    return Nesting(bool((excess <= 0).all()), bool(near.mean() > 0.5), at)


def _unmatched_dvs(small: Model, large: Model, x: Array) -> Array:
    """Without a likelihood: how far beyond a tolerance the larger model's nearest DVs stay from the smaller one's."""

    def dvs(model: Model, x: Array) -> Array:
        found = model.dvs(list(np.moveaxis(x, -1, 0)))
        return np.stack([np.broadcast_to(found.get(key, np.nan), x.shape[:-1]) for key in keys], axis=-1)

    keys, rng = list(small.dvs(list(x.T))), np.random.default_rng(0)
    x = x[: len(x) if large.family.closed_form else 3]
    wanted, allowed = (dvs(small, x), 0.05 if large.family.simulates_dvs or small.family.simulates_dvs else 0.005)

    def terms(points: Array, which: Array) -> Array:
        gaps = (dvs(large, large.space.region.from_cube(points)) - wanted[which, None]) / (
            np.abs(wanted[which, None]) + 0.05
        )
        return np.fmax(-((gaps / allowed) ** 2), IMPOSSIBLE)

    objective, which = Objective(terms, np.isfinite(wanted).astype(float)), np.arange(len(x))
    population = rng.random((len(x), 20 + 6 * large.k, large.k))
    values = evolve(objective, population, which, 300, 0.01, rng)[1] if large.k else objective.values(population, which)
    return -values[:, 0] - len(keys)
