"""Fisher information: identification, and the Fisher information approximation (Rissanen 1996)."""

from collections.abc import Sequence
from dataclasses import replace
from math import log, pi

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.task import chunks
from mfa_cli.models.model import Model
from mfa_cli.models.region import Region
from mfa_cli.numerics.importance import Estimate, log_integral
from mfa_cli.numerics.mixture import Mixture
from mfa_cli.numerics.objective import STEP

MOST_DRAWS = 5_000_000


def information(model: Model, design: Design, region: Region, points: Array, rng: Rng, step: float = STEP) -> Array:
    """The expected information (R, k, k) of a whole data set, about the cube's coordinates at points (R, k)."""
    parts = []
    for start, stop in chunks(
        len(points), max(10**6 // (design.size + 5 * model.k**2), 1) if model.family.closed_form else 32
    ):
        # Where the expectation is simulated, fresh draws for each batch let its error average out.
        own = model.resampled(rng) if model.family.simulates_dvs else model
        expected = own.expected(region.from_cube(points[start:stop]), design)
        objective = replace(model.objective(expected, region.from_cube), step=step)
        value, _, matrix = objective.derivatives(points[start:stop], np.arange(stop - start), of_density=True)
        parts.append(matrix * (objective.total(np.zeros_like(value), points[start:stop]) == 0)[:, None, None])
    return np.concatenate(parts)


def touched_in(model: Model, design: Design) -> Array:
    return np.flatnonzero(model.touched(np.array([design.trials]))[0])


def unidentified(model: Model, design: Design) -> list[str]:
    """The parameters that can change together without changing a prediction; none for an identified model.

    The information has its greatest rank almost everywhere, so one point of full rank settles it.
    """
    used, region = touched_in(model, design), model.space.region_of([])

    def spectrum(points: Array, step: float) -> tuple[Array, Array]:
        matrices = information(model, design, region, points, np.random.default_rng(0), step)[:, used][..., used]
        scale = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2)) + 1e-150
        return np.linalg.eigh(matrices / scale[:, None] / scale[..., None])

    if not len(used):
        return []
    for probes in (model.probes(8), np.vstack([model.probes(40), model.probes(200, every_scale=True)])):
        points = region.to_cube(model.space.region.from_cube(probes))
        # An eigenvalue that comes of rounding or of the differences' own error changes with their step.
        (size, basis), (other, _) = spectrum(points, STEP), spectrum(points, STEP / 10)
        flat = (size < 1e-11) | (np.abs(other - size) > 0.2 * size)
        if not flat.any(axis=1).all():
            return []
    fullest = flat.sum(axis=1) == flat.sum(axis=1).min()
    shares = (basis**2 * flat[:, None]).sum(axis=2)[fullest]
    return [model.space.names[j] for j in used[(shares > 1e-3).mean(axis=0) > 0.3]]


def fia(model: Model, design: Design, precision: float, rng: Rng) -> Estimate:
    """(k/2) ln(N / 2 pi) + ln of the integral of sqrt(det I), over the parameters that the design touches."""
    if not len(used := touched_in(model, design)):
        return Estimate(0.0)
    # Set first, the touched parameters range over all that the constraints allow them, whatever the rest are.
    region = model.space.region_of(model.space.conditions, order=[*used, *np.setdiff1d(range(model.k), used)])

    rest = region.to_cube(model.space.region.from_cube(model.probes(1)))

    def log_root(coordinates: Array) -> Array:
        points = rest.repeat(len(coordinates), axis=0)
        points[:, used] = coordinates.clip(1e-12, 1 - 1e-12)
        sign, log_det = np.linalg.slogdet(information(model, design, region, points, rng)[:, used][:, :, used])
        return np.where(sign > 0, (log_det - len(used) * log(2 * pi)) / 2, -np.inf)

    return log_integral(log_root, Mixture.broad(len(used), 2.2), precision, MOST_DRAWS, rng)


def stable_from(k: Sequence[int] | Array, complexity: Sequence[float] | Array, trials: float) -> int:
    """The trials above which FIA orders these models by their number of parameters (Heck et al. 2014); 0 if
    all have one k."""
    flips = [
        trials * np.exp(min(2 * (simple - rich) / (more - fewer), 40))
        for fewer, simple in zip(k, complexity)
        for more, rich in zip(k, complexity)
        if fewer < more and np.isfinite(simple - rich)
    ]
    return int(np.ceil(max(flips, default=0)))
