"""The log-likelihood of held-out trials under fits to the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.task import chunks
from mfa_cli.core.trials import Folds, Trials
from mfa_cli.inference.fit import FAILED, fit
from mfa_cli.models.model import Model, default_folds
from mfa_cli.numerics.importance import Estimate
from mfa_cli.numerics.objective import IMPOSSIBLE, POSSIBLE_SUM
from mfa_cli.numerics.sequential import standard_error, until_precise

LEAST_SPLITS = 4
MOST_SPLITS = 100
BATCH_TERMS = 500_000
"""The folds that are fitted together hold about so many observations."""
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
) -> list[list[Validation]]:
    """Score each data set under each model, on folds that the models share.

    `starts` has each model's maxima (D, S, k) of the whole data sets, in the cube. Random splits are repeated until
    their mean has the `precision`. If that is infinite, one split is made.
    """
    folds = folds or default_folds(models)
    scorers = [_Scorer(model, data, start, rng) for model, start in zip(models, starts)]

    def split(d: int) -> Folds:
        return data.response.folds(data.take([d]), folds, rng)

    def scores_of(datasets: Array, splits: Sequence[Folds]) -> Array:
        return np.stack([scorer.scores(datasets, splits) for scorer in scorers], axis=1)

    def more_scores(d: int, count: int) -> Array:
        return scores_of(np.full(count, d), [split(d) for _ in range(count)])

    # The first splits of all data sets are fitted together, since a search costs little more for many than for one.
    first = [split(d) for d in range(len(data))]
    varies = first[0].random or not all(model.likelihood.is_exact for model in models)
    least = LEAST_SPLITS if varies and precision < np.inf else 1
    datasets = np.tile(np.arange(len(data)), least)
    first_scores = scores_of(datasets, first + [split(d) for d in datasets[len(data) :]])

    found = []
    for d, constant in enumerate(data.constant()):
        scores = until_precise(
            partial(more_scores, d),
            lambda scores: float(_errors(scores).max()),
            precision,
            least=0,
            most=MOST_SPLITS,
            batch=LEAST_SPLITS,
            made=[first_scores[datasets == d]],
        )
        found.append(
            [
                Validation(Estimate(value, se, draws=len(scores), converged=scorer.converged[d]), scorer.smoothed[d])
                for value, se, scorer in zip(scores.mean(axis=0) + constant, _errors(scores), scorers)
            ]
        )
    return found


def _errors(scores: Array) -> Array:
    """Return the standard error of each model's mean score. A score that is ever infinite has none."""
    return standard_error(np.where(np.isfinite(scores).all(axis=0), scores, 0))


class _Scorer:
    """One model's predictions of the folds of D data sets."""

    def __init__(self, model: Model, data: Trials, starts: Array, rng: Rng) -> None:
        self.model = model
        self.data = data
        self.starts = starts
        self.rng = rng
        self.converged = np.ones(len(data), bool)
        self.smoothed = np.zeros(len(data), bool)

    def scores(self, datasets: Array, splits: Sequence[Folds]) -> Array:
        """Return the held-out log-likelihood of each split, which is one of the data set at its place in `datasets`."""
        held_out = [fold for split in splits for fold in split.held_out]
        split_of_fold = np.repeat(np.arange(len(splits)), [len(split.repeats) for split in splits])
        by_fold = np.empty(len(held_out))
        for span in chunks(len(held_out), max(BATCH_TERMS // held_out[0].size, 1)):
            part = slice(*span)
            by_fold[part] = self._predict(datasets[split_of_fold[part]], np.array(held_out[part]))
        repeats = np.concatenate([split.repeats for split in splits])
        return np.bincount(split_of_fold, by_fold * repeats, len(splits))

    def _predict(self, which: Array, held_out: Array) -> Array:
        """Return the log-likelihood (F,) of what each fold (F, C, n) holds out of its data set (F,)."""
        whole = self.data.take(which)
        rest = whole.reweighted(whole.weights - held_out)
        terms = self._terms(which, rest)
        unseen = (held_out > 0) & (rest.weights == 0)
        ruled_out = (unseen & (terms < np.log(RULED_OUT / whole.n)[:, None, None])).any(axis=(1, 2))
        uninformed = (self.model.informed(rest.trials()) < self.model.informed(whole.trials())).any(axis=1)
        stuck = np.flatnonzero(ruled_out | uninformed)
        if stuck.size:
            own = whole.take(stuck)
            smoother = own.response.smoothed(own, held_out[stuck], self._possible(own))
            if smoother is not None:
                terms[stuck] = self._terms(which[stuck], smoother)
                self.smoothed[which[stuck]] = True
        sums = (terms * held_out).sum(axis=(1, 2))
        return np.where(sums > POSSIBLE_SUM, sums, -np.inf)

    def _terms(self, which: Array, training: Trials) -> Array:
        """Fit the training data, and return the log-likelihood (F, C, n) of every observation under those fits."""
        tolerance = FOLD_TOLERANCE
        if self.model.family.tabulated:
            tolerance = min(TABLE_TOLERANCE, TABLE_ERROR / self.data.n.max())
        fits = fit(self.model, training, self.rng, also=self.starts[which], tolerance=tolerance)
        failed = (fits.status == FAILED) & (fits.log_likelihood > -np.inf)
        self.converged[which[failed]] = False
        return self.model.terms(fits.x[:, None], training).reshape(training.weights.shape)

    def _possible(self, data: Trials) -> Array:
        """Mark the observations (D, C, n) that some parameters of the model can produce."""
        x = self.model.space.region.from_cube(self.model.probes(PROBES))
        terms = self.model.terms(np.broadcast_to(x, (len(data), *x.shape)), data)
        return np.reshape((terms > IMPOSSIBLE).any(axis=1), data.weights.shape)
