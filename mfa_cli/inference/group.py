"""Random-effects model selection for a group (Stephan et al. 2009; Rigoux et al. 2014)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammainc, gammaincinv, gammaln, xlogy

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.quadrature import gauss_nodes
from mfa_cli.numerics.weights import log_sum_exp

RULED_OUT = -1e4
"""This stands for a log evidence of -inf, so that a weight of 0 cancels it."""
MOST_ITERATIONS = 100_000
"""The iteration is slow where the models are hard to tell apart."""
TOLERANCE = 1e-10
"""It ends when no frequency changes by more than this."""
PANELS = 40
ORDER = 10


@dataclass(frozen=True)
class Group:
    frequency: Array
    frequency_sd: Array
    protected_exceedance: Array
    omnibus_risk: float
    """This is the posterior probability that all models are equally frequent."""


def random_effects(log_evidence: Array) -> Group:
    """Infer frequencies from log evidences (participants, models), by variational Bayes with one prior count each."""
    models = log_evidence.shape[1]
    log_evidence = np.maximum(log_evidence - log_evidence.max(axis=1, keepdims=True), RULED_OUT)
    counts = np.ones(models)
    for _ in range(MOST_ITERATIONS):
        member = np.exp(log_evidence + digamma(counts))
        member /= member.sum(axis=1, keepdims=True)
        before = counts
        counts = 1 + member.sum(axis=0)
        if np.abs(counts - before).max() < TOLERANCE * counts.sum():
            break
    # At the fixed point the terms in the expected log frequencies cancel from the free energy.
    free_energy = (member * log_evidence - xlogy(member, member)).sum()
    free_energy += gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(models)
    null = (log_sum_exp(log_evidence) - np.log(models)).sum()
    risk = float(np.exp(null - np.logaddexp(null, free_energy)))
    frequency = counts / counts.sum()
    sd = np.sqrt(frequency * (1 - frequency) / (counts.sum() + 1))
    return Group(frequency, sd, (1 - risk) * exceedance(counts) + risk / models, risk)


def exceedance(counts: Array) -> Array:
    """Return the chance that each share of a Dirichlet is the largest, by integrating over its gamma variable."""
    # The panels crowd toward both ends, where the quantile function is steep.
    edges = np.sin(np.linspace(0, np.pi / 2, PANELS + 1)) ** 2
    quantiles, weights = gauss_nodes(edges, ORDER)
    below = gammainc(counts[:, None, None], gammaincinv(counts[:, None], quantiles))
    below[np.arange(len(counts)), np.arange(len(counts))] = 1
    chances = below.prod(axis=0) @ weights
    return chances / chances.sum()
