import numpy as np
import pytest
from scipy.special import gammaln, logsumexp, ndtr, xlogy

from mfa_cli.inference import nml as nml_module
from mfa_cli.inference.fia import fia

BROEDER = """
    design:
      factors: {rate: [a, b, c, d, e]}
      trials: {old: {a: 6, b: 15, c: 30, d: 45, e: 54}, new: {a: 54, b: 45, c: 30, d: 15, e: 6}}
    models: THRESHOLD"""


def values(rows):
    return [row["complexity"] for row in rows]


@pytest.mark.parametrize(
    ("trees", "trials", "total"),
    [
        ("{x: p, y: rest}", 10, 4.660216),
        ("{x: p, y: rest}", 100, 13.209961),
        ("{x: p, y: (1 - p) * q, z: rest}", 10, 14.660216),
    ],
)
def test_saturated_multinomials(project, trees, trials, total):
    parameters = "p: [0, 1], q: [0, 1]" if "q" in trees else "p: [0, 1]"
    (row,) = project.tables(f"""
        design: {{trials: {trials}}}
        models: {{m: {{type: formula, parameters: {{{parameters}}}, trees: {{t: {trees}}}}}}}
        analyses: {{a: {{estimator: nml}}}}
    """)["a"]
    assert (row["complexity"], row["se"], row["method"]) == (pytest.approx(np.log(total), abs=1e-4), 0, "exact")


def test_a_multinomial_too_large_to_list_is_sampled(project):
    (row,) = project.tables("""
        design: {trials: 100}
        models:
          m:
            type: formula
            parameters: {a: [0, 1], b: [0, 1], c: [0, 1], d: [0, 1], e: [0, 1]}
            define: {A: 1 - a, B: A * (1 - b), C: B * (1 - c), D: C * (1 - d)}
            trees: {t: {u: a, v: A * b, w: B * c, x: C * d, y: D * e, z: rest}}
        analyses: {a: {estimator: nml, precision: 0.03}}
    """)["a"]
    assert row["method"] == "sampled"
    assert row["se"] <= 0.03
    assert row["ess"] >= 100
    assert abs(row["complexity"] - np.log(23890.07315)) < 4 * row["se"]


def unequal_variance_maxima(hits, alarms, n):
    """Find the maxima by a grid: given the criterion, the hit rates that the paper's bounds allow form an interval."""
    criterion = np.concatenate([np.linspace(-2, 4.5, 2601), np.geomspace(1e-12, 1e-2, 30)])
    least_distance = np.maximum(0, 2 * criterion - 4) - criterion
    most_distance = np.minimum(5, 2 * criterion + 4) - criterion
    low = np.where(least_distance < 0, 0, ndtr(least_distance / 5))
    high = np.where(most_distance > 0, 1, ndtr(most_distance / 5))

    def binomial(k, p):
        log_ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        return log_ways + xlogy(k, p) + xlogy(n - k, 1 - p)

    noise = binomial(alarms[:, None], ndtr(-criterion))
    maxima = []
    for hit in hits:
        signal = binomial(hit, np.clip(hit / n, low, high))
        maxima.append((noise + signal).max(axis=1))
    return np.array(maxima)


def test_signal_detection_within_the_paper_s_bounds(project):
    tables = project.tables("""
        design: {trials: 40}
        models: {equal: {type: sdt}, unequal: {type: sdt, parameters: {sigma: [0, 5]}}}
        analyses:
          sum: {estimator: nml, trials: [40, 50]}
          integral: {estimator: nml, scale: integral}
          paper: {estimator: nml, models: equal, scale: integral, samples: 100, optimizer:
          differential_evolution} """)
    sums = [logsumexp(unequal_variance_maxima(np.arange(n + 1), np.arange(n + 1), n)) for n in (40, 50)]
    assert values(tables["sum"]) == pytest.approx([3.6906, 3.8829, *sums], abs=5e-4)
    nodes, weights = np.polynomial.legendre.leggauss(100)
    counts = 20 * (nodes + 1)
    integral = logsumexp(unequal_variance_maxima(counts, counts, 40), b=np.outer(weights, weights) / 4)
    assert values(tables["integral"]) == pytest.approx([-3.9432, integral], abs=5e-4)
    assert abs(tables["paper"][0]["complexity"] + 3.9432) < 4 * tables["paper"][0]["se"]


@pytest.mark.parametrize("constraint", ["", "g.a < g.b", "Do * g.a < 0.2"])
def test_sampling_agrees_with_listing(project, constraint):
    tables = project.tables(f"""
        design: {{factors: {{rate: [a, b]}}, trials: {{old: {{a: 2, b: 4}}, new: 3}}}}
        models: THRESHOLD
          m: {{extends: equal, constraints: [{constraint}]}}
        analyses:
          listed: {{estimator: nml, models: m}}
          sampled: {{estimator: nml, models: m, method: sampled}}
    """)
    assert tables["listed"][0]["method"] == "exact"
    (listed,) = tables["listed"]
    (sampled,) = tables["sampled"]
    assert abs(listed["complexity"] - sampled["complexity"]) < 4 * sampled["se"]


def test_sampling_is_unbiased_where_two_parameter_values_fit_alike(project):
    tables = project.tables("""
        design: {trials: 200}
        models: {coin: COIN, m: {extends: coin, parameters: {a: [-1, 1], p: 0.1 + 0.8 * a^2}}}
        analyses:
          listed: {estimator: nml, models: m}
          sampled: {estimator: nml, models: m, method: sampled, precision: 0.01}
    """)
    (listed,) = tables["listed"]
    (sampled,) = tables["sampled"]
    assert abs(listed["complexity"] - sampled["complexity"]) < 4 * sampled["se"]


def test_threshold_models_at_300_trials(project):
    """FIA is as in MPTinR's vignette, whose own error is up to 0.03. NML was recomputed independently, to 0.01."""
    results = project.run(f"""{BROEDER}
      ordered: {{extends: full, constraints: [g.a < g.b < g.c < g.d < g.e]}}
    analyses:
      fia: {{estimator: fia, precision: 0.005}}
      nml: {{estimator: nml, models: one, precision: 0.03}}
    """)
    assert values(results.tables["fia"].rows) == pytest.approx([11.950, 11.445, 12.012, 7.232], abs=0.03 + 0.015)
    assert "FIA rates a model with fewer parameters as the more complex" in results.sections[0].warnings[0]
    (row,) = results.tables["nml"].rows
    assert abs(row["complexity"] - 12.72) < 4 * np.hypot(row["se"], 0.01)


def test_fia_s_standard_error_is_its_spread(project):
    model = project.load("design: {trials: 50}\nmodels: {m: COIN}\nanalyses: {a: {estimator: fia}}").models["m"]
    found = [fia(model, model.design, 0.01, np.random.default_rng(seed)) for seed in range(100)]
    exact = np.log(50 * np.pi / 2) / 2
    z = np.array([(each.value - exact) / each.se for each in found])
    assert abs(z.mean()) < 0.4
    assert 1 / 1.5 < z.std() < 1.5


def test_fia_leaves_out_a_parameter_that_the_design_does_not_touch(project):
    (row,) = project.tables("""
        design: {factors: {f: [a, b, c]}, trials: {a: 50, b: 0, c: 50}}
        models: {coin: COIN, m: {extends: coin, parameters: {p: {by: f}}, constraints: [p.a < p.b < p.c]}}
        analyses: {a: {estimator: fia, models: m}}
    """)["a"]
    assert abs(row["complexity"] - np.log(50 * np.pi / 2 / 2)) < 4 * row["se"]


def test_nml_of_a_diffusion_model_approaches_fia(project):
    tables = project.tables("""
        models: {m: {type: ratcliff, parameters: {muc: [2, 4], b: [0.4, 0.7], non_dec: 0.3}}}
        analyses:
          nml: {estimator: nml, trials: [20, 2000], precision: 0.03}
          fia: {estimator: fia, trials: [20, 2000]}
    """)
    gaps = np.subtract(values(tables["nml"]), values(tables["fia"]))
    # The gap is the mass of fits on the bounds, which falls as the root of the trials.
    assert gaps[0] > 0.5
    assert abs(gaps[1] - np.log1p(np.expm1(gaps[0]) / 10)) < 4 * 0.032


def test_an_estimate_that_did_not_converge_is_left_empty_and_never_weighed(project, monkeypatch):
    monkeypatch.setattr(nml_module, "MOST_FITS", 1)
    project.write(
        """
        data: {file: d.csv}
        models: {a: COIN, b: {extends: a, parameters: {p: 0.5}}}
        analyses:
          nml: {estimator: nml, precision: 0.002}
          choice: {estimator: compare, criteria: nml, precision: 0.002}
        """,
        d_csv="heads,tails\n500000,500000",
    )
    result = project.mfa("run", "spec.yaml", "--jobs", 1, "--no-report")
    assert result.exit_code == 1
    assert "did not converge" in result.stderr
    written = project.csv_bytes("results/spec")
    assert b"\na,1000000,1000000,1,,," in written["nml.csv"]
    assert b"1,a,nml,,,,,did not converge" in written["choice.csv"]
    assert written["choice.csv"].splitlines()[2].endswith(b",0,,,")


def test_fia_converges_where_a_strong_drift_reverses(project):
    spec = """
        design: {factors: {Cond: [incomp]}, trials: 60}
        models: {m: {type: ssp, parameters: {b: 1.19, p: [5, 19], sd_0: 3.15, non_dec: 0.3}}}
        analyses: {a: {estimator: fia, precision: 0.2}}"""
    with pytest.warns(RuntimeWarning, match="narrow the ranges"):
        rows = project.tables(spec)["a"]
    assert np.isfinite(rows[0]["complexity"])
