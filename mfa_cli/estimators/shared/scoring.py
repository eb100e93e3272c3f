"""What `compare` and `recovery` share: criteria, their checks and their costs."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.errors import refuse
from mfa_cli.core.options import one_or_more
from mfa_cli.estimators.base import Analysis, Setup, listed
from mfa_cli.estimators.shared import describe, needs
from mfa_cli.inference.cost import fia_seconds, fit_seconds
from mfa_cli.inference.criteria import Criterion, Scoring
from mfa_cli.inference.nml import choose_method, expected_fits
from mfa_cli.models.model import Model

Criteria = Annotated[
    list[Criterion], Field(min_length=1), one_or_more(Criterion), AfterValidator(lambda v: list(dict.fromkeys(v)))
]
PriorWeights = dict[str, Annotated[float, Field(ge=0)]]


class Selecting(Analysis):
    criteria: Criteria = ["aic", "bic"]
    folds: Annotated[int, Field(ge=2, le=10_000)] | None = None
    """For cv. By default counts leave one trial out, and other data have ten folds."""

    def criteria_used(self) -> list[str]:
        return list(self.criteria)

    def criteria_text(self, models: Sequence[Model]) -> str:
        text = f"Models were scored by {listed([describe.CRITERIA[criterion] for criterion in self.criteria])}."
        if "evidence" in self.criteria:
            text += (
                " Marginal likelihoods came from adaptive importance sampling, "
                "under these priors "
                f"({'. '.join(map(describe.priors, models))})."
            )
        if "cv" in self.criteria:
            single = models[0].family.tabulated and not self.folds and not any(model.noisy for model in models)
            split = "one trial left out at a time" if single else f"{self.folds or 10} folds at most"
            text += f" Cross-validation used {split}, the same for all models."
            if models[0].design.trees:
                text += " Where a fit ruled out a held-out trial, empty categories counted as half a trial."
        return text


def check_criteria(criteria: Sequence[str], models: Sequence[Model], designs: Sequence[Design]) -> None:
    if {"nml", "fia"} & set(criteria):
        needs.simulator(models, designs)
    for model in models if "evidence" in criteria else ():
        for j, part in enumerate(model.prior.parts):
            if part.pole < 0.25 and j not in model.prior.by_quantile:
                cause = (
                    f"the prior {part} of {model.space.names[j]} in '{model.name}' is too sharp to "
                    "integrate under constraints"
                )
                raise refuse(cause, "Use shapes of 0.25 or more.")
    if "fia" in criteria:
        needs.information(models, designs)


def penalty_seconds(scoring: Scoring, models: Sequence[Model], designs: Sequence[Design]) -> float:
    seconds = 0.0
    for case in ((model, design) for model in models for design in set(designs)):
        if precision := scoring.precision.get("nml"):
            seconds += expected_fits(*case, choose_method(*case, "sum", precision), precision) * fit_seconds(*case)
        if precision := scoring.precision.get("fia"):
            seconds += fia_seconds(*case, precision)
    return seconds


def prior_weights(weights: Mapping[str, float], setup: Setup, names: Sequence[str]) -> Array:
    """Normalised, in the order of `names`; equal where none are given."""
    needs.known_models(setup, list(weights), "model_prior")
    if missing := [name for name in names if weights and name not in weights]:
        raise refuse(f"no prior for {listed(missing)}", "Give every model a number.", "model_prior")
    prior = np.array([weights.get(name, 1.0) for name in names], float)
    if not prior.any():
        raise refuse("every model has a prior of 0", "Give at least one a number above 0.", "model_prior")
    return prior / prior.sum()
