"""NML by importance sampling of data sets.

Parameters are drawn from a proposal and a data set x from them. Its weight is p(x | its fit) / q(x), where
q(x) is the chance of x under that scheme. q(x) is itself estimated by importance sampling around the fit;
with the generating parameters as one of the draws, the reciprocal of that estimate is unbiased, and so is the sum.
"""

from math import log

import numpy as np
from scipy.special import expit

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.task import Result
from mfa_cli.inference.fit import FAILED, fit
from mfa_cli.models.model import Model
from mfa_cli.numerics.mixture import Mixture, StudentT, clouds, log_sum_exp, to_logits
from mfa_cli.numerics.newton import ascend
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.optimise import Maxima

ADAPTATIONS = 5
GOOD = 0.3
"""The effective share of draws at which the sampler around a fit needs no more adapting."""


def sampled_weights(model: Model, design: Design, span: tuple[int, int], proposal: Mixture, rng: Rng) -> Result:
    logits = proposal.sample(span[1] - span[0], rng)
    result = {"logits": logits, "log_weight": np.full(len(logits), -np.inf)}
    result |= {"failed": np.zeros(len(logits), bool), "bias": np.zeros(len(logits))}
    x = model.space.region.from_cube(points := _points(logits))
    if not (kept := model.viable(x, design)).any():
        return result
    data = model.simulate(x[kept], design, rng)
    fits, objective = fit(model, data, rng), model.objective(data)
    marginal, best = _marginals(objective, fits.maxima, proposal, logits[kept], rng), fits.maxima.value
    if not model.noisy:
        # The generating parameters may raise the maximum. They must not choose the peak that q is sampled around.
        best = np.maximum(best, ascend(objective, points[kept, None], np.arange(len(data)), 1e-4).value[:, 0])
    # A simulated likelihood is biased alike in the maximum and in the marginal, so both use the search's own.
    with np.errstate(invalid="ignore"):
        result["log_weight"][kept] = np.where(np.isfinite(marginal), best - marginal, -np.inf)
    result["failed"][kept], result["bias"][kept] = fits.status == FAILED, fits.bias
    return result


def _points(logits: Array) -> Array:
    return expit(logits.clip(-27, 27))


def _marginals(objective: Objective, maxima: Maxima, proposal: Mixture, generating: Array, rng: Rng) -> Array:
    """ln q(x), less the data's constant. The samplers adapt to the data alone, never to the generating parameters."""
    count, k = generating.shape
    size = 24 + 3 * k * k

    def weigh(which: Array, draws: Array) -> Array:
        own = StudentT(around.means[which], around.roots[which])
        return objective.values(_points(draws), which) + proposal.log_density(draws) - own.log_density(draws)

    around = StudentT.around(to_logits(clouds(maxima.point, maxima.curvature, 30 + 10 * k, rng), rng))
    around.roots[:] *= 1.2
    poor = np.arange(count)
    for _ in range(ADAPTATIONS):
        before = StudentT(around.means[poor], around.roots[poor])
        weights = weigh(poor, draws := before.sample(size, rng))
        weights = np.exp(np.maximum(weights - np.maximum(weights.max(axis=1, keepdims=True), -1e300), -600))
        ess = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
        # The weighted draws count for their effective number, and the sampler that drew them for k more.
        weights = weights * (ess / weights.sum(axis=1))[:, None] + k / size
        after, moved = StudentT.around(draws, weights), ess < GOOD * size
        around.means[poor[moved]], around.roots[poor[moved]] = after.means[moved], after.roots[moved]
        if not (poor := poor[moved]).size:
            break
    draws = around.sample(size, rng)
    draws[:, 0] = generating
    return log_sum_exp(weigh(np.arange(count), draws)) - log(size)
