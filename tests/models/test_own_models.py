import numpy as np
import pytest

from mfa_cli.api import InputError
from mfa_cli.inference.fit import fit
from mfa_cli.inference.standard_errors import standard_errors

SDT = """
    from scipy.special import ndtr
    from mfa_cli.api import CountModel

    class Mine(CountModel):
        parameters = {"d_prime": (0, 5), "c": (-2, 2)}
        trees = {"noise": ["correct_rejection", "false_alarm"], "signal": ["hit", "miss"]}

        def probabilities(self, p):
            hit, alarm = ndtr(p["d_prime"] / 2 - p["c"]), ndtr(-p["d_prime"] / 2 - p["c"])
            return {"signal": [hit, 1 - hit], "noise": [1 - alarm, alarm]}
"""


def test_one_model_written_three_ways_gives_the_same(project):
    tables = project.tables(
        """
        data: {file: d.csv}
        models:
          built_in:
            type: sdt
            parameters: {d_prime: {range: [0, 3], step: 0.1}, c: {range: [-1, 1], step: 0.1}}
          formula:
            extends: built_in
            type: formula
            define: {criterion: c + d_prime / 2}
            trees:
              old: {hit: "1 - pnorm(criterion, d_prime)", miss: rest}
              new: {fa: pnorm(-criterion), cr: rest}
          python: {extends: built_in, type: python, file: mine.py}
        analyses: {mfa: {estimator: mfa}, nml: {estimator: nml}, fit: {estimator: fit}}
        """,
        d_csv="hit,miss,false_alarm,correct_rejection\n15,5,3,9",
        mine_py=SDT,
    )
    for name, column in (("mfa", "occupied"), ("nml", "complexity"), ("fit", "log_likelihood")):
        assert [row[column] for row in tables[name]] == pytest.approx([tables[name][0][column]] * 3, abs=1e-4)


def test_an_exception_is_shown_at_the_user_s_line(project):
    spec = "models: {m: {type: python, file: mine.py}}\nanalyses: {a: {estimator: mfa}}"
    (fault,) = project.faults(spec, mine_py=SDT.replace('p["c"]),', 'p["oops"]),'))
    assert "mine.py:9: in probabilities: KeyError: 'oops'" in fault.cause


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("np.ones(3), np.ones(3)", "two arrays of shape"),
        ("None", "two arrays of shape"),
        ("np.full(trials, np.nan), np.ones(trials)", "no response"),
        ("np.ones(trials), np.full(trials, 2)", "neither true"),
    ],
)
def test_a_broken_simulator_is_named_with_its_parameters(project, result, cause):
    source = f"""
        import numpy as np
        from mfa_cli.api import ResponseTimeModel

        class Mine(ResponseTimeModel):
            parameters = {{"v": 1.5}}

            def simulate(self, p, trials, rng):
                return {result}
    """
    spec = "design: {trials: 9}\nmodels: {lca: {type: python, file: mine.py}}\nanalyses: {a: {estimator: simulate}}"
    with pytest.raises(InputError, match=f"models.lca.file: .*{cause}.*v = 1.5"):
        project.run(spec, mine_py=source)


def test_a_python_learner_is_scored_as_the_built_in_one(project):
    source = (project.root / "mfa_cli/examples/own_learner/two_rates.py").read_text()
    rows = project.tables(
        """
        data: {file: d.csv, choice: c, reward: r, block: b}
        models:
          ours: {type: rescorla_wagner, parameters: {alpha: 0.3, beta: 4}}
          mine: {type: python, file: mine.py, parameters: {alpha_win: 0.3, alpha_loss: alpha_win, beta: 4}}
        analyses: {a: {estimator: fit}}
        """,
        d_csv="b,c,r\n1,1,1\n1,2,0\n1,,\n1,1,0\n1,2,1\n2,,\n2,2,1\n2,2,0\n2,1,1",
        mine_py=source,
    )["a"]
    assert rows[1]["log_likelihood"] == pytest.approx(rows[0]["log_likelihood"])


def test_a_density_alone_gives_simulations_and_truncation(project):
    source = """
        import numpy as np
        from mfa_cli.api import ResponseTimeModel

        class Mine(ResponseTimeModel):
            parameters = {"rate": 2.0}

            def log_density(self, p, rt, upper):
                return np.log(p["rate"] * np.where(upper, 0.75, 0.25)) - p["rate"] * rt
    """
    model = project.load(
        """
        design: {trials: 20000, rt_range: [0.5, 1.5]}
        models: {m: {type: python, file: mine.py}}
        analyses: {a: {estimator: simulate}}
        """,
        mine_py=source,
    ).models["m"]
    data = model.simulate(np.zeros((1, 0)), model.design, np.random.default_rng(0))
    mass = np.exp(-1) - np.exp(-3)
    exact = np.log(2 * np.where(data.upper, 0.75, 0.25) / mass) - 2 * data.rt
    assert model.log_likelihood(np.zeros((1, 1, 0)), data).item() == pytest.approx(exact.sum(), abs=0.01)
    mean = (np.exp(-1) - 2 * np.exp(-3)) / mass
    assert abs(data.rt.mean() - mean) < 4 * data.rt.std() / 20000**0.5
    assert model.dvs([])["", "mean_rt"] == pytest.approx(mean, abs=1e-6)


@pytest.mark.parametrize(("kind", "true"), [("sdt", [1.5, 0.2]), ("ratcliff", [3, 0.6, 0.3])])
def test_a_simulated_likelihood_fits_as_the_exact_one(project, kind, true):
    exact, hidden = project.load(f"""
        design: {{trials: {200 if kind == "sdt" else 400}}}
        models: {{exact: {{type: {kind}}}, hidden: {{extends: exact, likelihood: {{simulated: 10000}}}}}}
        analyses: {{a: {{estimator: simulate}}}}
    """).models.values()
    rng = np.random.default_rng(0)
    data = exact.simulate(np.array([true] * 2, float), exact.design, rng)
    wanted = fit(exact, data, rng, thorough=True)
    found = fit(hidden, data, rng)
    assert (np.abs(found.x - wanted.x) < standard_errors(exact, data, wanted)).all()
    assert found.log_likelihood == pytest.approx(wanted.log_likelihood, abs=1)
    assert (found.error > 0).all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[hit, 1 - hit]", "[hit.mean(), 1 - hit.mean()]", "depends on the others in the batch"),
        ('{"d_prime": (0, 5), "c": (-2, 2)}', '["d_prime", "c"]', "`parameters` must map"),
        ("ndtr(-p", '0.5 if p["c"] > 0 else ndtr(-p', "np.where"),
    ],
)
def test_a_mistake_in_a_python_model_is_a_fault(project, old, new, cause):
    spec = "models: {m: {type: python, file: mine.py}}\nanalyses: {a: {estimator: mfa}}"
    assert cause in project.faults(spec, mine_py=SDT.replace(old, new))[0].cause


def test_a_density_with_too_much_mass_is_refused(project):
    source = """
        import numpy as np
        from mfa_cli.api import ResponseTimeModel

        class Mine(ResponseTimeModel):
            parameters = {"rate": (1, 3)}

            def log_density(self, p, rt, upper):
                return np.log(p["rate"]) - p["rate"] * rt
    """
    spec = "models: {m: {type: python, file: mine.py}}\nanalyses: {a: {estimator: mfa}}"
    assert "integrates to 2 " in project.faults(spec, mine_py=source)[0].cause


def test_categories_are_matched_by_name_and_never_guessed(project):
    spec = """
        data: {file: d.csv}
        models:
          first:
            type: formula
            parameters: {h: [0, 1], f: [0, 1]}
            trees: {old: {hit: h, miss: rest}, new: NEW}
          sdt: {type: sdt}
        analyses: {a: {estimator: fit}}
    """
    rows = project.tables(spec.replace("NEW", "{cr: rest, fa: f}"), d_csv="hit,miss,fa,cr\n40,10,10,40")
    assert [row["estimate"] for row in rows["a_parameters"]] == pytest.approx([0.8, 0.2, 1.68324, 0], abs=1e-3)
    (fault,) = project.faults(spec.replace("NEW", "{no: rest, yes: f}"), d_csv="hit,miss,yes,no\n40,10,10,40")
    assert "name their trees and categories alike" in fault.remedy


def test_a_model_file_s_unbounded_parameters_need_a_range(project):
    spec = "models: {m: {type: formula, file: m.model, parameters: {c: [-3, 3]}}}\nanalyses: {a: {estimator: mfa}}"
    (fault,) = project.faults(spec, m_model="pnorm(mu - c)\n1 - pnorm(mu - c)\n\ng\n1 - g")
    assert fault.cause.startswith("'mu' is no probability")


def test_a_simulated_twin_wins_no_cross_validation(project):
    exact, twin = project.tables(
        """
        data: {file: d.csv}
        models: {exact: {type: sdt}, twin: {type: sdt, likelihood: {simulated: 10000}}}
        analyses: {a: {estimator: compare, criteria: cv}}
        """,
        d_csv="hit,miss,false_alarm,correct_rejection\n150,50,60,140",
    )["a"]
    assert abs(exact["score"] - twin["score"]) < 4 * np.hypot(exact["se"], twin["se"])


def test_a_window_through_the_bulk_of_the_times(project):
    """Much of the prior puts no response in the window, and a kernel on cut times would be off by several units."""
    exact, hidden = project.load("""
        design: {trials: 400, rt_range: [0.35, 0.5]}
        models: {exact: {type: ratcliff}, hidden: {extends: exact, likelihood: {simulated: 100000}}}
        analyses: {a: {estimator: simulate}}
    """).models.values()
    rng = np.random.default_rng(0)
    x = np.array([[3, 0.6, 0.3]])
    drawn = exact.simulate(exact.sample(20, exact.design, rng), exact.design, rng).rt
    assert drawn.min() >= 0.35
    assert drawn.max() <= 0.5
    data = exact.simulate(x, exact.design, rng)
    assert hidden.log_likelihood(x[None], data) == pytest.approx(exact.log_likelihood(x[None], data), abs=1)
