"""How many of a model's parameters a design can tell apart: the rank of the Fisher information."""

from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.digest import digest
from mfa_cli.core.trials import Trials
from mfa_cli.inference.information import information, touched_in
from mfa_cli.models.model import Model
from mfa_cli.numerics.objective import STEP

ROUNDING = 1e-11
"""At a unit diagonal, an eigenvalue below this is 0."""
STEADY = 0.2
"""An eigenvalue that changes by more than this share with the step of the differences is their error."""


@dataclass(frozen=True)
class Identification:
    rank: int
    """The number of parameters that AIC, BIC and tests count."""
    confounded: tuple[str, ...] = ()
    """The parameters that can change together without changing a prediction."""


_known: dict[str, Identification] = {}


def identification(model: Model, design: Design, observed: Trials | None = None) -> Identification:
    """`observed` is a single data set, which gives a learner its trials where the design states no task."""
    if design.bandit or not model.family.needs_bandit:
        observed = None
    # Identification depends on which cells and trees have trials, and hardly on how many.
    key = digest(model, design.pattern.hex(), observed)
    if key not in _known:
        _known[key] = _identify(model, design, observed)
    return _known[key]


def _identify(model: Model, design: Design, observed: Trials | None) -> Identification:
    """The information has its greatest rank almost everywhere, so one point of full rank settles it."""
    used = touched_in(model, design)
    if model.noisy or not len(used):
        return Identification(len(used))
    region = model.space.region_of([])

    def spectrum(points: Array, step: float) -> tuple[Array, Array]:
        whole = information(model, design, region, points, np.random.default_rng(0), step, observed)
        matrices = whole[:, used][..., used]
        scale = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2)) + 1e-150
        return np.linalg.eigh(matrices / scale[:, None] / scale[..., None])

    for probes in (model.probes(8), np.vstack([model.probes(40), model.probes(200, every_scale=True)])):
        points = region.to_cube(model.space.region.from_cube(probes))
        sizes, directions = spectrum(points, STEP)
        finer_sizes, _ = spectrum(points, STEP / 10)
        flat = (sizes < ROUNDING) | (np.abs(finer_sizes - sizes) > STEADY * sizes)
        lacking = flat.sum(axis=1)
        if not lacking.all():
            return Identification(len(used))
    shares = (directions**2 * flat[:, None]).sum(axis=2)[lacking == lacking.min()]
    involved = used[(shares > 1e-3).mean(axis=0) > 0.3]
    return Identification(len(used) - int(lacking.min()), tuple(model.space.names[j] for j in involved))
