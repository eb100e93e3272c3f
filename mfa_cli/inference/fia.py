"""The Fisher information approximation to the complexity of NML (Rissanen 1996)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, exp, hypot, log, pi

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.inference.information import information, touched_in
from mfa_cli.inference.matching import match
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate, log_integral
from mfa_cli.numerics.mixture import Mixture, to_cube
from mfa_cli.numerics.newton import ascend

MOST_DRAWS = 5_000_000
BROAD = 2.2
CANDIDATES = 20
"""Each point whose mirror images are counted is chosen among this many."""
MOST_COUNTED = 4000
SAME = 1e-9
"""Two distributions are the same if their divergence per trial is below this."""
ELSEWHERE = 0.02
"""A mirror image differs in some parameter by more than this share of its range."""
MOST_IMAGES = 200


def fia(model: Model, design: Design, precision: float, rng: Rng) -> Estimate:
    """Return (k/2) ln(N / 2 pi) + ln of the integral of sqrt(det I), in which each distribution counts once."""
    used = touched_in(model, design)
    if not len(used):
        return Estimate(0.0)
    volume = _Volume(model, design, used, rng)
    whole = log_integral(volume.log_density, Mixture.broad(len(used), BROAD), precision, MOST_DRAWS, rng)
    share = volume.log_distinct_share(precision)
    return replace(whole, value=whole.value + share.value, se=hypot(whole.se, share.se))


class _Volume:
    """The volume of a model's distributions, over the parameters `used` that the design touches."""

    def __init__(self, model: Model, design: Design, used: Array, rng: Rng) -> None:
        self.model = model
        self.design = design
        self.used = used
        self.rng = rng
        # Set first, the touched parameters range over all that the constraints allow them, whatever the rest are.
        order = [*used, *np.setdiff1d(range(model.k), used)]
        self.region = model.space.region_of(model.space.conditions, order=order)
        self.rest = self.region.to_cube(model.space.region.from_cube(model.probes(1)))

    def _points(self, coordinates: Array) -> Array:
        points = self.rest.repeat(len(coordinates), axis=0)
        points[:, self.used] = coordinates.clip(1e-12, 1 - 1e-12)
        return points

    def log_density(self, coordinates: Array) -> Array:
        matrices = information(self.model, self.design, self.region, self._points(coordinates), self.rng)
        sign, log_det = np.linalg.slogdet(matrices[:, self.used][:, :, self.used])
        return np.where(sign > 0, (log_det - len(self.used) * log(2 * pi)) / 2, -np.inf)

    def log_distinct_share(self, precision: float) -> Estimate:
        """Return ln of the mean of 1/m over the volume, where m parameter vectors give the same distribution.

        In a mixture, for one, the components can swap their labels.
        """
        batch = 32 if self.model.family.closed_form else 6
        shares = np.empty(0)
        while True:
            shares = np.append(shares, 1 / self._mirror_counts(self._draw(batch)))
            se = shares.std() / shares.mean() / len(shares) ** 0.5
            if se <= precision / 2 or len(shares) >= MOST_COUNTED:
                return Estimate(log(shares.mean()), float(se))

    def _draw(self, count: int) -> Array:
        """Return parameters (count, k) that are spread by volume."""
        proposal = Mixture.broad(len(self.used), BROAD)
        logits = proposal.sample(CANDIDATES * count, self.rng)
        coordinates, log_jacobian = to_cube(logits)
        log_weights = self.log_density(coordinates) + log_jacobian - proposal.log_density(logits)
        chosen = (log_weights + self.rng.gumbel(size=(count, len(logits)))).argmax(axis=1)
        return self.region.from_cube(self._points(coordinates[chosen]))

    def _mirror_counts(self, x: Array) -> Array:
        """Count the distinct parameter vectors that predict what each row of x does, itself included."""
        model = self.model
        problems = match(model, x, model, self.design)
        least = ELSEWHERE * (model.space.high - model.space.low)[self.used]
        tries = 8 + 2 * model.k if model.family.closed_form else 6
        images = [[row[self.used]] for row in x]
        counts = np.ones(len(x), int)
        unfinished = np.arange(len(x))
        while unfinished.size:
            which = unfinished.repeat(tries * counts[unfinished])
            starts = model.space.region.spread(self.rng.random((len(which), 1, model.k)))
            ends = ascend(problems.objective, starts, which, SAME / 100)
            same = problems.perfect[which] - ends.value[:, 0] < SAME * problems.data.n[which]
            for problem, end in zip(which[same], model.space.region.from_cube(ends.point[same, 0])[:, self.used]):
                if (np.abs(images[problem] - end) > least).any(axis=1).all():
                    images[problem].append(end)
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
                flip = trials * exp(min(rate * (simple.value - rich.value), 40))
                flips.append(Stability(ceil(flip), flip * rate * hypot(simple.se, rich.se)))
    return max(flips, key=lambda flip: flip.trials)
