"""The complexity term of normalised maximum likelihood: ln of the sum, over all data sets, of their best fit."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import ceil, hypot
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.task import Result, Runner, Task, chunks, joined
from mfa_cli.core.trials import Trials
from mfa_cli.inference.cost import batch_size, fit_seconds
from mfa_cli.inference.fit import FAILED, QUICK_TOLERANCE, fit
from mfa_cli.inference.nml_sampling import sampled_weights
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import BROAD, Draws, Estimate, estimate_from, importance_sample, precise_log_mean
from mfa_cli.numerics.mixture import Mixture
from mfa_cli.numerics.optimise import maximise_by_evolution
from mfa_cli.numerics.quadrature import gauss_nodes
from mfa_cli.numerics.weights import log_sum_exp, relative
from mfa_cli.responses.categorical import counts
from mfa_cli.responses.outcomes import fractional_tables, free_rates, listed_tables

MOST_FITS = 2_000_000
MOST_FAILED = 0.01
"""Failed fits may carry this share of the sum. A failed fit is too low, so it can only bias the sum down."""
QUADRATURE_DIMENSIONS = 3
QUADRATURE_PRECISION = 1e-3
"""Quadrature converges so fast that it is taken this far, even where less is asked."""
ORDER_GROWTH = 1.5
"""Each quadrature rule has this many times the nodes of the last along each rate."""
EXACT_BUDGET = 3e6
"""Every data set is fitted if their number times (k + 1)^2 is within this, which takes seconds."""
WEIGHT_VARIANCE = 2
"""The relative variance of sampled weights is usually about this, so sampling takes this / precision^2 fits."""
PILOT_FITS = 3000
"""Adapting the proposal usually takes about this many fits."""
LEAST_UNIFORM = 1000
"""Uniform rates have uneven weights, whose error fewer draws would understate."""
LISTED_PER_TASK = 2500
SAMPLED_PER_TASK = 250
FIRST_WIDTH = 2.6
"""The first proposal's logits have this scale. It favours the bounds, where much of the sum lies."""
EVANS_POPULATION = 50
EVANS_GENERATIONS = 300

Span = tuple[int, int]
"""The numbers of the first data set of a task, and of the one after its last."""


@dataclass(frozen=True)
class Complexity:
    estimate: Estimate
    method: str


def outcomes(model: Model, design: Design) -> int | None:
    assert model.family.observes is not None
    return model.family.observes.count_outcomes(design)


def choose_method(model: Model, design: Design, scale: str, precision: float) -> str:
    if scale == "integral":
        return "quadrature" if free_rates(design) <= QUADRATURE_DIMENSIONS else "monte_carlo"
    if not model.likelihood.is_exact:
        affordable = 1 / precision**2
    else:
        affordable = max(EXACT_BUDGET / (model.k + 1) ** 2, WEIGHT_VARIANCE / precision**2)
    return "exact" if (outcomes(model, design) or np.inf) <= affordable else "sampled"


def expected_fits(model: Model, design: Design, method: str, precision: float) -> float:
    if method == "quadrature":
        dimensions = free_rates(design)
        return (1 + ORDER_GROWTH**dimensions) * _first_order(design) ** dimensions
    if method == "exact":
        return float(outcomes(model, design) or 0)
    return round(PILOT_FITS + WEIGHT_VARIANCE / precision**2, -3)


def _first_order(design: Design) -> int:
    """Return an even order that resolves the integrand, whose features are as wide as a rate's standard error."""
    return 2 * ceil(4 + 1.25 * np.max(design.trials) ** 0.5)


def _next_order(order: int) -> int:
    return 2 * ceil(order * ORDER_GROWTH / 2)


def nml(
    model: Model,
    design: Design,
    precision: float,
    runner: Runner,
    method: str = "",
    samples: int | None = None,
    evolution: bool = False,
) -> Complexity:
    """Return the complexity of a model in a design.

    `samples` and `evolution` give the recipe of Evans et al.: a set number of fits by differential evolution.
    """
    if method in ("", "exact", "sampled") and not model.k:
        return Complexity(Estimate(0.0), "exact")
    method = method or choose_method(model, design, "sum", precision)
    job = _Job(model, design, precision, runner, evolution)
    if method == "exact":
        estimate = job.exact()
    elif method == "quadrature":
        estimate = job.quadrature()
    elif method == "monte_carlo":
        estimate = job.monte_carlo(samples)
    else:
        estimate = job.sampled()
    converged = estimate.converged and job.few_failed(estimate.draws)
    return Complexity(replace(estimate, se=hypot(estimate.se, job.bias), converged=converged), method)


@dataclass
class _Job:
    """The methods of computing one complexity, and a record of the fits that they have made."""

    model: Model
    design: Design
    precision: float
    runner: Runner
    evolution: bool
    log_weights: list[Array] = field(default_factory=list)
    failed: list[Array] = field(default_factory=list)
    bias: float = 0.0
    """This is the bias of simulated likelihoods, which no number of data sets averages away."""

    def exact(self) -> Estimate:
        count = outcomes(self.model, self.design) or 0
        spans = chunks(count, self._task_size(LISTED_PER_TASK))
        log_weights = self._run(_listed, spans, self.evolution)["log_weight"]
        return Estimate(float(log_sum_exp(log_weights)), draws=count)

    def quadrature(self) -> Estimate:
        """Apply Gauss-Legendre rules of rising order. The error is the last change, with the fits' own error."""
        dimensions = free_rates(self.design)
        order = _first_order(self.design)
        value = self._gauss_legendre(order)
        order = _next_order(order)
        while True:
            coarser = value
            value = self._gauss_legendre(order)
            change = abs(value - coarser)
            order = _next_order(order)
            improvable = change > min(self.precision, QUADRATURE_PRECISION) and order**dimensions < MOST_FITS
            if not improvable:
                se = hypot(change, QUICK_TOLERANCE)
                return Estimate(value, se, draws=self._fits_made(), converged=change <= self.precision)

    def monte_carlo(self, samples: int | None) -> Estimate:
        """Average over uniform rates: a set number of them, or as many as the precision needs."""

        def weigh(count: int) -> Array:
            return self._run(_uniform, self._fresh_spans(count), self.evolution)["log_weight"]

        if not samples:
            return precise_log_mean(weigh, self.precision, LEAST_UNIFORM, MOST_FITS, batch=MOST_FITS)
        spans = chunks(samples, self._task_size(SAMPLED_PER_TASK))
        log_weights = self._run(_uniform, spans, self.evolution)["log_weight"]
        return replace(estimate_from(log_weights, np.inf), converged=True)

    def sampled(self) -> Estimate:
        """Sample data sets, adapting the distribution of their generating parameters to even out the weights."""

        def draw(proposal: Mixture, count: int) -> Draws:
            result = self._run(sampled_weights, self._fresh_spans(count), proposal)
            return Draws(result["positions"], result["log_weight"])

        guess = Mixture.broad(self.model.k, FIRST_WIDTH)
        # The runner splits a round into tasks, so the sampler need not split it.
        return importance_sample(draw, guess, BROAD, self.precision, MOST_FITS, batch=MOST_FITS).estimate

    def few_failed(self, count: int) -> bool:
        """Say whether failed fits carry little of the sum over the last `count` fits, which leaves out the pilots."""
        weights = relative(np.concatenate(self.log_weights)[-count:])
        failed = np.concatenate(self.failed)[-count:]
        return bool(weights[failed].sum() < MOST_FAILED * weights.sum())

    def _gauss_legendre(self, order: int) -> float:
        spans = chunks(order ** free_rates(self.design), self._task_size(LISTED_PER_TASK))
        return float(log_sum_exp(self._run(_nodes, spans, order, self.evolution, stage=order)["log_weight"]))

    def _task_size(self, most: int) -> int:
        return batch_size(self.design.size, fit_seconds(self.model, self.design), most)

    def _fits_made(self) -> int:
        return sum(map(len, self.log_weights))

    def _fresh_spans(self, count: int) -> list[Span]:
        """Number `count` more data sets, so that they get seeds of their own. Whole tasks suit a later run too."""
        size = self._task_size(SAMPLED_PER_TASK)
        first = self._fits_made()
        return [(start, start + size) for start in range(first, first + count, size)]

    def _run(
        self, function: Callable[..., Result], spans: Iterable[Span], *args: Any, stage: int | None = None
    ) -> Result:
        """Fit the data sets of each span as a task, and record how the fits went."""
        case = (self.model, self.design)
        tasks = [Task(function, (*case, span, *args), ("nml", *case, stage, span)) for span in spans]
        results = list(self.runner.map(tasks, f"NML of {self.model.name}"))
        for result in results:
            self.log_weights.append(result["log_weight"])
            self.failed.append(result["failed"])
            self.bias = max(self.bias, abs(float(np.nan_to_num(result["bias"]).mean())))
        return joined(results)


def _best_fits(model: Model, data: Trials, log_weight: Array | float, evolution: bool, rng: Rng) -> Result:
    """Return each data set's highest log-likelihood, plus the log of the weight that the method gives it."""
    if evolution:
        population = rng.random((len(data), EVANS_POPULATION, model.k))
        maxima = maximise_by_evolution(model.objective(data), population, EVANS_GENERATIONS, rng)
        log_likelihood = maxima.value + data.constant()
        return {"log_weight": log_likelihood + log_weight, "failed": ~maxima.converged, "bias": np.zeros(len(data))}
    fits = fit(model, data, rng)
    return {"log_weight": fits.log_likelihood + log_weight, "failed": fits.status == FAILED, "bias": fits.bias}


def _listed(model: Model, design: Design, span: Span, evolution: bool, rng: Rng) -> Result:
    tables = listed_tables(design, np.arange(*span))
    return _best_fits(model, counts(design, tables), 0.0, evolution, rng)


def _nodes(model: Model, design: Design, span: Span, order: int, evolution: bool, rng: Rng) -> Result:
    # In the angle whose squared sine is the rate, the integrand is smooth at 0 and 1 and of even width between.
    angles, weights = gauss_nodes(np.linspace(0, np.pi / 2, 3), order // 2)
    index = np.stack(np.unravel_index(np.arange(*span), (order,) * free_rates(design)), axis=1)
    tables, log_volume = fractional_tables(design, np.sin(angles[index]) ** 2)
    log_rule = np.log(weights * np.sin(2 * angles))[index].sum(axis=1)
    return _best_fits(model, counts(design, tables), log_volume + log_rule, evolution, rng)


def _uniform(model: Model, design: Design, span: Span, evolution: bool, rng: Rng) -> Result:
    rates = rng.random((span[1] - span[0], free_rates(design)))
    tables, log_volume = fractional_tables(design, rates)
    return _best_fits(model, counts(design, tables), log_volume, evolution, rng)
