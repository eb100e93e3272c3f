"""Priors on models from sampled data sets, against sums over all possible data sets."""

import numpy as np
import pytest
from scipy import stats

TRIALS = 80
"""With two cells this gives more data sets than a prior of the spec's precision would list."""
SPEC = """
    data: {file: d.csv, factors: cell}
    models:
      same: COIN
      apart: {extends: same, parameters: {p: {by: cell}}}
    analyses:
      a: {estimator: compare, criteria: bic, model_prior: {data_prior: KIND, criterion: bic, precision: 0.015}}
"""
DATASETS = 1112
"""A share's standard error is at most 0.015 with so many."""
FIRST, SECOND = np.indices((TRIALS + 1, TRIALS + 1))
UNIFORM = np.full(FIRST.shape, 1 / FIRST.size)
"""Two coins with uniform priors predict this as well."""
ONE_COIN = stats.hypergeom.pmf(FIRST, 2 * TRIALS, TRIALS, FIRST + SECOND) / (2 * TRIALS + 1)
"""The sum of the heads is uniform, and its split between the cells is hypergeometric."""
MASSES = {"uniform": UNIFORM, "predictive": (UNIFORM + ONE_COIN) / 2}


def one_coin_wins():
    """Mark the data sets in which BIC prefers one coin to two."""
    heads = np.array([FIRST, SECOND])
    apart = stats.binom.logpmf(heads, TRIALS, heads / TRIALS).sum(axis=0)
    same = stats.binom.logpmf(heads, TRIALS, heads.mean(axis=0) / TRIALS).sum(axis=0)
    return 2 * (apart - same) < np.log(2 * TRIALS)


@pytest.mark.parametrize(("kind", "other_kind"), [("uniform", "predictive"), ("predictive", "uniform")])
def test_a_sampled_data_prior_is_the_mass_of_the_data_sets_won(project, kind, other_kind):
    tables = project.tables(SPEC.replace("KIND", kind), d_csv="cell,heads,tails\na,30,50\nb,42,38")
    same, apart = tables["a_prior"]
    exact = MASSES[kind][one_coin_wins()].sum()
    assert same["se"] == pytest.approx(np.sqrt(exact * (1 - exact) / DATASETS), rel=0.1)
    assert abs(same["prior"] - exact) < 4 * same["se"]
    assert abs(same["prior"] - MASSES[other_kind][one_coin_wins()].sum()) > 4 * same["se"]
    assert same["prior"] + apart["prior"] == pytest.approx(1)

    scored_same, scored_apart = tables["a"]
    bayes_factor = np.exp((scored_apart["score"] - scored_same["score"]) / 2)
    odds = bayes_factor * same["prior"] / apart["prior"]
    assert scored_same["weight"] == pytest.approx(odds / (1 + odds))
