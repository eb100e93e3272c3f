"""The two ways to maximise a model's likelihood: Newton steps where it is exact, and evolution where it is noisy."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.trials import Trials
from mfa_cli.inference.starts import population, shared_values, starting_points
from mfa_cli.models.faults import Inaccurate
from mfa_cli.models.model import Model
from mfa_cli.numerics.newton import Ascent
from mfa_cli.numerics.noisy import maximise_noisy
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.optimise import Extras, Maxima, best_of, maximise

NEWTON_STEPS = 10
"""A climb takes about this many steps."""
OWN_STARTS = 3
"""A model that offers starts has about this many."""
NOISY_SHORTFALL = 0.05
"""The search of a simulated likelihood ends about a third of a standard error off, and loses this per parameter."""
COARSE_RECHECKS = 16
"""So many fresh samples of the search's size measure its noise and bias."""
FINE_RECHECKS = 4
FINE_FACTOR = 10
"""The maximum is scored with FINE_RECHECKS samples of this many times that size."""


class Height(NamedTuple):
    """The log-likelihood (D,) at the estimates, and its errors, which `Fits` describes."""

    log_likelihood: Array
    noise: Array
    bias: Array
    roughness: Array


@dataclass(frozen=True)
class Search(ABC):
    model: Model
    thorough: bool

    def maximise(self, data: Trials, objective: Objective, rng: Rng, also: Array | None, tolerance: float) -> Maxima:
        """Maximise an objective on the model's cube, from starts that suit the data, and `also` from these."""
        if not self.model.k:
            return _without_parameters(objective, len(data))
        with warnings.catch_warnings(action="ignore", category=Inaccurate):
            return self._maximise(data, objective, rng, also, tolerance)

    @abstractmethod
    def _maximise(self, data: Trials, objective: Objective, rng: Rng, also: Array | None, tolerance: float) -> Maxima:
        """Do that for a model that has free parameters."""

    @abstractmethod
    def height(self, data: Trials, maxima: Maxima, rng: Rng) -> Height:
        """Return the log-likelihood of the data at the maxima."""

    @abstractmethod
    def evaluations(self) -> int:
        """Return roughly how often a quick search evaluates the likelihood of one data set."""


def search_for(model: Model, thorough: bool = False) -> Search:
    """Return the search that suits the model's likelihood. A thorough one is for observed data."""
    return _Newton(model, thorough) if model.likelihood.is_exact else _Evolution(model, thorough)


class _Newton(Search):
    def _maximise(self, data: Trials, objective: Objective, rng: Rng, also: Array | None, tolerance: float) -> Maxima:
        model = self.model
        starts = starting_points(model, data, self.thorough, rng)
        if also is not None:
            starts = np.concatenate([starts, also], axis=1)
        has_contaminants = len(model.cleaned_samples(data.take([0]))) > 1
        # A quick search that is given the maxima of nearly the same data need not look for more beside them.
        rugged = has_contaminants and (self.thorough or also is None)
        table = partial(shared_values, model, data) if model.family.tabulated else None
        return maximise(objective, starts, tolerance, rng, Extras(faces=self.thorough, rugged=rugged, table=table))

    def height(self, data: Trials, maxima: Maxima, rng: Rng) -> Height:
        if self.thorough:
            # A solver that is inaccurate at the estimates says so here.
            self.model.objective(data).values(maxima.point[:, None], np.arange(len(data)))
        exact = np.zeros(len(data))
        return Height(maxima.value + data.constant(), noise=exact, bias=exact, roughness=exact)

    def evaluations(self) -> int:
        starts = OWN_STARTS if self.model.family.has_starts else 2 + self.model.k
        return 1 + starts * NEWTON_STEPS * (self.model.k + 1)


class _Evolution(Search):
    def _maximise(self, data: Trials, objective: Objective, rng: Rng, also: Array | None, tolerance: float) -> Maxima:
        return maximise_noisy(objective, population(self.model, data, 10 + 5 * self.model.k, rng), rng)

    def height(self, data: Trials, maxima: Maxima, rng: Rng) -> Height:
        """Score the estimates with fresh draws, since the search favours the lucky ones."""
        model = self.model
        x = model.space.region.from_cube(maxima.point)

        def scores(factor: int, times: int) -> Array:
            fresh = (model.resampled(rng, factor) for _ in range(times))
            return np.array([each.log_likelihood(x[:, None], data)[:, 0] for each in fresh])

        coarse = scores(1, COARSE_RECHECKS)
        fine = scores(FINE_FACTOR, FINE_RECHECKS)
        value = fine.mean(axis=0)
        coarse_variance = coarse.var(axis=0, ddof=1)
        # The variance falls as 1/N or, in sparse tails, more slowly; the larger of the two estimates is kept.
        fine_variance = np.maximum(fine.var(axis=0, ddof=1), coarse_variance / FINE_FACTOR)
        noise = np.sqrt(fine_variance / FINE_RECHECKS)
        # The search ends beside the maximum, and its sample's own error costs n / 2N for each parameter.
        sample_shortfall = data.trials().max(axis=(1, 2)) / (2 * model.family.simulations)
        shortfall = model.informed(data.trials()).sum(axis=1) * (NOISY_SHORTFALL + sample_shortfall)
        bias = np.hypot(coarse.mean(axis=0) - value, shortfall)
        return Height(value, noise, bias, roughness=np.sqrt(coarse_variance + bias**2))

    def evaluations(self) -> int:
        # Both the population and its generations grow with k.
        return 100 + 70 * self.model.k**2


def _without_parameters(objective: Objective, count: int) -> Maxima:
    """Return the one value of each problem as its maximum, which stands even where it is -inf."""
    no_points = np.zeros((count, 1, 0))
    values = objective.values(no_points, np.arange(count))
    ends = Ascent(no_points, values, curvature=np.zeros((count, 1, 0, 0)), converged=np.ones((count, 1), bool))
    return replace(best_of(ends), converged=np.ones(count, bool))
