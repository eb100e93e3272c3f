"""A stated range is part of the model. A default range decides nothing."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import TIMES, assert_recovered, estimates, random_walks, table
from scipy.stats import binom, norm

from mfa_cli import api

DETECTION = "data: {file: d.csv}\nmodels: {m: {type: sdt, parameters: {PARAMETERS}}}\nanalyses: {a: {ANALYSIS}}"
HEADER = "hit,miss,false_alarm,correct_rejection\n"
REVERSED = HEADER + "20,80,70,30"


def detection(parameters="", analysis="estimator: fit"):
    return DETECTION.replace("PARAMETERS", parameters).replace("ANALYSIS", analysis)


@settings(max_examples=20)
@given(hits=st.integers(1, 9999), false_alarms=st.integers(1, 9999))
def test_any_two_rates_give_the_closed_form(shared_project, hits, false_alarms):
    counts = f"{hits},{10_000 - hits},{false_alarms},{10_000 - false_alarms}"
    found = estimates(shared_project.tables(detection(), d_csv=HEADER + counts))
    z = norm.ppf(np.array([hits, false_alarms]) / 10_000)
    assert found["d_prime"]["estimate"] == pytest.approx(z[0] - z[1], abs=1e-3)
    assert found["c"]["estimate"] == pytest.approx(-z.mean(), abs=1e-3)


def test_a_stated_range_holds_and_the_estimate_is_named(project):
    results = project.run(detection("d_prime: [0, 5]"), d_csv=REVERSED)
    row = results.tables["a_parameters"].rows[0]
    assert (row["estimate"], row["note"]) == (0, "on a bound")
    assert results.sections[0].warnings == ["Estimates of 'm' on a bound: d_prime."]


@pytest.mark.parametrize(
    "truth", [{"muc": -0.3, "b": 2.5, "non_dec": 1.4}, {"muc": 12, "b": 0.12, "non_dec": 0.1}], ids=["slow", "fast"]
)
def test_a_diffusion_far_outside_the_default_ranges_is_recovered(project, truth):
    rt, upper = random_walks(**truth, trials=600, rng=np.random.default_rng(1))
    spec = f"data: {{file: d.csv, {TIMES}}}\nmodels: {{m: {{type: ratcliff}}}}\nanalyses: {{a: {{estimator: fit}}}}"
    assert_recovered(estimates(project.tables(spec, d_csv=table(rt=rt, upper=upper))), **truth)


@pytest.mark.parametrize(
    "analysis", ["estimator: nml", "estimator: fia", "estimator: compare, criteria: [bic, evidence]"]
)
def test_what_needs_a_range_stops_and_its_proposal_works(project, analysis):
    with pytest.raises(api.InputError) as caught:
        project.run(detection("d_prime: {step: 0.1}", analysis), d_csv=REVERSED)
    (fault,) = caught.value.faults
    assert (fault.line, "default range of d_prime" in fault.cause) == (3, True)
    line = fault.remedy.splitlines()[-1].strip()
    assert yaml.safe_load(line)["d_prime"]["step"] == 0.1
    assert project.tables(detection(line, analysis))["a"]


def test_a_maximum_just_outside_is_scored_inside_by_nml_and_outside_by_aic(project):
    spec = detection(analysis="estimator: compare, criteria: [aic, nml]")
    aic, nml = project.tables(spec, d_csv=HEADER + "4,6,5,5")["a"]
    stated = project.tables(spec.replace("parameters: {}", "parameters: {d_prime: [0, 5], c: [-2, 2]}"))["a"]
    assert nml["score"] == pytest.approx(stated[1]["score"], abs=1e-3)
    assert aic["score"] < stated[0]["score"] - 0.1


def test_evidence_follows_a_stated_prior_past_the_default_range(project):
    spec = detection("d_prime: {prior: {normal: [0, 2]}}, c: 0", "estimator: compare, criteria: evidence")
    (row,) = project.tables(spec, d_csv=REVERSED)["a"]
    d = np.linspace(-8, 8, 4001)
    joint = binom.pmf(20, 100, norm.cdf(d / 2)) * binom.pmf(70, 100, norm.cdf(-d / 2)) * norm.pdf(d, 0, 2)
    assert abs(row["score"] + 2 * np.log(np.trapezoid(joint, d))) < 4 * row["se"]


def test_recovery_fits_past_the_range_that_generates(project):
    spec = "design: {trials: 20}\nmodels: {m: {type: sdt}}\nanalyses: {a: {estimator: recovery, datasets: 300}}"
    tables = project.tables(spec)
    recovered = np.array([row["recovered"] for row in tables["a_parameters"] if row["parameter"] == "d_prime"])
    assert np.nanmin(recovered) < -0.1
    # A perfect rate has no finite estimate, and stays out of the bias.
    assert tables["a_accuracy"][0]["left_out"] == np.isnan(recovered).sum() > 0


@pytest.mark.parametrize("variability", ["sd_muc", "range_non_dec", "sd_non_dec", "range_start", "alpha"])
def test_the_plain_model_is_nested_in_one_with_a_freed_variability(project, variability):
    rt, upper = random_walks(2, 0.6, 0.3, 100, np.random.default_rng(2))
    spec = f"""
        data: {{file: d.csv, {TIMES}}}
        models:
          plain: {{type: ratcliff}}
          varied: {{extends: plain, parameters: {{{variability}: {{}}}}}}
        analyses: {{a: {{estimator: compare, nested: [plain, varied]}}}}"""
    test = project.tables(spec, d_csv=table(rt=rt, upper=upper))["a_pairs"][-1]
    assert test["note"].startswith("chi-bar-square")


def test_the_resolved_spec_leaves_a_default_range_a_default(project):
    study = project.load(detection(), d_csv=REVERSED)
    again = project.load(yaml.safe_dump(dict(study.resolved)))
    assert again.models["m"].widened.identity == study.models["m"].widened.identity


@pytest.mark.parametrize(("declared", "estimate"), [("(0, 0.5)", 0.5), ("Parameter((0, 0.5), limits=(0, 1))", 0.8)])
def test_a_class_s_range_gives_way_where_it_has_wider_limits(project, declared, estimate):
    code = f"""
        from mfa_cli.api import CountModel, Parameter

        class Coin(CountModel):
            parameters = {{"p": {declared}}}
            trees = {{"toss": ["heads", "tails"]}}

            def probabilities(self, p):
                return {{"toss": [p["p"], 1 - p["p"]]}}"""
    spec = "data: {file: d.csv}\nmodels: {m: {type: python, file: m.py}}\nanalyses: {a: {estimator: fit}}"
    found = estimates(project.tables(spec, m_py=code, d_csv="heads,tails\n8,2"))
    assert found["p"]["estimate"] == pytest.approx(estimate, abs=1e-4)


@pytest.mark.parametrize("model", ["flmp", "lim"])
def test_a_support_that_runs_to_its_limit_is_named(project, model):
    """Option A is always chosen, so the likelihood rises to 1 as the support does."""
    spec = f"""
        data: {{file: d.csv}}
        models: {{m: {{type: {model}, parameters: {{lambda: theta}}}}}}
        analyses: {{a: {{estimator: fit}}}}
    """
    (row,) = project.tables(spec, d_csv="option_a,option_b\n30,0")["a"]
    assert row["log_likelihood"] == pytest.approx(0, abs=1e-6)
    assert row["status"] == "at_bound"
