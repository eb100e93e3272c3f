import numpy as np
import pytest
from scipy import optimize, stats


def test_signal_detection_has_its_closed_form(project):
    tables = project.tables(
        "data: {file: d.csv}\nmodels: {m: {type: sdt}}\nanalyses: {a: {estimator: fit}}",
        d_csv="hit,miss,false_alarm,correct_rejection\n46,14,14,66",
    )
    rates = np.array([46 / 60, 14 / 80])
    n = np.array([60, 80])
    z = stats.norm.ppf(rates)
    value = stats.binom.logpmf([46, 14], n, rates).sum()
    se = np.sqrt((rates * (1 - rates) / n / stats.norm.pdf(z) ** 2).sum())
    (row,) = tables["a"]
    assert [row[key] for key in ("log_likelihood", "aic", "bic", "g2", "df")] == pytest.approx(
        [value, 4 - 2 * value, 2 * np.log(140) - 2 * value, 0, 0], abs=1e-6
    )
    d_prime, c = tables["a_parameters"]
    assert d_prime["estimate"] == pytest.approx(z[0] - z[1], abs=1e-4)
    assert c["estimate"] == pytest.approx(-z.mean(), abs=1e-4)
    assert [d_prime["se"], c["se"]] == pytest.approx([se, se / 2], rel=1e-3)
    assert [r["predicted"] for r in tables["a_stats"]] == pytest.approx([46, 14, 14, 66], abs=1e-2)


def test_an_order_constraint_gives_the_isotonic_fit(project):
    heads = np.random.default_rng(0).integers(0, 11, (30, 5))
    rows = [f"{who},{'abcde'[level]},{count},{10 - count}" for (who, level), count in np.ndenumerate(heads)]
    tables = project.tables(
        """
        data: {file: d.csv, participant: id, factors: f}
        models:
          coin: COIN
          m: {extends: coin, parameters: {p: {by: f}}, constraints: [p.a < p.b < p.c < p.d < p.e]}
        analyses: {a: {estimator: fit, models: m}}
        """,
        d_csv="id,f,heads,tails\n" + "\n".join(rows),
    )
    best = [stats.binom.logpmf(own, 10, optimize.isotonic_regression(own / 10).x).sum() for own in heads]
    assert [row["log_likelihood"] for row in tables["a"]] == pytest.approx(best, abs=1e-5)


def test_several_local_maxima_against_a_many_start_search(project):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 13, (12, 2, 3))
    rows = []
    for who, own in enumerate(counts):
        for rate, (hits, alarms) in zip("abc", own.T):
            rows.append(f"{who},{rate},{hits},{12 - hits},{alarms},{12 - alarms}")
    found = project.tables(
        """
        data: {file: d.csv, participant: id, factors: rate}
        models: THRESHOLD
        analyses: {a: {estimator: fit, models: full}}
        """,
        d_csv="id,rate,hit,miss,fa,cr\n" + "\n".join(rows),
    )["a"]

    def cost(x, own):
        detect_old, detect_new = x[:2]
        guess = x[2:]
        p = np.array([detect_old + (1 - detect_old) * guess, (1 - detect_new) * guess])
        return -(own * np.log(p) + (12 - own) * np.log(1 - p)).sum()

    for row, own in zip(found, counts):
        ends = [optimize.minimize(cost, x, own, bounds=[(1e-7, 1 - 1e-7)] * 5) for x in rng.random((10, 5))]
        constant = stats.binom.logpmf(own, 12, 0.5).sum() - 72 * np.log(0.5)
        assert row["log_likelihood"] >= constant - min(end.fun for end in ends) - 1e-5


def test_missing_cells_pooling_fixed_models_and_impossible_data(project):
    results = project.run(
        """
        data: {file: d.csv, participant: id, factors: f}
        models:
          coin: COIN
          each: {extends: coin, parameters: {p: {by: f}}}
          never: {extends: coin, parameters: {p: 0}}
        analyses: {a: {estimator: fit}, groups: {estimator: fit, pool: [age], models: coin}}
        """,
        d_csv="id,age,f,heads,tails\n1,old,x,3,7\n1,old,y,6,4\n2,old,x,0,5\n3,young,y,1,1",
    )
    rows = results.tables["a"].rows
    assert [(row["k"], row["df"], row["status"]) for row in rows[1::3]] == [
        (2, 0, "ok"),
        (1, 0, "at_bound"),
        (1, 0, "ok"),
    ]
    assert [row["log_likelihood"] for row in rows[2::3]] == [-np.inf, 0, -np.inf]
    assert rows[0]["p"] == pytest.approx(stats.chi2_contingency([[3, 7], [6, 4]], False, "log-likelihood").pvalue)
    assert results.sections[0].warnings == [
        "Estimates of 'coin' on a bound: p (2).",
        "Estimates of 'each' on a bound: p.x (2).",
        "No parameters of 'never' can produce the data of 1 and 3.",
    ]
    pooled = [(row["participant"], row["estimate"]) for row in results.tables["groups_parameters"].rows]
    assert pooled == [("old", pytest.approx(9 / 25, abs=1e-4)), ("young", pytest.approx(0.5, abs=1e-4))]


def test_the_parameters_of_an_unidentified_model_are_named(project):
    spec = """
        data: {file: d.csv}
        models:
          m:
            type: formula
            parameters: {a: [0, 1], b: [0, 1], c: [0, 1]}
            trees: {t: {x: a * b, y: rest}, u: {v: c, w: rest}}
        analyses: {a: {estimator: ESTIMATOR}}
    """
    results = project.run(spec.replace("ESTIMATOR", "fit"), d_csv="x,y,v,w\n3,7,5,5")
    assert "not identified in this design: a and b can change" in results.sections[0].warnings[0]
    assert np.isnan(results.tables["a_parameters"].columns["se"]).tolist() == [True, True, False]
    assert "FIA is undefined" in project.faults(spec.replace("ESTIMATOR", "fia"))[0].cause


TIMES = """
    data: {file: d.csv, participant: id, factors: [A, B], rt: rt, response: {column: ok, upper: 1, lower: 0}}
    models: {m: {type: ratcliff, parameters: {muc: {by: A}}}}
    analyses: {a: {estimator: fit}}
"""


def trials():
    rng = np.random.default_rng(0)
    cells = [(1, a, b) for a in "xy" for b in "uv"] + [(2, "x", "u")]
    rows = ["id,A,B,rt,ok"]
    for who, a, b in cells:
        times = 0.3 + rng.wald(0.2, 0.36, 30)
        rows += [f"{who},{a},{b},{rt:.4f},1" for rt in times]
    return "\n".join(rows)


def test_times_without_errors_or_without_a_condition_are_fitted(project):
    rows = project.tables(TIMES, d_csv=trials())["a"]
    assert [(row["k"], row["n"], row["status"] != "failed") for row in rows] == [(4, 120, True), (3, 30, True)]


IN_A_CIRCLE = """
    data: {file: d.csv}
    models:
      m:
        type: formula
        parameters: {a: [0, 1], b: [0, 1]}
        trees: {s: {x: a, y: rest}, t: {u: b, v: rest}}
        constraints: a^2 + b^2 < 0.5
    analyses: {a: {estimator: fit}}
"""


@pytest.mark.parametrize("n", [100, 10_000, 1_000_000])
def test_a_maximum_on_a_curved_constraint(project, n):
    counts = np.array([0.8, 0.6]) * n
    (row,) = project.tables(IN_A_CIRCLE, d_csv=f"x,y,u,v\n{counts[0]},{n - counts[0]},{counts[1]},{n - counts[1]}")["a"]

    def cost(angle):
        on_the_circle = np.sqrt(0.5) * np.array([np.cos(angle), np.sin(angle)])
        return -stats.binom.logpmf(counts, n, on_the_circle).sum()

    along = optimize.minimize_scalar(cost, (0.5, 0.8))
    assert (row["log_likelihood"], row["status"]) == (pytest.approx(-along.fun, abs=1e-3), "at_bound")


def test_a_very_wide_range_changes_neither_k_nor_the_standard_errors(project):
    results = project.run(
        """
        data: {file: d.csv}
        models: {narrow: {type: sdt}, wide: {type: sdt, parameters: {d_prime: [0, 1000], c: [-10, 10]}}}
        analyses: {a: {estimator: fit}}
        """,
        d_csv="hit,miss,false_alarm,correct_rejection\n80,20,30,70",
    )
    errors = results.tables["a_parameters"].columns["se"]
    assert list(results.tables["a"].columns["k"]) == [2, 2]
    assert not results.sections[0].warnings
    assert errors[2:] == pytest.approx(errors[:2], rel=1e-3)
