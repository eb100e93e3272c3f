"""The weight of a simulated data set in NML's sum.

Parameters are drawn from a proposal and a data set x from them. Its weight is p(x | its fit) / q(x), where
q(x) is the chance of x under that scheme. q(x) is itself estimated by importance sampling around the fit;
with the generating parameters as one of the draws, the reciprocal of that estimate is unbiased, and so is the sum.
"""

from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.task import Result
from mfa_cli.inference.fit import FAILED, QUICK_TOLERANCE, fit
from mfa_cli.models.model import Model
from mfa_cli.numerics.charts import STRAIGHT, off_faces
from mfa_cli.numerics.importance import BROAD
from mfa_cli.numerics.mixture import Mixture, StudentT, clouds
from mfa_cli.numerics.newton import ascend
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.optimise import Maxima
from mfa_cli.numerics.weights import effective_size, log_mean, tempered

WIDENING = 1.2
"""The first sampler around a fit is this much wider than the peak, since one that is too narrow costs more."""
ADAPTATIONS = 5
GROWTH = 1.3
"""Each round of adaptation takes this many times the draws of the last."""
POINTS_PER_AXIS = 3
"""A sampler is fitted to at least so many effective draws for each parameter."""
GOOD_EFFICIENCY = 0.3
"""The sampler around a fit needs no more adapting once this share of its draws is effective."""


def sampled_weights(model: Model, design: Design, span: tuple[int, int], proposal: Mixture, rng: Rng) -> Result:
    """Draw a span of data sets, and return their log weights with the positions of the parameters that made them."""
    count = span[1] - span[0]
    positions = proposal.sample(count, rng)
    result = {
        "positions": positions,
        "log_weight": np.full(count, -np.inf),
        "failed": np.zeros(count, bool),
        "bias": np.zeros(count),
    }
    points = BROAD.chart.points(positions)
    x = model.space.region.from_cube(points)
    viable = model.viable(x, design)
    if not viable.any():
        return result

    data = model.simulate(x[viable], design, rng)
    fits = fit(model, data, rng)
    objective = model.objective(data)
    log_marginals = _Marginals(objective, proposal, rng).estimate(fits.maxima, points[viable])
    best = fits.maxima.value
    if model.likelihood.is_exact:
        # The generating parameters may raise the maximum. They must not choose the peak that q is sampled around.
        from_truth = ascend(objective, points[viable, None], np.arange(len(data)), QUICK_TOLERANCE)
        best = np.maximum(best, from_truth.value[:, 0])
    # A simulated likelihood is biased alike in the maximum and in the marginal, so both use the search's own.
    with np.errstate(invalid="ignore"):
        result["log_weight"][viable] = np.where(np.isfinite(log_marginals), best - log_marginals, -np.inf)
    result["failed"][viable] = fits.status == FAILED
    result["bias"][viable] = fits.bias
    return result


@dataclass(frozen=True)
class _Marginals:
    """The chances q(x) of many data sets at once.

    Their errors average out over the sum, so each gets one Student-t and a few dozen draws. A run of
    `importance_sample` for each would cost many times its fit.
    """

    objective: Objective
    proposal: Mixture
    """This is the distribution of the generating parameters."""
    rng: Rng

    @property
    def size(self) -> int:
        """The number of draws for each data set, which grows as the entries of a covariance matrix do."""
        return 24 + 3 * self.proposal.k**2

    def estimate(self, maxima: Maxima, generating: Array) -> Array:
        """Return ln q(x), less the data's constant, given the points (D, k) that generated the data."""
        samplers = self._adapted(maxima)
        positions = samplers.sample(self.size, self.rng)
        positions[:, 0] = STRAIGHT.positions(generating)
        return log_mean(self._log_weights(samplers, positions, np.arange(len(positions))))

    def _adapted(self, maxima: Maxima) -> StudentT:
        """Return a sampler for each data set. It must follow the data alone, and never the generating parameters."""
        k = self.proposal.k
        cloud = clouds(maxima.point, maxima.curvature, 30 + 10 * k, self.rng)
        samplers = StudentT.around(STRAIGHT.positions(off_faces(cloud, self.rng)))
        samplers.roots[:] *= WIDENING
        poor = np.arange(len(cloud))
        for attempt in range(ADAPTATIONS):
            current = samplers.take(poor)
            positions = current.sample(int(self.size * GROWTH**attempt), self.rng)
            log_weights = self._log_weights(current, positions, poor)
            effective = effective_size(log_weights)
            improvable = (effective > 0) & (effective < GOOD_EFFICIENCY * self.size)
            poor = poor[improvable]
            if not poor.size:
                break
            refitted = StudentT.around(
                positions[improvable], tempered(log_weights[improvable], ess=POINTS_PER_AXIS * k)
            )
            samplers.means[poor] = refitted.means
            samplers.roots[poor] = refitted.roots
        return samplers

    def _log_weights(self, samplers: StudentT, positions: Array, which: Array) -> Array:
        points = STRAIGHT.points(positions)
        logits = BROAD.chart.positions(points)
        log_prior = self.proposal.log_density(logits) - BROAD.chart.log_volume(logits)
        log_sampled = samplers.log_density(positions) - STRAIGHT.log_volume(positions)
        return self.objective.values(points, which) + log_prior - log_sampled
