"""Every criterion of model selection, on the deviance scale: lower is better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.precision import ERRORS_ALLOWED
from mfa_cli.core.task import Result, Runner, Task
from mfa_cli.core.trials import DEFAULT_FOLDS, Trials
from mfa_cli.inference.cost import evaluations, evidence_evaluations, likelihood_seconds
from mfa_cli.inference.cross_validation import cross_validate
from mfa_cli.inference.evidence import evidence, prior_mass
from mfa_cli.inference.fia import fia
from mfa_cli.inference.fit import FAILED, Fits, confined_maxima, fit
from mfa_cli.inference.identification import identification
from mfa_cli.inference.nml import nml
from mfa_cli.inference.undetermined import runaway
from mfa_cli.models.model import Model
from mfa_cli.numerics.importance import Estimate
from mfa_cli.numerics.peaks import highest_distinct

Criterion = Literal["aic", "bic", "nml", "fia", "evidence", "cv"]
TIE = 2e-3
"""Scores closer than this differ by no more than the optimiser's tolerance."""
CONFINED = ("nml", "fia")
"""These criteria maximise the likelihood within the ranges that their penalty covers."""
FOLD_STARTS = 2
"""Each fold of a cross-validation also starts from so many maxima of the whole data."""
ROUGH_PRECISION = {"nml": 0.02, "fia": 0.01, "evidence": 0.1, "cv": np.inf}
"""The own errors of simulated data sets average out over a study. Those of the penalties that they share do not."""
THOROUGH_COST = 3
"""A thorough fit costs as much as about so many quick ones."""
REPEATED_SPLITS_COST = 8
SINGLE_SPLIT_COST = 2
"""A fold costs as much as about so many quick fits, over all its splits."""
DECISIVE = 2
"""A gap between two scores decides nothing within so many standard errors."""
VALUE = 0
SE = 1
CONVERGED = 4
"""These are columns of `packed` estimates."""


@dataclass(frozen=True)
class Scoring:
    precision: Mapping[str, float]
    """These are the criteria, each with the wanted standard error on the log-likelihood scale."""
    folds: int | None = None
    thorough: bool = False

    @classmethod
    def rough(cls, criteria: Sequence[str], folds: int | None = None) -> "Scoring":
        """Return the scoring for simulated data sets."""
        return cls({criterion: ROUGH_PRECISION.get(criterion, 0.0) for criterion in criteria}, folds)

    @property
    def is_confined(self) -> bool:
        return any(criterion in self.precision for criterion in CONFINED)

    def cost(self, model: Model, design: Design) -> float:
        """Return the seconds that one data set takes."""
        per_fit = evaluations(model)
        count: float = per_fit * (THOROUGH_COST if self.thorough else 1)
        if "evidence" in self.precision:
            count += evidence_evaluations(model, self.precision["evidence"])
        if "cv" in self.precision:
            repeats = self.precision["cv"] < np.inf and not model.family.response.has_trees
            count += per_fit * (self.folds or DEFAULT_FOLDS) * (REPEATED_SPLITS_COST if repeats else SINGLE_SPLIT_COST)
        return count * likelihood_seconds(model, design)


def measure(models: Sequence[Model], data: Trials, designs: Sequence[Design], scoring: Scoring, rng: Rng) -> Result:
    """Fit data sets that have these designs, and return all that the criteria need, with each model's estimates."""
    fits = [fit(model.widened, data, rng, scoring.thorough) for model in models]
    ranks = {design: [identification(model, design).rank for model in models] for design in dict.fromkeys(designs)}
    result = side_by_side(fits) | {"n": data.n, "k": np.array([ranks[design] for design in designs])}
    for m, (model, own) in enumerate(zip(models, fits)):
        result[f"x{m}"] = np.where(own.informed, own.x, np.nan)
        result[f"runaway{m}"] = runaway(model.widened, own) & own.informed
    if scoring.is_confined:
        confined = [confined_maxima(model.opening([]), data, own, rng) for model, own in zip(models, fits)]
        result["confined"] = np.stack(confined, axis=1)
    return result | predictive_scores(models, data, fits, scoring, rng)


def side_by_side(fits: Sequence[Fits]) -> Result:
    """Return the columns (D, models) that the criteria take from each model's fits."""
    names = ("log_likelihood", "status", "error", "bias")
    return {name: np.stack([getattr(each, name) for each in fits], axis=1) for name in names}


def predictive_scores(
    models: Sequence[Model], data: Trials, fits: Sequence[Fits], scoring: Scoring, rng: Rng
) -> Result:
    """Return the evidence and the cross-validation score, packed, as far as the scoring asks for them."""
    result = {}
    if "evidence" in scoring.precision:
        found = [evidence(model, data, own, scoring.precision["evidence"], rng) for model, own in zip(models, fits)]
        result["evidence"] = np.stack([packed(each) for each in found], axis=1)
    if "cv" in scoring.precision:
        widened = [model.widened for model in models]
        starts = [highest_distinct(each.maxima.local, FOLD_STARTS).point for each in fits]
        rows = cross_validate(widened, data, starts, scoring.folds, scoring.precision["cv"], rng)
        result["smoothed"] = np.array([[each.smoothed for each in row] for row in rows])
        result["cv"] = np.array([packed([each.score for each in row]) for row in rows])
        roughness = np.stack([each.roughness for each in fits], axis=1)
        result["cv"][..., SE] = np.hypot(result["cv"][..., SE], roughness)
    return result


def packed(estimates: Sequence[Estimate]) -> Array:
    """Return estimates as rows, whose columns are named by VALUE, SE and CONVERGED."""
    return np.array([[e.value, e.se, e.ess, e.draws, e.converged] for e in estimates], float)


def unpacked(rows: Array) -> list[Estimate]:
    return [Estimate(value, se, ess, int(draws), bool(converged)) for value, se, ess, draws, converged in rows.tolist()]


def _fia(model: Model, design: Design, precision: float, rng: Rng) -> Result:
    return {"estimate": packed([fia(model, design, precision, rng)])[0]}


def fia_of(cases: Sequence[tuple[Model, Design]], precision: float, runner: Runner) -> list[Estimate]:
    results = runner.map([Task(_fia, (*case, precision), ("fia", *case)) for case in cases], "FIA")
    return unpacked(np.array([result["estimate"] for result in results]))


def _prior_mass(model: Model, rng: Rng) -> Result:
    return {"estimate": packed([prior_mass(model, rng)])[0]}


def penalties(
    criterion: str, models: Sequence[Model], designs: Sequence[Design], precision: float, runner: Runner
) -> Array:
    """Return the part of a score that data sets of one design share, packed as (designs, models, 5)."""
    distinct = {design: at for at, design in enumerate(dict.fromkeys(designs))}
    pairs = [(model, design) for design in distinct for model in models]
    if criterion == "nml":
        found = packed([nml(model, design, precision, runner).estimate for model, design in pairs])
    elif criterion == "fia":
        found = packed(fia_of(pairs, precision, runner))
    elif criterion == "evidence":
        tasks = [Task(_prior_mass, (model,), ("prior", model)) for model in models]
        found = np.array([result["estimate"] for result in runner.map(tasks, "Priors")] * len(distinct))
    else:
        found = packed([Estimate(0.0)] * len(pairs))
    return found.reshape(len(distinct), len(models), -1)[[distinct[design] for design in designs]]


@dataclass(frozen=True)
class Scores:
    """The scores of D data sets by one criterion. Each array is (D, models)."""

    value: Array
    own_se: Array
    """This is the part of the error that is independent between data sets."""
    shared_se: Array
    """This is the error of the penalty, which data sets of one design have in common."""
    sound: Array
    """This is False where a fit or an estimate did not converge."""
    twins: Array | None = None
    """This is the first model that each one is the same as. Their scores differ by nothing, whatever their error."""

    @property
    def se(self) -> Array:
        return np.where(np.isinf(self.value), 0, np.hypot(self.own_se, self.shared_se))

    @property
    def usable(self) -> Array:
        """The data sets (D,) on which the models can be ranked."""
        return np.asarray(self.sound.all(axis=1) & np.isfinite(self.value).any(axis=1))

    def equated(self, twins: Array) -> "Scores":
        """Give each model the score of its twin."""
        names = ("value", "own_se", "shared_se", "sound")
        return Scores(**{name: np.take_along_axis(getattr(self, name), twins, 1) for name in names}, twins=twins)

    def gap_errors(self) -> Array:
        """Return the standard error (D, models, models) of the difference between two scores."""
        errors = np.hypot(self.se[:, None], self.se[..., None])
        twins = np.arange(self.value.shape[1])[None] if self.twins is None else self.twins
        return np.where(twins[:, None] == twins[..., None], 0, errors)

    def under(self, prior: Array) -> "Scores":
        """Add what a prior on the models (D or 1, models) is worth, so that the scores rank as the weights do."""
        with np.errstate(divide="ignore"):
            return replace(self, value=self.value - 2 * np.log(prior / prior.max(axis=-1, keepdims=True)))

    def unsettled(self) -> Array:
        """Mark the data sets (D,) whose verdict could change if the scores moved by what their errors allow."""
        ordered = np.sort(self.value, axis=1)
        with np.errstate(invalid="ignore"):
            lead = ordered[:, 1:] - ordered[:, :1]
        errors = self.se.max(axis=1, keepdims=True) * 2**0.5
        return np.asarray((np.abs(lead - TIE) < (DECISIVE + ERRORS_ALLOWED) * errors + TIE / 2).any(axis=1))

    def wins(self) -> Array:
        """Give each usable data set one win, which is shared among models that tie."""
        best = (self.value <= self.value.min(axis=1, keepdims=True) + TIE) & self.usable[:, None]
        return best / np.maximum(best.sum(axis=1, keepdims=True), 1)

    def close(self) -> Array:
        """Mark the models that trail the best by too little to tell, and that best with them."""
        rows = np.arange(len(self.value))
        best = self.value.argmin(axis=1)
        with np.errstate(invalid="ignore"):
            close = self.value - self.value[rows, best, None] < DECISIVE * self.gap_errors()[rows, best]
        close[rows, best] = False
        close[rows, best] = close.any(axis=1)
        return close & self.usable[:, None]

    def summed(self, groups: Array, kept: Array) -> "Scores":
        """Sum over the data sets `kept`. The shared errors of one group add up in full, and all others in squares."""
        shared = np.zeros((groups.max() + 1, self.value.shape[1]))
        np.add.at(shared, groups[kept], self.shared_se[kept])
        twins = None
        if self.twins is not None and (self.twins == self.twins[0]).all():
            twins = self.twins[:1]
        value = self.value[kept].sum(axis=0, keepdims=True)
        return Scores(
            value=value,
            own_se=np.linalg.norm(self.own_se[kept], axis=0, keepdims=True),
            shared_se=np.linalg.norm(shared, axis=0, keepdims=True),
            sound=np.full(value.shape, (kept & self.usable).any()),
            twins=twins,
        )

    def weights(self, prior: Array) -> Array:
        """Return exp(-score / 2) times the prior, normalised. It is NaN for a data set that is not usable."""
        with np.errstate(divide="ignore", invalid="ignore"):
            log_weight = np.log(prior) - self.value / 2
            weight = np.exp(log_weight - log_weight.max(axis=1, keepdims=True))
        return np.where(self.usable[:, None], weight / weight.sum(axis=1, keepdims=True), np.nan)


def information_criterion(criterion: str, k: Array | int, n: Array | int) -> Array:
    """Return what AIC or BIC adds to the deviance, and 0 for any other criterion."""
    if criterion == "bic":
        return np.multiply(k, np.log(np.maximum(n, 1)))
    return np.multiply(k, 2.0 if criterion == "aic" else 0.0)


def score(criterion: str, measured: Result, penalty: Array) -> Scores:
    """Score what `measure` has found, with a penalty (D or 1, models, 5) from `penalties`."""
    value = measured["confined" if criterion in CONFINED else "log_likelihood"]
    se = measured["error"]
    # That no parameters can produce the data is a finding, and no failure of the search.
    sound = (measured["status"] != FAILED) | (value == -np.inf)
    if criterion in ("evidence", "cv"):
        value = measured[criterion][..., VALUE]
        se = measured[criterion][..., SE]
        sound = measured[criterion][..., CONVERGED] > 0
    deviance = 2 * (penalty[..., VALUE] - value)
    deviance += information_criterion(criterion, measured["k"], measured["n"][:, None])
    # A simulated likelihood's bias has one sign for all data sets, so it counts as shared.
    bias = np.abs(measured["bias"])
    own = np.sqrt(np.maximum(se**2 - bias**2, 0))
    shared = np.hypot(penalty[..., SE], bias)
    return Scores(deviance, 2 * own, 2 * shared, sound & (penalty[..., CONVERGED] > 0))
