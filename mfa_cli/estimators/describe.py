"""Models, designs and criteria in words, for notes and the methods paragraph."""

from collections.abc import Sequence

import numpy as np

from mfa_cli.core.data.base import Observed
from mfa_cli.core.design import Design, category_names
from mfa_cli.estimators.base import counted, listed, sentences
from mfa_cli.models.contract import Parameter
from mfa_cli.models.model import Model

CRITERIA = {
    "mfa": "MFA", "aic": "AIC", "bic": "BIC", "nml": "NML", "fia": "FIA", "evidence": "marginal likelihood",
    "cv": "cross-validation",
}  # fmt: skip
APPROXIMATE = (
    "Simulated likelihoods are approximate: the maximum was scored again with ten times as many fresh draws, "
    "and its standard error includes a bound on the bias."
)


def fitting(models: Sequence[Model]) -> str:
    return sentences(
        not all(each.noisy for each in models)
        and ("Likelihoods were maximised within the parameter ranges by damped Newton steps from several starts."),
        any(each.noisy for each in models)
        and f"Simulated ones were maximised by differential evolution. {APPROXIMATE}",
    )


def data(observed: Observed) -> str:
    people = observed.participants
    trials = counted(sum(float(each.data.n[0]) for each in people), "trial")
    return f"{people[0].data.noun} from {trials} of {counted(len(people), 'participant')} in {observed.file}"


def ranges(model: Model) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for free, low, high in zip(model.space.free, model.space.low, model.space.high):
        groups.setdefault((free.base, f"{low:g} to {high:g}"), []).append(free.name)
    parts = [
        f"{names[0] if len(names) == 1 else f'{base} ({len(names)} levels)'} {span}"
        for (base, span), names in groups.items()
    ]
    return "; ".join([", ".join(parts) or "no free parameters", *model.space.constraints])


def priors(model: Model) -> str:
    groups: dict[str, list[str]] = {}
    for free in model.space.free:
        groups.setdefault(str(free.setting.prior.distribution) if free.setting.prior else "uniform", []).append(
            free.name
        )
    parts = [f"{listed(names)} {prior}" for prior, names in groups.items()]
    return f"{model.label}: {'; '.join([*parts, *model.space.prior_where]) or 'no free parameters'}"


def trials(design: Design) -> str:
    counts, unit = np.array(design.trials), "cell and tree" if design.trees else "cell"
    amount = f"{counts.max():,}" if np.ptp(counts) == 0 else f"{counts.min():,} to {counts.max():,}"
    blocks = f" in each of {design.blocks} blocks" * (design.blocks > 1)
    return f"{amount} trials per {unit}{blocks} ({counted(len(design.cells), 'cell')}, {design.total:,} trials in all)"


def per_cell(design: Design) -> float | int:
    """The mean number of trials in the cells and trees that have any."""
    counts = np.array(design.trials)
    mean = round(float(counts[counts > 0].mean()), 1)
    return int(mean) if mean.is_integer() else mean


def model(declared: Model, kind: str) -> str:
    fixed = [
        f"{name} = {setting.value}"
        for name, setting in declared.space.settings.items()
        if setting.value not in (None, declared.space.defaults.get(name, Parameter()).value)
    ]
    simulated = (
        f", with a likelihood from {declared.recipe.simulated:,} simulated trials per cell" if declared.noisy else ""
    )
    return f"{declared.label} (type {kind}{simulated}) had {'; '.join([ranges(declared), *fixed])}."


def task(declared: Model) -> str:
    return kind(declared.family.observes.noun if declared.family.observes else "DVs", declared.design)


def kind(noun: str, design: Design) -> str:
    categories = f" of {listed(category_names(design.trees), 14)}" if design.trees else ""
    return f"{noun}{categories} in {counted(len(design.cells), 'cell')}"
