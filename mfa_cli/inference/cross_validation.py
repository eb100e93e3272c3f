"""The log-likelihood of held-out trials under fits to the rest."""

from collections.abc import Sequence

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data
from mfa_cli.inference.fit import FAILED, fit
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate
from mfa_cli.numerics.objective import IMPOSSIBLE

LEAST_SPLITS = 4
MOST_SPLITS = 100
NOISY_FOLDS = 10


def cross_validate(
    models: Sequence[Model], data: Data, starts: Sequence[Array], folds: int | None, precision: float, rng: Rng
) -> list[Estimate]:
    """For one data set and each model, all on the same folds. `starts` are the fits to the whole, in the cube.

    Random splits are repeated until their mean has the `precision`. If that is infinite, one split is made.
    """
    scores, converged = np.empty((0, len(models))), np.ones(len(models), bool)
    # With one trial left out, the noise of a simulated fit would be multiplied by that category's count.
    noisy = any(model.noisy for model in models)
    folds = folds or (NOISY_FOLDS if noisy else None)
    probes = [model.space.region.from_cube(model.probes(8))[None] for model in models]
    possible = [
        (model.terms(x, data)[0] > IMPOSSIBLE).any(axis=0).reshape(data.weights.shape[1:])
        for model, x in zip(models, probes)
    ]
    while True:
        splits = [data.folds(folds, rng)]
        if repeats := (splits[0].random or noisy) and precision < np.inf:
            splits += [data.folds(folds, rng) for _ in range(LEAST_SPLITS - 1)]
        held = np.concatenate([split.held_out for split in splits])
        copies, new = data.take(np.zeros(len(held), int)), []
        for m, (model, start) in enumerate(zip(models, starts)):
            also = np.broadcast_to(start, (len(held), 1, model.k))
            fits = fit(model, copies.training(held, possible[m]), rng, also=also, tolerance=1e-7)
            converged[m] &= ((fits.status != FAILED) | (fits.log_likelihood == -np.inf)).all()
            values = model.objective(copies.reweighted(held)).values(fits.maxima.point[:, None], np.arange(len(held)))
            new.append((values.reshape(len(splits), -1) * splits[0].times).sum(axis=1))
        scores = np.vstack([scores, np.transpose(new)])
        finite = np.where(np.isfinite(scores).all(axis=0), scores, 0)
        se = finite.std(axis=0, ddof=1) / len(scores) ** 0.5 if repeats else np.zeros(len(models))
        if se.max() <= precision or len(scores) >= MOST_SPLITS:
            values = scores.mean(axis=0) + data.constant()[0]
            return [Estimate(v, s, draws=len(scores), converged=bool(c)) for v, s, c in zip(values, se, converged)]
