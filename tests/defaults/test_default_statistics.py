"""Degrees of freedom, tests, cross-validation and means, where their usual assumptions fail."""

import numpy as np
import pytest
from samples import estimates, learner, table
from scipy.stats import binom, chi2

PRODUCT = """{type: formula, parameters: {u: [0, 1], v: [0, 1]},
    trees: {one: {a: u * v, b: rest}, two: {c: (u * v)^2, d: rest}}}"""
SOURCE = """{type: formula, parameters: {D: [0, 1], d: [0, 1]},
    trees: {item: {right: D * d, wrong: D * (1 - d), missed: rest}}}"""
MIXTURE = """{type: formula, parameters: {w: [0, 1], p: RANGE, q: [0, 1]}, trees: {item: {
    k0: w * (1 - p)^3 + (1 - w) * (1 - q)^3, k1: 3 * w * p * (1 - p)^2 + 3 * (1 - w) * q * (1 - q)^2,
    k2: 3 * w * p^2 * (1 - p) + 3 * (1 - w) * q^2 * (1 - q), k3: rest}}}"""
JUMP = """{type: formula, parameters: {power: [0, 2], gain: [0, 1]},
    trees: {zero: {a: 0.1 + 0.8 * 0^power, b: rest}, half: {c: gain * 0.5^(power - 2) / 4, d: rest}}}"""


def fitted(model, analyses="a: {estimator: fit}", data=""):
    return f"data: {{file: d.csv, {data}}}\nmodels: {{m: {model}}}\nanalyses: {{{analyses}}}"


def by_level(counts, trials, levels):
    """Return the file of participants' heads (participants, levels)."""
    who, level = np.indices(np.shape(counts)).reshape(2, -1)
    heads = np.ravel(counts)
    return table(id=who, f=np.array(list(levels))[level], heads=heads, tails=trials - heads)


def within_chance(rejections, count, level):
    return binom.ppf(1e-4, count, level) <= rejections <= binom.ppf(1 - 1e-4, count, level)


def test_k_and_df_count_what_the_design_tells_apart(project):
    tables = project.tables(fitted(PRODUCT), d_csv="a,b,c,d\n50,50,35,65")
    (row,) = tables["a"]
    assert (row["k"], row["df"]) == (1, 1)
    assert row["p"] == pytest.approx(chi2.sf(row["g2"], 1))
    assert {row["note"] for row in tables["a_parameters"]} == {"not identified"}


def test_df_is_never_negative(project):
    spec = fitted("{type: sdt, parameters: {sigma: {}}}")
    (row,) = project.tables(spec, d_csv="hit,miss,false_alarm,correct_rejection\n30,10,10,30")["a"]
    assert (row["k"], row["df"]) == (2, 0)


def test_a_learner_s_confounded_parameters_count_once(project):
    choices, rewards = learner((0, 1), 0.3, 4, 80, np.random.default_rng(0))
    model = "{type: rescorla_wagner, parameters: {u: [0, 3], v: [0, 3], beta: u * v}}"
    spec = fitted(model, data="choice: choice, reward: reward")
    assert project.tables(spec, d_csv=table(choice=choices, reward=rewards))["a"][0]["k"] == 2


def test_many_ordered_criteria_all_count(project):
    names = [f"{tree}_{rating}" for tree in ("old", "new") for rating in range(1, 21)]
    counts = [*range(5, 25), *range(25, 5, -1)]
    (row,) = project.tables(fitted("{type: rating_sdt, ratings: 20}"), d_csv=table(**dict(zip(names, zip(counts)))))[
        "a"
    ]
    assert row["k"] == 21


@pytest.mark.parametrize(("trials", "has_p"), [(2, False), (40, True)])
def test_a_p_value_is_given_only_where_it_holds(project, trials, has_p):
    heads = np.random.default_rng(1).binomial(trials, 0.4, (400, 12))
    spec = fitted("COIN", data="participant: id, factors: f")
    rows = project.tables(spec, d_csv=by_level(heads, trials, "abcdefghijkl"))["a"]
    assert {bool(np.isfinite(row["p"])) for row in rows} == {has_p}
    assert within_chance(sum(chi2.sf(row["g2"], 11) < 0.2 for row in rows), 400, 0.2) == has_p


@pytest.mark.parametrize(("levels", "note"), [("a", "chi-bar-square"), ("abc", "p has")])
def test_a_test_on_a_bound_keeps_its_size(project, levels, note):
    heads = np.random.default_rng(2).binomial(4000, 0.5, (1000, len(levels)))
    spec = """
        data: {file: d.csv, participant: id, factors: f}
        models:
          coin: COIN
          above: {extends: coin, parameters: {p: {range: [0.5, 1], by: f}}}
          chance: {extends: coin, parameters: {p: 0.5}}
        analyses: {a: {estimator: compare, models: [above, chance], criteria: aic, nested: [chance, above]}}"""
    rows = project.tables(spec, d_csv=by_level(heads, 4000, levels))["a_pairs"]
    *tests, everyone = (row for row in rows if row["criterion"] == "likelihood_ratio")
    assert everyone["note"].startswith(note)
    assert 1e-4 < everyone["p"] < 1 - 1e-4
    # The conditional test never rejects where every estimate is on its bound.
    size = 0.2 if len(levels) == 1 else 0.2 * (1 - 0.5 ** len(levels))
    assert within_chance(sum(row["p"] < 0.2 for row in tests), 1000, size)
    assert not within_chance(sum(chi2.sf(row["statistic"], row["df"]) < 0.2 for row in tests), 1000, size)


def test_no_test_where_the_smaller_model_leaves_a_parameter_idle(project):
    choices, rewards = learner((0, 1), 0.3, 4, 80, np.random.default_rng(3))
    spec = """
        data: {file: d.csv, choice: choice, reward: reward}
        models: {rw: {type: rescorla_wagner}, hybrid: {type: rw_choice_kernel}}
        analyses: {a: {estimator: compare, nested: [rw, hybrid]}}"""
    test = project.tables(spec, d_csv=table(choice=choices, reward=rewards))["a_pairs"][-1]
    assert test["p"] is None
    assert "alpha_c" in test["note"]


def test_a_model_that_reaches_a_little_further_is_not_nested(project):
    spec = """
        design: {trials: 10}
        models:
          narrow: {type: sdt, parameters: {d_prime: [0, 2], c: [-1, 1]}}
          wide: {extends: narrow, parameters: {d_prime: [0, 2.03]}}
        analyses: {a: {estimator: audit, measures: aic, checks: nesting, nested: [wide, narrow]}}"""
    assert "not nested" in project.faults(spec)[0].cause
    assert project.load(spec.replace("[wide, narrow]", "[narrow, wide]"))


@pytest.mark.parametrize(("heads", "tails"), [(1, 9), (0, 10), (400_000, 600_000)])
def test_leave_one_out_is_plain_where_that_is_finite(project, heads, tails):
    model = "{type: formula, parameters: {p: [0.02, 0.98]}, trees: {toss: {heads: p, tails: rest}}}"
    (row,) = project.tables(
        fitted(model, "a: {estimator: compare, criteria: cv}"), d_csv=f"heads,tails\n{heads},{tails}"
    )["a"]
    counts = np.array([heads, tails])
    plain = counts @ np.log(np.clip((counts - 1) / (counts.sum() - 1), 0.02, 0.98))
    coefficient = binom.logpmf(heads, counts.sum(), 0.5) + counts.sum() * np.log(2)
    assert row["score"] == pytest.approx(-2 * (plain + coefficient), abs=0.01)
    assert "half" not in row["note"]


def test_the_verdict_follows_the_weights(project):
    spec = """
        data: {file: d.csv}
        models: {free: COIN, fair: {extends: free, parameters: {p: 0.5}}}
        analyses: {a: {estimator: compare, criteria: aic, model_prior: {free: 1, fair: 50}}}"""
    free, fair = project.tables(spec, d_csv="heads,tails\n2,8")["a"]
    assert free["score"] < fair["score"]
    assert (fair["verdict"], fair["weight"] > 0.5) == ("best", True)


def test_fia_counts_a_distribution_once_where_mirror_images_overlap_in_part(project):
    """With p above a half, the distributions whose p and q both are have two parameter vectors, and others one."""
    spec = f"""
design: {{trials: 500}}
models:
  mirrored: {MIXTURE.replace("RANGE", "[0.5, 1]")}
  ordered: {{extends: mirrored, constraints: q < p}}
analyses: {{a: {{estimator: fia}}}}"""
    mirrored, ordered = project.tables(spec)["a"]
    assert abs(mirrored["complexity"] - ordered["complexity"]) < 4 * np.hypot(mirrored["se"], ordered["se"])


def test_the_error_of_stable_from_is_its_spread(project):
    spec = """
        design: {trials: 10}
        models:
          free: {type: sdt, parameters: {c: [-0.01, 0.01]}}
          unbiased: {extends: free, parameters: {c: 0}}
        analyses: {a: {estimator: fia, precision: 0.05}}"""
    rows = [project.tables(f"        seed: {seed}{spec}")["a"][0] for seed in range(30)]
    ratio = np.var([row["stable_from"] for row in rows], ddof=1) / np.mean([row["stable_from_se"] ** 2 for row in rows])
    assert chi2.ppf(1e-4, 29) < 29 * ratio < chi2.ppf(1 - 1e-4, 29)


def test_estimates_that_the_data_leave_open_stay_out_of_the_mean(project):
    results = project.run(fitted(SOURCE), d_csv="right,wrong,missed\n6,2,2\n1,3,6\n0,0,10")
    means = {row["parameter"]: row for row in next(t for t in results.sections[0].tables if "mean" in t.columns).rows}
    assert (means["d"]["n"], means["d"]["mean"]) == (2, pytest.approx(0.5, abs=1e-4))
    assert (means["D"]["n"], means["D"]["mean"]) == (3, pytest.approx(0.4, abs=1e-4))
    assert "do not identify: d (3)" in results.sections[0].warnings[-1]


@pytest.mark.parametrize(
    ("model", "text", "open_ones"),
    [
        ("{type: sdt}", "hit,miss,false_alarm,correct_rejection\n20,0,5,15", {"d_prime", "c"}),
        (MIXTURE.replace("RANGE", "[0, 1]"), "k0,k1,k2,k3\n300,200,150,150", {"w", "p", "q"}),
        (MIXTURE.replace("RANGE", "[0.5, 1]"), "k0,k1,k2,k3\n300,200,150,150", set()),
    ],
    ids=["perfect rate", "mirror image", "no mirror image"],
)
def test_which_estimates_are_not_identified(project, model, text, open_ones):
    found = estimates(project.tables(fitted(model), d_csv=text))
    assert {name for name, row in found.items() if row["note"] == "not identified"} == open_ones


def test_all_criteria_are_summed_over_the_same_participants(project):
    rewards = [1, 0] * 10
    lapses = table(id=np.repeat([1, 2], 20), choice=[1] * 19 + [2] + [1, 2, 2, 1] * 5, reward=rewards * 2)
    spec = fitted(
        "{type: bias}",
        "a: {estimator: compare, criteria: [aic, cv]}",
        "participant: id, choice: choice, reward: reward",
    )
    tables = project.tables(spec, d_csv=lapses)
    assert tables["a"][1]["score"] == np.inf
    assert [row["score"] for row in tables["a_group"]] == [row["score"] for row in tables["a"][2:]]


def test_analyses_share_one_fit_which_finds_a_jump_at_a_bound(project):
    analyses = "a: {estimator: fit}, b: {estimator: compare, criteria: aic, priors: {gain: {beta: [2, 2]}}}"
    results = project.run(fitted(JUMP, analyses), d_csv="a,b,c,d\n90,10,30,70")
    best = binom.logpmf([90, 30], 100, [0.9, 0.3]).sum()
    assert results.tables["a"].rows[0]["log_likelihood"] == pytest.approx(best, abs=1e-5)
    assert results.tables["a"].rows[0]["aic"] == results.tables["b"].rows[0]["score"]
    assert results.computed == project.run(fitted(JUMP)).computed


def test_a_simulated_likelihood_gives_no_standard_errors(project):
    spec = fitted("{type: sdt, likelihood: {simulated: 2000}}")
    found = estimates(project.tables(spec, d_csv="hit,miss,false_alarm,correct_rejection\n30,10,10,30"))
    assert np.isnan([row["se"] for row in found.values()]).all()
