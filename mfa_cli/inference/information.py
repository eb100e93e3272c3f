"""The Fisher information of a design."""

from dataclasses import replace

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.task import chunks
from mfa_cli.core.trials import Trials
from mfa_cli.models.model import Model
from mfa_cli.numerics.objective import STEP
from mfa_cli.parameters.region import Region

BATCH_NUMBERS = 10**6
"""The expected data and the matrices of a batch of points hold about so many numbers."""
COSTLY_BATCH = 32
"""A batch has so many points where the model has no closed form."""


def information(
    model: Model,
    design: Design,
    region: Region,
    points: Array,
    rng: Rng,
    step: float = STEP,
    observed: Trials | None = None,
) -> Array:
    """Return the information (R, k, k) of a whole data set about the cube's coordinates, at points (R, k).

    It is the expected information, unless a single `observed` data set is given in place of the expected one.
    """
    batch = max(BATCH_NUMBERS // (design.size + 5 * model.k**2), 1) if model.family.closed_form else COSTLY_BATCH
    parts = []
    for start, stop in chunks(len(points), batch):
        own = points[start:stop]
        if observed is None:
            # Where the expectation is simulated, fresh draws for each batch let its error average out.
            sampler = model.resampled(rng) if model.family.samples_expectations else model
            data = sampler.expected(region.from_cube(own), design)
        else:
            data = observed.take(np.zeros(len(own), int))
        objective = replace(model.objective(data, region.from_cube), step=step)
        matrix = objective.derivatives(own, np.arange(len(own)), of_density=True).curvature
        allowed = objective.total(np.zeros(len(own)), own) == 0
        parts.append(matrix * allowed[:, None, None])
    return np.concatenate(parts)


def informed_in(model: Model, design: Design) -> Array:
    """Return the indices of the free parameters that the design says anything about."""
    return np.flatnonzero(model.informed(np.array([design.trials]))[0])
