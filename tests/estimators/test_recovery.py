import json

import numpy as np
import pytest
import yaml
from scipy import stats

from mfa_cli.estimators.recovery.landscapes import best_cut

COINS = """
    design: {trials: 20}
    models: {free: COIN, fair: {extends: free, parameters: {p: 0.5}}}
    analyses: {a: {estimator: recovery, OPTIONS}}
"""


def exact_recovery(n):
    """Return how often BIC recovers each coin, summed over all outcomes."""
    heads = np.arange(n + 1)
    fair = stats.binom.pmf(heads, n, 0.5)
    free_wins = stats.binom.pmf(heads, n, heads / n) / n**0.5 > fair
    return free_wins.mean(), fair[~free_wins].sum()


def test_confusion_and_inversion(project):
    tables = project.tables(COINS.replace("OPTIONS", "datasets: 2000, model_prior: {free: 1, fair: 3}"))
    rows = tables["a"]
    for row, exact in zip(rows[::3], exact_recovery(20)):
        interval = stats.binomtest(int(row["count"]), 2000).proportion_ci(method="wilson")
        assert abs(row["confusion"] - exact) < 4 * row["se"]
        assert (row["low"], row["high"]) == pytest.approx(tuple(interval))
    rightly_free = rows[0]["count"]
    wrongly_free = rows[2]["count"]
    assert rows[0]["inversion"] == pytest.approx(rightly_free / (rightly_free + 3 * wrongly_free))
    (accuracy,) = tables["a_accuracy"]
    assert abs(accuracy["rmse"] - (1 / 120) ** 0.5) < 4 * accuracy["rmse_se"]
    assert abs(accuracy["correlation"] - (1 / 1.1) ** 0.5) < 4 * accuracy["correlation_se"]


def test_a_target_finds_the_fewest_trials_or_says_that_none_will_do(project):
    assert min(exact_recovery(20)) < 0.7
    assert min(exact_recovery(400)) > 0.86
    options = "datasets: 500, trials: [5, 20, 400, 1000], target: "
    assert project.tables(COINS.replace("OPTIONS", options + "0.78"))["a_target"][0]["trials"] == 400
    (none,) = project.tables(COINS.replace("OPTIONS", options + "0.99"))["a_target"]
    assert (none["trials"], none["answer"]) == (None, "not reached by 1000")


def test_a_sweep_keeps_the_trees_proportions(project):
    study = project.load("""
        design: {trials: {signal: 10, noise: 30}}
        models: {m: {type: sdt}}
        analyses: {a: {estimator: recovery}}
    """)
    design = study.models["m"].design
    assert design.scaled(100).trials == ((50, 150),)


def test_every_criterion_can_be_used_and_ties_share_a_win(project):
    options = "datasets: 20, criteria: [aic, bic, nml, fia, evidence, cv]"
    rows = project.tables(COINS.replace("parameters: {p: 0.5}", "label: twin").replace("OPTIONS", options))["a"]
    assert {row["count"] for row in rows if row["criterion"] in ("aic", "bic", "nml", "cv")} == {10}
    assert sum(row["count"] for row in rows) == pytest.approx(20 * 2 * 6)


def test_generating_from_fits_and_placing_the_observed_data(project):
    spec = COINS.replace("design: {trials: 20}", "data: {file: d.csv}").replace("OPTIONS", "datasets: 100, from: fits")
    tables = project.tables(spec, d_csv="heads,tails\n18,2\n10,10")
    assert [row["true"] for row in tables["a_parameters"][:4]] == pytest.approx([0.9, 0.5] * 2, abs=1e-4)
    difference = 2 * (stats.binom.logpmf(18, 20, 0.5) - stats.binom.logpmf(18, 20, 0.9))
    assert [row["difference"] for row in tables["a_observed"]] == pytest.approx([difference, 0], abs=0.01)
    assert [row["favours"] for row in tables["a_observed"]] == ["free", "fair"]


def test_the_best_cut_is_where_two_densities_cross():
    quantiles = stats.norm.ppf(np.arange(0.5, 4000) / 4000)
    assert best_cut(quantiles, quantiles + 2) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("config", "analysis", "datasets", "diagonal", "errors"),
    [
        ("recovery", "confusion", 300, [0.987, 0.806], [0.002, 0.006]),
        ("wilson_collins", "panel_b", 50, [0.98, 0.97, 0.93, 0.95, 0.76], [0.02] * 5),
    ],
)
def test_published_studies(project, config, analysis, datasets, diagonal, errors):
    """The diagonals were recomputed independently from the two studies' designs."""
    spec = yaml.safe_load((project.root / f"configs/{config}.yaml").read_text())
    spec |= {"analyses": {"a": spec["analyses"][analysis] | {"datasets": datasets}}, "tables": {}}
    rows = project.tables(json.dumps(spec))["a"]
    found = [row["confusion"] for row in rows if row["simulated"] == row["fitted"]]
    diagonal = np.array(diagonal)
    sampling_errors = np.sqrt(diagonal * (1 - diagonal) / datasets)
    assert (np.abs(found - diagonal) < 4 * np.hypot(errors, sampling_errors)).all()
    assert not any(row["failed"] for row in rows)


@pytest.mark.parametrize("kind", ["sdt", "dmc", "rescorla_wagner"])
def test_simulated_data_read_back_and_their_fits_beat_the_truth(project, kind):
    bandit = ", bandit: {probabilities: [0.3, 0.7], blocks: 2}" if kind == "rescorla_wagner" else ""
    head = f"""
        design: {{factors: {{Cond: [comp, incomp]}}, trials: 40{bandit}}}
        models: {{m: {{type: {kind}}}}}
    """
    project.write(head + "    analyses: {d: {estimator: simulate, datasets: 3}}")
    printed = project.mfa("run", "spec.yaml", "--out", ".", "--no-report").stdout
    block = " ".join(printed[printed.index("data: {") :].split())
    true = np.loadtxt("d_parameters.csv", delimiter=",", skiprows=1, usecols=3).reshape(3, 1, 1, -1)
    spec = f"{head}    {block}\n        analyses: {{a: {{estimator: fit}}}}"
    study = project.load(spec)
    at_truth = [study.models["m"].log_likelihood(x, p.data).item() for x, p in zip(true, study.observed.participants)]
    gains = np.subtract([row["log_likelihood"] for row in project.tables(spec)["a"]], at_truth)
    assert (gains > -1e-4).all()
    assert (gains < stats.chi2.isf(1e-5, 5) / 2).all()


def test_levels_that_look_like_formulas_read_back(project):
    head = "design: {factors: {cue: ['+', '-']}, trials: 5}\nmodels: {m: COIN}\n"
    project.write(head + "analyses: {d: {estimator: simulate}}")
    project.mfa("run", "spec.yaml", "--out", ".", "--no-report")
    study = project.load(head + "data: {file: d.csv, factors: cue}\nanalyses: {a: {estimator: fit}}")
    assert study.observed.participants[0].data.design.cells == (("+",), ("-",))
