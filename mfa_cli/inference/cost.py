"""Rough costs, in seconds on one core. They size the tasks, so nothing here reads a clock."""

from mfa_cli.core.design import Design
from mfa_cli.inference.search import search_for
from mfa_cli.models.model import Model

SIZES = (2500, 1000, 500, 250, 100, 50, 25, 10, 5, 2, 1)
"""A task holds a round number of data sets, so that most tasks survive a rise in `datasets`."""
TERMS_PER_TASK = 50_000
"""This bounds a task's memory."""
SECONDS_PER_TASK = 2.0
"""This is long beside the cost of sending and saving a task, and short enough to lose."""

PILOT_DRAWS = 5000
WEIGHT_VARIANCE = 1.5
"""After its pilot draws, an importance sampler takes about this / precision^2 more."""
SECONDS_PER_DETERMINANT = 2e-6
SECONDS_PER_COSTLY_INFORMATION = 1e-3
"""The information at one point takes about this long where the model has no closed form."""


def likelihood_seconds(model: Model, design: Design) -> float:
    return model.likelihood.seconds(model.family, design, model.values(model.space.high)[0])


def evaluations(model: Model) -> int:
    """Return how often one fit evaluates the likelihood."""
    return search_for(model).evaluations()


def fit_seconds(model: Model, design: Design) -> float:
    return evaluations(model) * likelihood_seconds(model, design)


def fia_seconds(model: Model, design: Design, precision: float) -> float:
    draws = PILOT_DRAWS + WEIGHT_VARIANCE / precision**2
    if not model.family.closed_form:
        return draws * SECONDS_PER_COSTLY_INFORMATION
    return draws * (SECONDS_PER_DETERMINANT + 3 * model.k * likelihood_seconds(model, design))


def evidence_evaluations(model: Model, precision: float) -> float:
    """Return how often one evidence evaluates the likelihood. Awkward posteriors triple what a normal one takes."""
    pilot_draws = 1000 + 300 * model.k
    return 3 * (pilot_draws + WEIGHT_VARIANCE / precision**2)


def batch_size(terms: int, seconds: float, most: int = 250) -> int:
    """Return the number of data sets in a task, given the size and the cost of one."""
    limit = min(most, TERMS_PER_TASK / terms, SECONDS_PER_TASK / seconds)
    return next((size for size in SIZES if size <= limit), 1)
