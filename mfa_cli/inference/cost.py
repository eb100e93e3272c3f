"""Rough costs, in seconds on one core. They size the tasks, so nothing here reads a clock."""

from mfa_cli.core.design import Design
from mfa_cli.models.model import Model

SIZES = (2500, 1000, 500, 250, 100, 50, 25, 10, 5, 2, 1)
TERMS_PER_TASK = 50_000
SECONDS_PER_TASK = 2.0
SECONDS_PER_SIMULATED_TRIAL = 1e-7


def likelihood_seconds(model: Model, design: Design) -> float:
    if model.noisy:
        trials = 0 if design.trees and not model.family.defines("simulate") else model.family.simulations
        stimuli = design.stimuli.values.shape[1] if design.stimuli else 1
        return len(design.cells) * stimuli * (3e-4 + trials * SECONDS_PER_SIMULATED_TRIAL)
    truncated = design.rt_range != Design().rt_range
    return 3e-7 + (1 + 2 * truncated) * design.size * model.family.cost(model.cells(model.space.high)[0])


def evaluations(model: Model) -> int:
    """Of the likelihood, in one fit."""
    if model.noisy:
        return 100 + 70 * model.k**2
    return 1 + 10 * (model.k + 1) * (3 if model.family.has_starts else 2 + model.k)


def fit_seconds(model: Model, design: Design) -> float:
    return evaluations(model) * likelihood_seconds(model, design)


def fia_seconds(model: Model, design: Design, precision: float) -> float:
    each = 2e-6 + 3 * model.k * likelihood_seconds(model, design) if model.family.closed_form else 1e-3
    return (5000 + 1.5 / precision**2) * each


def batch_size(terms: int, seconds: float, most: int = 250) -> int:
    """Data sets in a task, given the size and cost of one. A round number, so that most tasks survive a rise
    in `datasets`."""
    limit = min(most, TERMS_PER_TASK / terms, SECONDS_PER_TASK / seconds)
    return next((size for size in SIZES if size <= limit), 1)
