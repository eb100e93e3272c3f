"""The one fit of a model to each participant, which all analyses of a run share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.observed import Participant
from mfa_cli.core.task import Result, Runner, Task, joined
from mfa_cli.core.trials import Trials
from mfa_cli.estimators.base import listed
from mfa_cli.estimators.shared.observed import batches
from mfa_cli.inference.criteria import Scoring
from mfa_cli.inference.fit import FAILED, Fits, confined_maxima, fit
from mfa_cli.inference.standard_errors import standard_errors
from mfa_cli.inference.undetermined import undetermined
from mfa_cli.models.model import Model

THOROUGH = Scoring({}, thorough=True)
ON_BOUND = "on a bound"
UNDETERMINED = "not identified"


@dataclass(frozen=True)
class Fitted:
    """One model, fitted to each participant."""

    model: Model
    participants: Sequence[Participant]
    arrays: Result

    @property
    def fits(self) -> Fits:
        return Fits.unpacked(self.arrays)

    @property
    def undetermined(self) -> Array:
        """Mark the estimates (participants, k) that could be quite different and fit as well."""
        return self.arrays["undetermined"]

    @property
    def on_bound(self) -> Array:
        return self.arrays["on_bound"] & ~self.undetermined

    @property
    def se(self) -> Array:
        return np.where(self.undetermined, np.nan, self.arrays["se"])

    @property
    def sound(self) -> Array:
        """Mark the fits that converged. That no parameters can produce the data is a finding, and no failure."""
        return np.asarray((self.arrays["status"] != FAILED) | (self.arrays["log_likelihood"] == -inf))

    def part(self, start: int, stop: int) -> Result:
        return {name: array[start:stop] for name, array in self.arrays.items()}

    def confined(self, narrow: Model, runner: Runner) -> Array:
        """Return each participant's highest log-likelihood within the ranges of a narrower version of the model."""
        if narrow.identity == self.model.widened.identity:
            return self.arrays["log_likelihood"]
        tasks = [
            Task(_confine, (narrow, data, self.part(*span)), ("confine", narrow, span))
            for span, data in spans(self.participants, [self.model], THOROUGH)
        ]
        return joined(runner.map(tasks, f"Fitting {self.model.name} within its ranges"))["log_likelihood"]

    def warnings(self) -> Iterator[str]:
        names = np.array([each.name for each in self.participants])
        subject = f"'{self.model.name}'"
        impossible = self.arrays["log_likelihood"] == -inf
        if impossible.any():
            yield f"No parameters of {subject} can produce the data of {listed(names[impossible].tolist())}."
        if not self.sound.all():
            yield f"The fit of {subject} did not converge for {listed(names[~self.sound].tolist())}."
        held = self.on_bound & ~impossible[:, None]
        if held.any():
            yield f"Estimates of {subject} on a bound: {self._whose(held, names)}."
        if self.undetermined.any():
            yield f"Estimates of {subject} that the data do not identify: {self._whose(self.undetermined, names)}."

    def _whose(self, marked: Array, names: Array) -> str:
        parts = [
            f"{parameter} ({listed(names[own].tolist())})" if len(names) > 1 else parameter
            for parameter, own in zip(self.model.space.names, marked.T)
            if own.any()
        ]
        return "; ".join(parts)


def fit_all(model: Model, participants: Sequence[Participant], runner: Runner) -> Fitted:
    """Fit each participant. The tasks leave out the model's priors, so every analysis poses the same ones."""
    widened = model.widened
    tasks = [
        Task(_fit, (widened, data), ("fit", widened, span)) for span, data in spans(participants, [model], THOROUGH)
    ]
    return Fitted(model, participants, joined(runner.map(tasks, f"Fitting {model.name}")))


def spans(
    participants: Sequence[Participant], models: Sequence[Model], scoring: Scoring
) -> Iterator[tuple[tuple[int, int], Trials]]:
    """Yield the participants in batches of a size that suits the work, each with its place among them."""
    design = participants[0].data.design_of(0)
    seconds = sum(scoring.cost(model, design) for model in models)
    start = 0
    for data in batches(participants, seconds / design.size):
        yield (start, start + len(data)), data
        start += len(data)


def _fit(model: Model, data: Trials, rng: Rng) -> Result:
    fits = fit(model, data, rng, thorough=True)
    se = standard_errors(model, data, fits)
    return fits.packed() | {"se": se, "undetermined": undetermined(model, data, fits, se)}


def _confine(narrow: Model, data: Trials, fits: Result, rng: Rng) -> Result:
    return {"log_likelihood": confined_maxima(narrow, data, Fits.unpacked(fits), rng, thorough=True)}
