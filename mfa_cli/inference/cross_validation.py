"""The log-likelihood of held-out trials under fits to the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.trials import Trials
from mfa_cli.inference.fit import FAILED, fit
from mfa_cli.models.model import Model, default_folds
from mfa_cli.numerics.importance import Estimate
from mfa_cli.numerics.objective import IMPOSSIBLE, POSSIBLE_SUM
from mfa_cli.numerics.sequential import standard_error, until_precise

LEAST_SPLITS = 4
MOST_SPLITS = 100
RULED_OUT = 1e-3
"""A fit rules out a category of which it expects less than this in the whole data set."""
FOLD_TOLERANCE = 1e-6
"""A held-out score is not at its own maximum, so it feels a fit's error more than the fitted likelihood does."""
TABLE_TOLERANCE = 1e-9
TABLE_ERROR = 1e-5
"""Where one trial of a table is left out, the fit's error counts once for each trial, and may add up to this."""
PROBES = 8
"""An observation that is impossible at this many points of the ranges counts as impossible everywhere."""


@dataclass(frozen=True)
class Validation:
    score: Estimate
    smoothed: bool
    """Whether some fold needed half-trials, since the plain fit ruled out what was held out or said nothing of it."""


def cross_validate(
    models: Sequence[Model], data: Trials, starts: Sequence[Array], folds: int | None, precision: float, rng: Rng
) -> list[Validation]:
    """Score each model on one data set, all on the same folds. `starts` are maxima (S, k) of the whole, in the cube.

    Random splits are repeated until their mean has the `precision`. If that is infinite, one split is made.
    """
    folds = folds or default_folds(models)
    scorers = [_Scorer(model, data, start, rng) for model, start in zip(models, starts)]
    first = data.response.folds(data, folds, rng)
    unused = [first]

    def split_scores(count: int) -> Array:
        """Return the scores (count, models) of further splits."""
        splits = [unused.pop() if unused else data.response.folds(data, folds, rng) for _ in range(count)]
        held_out = np.concatenate([split.held_out for split in splits])
        by_fold = np.array([scorer.predict(held_out).reshape(count, -1) for scorer in scorers])
        return (by_fold * first.repeats).sum(axis=2).T

    def largest_error(scores: Array) -> float:
        return float(_errors(scores).max())

    varies = first.random or any(model.noisy for model in models)
    least = LEAST_SPLITS if varies and precision < np.inf else 1
    scores = until_precise(split_scores, largest_error, precision, least=least, most=MOST_SPLITS, batch=LEAST_SPLITS)
    values = scores.mean(axis=0) + data.constant()[0]
    return [
        Validation(Estimate(value, error, draws=len(scores), converged=scorer.converged), scorer.smoothed)
        for value, error, scorer in zip(values, _errors(scores), scorers)
    ]


def _errors(scores: Array) -> Array:
    """Return the standard error of each model's mean score. A score that is ever infinite has none."""
    return standard_error(np.where(np.isfinite(scores).all(axis=0), scores, 0))


@dataclass
class _Scorer:
    """One model's predictions of the folds of one data set."""

    model: Model
    data: Trials
    start: Array
    rng: Rng
    converged: bool = True
    smoothed: bool = False

    def predict(self, held_out: Array) -> Array:
        """Return the log-likelihood (F,) of what each fold (F, C, n) holds out."""
        copies = self.data.take(np.zeros(len(held_out), int))
        rest = copies.reweighted(copies.weights - held_out)
        terms = self._terms(rest)
        unseen = (held_out > 0) & (rest.weights == 0)
        ruled_out = (unseen & (terms < np.log(RULED_OUT / self.data.n[0]))).any(axis=(1, 2))
        uninformed = (self.model.informed(rest.trials()) < self.model.informed(self.data.trials())).any(axis=1)
        stuck = np.flatnonzero(ruled_out | uninformed)
        if stuck.size:
            smoother = copies.response.smoothed(copies.take(stuck), held_out[stuck], self._possible())
            if smoother is not None:
                terms[stuck] = self._terms(smoother)
                self.smoothed = True
        sums = (terms * held_out).sum(axis=(1, 2))
        return np.where(sums > POSSIBLE_SUM, sums, -np.inf)

    def _terms(self, training: Trials) -> Array:
        """Fit the training data, and return the log-likelihood (F, C, n) of every observation under those fits."""
        also = np.broadcast_to(self.start, (len(training), *self.start.shape))
        tolerance = FOLD_TOLERANCE
        if self.model.family.tabulated:
            tolerance = min(TABLE_TOLERANCE, TABLE_ERROR / self.data.n[0])
        fits = fit(self.model, training, self.rng, also=also, tolerance=tolerance)
        self.converged &= bool(((fits.status != FAILED) | (fits.log_likelihood == -np.inf)).all())
        return self.model.terms(fits.x[:, None], training).reshape(training.weights.shape)

    def _possible(self) -> Array:
        """Mark the observations (C, n) that some parameters of the model can produce."""
        x = self.model.space.region.from_cube(self.model.probes(PROBES))
        possible = (self.model.terms(x[None], self.data)[0] > IMPOSSIBLE).any(axis=0)
        return np.reshape(possible, self.data.weights.shape[1:])
