"""Trying a model out before any work, so that its mistakes are faults of the input and no wrong numbers."""

from dataclasses import replace

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.bandit import Bandit
from mfa_cli.core.design import Design
from mfa_cli.core.errors import RunError, refuse
from mfa_cli.models.faults import ModelError
from mfa_cli.models.model import Model

POINTS = 3
PRIOR_DRAWS = 4096
BATCH_MIXED = (
    "its result for one set of parameters depends on the others in the batch. "
    "Work element by element: np.minimum(a, b) and (a + b) / 2, not np.min([a, b]) and np.mean([a, b])"
)


def try_out(model: Model) -> None:
    """Raises InputError unless the model has a meaning all over its ranges, their corners included."""
    space, points = model.space, model.probes(256)
    if not len(points):
        raise refuse("almost no values within the ranges meet the constraints", "Narrow the ranges.", "constraints")
    x = space.region.from_cube(np.vstack([points, points.round().clip(1e-7, 1 - 1e-7)]))
    if model.design.covariates:
        x = x.repeat(min(len(model.design.covariates.extremes), 8), axis=0)
    x = x[np.broadcast_to(space.meets(space.walls, list(x.T)), len(x))]
    _check_ties(model, x)
    try:
        with model.guard():
            model.family.check(model.cells_at_extremes(x), model.design)
        if model.recipe.files:
            _run_briefly(model, space.region.from_cube(points[:POINTS]))
    except RunError as error:
        cause = str(error).removeprefix(f"model '{model.name}': ")
        if model.recipe.files:
            raise refuse(cause, "docs/cookbook.md says what each method takes and returns.", "file") from None
        raise refuse(cause, "Mend the model, narrow its ranges or add `constraints`.") from None


def try_prior(model: Model) -> None:
    """Raise InputError unless the prior can be built, and the model has a meaning wherever it leads."""
    prior = model.prior
    if (prior.box[0] < model.space.low).any() or (prior.box[1] > model.space.high).any():
        _check_ties(model, prior.sample(PRIOR_DRAWS, np.random.default_rng(0)))


def _check_ties(model: Model, x: Array) -> None:
    for cell in model.cells_at_extremes(x):
        for name, value in cell.items():
            default, values = model.space.defaults[name], np.atleast_1d(value)
            low, high = default.limits
            outside = values[~((values >= low - 1e-9) & (values <= high + 1e-9))]
            if len(outside) and outside[0] != default.value:
                remedy = f"Keep it within [{low:g}, {high:g}] by a narrower range or a constraint."
                raise refuse(f"the tie takes {name} to {outside[0]:.4g}", remedy, "parameters", name)


def _run_briefly(model: Model, x: Array) -> None:
    """Call each method of a user's model, on a batch and on its members alone."""
    family, design = model.family, replace(model.design.scaled(20), rt_range=Design().rt_range)
    if family.needs_bandit and not design.bandit:
        design = replace(design, arms=design.arms or 2, bandit=Bandit(((0.5,) * (design.arms or 2),)))

    def outputs(x: Array) -> Array:
        found = [np.zeros(len(x))]
        if family.defines("predict"):
            found += [np.broadcast_to(values, len(x)) for values in model.dvs(list(x.T)).values()]
        if family.has_likelihood and not model.noisy:
            found.append(model.log_likelihood(x[None], data.take([0]))[0])
        return np.transpose(found)

    if family.has_simulator:
        data = model.simulate(x, design, np.random.default_rng(0))
    together, alone = outputs(x), np.vstack([outputs(row[None]) for row in x])
    if not np.allclose(together, alone, rtol=1e-4, atol=1e-3, equal_nan=True):
        raise ModelError(BATCH_MIXED)
