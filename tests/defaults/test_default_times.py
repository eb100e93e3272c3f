"""Stray times, times that were selected, and trials without a time."""

import numpy as np
import pytest
from samples import TIMES, assert_recovered, estimates, random_walks, table

TRUTH = {"muc": 1.2, "b": 0.9, "non_dec": 0.4}
RT, UPPER = random_walks(**TRUTH, trials=1500, rng=np.random.default_rng(3))
LOGNORMAL = """
    import numpy as np
    from scipy.stats import lognorm
    from mfa_cli.api import ResponseTimeModel

    class Shifted(ResponseTimeModel):
        parameters = {"shift": (0, 0.6), "median": (0.1, 2)}

        def log_density(self, p, rt, upper):
            return lognorm.logpdf(rt, 0.7, p["shift"], p["median"]) + np.log(0.5)

        def earliest(self, p):
            return p["shift"]
"""


def spec(data="", model="type: ratcliff", analysis="estimator: fit"):
    return f"data: {{file: d.csv, {TIMES}, {data}}}\nmodels: {{m: {{{model}}}}}\nanalyses: {{a: {{{analysis}}}}}"


@pytest.mark.parametrize("stray", [0.05, 0.3, 14.0])
@pytest.mark.parametrize("model", ["type: ratcliff", "type: python, file: m.py, name: Shifted"])
def test_one_stray_trial_hardly_moves_an_estimate(project, model, stray):
    clean = estimates(project.tables(spec(model=model), m_py=LOGNORMAL, d_csv=table(rt=RT[:200], upper=UPPER[:200])))
    spoilt = table(rt=[*RT[:200], stray], upper=[*UPPER[:200], 0])
    for name, row in estimates(project.tables(spec(model=model), d_csv=spoilt)).items():
        assert abs(row["estimate"] - clean[name]["estimate"]) < clean[name]["se"]


def test_without_contaminants_a_fast_guess_decides(project):
    spoilt = table(rt=[*RT[:200], 0.05], upper=[*UPPER[:200], 0])
    found = estimates(project.tables(spec(model="type: ratcliff, parameters: {contaminants: 0}"), d_csv=spoilt))
    assert found["non_dec"]["estimate"] < 0.05


def test_contaminants_are_for_observed_data_only(project):
    study = project.load("design: {trials: 9}\nmodels: {m: {type: ratcliff}}\nanalyses: {a: {estimator: simulate}}")
    assert study.models["m"].space.fixed["contaminants"] == 0


def test_cross_validation_is_finite_and_near_aic(project):
    analysis = "estimator: compare, criteria: [aic, cv], precision: 0.5"
    aic, cv = project.tables(spec(analysis=analysis), d_csv=table(rt=[*RT[:300], 0.1], upper=[*UPPER[:300], 1]))["a"]
    assert cv["score"] == pytest.approx(aic["score"], abs=3 + 4 * cv["se"])


@pytest.mark.parametrize(
    "selection",
    [
        "rt_range: [0.55, 1.2]",
        "where: 0.55 < rt < 1.2",
        "where: [rt > 0.55, not rt >= 1.2]",
        "derive: {ms: 1000 * rt}, where: [ms > 550, log(ms) < log(1200)]",
    ],
)
def test_trials_chosen_by_their_time_are_truncated(project, selection):
    study = project.load(spec(selection), d_csv=table(rt=RT, upper=UPPER))
    assert study.models["m"].design.rt_range == pytest.approx((0.55, 1.2))
    assert_recovered(estimates(project.tables(spec(selection))), **TRUTH)


def test_ignoring_the_truncation_would_be_wrong(project):
    found = estimates(project.tables(spec(), d_csv=table(rt=RT[RT < 1.2], upper=UPPER[RT < 1.2])))
    assert TRUTH["b"] - found["b"]["estimate"] > 4 * found["b"]["se"]


@pytest.mark.parametrize(
    ("selection", "words"),
    [
        ("where: upper == 1", "by their response"),
        ("where: outlier == 0", "by their time"),
        ("derive: {slow: rt > 0.8}, factors: slow", "derived from the response time"),
    ],
)
def test_a_selection_that_the_likelihood_cannot_follow_stops(project, selection, words):
    (fault,) = project.faults(spec(selection), d_csv=table(rt=RT, upper=UPPER, outlier=(RT > 2).astype(int)))
    assert words in fault.cause


def test_many_missing_times_stop_until_the_spec_says_why(project):
    text = table(rt=np.where(RT > 1.5, "NA", RT.astype(str)), upper=UPPER)
    (fault,) = project.faults(spec(), d_csv=text)
    assert "`deadline: 1.5`" in fault.remedy
    assert_recovered(estimates(project.tables(spec("rt_range: [0, 1.5]"))), **TRUTH)
    assert project.load(spec("missing_times: ignore")).observed.participants[0].data.n == (RT <= 1.5).sum()


def test_responses_coded_by_stimulus_are_not_called_accuracy(project):
    tables = project.tables(spec(), d_csv=table(rt=RT, upper=1 - UPPER))
    assert {"share_upper"} == {row["statistic"] for row in tables["a_stats"]} & {"share_upper", "accuracy"}
