"""A prior on models from a prior on data sets: each model gets the mass of those that it accounts for best."""

from collections.abc import Sequence
from math import ceil
from typing import Literal

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.errors import RunError, refuse
from mfa_cli.core.options import Options
from mfa_cli.core.task import Result, Runner, Task, chunks, joined
from mfa_cli.core.trials import Trials
from mfa_cli.estimators.base import Precision
from mfa_cli.estimators.shared import describe, needs
from mfa_cli.estimators.shared.scoring import check_criteria, penalty_seconds
from mfa_cli.inference.cost import batch_size
from mfa_cli.inference.criteria import Criterion, Scoring, measure, penalties, score
from mfa_cli.inference.nml import outcomes
from mfa_cli.models.model import Model
from mfa_cli.responses.categorical import counts
from mfa_cli.responses.outcomes import listed_tables, uniform_tables


class DataPrior(Options):
    data_prior: Literal["uniform", "predictive"]
    """`uniform` weighs all possible counts alike; `predictive` mixes the models' prior predictions equally."""
    criterion: Criterion = "nml"
    """This decides which model accounts best for a data set."""
    precision: Precision = 0.01

    @property
    def _datasets(self) -> int:
        return ceil(0.25 / self.precision**2)

    def __str__(self) -> str:
        return (
            "Each model's prior is the share of data sets that it wins by "
            f"{describe.CRITERIA[self.criterion]}, "
            f"under a {self.data_prior} prior on the data sets of each design."
        )

    def seconds(self, models: Sequence[Model], designs: Sequence[Design]) -> float:
        """Raise InputError if the models cannot be given this prior."""
        needs.simulator(models, designs)
        check_criteria([self.criterion], models, designs)
        if self.data_prior == "uniform" and not outcomes(models[0], designs[0]):
            raise refuse("only counts have a uniform prior", "Use `data_prior: predictive`.", "data_prior")
        scoring = Scoring.rough([self.criterion])
        each = sum(scoring.cost(model, design) for model in models for design in set(designs))
        return self._datasets * each + penalty_seconds(scoring, models, designs)

    def derive(self, models: Sequence[Model], design: Design, folds: int | None, runner: Runner) -> tuple[Array, Array]:
        """Return each model's prior and its standard error, which is 0 where all data sets can be listed."""
        scoring = Scoring.rough([self.criterion], folds)
        possible = outcomes(models[0], design) or 0
        listable = self.data_prior == "uniform" and possible <= 4 * self._datasets
        source = "all" if listable else self.data_prior
        size = batch_size(design.size, sum(scoring.cost(model, design) for model in models))
        tasks = [
            Task(_measure, (models, design, source, span, scoring), (source, models, design, span))
            for span in chunks(possible if listable else self._datasets, size)
        ]
        measured = joined(runner.map(tasks, "Data prior"))
        penalty = penalties(self.criterion, models, [design], scoring.precision[self.criterion], runner)
        scores = score(self.criterion, measured, penalty)
        if scores.usable.mean() < 0.99:
            raise RunError("over 1% of the data prior's data sets could not be scored\n  Use another `criterion`.")
        wins = scores.wins()[scores.usable]
        se = np.zeros(len(models)) if listable else wins.std(axis=0) / len(wins) ** 0.5
        return wins.mean(axis=0), se


def _measure(
    models: Sequence[Model], design: Design, source: str, span: tuple[int, int], scoring: Scoring, rng: Rng
) -> Result:
    data: Trials
    if source == "all":
        data = counts(design, listed_tables(design, np.arange(*span)))
    elif source == "uniform":
        data = counts(design, uniform_tables(design, span[1] - span[0], rng))
    else:
        shares = rng.multinomial(span[1] - span[0], np.full(len(models), 1 / len(models)))
        parts = [m.simulate(m.sample(n, design, rng), design, rng) for m, n in zip(models, shares) if n]
        data = Trials.stack(parts)
    return measure(models, data, [design] * len(data), scoring, rng)
