"""Fitting one model to what another predicts, which succeeds exactly where it can make the same predictions."""

from dataclasses import dataclass, replace

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.data.base import Data
from mfa_cli.core.design import Design
from mfa_cli.models.model import Model
from mfa_cli.numerics.objective import IMPOSSIBLE, Objective

SURE = -1e-12
"""A log probability is held below this, so that its complement has a logarithm."""


@dataclass(frozen=True)
class Match:
    """One problem for each parameter vector of the source."""

    data: Data
    objective: Objective
    """The expected log-likelihood of the target, on its cube."""
    perfect: Array
    """The value that the objective has where the target predicts what the source does."""


def match(source: Model, x: Array, target: Model, design: Design, observed: Data | None = None) -> Match:
    """Pose the problems for parameters x (D, k). `observed` gives a learner its trials where no task is stated."""
    everyone = np.arange(len(x))
    if not source.family.needs_bandit:
        data = source.expected(x, design)
        perfect = source.objective(data, np.asarray).values(x[:, None], everyone)[:, 0]
        return Match(data, target.objective(data), perfect)

    # A learner's expected data can only be sampled. Its chance of each choice, given any history, is exact.
    if design.bandit or observed is None:
        data = source.simulate(x, design, np.random.default_rng(0))
    else:
        data = observed.take(np.zeros(len(x), int))
    scored = target.objective(data)
    own = _with_complements(source.terms(x[:, None], data)[:, 0])
    weights = np.tile(scored.weights, 2) * np.exp(own)

    def terms(points: Array, which: Array) -> Array:
        return _with_complements(scored.terms(points, which))

    return Match(data, replace(scored, terms=terms, weights=weights), (weights * own).sum(axis=1))


def _with_complements(log_chances: Array) -> Array:
    """Return the log chance of each choice, followed by that of any other choice."""
    others = np.log(-np.expm1(np.minimum(log_chances, SURE)))
    return np.fmax(np.concatenate([log_chances, others], axis=-1), IMPOSSIBLE)
