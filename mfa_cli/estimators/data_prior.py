"""A prior on models from a prior on data sets: each model gets the mass of the data sets that it accounts for
best."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data
from mfa_cli.core.data.counts import Counts
from mfa_cli.core.errors import RunError, refuse
from mfa_cli.core.options import Options
from mfa_cli.core.task import Result, Runner, Task, chunks, joined
from mfa_cli.estimators import needs
from mfa_cli.estimators.base import Precision
from mfa_cli.estimators.scoring import check_criteria, penalty_seconds
from mfa_cli.inference.cost import batch_size
from mfa_cli.inference.criteria import Criterion, Scoring, measure, penalties, score
from mfa_cli.inference.nml import outcomes
from mfa_cli.models.model import Model


class DataPrior(Options):
    data_prior: Literal["uniform", "predictive"]
    """`uniform` gives every possible set of counts the same mass; `predictive` mixes the models' priors
    equally."""
    criterion: Criterion = "nml"
    """By which a model accounts best for a data set."""
    precision: Precision = 0.01

    @property
    def _datasets(self) -> int:
        return int(np.ceil(0.25 / self.precision**2))

    def seconds(self, models: Sequence[Model]) -> float:
        """Raises InputError if the models cannot be given this prior."""
        design, scoring = models[0].design, Scoring.rough([self.criterion])
        needs.simulator(models)
        check_criteria([self.criterion], models, [design])
        if self.data_prior == "uniform" and not outcomes(models[0], design):
            raise refuse("only counts have a uniform prior", "Use `data_prior: predictive`.", "data_prior")
        return self._datasets * sum(scoring.cost(m, design) for m in models) + penalty_seconds(
            scoring, models, [design]
        )

    def derive(self, models: Sequence[Model], runner: Runner) -> tuple[Array, Array]:
        """Each model's prior and its standard error, which is 0 where all data sets can be listed."""
        design, scoring = models[0].design, Scoring.rough([self.criterion])
        listable = self.data_prior == "uniform" and (outcomes(models[0], design) or 0) <= 4 * self._datasets
        count, source = (
            (outcomes(models[0], design) or 0, "all") if listable else (self._datasets, self.data_prior)
        )
        size = batch_size(design.size, sum(scoring.cost(model, design) for model in models))
        tasks = [
            Task(_measure, (models, source, span, scoring), (source, models, span))
            for span in chunks(count, size)
        ]
        measured = joined(runner.map(tasks, "Data prior"))
        penalty = penalties(self.criterion, models, [design], scoring.precision[self.criterion], runner)
        scores = score(self.criterion, measured, penalty)
        if scores.usable.mean() < 0.99:
            raise RunError(
                "over 1% of the data prior's data sets could not be scored. Choose another `criterion`."
            )
        wins = scores.wins()[scores.usable]
        return wins.mean(axis=0), wins.std(axis=0) / len(wins) ** 0.5 * (not listable)


def _measure(
    models: Sequence[Model], source: str, span: tuple[int, int], scoring: Scoring, rng: Rng
) -> Result:
    design, count = models[0].design, span[1] - span[0]
    if source == "predictive":
        shares = rng.multinomial(count, np.full(len(models), 1 / len(models)))
        parts = [
            model.simulate(model.prior.sample(n, rng), design, rng) for model, n in zip(models, shares) if n
        ]
        data: Data = parts[0].stack(parts)
    else:
        data = (
            Counts.outcomes(design, np.arange(*span))
            if source == "all"
            else Counts.uniform(design, count, rng)
        )
    return measure(models, data, scoring, rng)
