import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import betainc, betaln, comb

from mfa_cli.inference.evidence import evidence
from mfa_cli.inference.fit import fit
from mfa_cli.inference.group import exceedance, random_effects

NML_SUM = {10: 4.660216, 100: 13.209961}
"""A coin's maximised likelihoods sum to this over all outcomes of so many tosses."""


def log_evidence(project, model, data, factors="[]"):
    (row,) = project.tables(
        f"data: {{file: d.csv, factors: {factors}}}\nmodels:\n  coin: COIN\n  m: {model}\n"
        "analyses: {a: {estimator: compare, models: m, criteria: evidence, precision: 0.01}}",
        d_csv=data,
    )["a"]
    return -row["score"] / 2, row["se"] / 2


@pytest.mark.parametrize(
    ("changes", "counts", "exact"),
    [
        ("", "2,8", -np.log(11)),
        ("", "0,5000", -np.log(5001)),
        ("", "3000000,7000000", -np.log(10_000_001)),
        ("parameters: {p: [0.6, 1]}", "10,90", np.log(betainc(91, 11, 0.4) / 101 / 0.4)),
        ("prior_where: p^2 > 0.36", "10,90", np.log(betainc(91, 11, 0.4) / 101 / 0.4)),
        ("parameters: {p: {prior: {beta: [80, 2]}}}", "5,45", np.log(comb(50, 5)) + betaln(85, 47) - betaln(80, 2)),
        ("parameters: {p: {prior: {beta: [0.01, 0.01]}}}", "0,20", betaln(0.01, 20.01) - betaln(0.01, 0.01)),
        ("parameters: {x: [-1, 1], p: x^2}", "400,600", np.log(comb(1000, 400) / 2) + betaln(400.5, 601)),
    ],
    ids=[
        "plain",
        "on a bound",
        "huge",
        "beyond the range",
        "beyond a wall",
        "against the prior",
        "a spike",
        "two modes",
    ],
)
def test_evidence_has_its_closed_form(project, changes, counts, exact):
    value, se = log_evidence(project, f"{{extends: coin, {changes}}}", f"heads,tails\n{counts}")
    assert abs(value - exact) < 4 * se <= 0.041


def test_evidence_of_data_that_contradict_an_order(project):
    model = "{extends: coin, parameters: {p: {by: f}}, constraints: [p.a < p.b]}"
    value, se = log_evidence(project, model, "f,heads,tails\na,80,20\nb,30,70", "f")
    posterior_a = stats.beta(81, 21)
    posterior_b = stats.beta(31, 71)
    ordered, _ = integrate.quad(lambda p: posterior_b.pdf(p) * posterior_a.cdf(p), 0, 1, epsabs=0)
    assert abs(value - np.log(2 * ordered / 101**2)) < 4 * se


def test_evidence_finds_all_sixteen_modes(project):
    model = "{extends: coin, parameters: {x: {range: [-1, 1], by: f}, p: x^2}}"
    value, se = log_evidence(project, model, "f,heads,tails\n" + "".join(f"{f},400,600\n" for f in "abcd"), "f")
    assert abs(value - 4 * (np.log(comb(1000, 400) / 2) + betaln(400.5, 601))) < 4 * se


def test_a_fold_that_empties_a_tree_predicts_one_half(project):
    spec = PAIR.replace("OPTIONS", "criteria: cv")
    assert project.tables(spec, d_csv="heads,tails\n1,0")["a"][0]["score"] == pytest.approx(2 * np.log(2), abs=1e-3)


def test_evidence_s_standard_error_is_its_spread(project):
    """The value was recomputed independently by quadrature."""
    study = project.load(
        """
        data: {file: d.csv}
        models:
          m:
            type: formula
            parameters: {D: [0, 1], g: {range: [0, 1], prior: {beta: [2, 2]}}}
            trees: {old: {hit: D + (1 - D) * g, miss: rest}, new: {fa: (1 - D) * g, cr: rest}}
        analyses: {a: {estimator: fit}}
        """,
        d_csv="hit,miss,fa,cr\n46,14,14,46",
    )
    model = study.models["m"]
    data = study.observed.participants[0].data.take([0] * 100)
    rng = np.random.default_rng(0)
    estimates = evidence(model, data, fit(model, data, rng), 0.02, rng)
    exact = -7.090442
    z = np.array([(each.value - exact) / each.se for each in estimates])
    assert abs(z.mean()) < 0.4
    assert 1 / 1.5 < z.std() < 1.5


PAIR = """
    data: {file: d.csv}
    models: {free: COIN, fair: {extends: free, parameters: {p: 0.5}}}
    analyses: {a: {estimator: compare, OPTIONS}}
"""


def by_criterion(rows, criterion):
    return [row for row in rows if row["criterion"] == criterion]


def test_scores_weights_and_tests(project):
    options = "criteria: [bic, nml, cv], model_prior: {free: 1, fair: 3}, nested: [fair, free]"
    tables = project.tables(PAIR.replace("OPTIONS", options), d_csv="heads,tails\n2,8\n60,40\n1,9")
    rows = {(row["participant"], row["model"], row["criterion"]): row for row in tables["a"]}
    best = stats.binom.logpmf(2, 10, 0.2)
    fair = stats.binom.logpmf(2, 10, 0.5)
    assert rows["1", "free", "bic"]["score"] == pytest.approx(np.log(10) - 2 * best)
    odds_on_fair = 3 * np.exp(fair - best) * NML_SUM[10]
    assert rows["1", "free", "nml"]["weight"] == pytest.approx(1 / (1 + odds_on_fair), rel=1e-4)
    own_design = 2 * np.log(NML_SUM[100]) - 2 * stats.binom.logpmf(60, 100, 0.6)
    assert rows["2", "free", "nml"]["score"] == pytest.approx(own_design, abs=1e-3)
    left_out = comb(10, 2) * (1 / 9) ** 2 * (7 / 9) ** 8
    assert rows["1", "free", "cv"]["score"] == pytest.approx(-2 * np.log(left_out), abs=1e-2)
    with_half_a_head = comb(10, 1) * (0.5 / 9.5) * (8 / 9) ** 9
    assert rows["3", "free", "cv"]["score"] == pytest.approx(-2 * np.log(with_half_a_head), abs=1e-2)
    test = next(row for row in tables["a_pairs"] if row["criterion"] == "likelihood_ratio")
    assert test["p"] == pytest.approx(stats.chi2.sf(2 * (best - fair), 1))
    assert [row["wins"] for row in tables["a_group"][:2]] == [1, 2]


def test_a_shared_penalty_s_error_adds_in_full_and_a_close_call_is_undecided(project):
    spec = PAIR.replace("parameters: {p: 0.5}", "parameters: {q: [0, 1], p: 1 - q}").replace(
        "OPTIONS", "criteria: [fia, evidence, aic]"
    )
    tables = project.tables(spec, d_csv="heads,tails\n" + "2,8\n" * 16)
    fia, evidence, aic = (by_criterion(tables["a_group"], name) for name in ("fia", "evidence", "aic"))

    def errors(criterion):
        return [row["se"] for row in by_criterion(tables["a"], criterion) if row["model"] == "free"]

    assert fia[0]["se"] == pytest.approx(sum(errors("fia")))
    assert evidence[0]["se"] == pytest.approx(np.linalg.norm(errors("evidence")))
    assert [row["verdict"] for row in fia] == ["undecided", "undecided"]
    assert [row["verdict"] for row in aic] == ["tied", "tied"]
    assert [row["wins"] for row in aic] == [8, 8]


def test_huge_and_infinite_scores_give_sound_tables(project):
    spec = PAIR.replace("models: {", "models: {never: {extends: free, parameters: {p: 0}}, ")
    project.write(spec.replace("OPTIONS", "criteria: [bic, evidence, cv]"), d_csv="heads,tails\n1000000,10\n5,5")
    assert project.mfa("run", "spec.yaml").exit_code == 0
    tables = project.tables(spec.replace("OPTIONS", "criteria: [bic, evidence, cv]"))
    weights = np.reshape([row["weight"] for row in tables["a"]], (-1, 3))
    assert weights.sum(axis=1) == pytest.approx(1)
    assert {row["weight"] for row in tables["a"] if row["model"] == "never"} == {0}
    exceedances = np.reshape([row["protected_exceedance"] for row in tables["a_group"]], (-1, 3))
    assert exceedances.sum(axis=1) == pytest.approx(1)


def test_a_data_prior_counts_the_data_sets_that_each_model_wins(project):
    spec = PAIR.replace("OPTIONS", "model_prior: {data_prior: uniform}")
    heads = np.arange(11)
    free = stats.binom.pmf(heads, 10, heads / 10) / NML_SUM[10]
    wins = np.mean(free > stats.binom.pmf(heads, 10, 0.5))
    spec = spec.replace("compare,", "compare, pool: true,")
    free_prior, _ = project.tables(spec, d_csv="heads,tails\n1,4\n1,4")["a_prior"]
    assert free_prior == {"trials": 10, "model": "free", "prior": wins, "se": 0}


def test_a_false_nesting_is_refused(project):
    (fault,) = project.faults(PAIR.replace("OPTIONS", "nested: [[free, fair]]"), d_csv="heads,tails\n2,8")
    assert "'free' is not nested in 'fair'" in fault.cause


def test_exceedance_is_that_of_dirichlet_draws():
    counts = np.array([1.0, 7.5, 5.2, 3.0])
    frequencies = np.random.default_rng(0).dirichlet(counts, 200_000)
    drawn = np.bincount(frequencies.argmax(axis=1)) / len(frequencies)
    assert (np.abs(exceedance(counts) - drawn) < 4 * np.sqrt(drawn / len(frequencies))).all()


def test_random_effects_are_exact_where_every_participant_is_certain():
    group = random_effects(np.array([[0, -500]] * 9 + [[-500, 0]] * 3, float))
    risk = 1 / (1 + np.exp(betaln(10, 4)) * 2**12)
    assert group.frequency == pytest.approx([10 / 14, 4 / 14])
    assert group.protected_exceedance[0] == pytest.approx((1 - risk) * stats.beta.sf(0.5, 10, 4) + risk / 2, abs=1e-5)
