"""The complexity term of normalised maximum likelihood: ln of the sum, over all data sets, of their best fit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from math import ceil, hypot, log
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
from mfa_cli.numerics.importance import Estimate, Weights, tempered
from mfa_cli.numerics.mixture import Mixture, log_sum_exp
from mfa_cli.numerics.optimise import maximise_by_evolution
from mfa_cli.numerics.quadrature import gauss_nodes
from mfa_cli.responses.categorical import counts
from mfa_cli.responses.outcomes import fractional_tables, free_rates, listed_tables

MOST_FITS = 2_000_000
MOST_FAILED = 0.01
"""The share of the sum that failed fits may carry. A failed fit is too low, so it can only bias the sum down."""
QUADRATURE_DIMENSIONS = 3
PILOT = 1000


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
    affordable = 1 / precision**2 if model.noisy else max(3e6 / (model.k + 1) ** 2, 2 / precision**2)
    return "exact" if (outcomes(model, design) or np.inf) <= affordable else "sampled"


def expected_fits(model: Model, design: Design, method: str, precision: float) -> float:
    if method == "quadrature":
        return (1 + 1.5 ** free_rates(design)) * _first_order(design) ** free_rates(design)
    return float(outcomes(model, design) or 0) if method == "exact" else round(3 * PILOT + 2 / precision**2, -3)


def _first_order(design: Design) -> int:
    """The integrand's features are about as wide as a rate's standard error."""
    return 2 * ceil(4 + 1.25 * np.max(design.trials) ** 0.5)


def nml(
    model: Model,
    design: Design,
    precision: float,
    runner: Runner,
    method: str = "",
    samples: int | None = None,
    evolution: bool = False,
) -> Complexity:
    """`samples` and `evolution` give the recipe of Evans et al.: a set number of fits by differential evolution."""
    if method in ("", "exact", "sampled") and not model.k:
        return Complexity(Estimate(0.0), "exact")
    method = method or choose_method(model, design, "sum", precision)
    job = _Job(model, design, precision, runner, evolution)
    estimate = job.monte_carlo(samples) if method == "monte_carlo" else getattr(job, method)()
    sound = job.failed - job.all <= log(MOST_FAILED)
    se = float(np.hypot(estimate.se, job.bias))
    return Complexity(replace(estimate, se=se, converged=estimate.converged and sound), method)


@dataclass
class _Job:
    model: Model
    design: Design
    precision: float
    runner: Runner
    evolution: bool
    all: float = -np.inf
    failed: float = -np.inf
    bias: float = 0.0
    """Of simulated likelihoods, which no number of data sets averages away."""

    def _run(self, function: Any, parts: Iterable[Any], *args: Any, stage: Any = None) -> Iterable[Result]:
        model, design = self.model, self.design
        tasks = [Task(function, (model, design, part, *args), ("nml", model, design, stage, part)) for part in parts]
        for result in self.runner.map(tasks, f"NML of {model.name}"):
            weights = result["log_weight"]
            total, failed = log_sum_exp(weights), log_sum_exp(np.where(result["failed"], weights, -np.inf))
            self.all, self.failed = np.logaddexp([self.all, self.failed], [total, failed])
            self.bias = max(self.bias, abs(float(np.nan_to_num(result["bias"]).mean())))
            yield result

    def _batch(self, most: int) -> int:
        return batch_size(self.design.size, fit_seconds(self.model, self.design), most)

    def exact(self) -> Estimate:
        weights, size = Weights(), outcomes(self.model, self.design) or 0
        for result in self._run(_listed, chunks(size, self._batch(2500)), self.evolution):
            weights.add(result["log_weight"])
        return Estimate(weights.total, draws=size)

    def quadrature(self) -> Estimate:
        """Gauss-Legendre rules of rising order. The error is the change between the last two, and the fits' own."""
        values: list[float] = []
        dimensions, fits = free_rates(self.design), 0
        order = _first_order(self.design)
        while len(values) < 2 or (
            abs(values[-1] - values[-2]) > min(self.precision, 1e-3) and order**dimensions < MOST_FITS
        ):
            spans = chunks(order**dimensions, self._batch(2500))
            weights = joined(self._run(_nodes, spans, order, self.evolution, stage=order))["log_weight"]
            values.append(float(log_sum_exp(weights)))
            order, fits = 2 * ceil(order * 0.75), fits + len(weights)
        change = abs(values[-1] - values[-2])
        return Estimate(values[-1], hypot(change, QUICK_TOLERANCE), draws=fits, converged=change <= self.precision)

    def monte_carlo(self, samples: int | None) -> Estimate:
        if not samples:
            return self._until_precise(_uniform, self.evolution)
        weights = joined(self._run(_uniform, chunks(samples, self._batch(250)), self.evolution))["log_weight"]
        return replace(Weights().add(weights).estimate(np.inf), converged=True)

    def sampled(self) -> Estimate:
        """Pilot rounds move the distribution of generating parameters toward the one that evens out the weights."""
        broad = proposal = Mixture.broad(self.model.k, 2.6)
        for stage in count():
            pilot = joined(self._run(sampled_weights, chunks(PILOT, self._batch(250)), proposal, stage=stage))
            weights = Weights().add(pilot["log_weight"])
            if weights.ess:
                fitted = Mixture.fitted(pilot["logits"], tempered(pilot["log_weight"], 15 * (self.model.k + 2)), 4)
                proposal = fitted.blended(broad, 0.1)
            if stage == 5 or weights.ess > 0.45 * PILOT or (stage and (weights.se / self.precision) ** 2 < 6):
                break
        return self._until_precise(sampled_weights, proposal)

    def _until_precise(self, function: Any, *args: Any) -> Estimate:
        weights, wanted, size = Weights(), PILOT, self._batch(250)
        self.all = self.failed = -np.inf
        while wanted and weights.count < MOST_FITS:
            spans = [(at, at + size) for at in range(weights.count, weights.count + wanted, size)]
            for result in self._run(function, spans, *args):
                weights.add(result["log_weight"])
            wanted = weights.missing(self.precision) if weights.ess else 0
        return weights.estimate(self.precision)


def _best_fits(model: Model, data: Trials, log_weight: Array | float, evolution: bool, rng: Rng) -> Result:
    if evolution:
        maxima = maximise_by_evolution(model.objective(data), rng.random((len(data), 50, model.k)), 300, rng)
        value, failed, bias = maxima.value + data.constant(), ~maxima.converged, np.zeros(len(data))
    else:
        fits = fit(model, data, rng)
        value, failed, bias = fits.log_likelihood, fits.status == FAILED, fits.bias
    return {"log_weight": value + log_weight, "failed": failed, "bias": bias}


def _listed(model: Model, design: Design, span: tuple[int, int], evolution: bool, rng: Rng) -> Result:
    return _best_fits(model, counts(design, listed_tables(design, np.arange(*span))), 0.0, evolution, rng)


def _nodes(model: Model, design: Design, span: tuple[int, int], order: int, evolution: bool, rng: Rng) -> Result:
    # In the angle whose squared sine is the rate, the integrand is smooth at 0 and 1 and of even width between.
    angles, weights = gauss_nodes(np.linspace(0, np.pi / 2, 3), order // 2)
    index = np.stack(np.unravel_index(np.arange(*span), (order,) * free_rates(design)), axis=1)
    tables, log_volume = fractional_tables(design, np.sin(angles[index]) ** 2)
    return _best_fits(
        model,
        counts(design, tables),
        log_volume + np.log(weights * np.sin(2 * angles))[index].sum(axis=1),
        evolution,
        rng,
    )


def _uniform(model: Model, design: Design, span: tuple[int, int], evolution: bool, rng: Rng) -> Result:
    tables, log_volume = fractional_tables(design, rng.random((span[1] - span[0], free_rates(design))))
    return _best_fits(model, counts(design, tables), log_volume, evolution, rng)
