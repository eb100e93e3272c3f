"""The Fisher information approximation to the complexity of NML (Rissanen 1996)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, exp, hypot, log, pi

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.inference.information import information, informed_in
from mfa_cli.inference.matching import match
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import BROAD, Draws, Estimate, log_integral
from mfa_cli.numerics.mixture import Mixture
from mfa_cli.numerics.newton import ascend
from mfa_cli.numerics.sequential import standard_error, until_precise
from mfa_cli.numerics.weights import effective_size

MOST_DRAWS = 5_000_000
FIRST_WIDTH = 2.2
"""The first proposal's logits have this scale. It favours the bounds, where the information is often infinite."""
INSIDE = 1e-12
"""Points stay this far inside the cube, where the information is finite."""
LEAST_COUNTED = 32
"""Mirror images are counted at this many points or more."""
LEAST_COSTLY_COUNTED = 6
"""This many will do for a model without a closed form, as will this many searches for each image."""
MOST_COUNTED = 4000
SAME = 1e-9
"""Two distributions are the same if their divergence per trial is below this."""
ELSEWHERE = 0.02
"""A mirror image differs in some parameter by more than this share of its range."""
MOST_IMAGES = 200
LARGEST_EXPONENT = 40
"""A flip beyond exp of this many times the trials is as good as never, and must not overflow."""


def fia(model: Model, design: Design, precision: float, rng: Rng) -> Estimate:
    """Return (k/2) ln(N / 2 pi) + ln of the integral of sqrt(det I), in which each distribution counts once."""
    used = informed_in(model, design)
    if not len(used):
        return Estimate(0.0)
    volume = _Volume(model, design, used, rng)
    guess = Mixture.broad(len(used), FIRST_WIDTH)
    integral = log_integral(volume.log_density, guess, BROAD, precision, MOST_DRAWS, rng)
    whole = integral.estimate
    if not whole.ess:
        return whole
    share = volume.log_distinct_share(integral.draws, precision / 2)
    return replace(whole, value=whole.value + share.value, se=hypot(whole.se, share.se))


class _Volume:
    """The volume of a model's distributions, over the parameters `used` that the design touches."""

    def __init__(self, model: Model, design: Design, used: Array, rng: Rng) -> None:
        self.model = model
        self.design = design
        self.used = used
        self.rng = rng
        # Set first, the informed parameters range over all that the constraints allow them, whatever the rest are.
        order = [*used, *np.setdiff1d(range(model.k), used)]
        self.region = model.space.region_of(model.space.conditions, order=order)
        self.rest = self.region.to_cube(model.space.region.from_cube(model.probes(1)))

    def _points(self, coordinates: Array) -> Array:
        points = self.rest.repeat(len(coordinates), axis=0)
        points[:, self.used] = coordinates.clip(INSIDE, 1 - INSIDE)
        return points

    def log_density(self, coordinates: Array) -> Array:
        matrices = information(self.model, self.design, self.region, self._points(coordinates), self.rng)
        # Where a solver fails, the likelihood is 0 and no fit can go, so that place adds nothing to the volume.
        matrices[np.isnan(matrices).any(axis=(1, 2))] = 0
        sign, log_det = np.linalg.slogdet(matrices[:, self.used][:, :, self.used])
        return np.where(sign > 0, (log_det - len(self.used) * log(2 * pi)) / 2, -np.inf)

    def log_distinct_share(self, draws: Draws, precision: float) -> Estimate:
        """Return ln of the mean of 1/m over the volume, where m parameter vectors give the same distribution.

        In a mixture, for one, the components can swap their labels.
        """

        def shares(count: int) -> Array:
            points = self._points(BROAD.chart.points(draws.resampled(count, self.rng)))
            return 1 / self._mirror_counts(self.region.from_cube(points))

        def error(found: Array) -> float:
            return float(standard_error(found) / found.mean())

        least = LEAST_COUNTED if self.model.family.closed_form else LEAST_COSTLY_COUNTED
        found = until_precise(shares, error, precision, least=least, most=MOST_COUNTED, batch=least)
        # The draws are only a sample of the volume, which adds an error that no resampling removes.
        se = error(found) * (1 + len(found) / effective_size(draws.log_weights)) ** 0.5
        return Estimate(log(found.mean()), float(se))

    def _mirror_counts(self, x: Array) -> Array:
        """Count the distinct parameter vectors that predict what each row of x does, itself included."""
        model = self.model
        problems = match(model, x, model, self.design)
        least_gap = ELSEWHERE * (model.space.high - model.space.low)[self.used]
        searches_per_image = 8 + 2 * model.k if model.family.closed_form else LEAST_COSTLY_COUNTED
        images = [[row[self.used]] for row in x]
        counts = np.ones(len(x), int)
        unfinished = np.arange(len(x))
        while unfinished.size:
            which = unfinished.repeat(searches_per_image * counts[unfinished])
            starts = model.space.region.spread(self.rng.random((len(which), 1, model.k)))
            ends = ascend(problems.objective, starts, which, tolerance=SAME / 100)
            same = problems.perfect[which] - ends.value[:, 0] < SAME * problems.data.n[which]
            matches = model.space.region.from_cube(ends.point[same, 0])[:, self.used]
            for problem, image in zip(which[same], matches):
                is_new = (np.abs(images[problem] - image) > least_gap).any(axis=1).all()
                if is_new:
                    images[problem].append(image)
            before = counts
            counts = np.array([len(found) for found in images])
            unfinished = np.flatnonzero((before < counts) & (counts < MOST_IMAGES))
        return counts


@dataclass(frozen=True)
class Stability:
    """The trials above which FIA orders models by their number of parameters (Heck et al. 2014)."""

    trials: int = 0
    """This is 0 where all models have as many parameters."""
    se: float = 0.0


def stable_from(k: Sequence[int] | Array, complexities: Sequence[Estimate], trials: float) -> Stability:
    """Find the last flip in the order of models whose complexities at this many trials are given."""
    flips = [Stability()]
    for fewer, simple in zip(k, complexities):
        for more, rich in zip(k, complexities):
            if fewer < more and np.isfinite(simple.value - rich.value):
                rate = 2 / (more - fewer)
                flip = trials * exp(min(rate * (simple.value - rich.value), LARGEST_EXPONENT))
                flips.append(Stability(ceil(flip), flip * rate * hypot(simple.se, rich.se)))
    return max(flips, key=lambda flip: flip.trials)
