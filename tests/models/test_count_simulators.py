"""A user's `CountModel.simulate`: alone, behind a simulated likelihood, and beside `probabilities`."""

import numpy as np
import pytest
from scipy import stats

SIMULATOR = """
    import numpy as np
    from mfa_cli.api import CountModel

    class Mine(CountModel):
        parameters = {"h": (0.05, 0.95), "f": (0.05, 0.95)}
        trees = {"old": ["hit", "miss"], "new": ["fa", "cr"]}

        def simulate(self, p, trials, rng):
            hits = np.sum(rng.random(trials) < p["h"])
            alarms = np.sum(rng.random(trials) < p["f"])
            return {"new": [alarms, trials - alarms], "old": [hits, trials - hits]}
"""
PROBABILITIES = """
        def probabilities(self, p):
            return {"old": [p["h"], 1 - p["h"]], "new": [p["f"], 1 - p["f"]]}
"""
BOTH = SIMULATOR.replace('< p["h"]', '< rng.beta(4 * p["h"], 4 * (1 - p["h"]))') + PROBABILITIES
"""Its simulator has the mean of its probabilities, but more variance in the hits."""
SIMULATING = """
    design: {trials: {old: 10, new: 6}}
    models: {m: {type: python, file: mine.py, parameters: {h: 0.75, f: 0.25}}}
    analyses: {a: {estimator: simulate, datasets: 2000}}
"""
FITTING = """
    data: {file: d.csv}
    models: {m: {type: python, file: mine.py}}
    analyses: {a: {estimator: fit}}
"""
COUNTS = "hit,miss,fa,cr\n45,15,10,30"
TRIALS = np.array([60, 40])
RATES = np.array([0.75, 0.25])
MAXIMUM = stats.binom.logpmf([45, 10], TRIALS, RATES).sum()


def follows(counts, distribution):
    """Say whether the share of each count is within four standard errors of its probability."""
    _, most = distribution.support()
    chances = distribution.pmf(np.arange(most + 1))
    shares = np.bincount(np.array(counts, int), minlength=most + 1) / len(counts)
    # One more data set keeps the tolerance sound for counts that are hardly ever expected.
    tolerance = 4 * np.sqrt(chances * (1 - chances) / len(counts)) + 1 / len(counts)
    return (np.abs(shares - chances) < tolerance).all()


def estimates(tables):
    return np.array([row["estimate"] for row in tables["a_parameters"]])


def test_a_simulator_alone_gives_each_tree_its_own_trials(project):
    counts = project.run(SIMULATING, mine_py=SIMULATOR).tables["a"].columns
    assert set(np.add(counts["hit"], counts["miss"])) == {10}
    assert set(np.add(counts["fa"], counts["cr"])) == {6}
    assert follows(counts["hit"], stats.binom(10, 0.75))
    assert follows(counts["fa"], stats.binom(6, 0.25))
    assert not follows(counts["hit"], stats.binom(10, 0.7))


def test_a_simulator_alone_is_not_fitted(project):
    (fault,) = project.faults(FITTING, mine_py=SIMULATOR, d_csv=COUNTS)
    assert "likelihood: {simulated" in fault.remedy


def test_a_simulated_likelihood_finds_the_binomial_maximum(project):
    simulations = 10_000
    spec = FITTING.replace("mine.py", f"mine.py, likelihood: {{simulated: {simulations}}}")
    tables = project.tables(spec, mine_py=SIMULATOR, d_csv=COUNTS)
    standard_errors = np.sqrt(RATES * (1 - RATES) / TRIALS)
    assert (np.abs(estimates(tables) - RATES) < standard_errors / 2).all()
    at_estimates = stats.binom.logpmf([45, 10], TRIALS, estimates(tables)).sum()
    # Half a standard error from the maximum, each tree's simulated log-likelihood has at most this variance.
    variances = TRIALS / simulations / 4
    assert abs(tables["a"][0]["log_likelihood"] - at_estimates) < 4 * np.sqrt(variances.sum())


def test_beside_probabilities_the_simulator_gives_the_data(project):
    hits = project.run(SIMULATING, mine_py=BOTH).tables["a"].columns["hit"]
    assert follows(hits, stats.betabinom(10, 3, 1))
    assert not follows(hits, stats.binom(10, 0.75))


def test_beside_a_simulator_the_probabilities_give_the_likelihood(project):
    tables = project.tables(FITTING, mine_py=BOTH, d_csv=COUNTS)
    assert estimates(tables) == pytest.approx(RATES, abs=1e-4)
    assert tables["a"][0]["log_likelihood"] == pytest.approx(MAXIMUM, abs=1e-6)
