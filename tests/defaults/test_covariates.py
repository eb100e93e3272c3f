"""Covariates on every trial, for every kind of model and every estimator."""

import numpy as np
import pytest
from samples import TIMES, assert_recovered, estimates, learner, random_walks, table
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import norm

from mfa_cli import api

LOGISTIC = """{type: formula, parameters: {a: [-4, 4], k: [-4, 4]},
    trees: {offer: {take: logistic(a + k * x), leave: rest}}}"""
DRIFTING = "{type: ratcliff, parameters: {v0: [0, 3], v1: [-2, 2], muc: v0 + v1 * x, b: [0.4, 1], non_dec: 0.3}}"
LEARNING = "{type: rescorla_wagner, parameters: {b0: [0, 2], b1: [-1, 1], beta: exp(b0 + b1 * x), alpha: 0.3}}"
NORMAL = "covariates: {x: {normal: [0, 1]}}"


def spec(model, data, analysis="estimator: fit"):
    return f"data: {{file: d.csv, {data}}}\nmodels: {{m: {model}}}\nanalyses: {{a: {{{analysis}}}}}"


def offers(trials, rng):
    x = rng.normal(size=trials).round(3)
    return x, rng.random(trials) < expit(0.5 + 1.5 * x)


def test_choices_over_each_person_s_own_offers_are_a_logistic_regression(project):
    x, taken = offers(500, np.random.default_rng(0))
    who = np.repeat([1, 2], [350, 150])
    text = table(id=who, x=x, said=np.where(taken, "take", "leave"))
    tables = project.tables(spec(LOGISTIC, "participant: id, response: said"), d_csv=text)
    for person, rows in ((1, tables["a_parameters"][:2]), (2, tables["a_parameters"][2:])):
        regressors = np.column_stack([np.ones(500), x])[who == person]
        signs = np.where(taken, 1, -1)[who == person]
        best = minimize(lambda b, X=regressors, s=signs: -log_expit(s * (X @ b)).sum(), [0, 0], tol=1e-10).x
        chances = expit(regressors @ best)
        covariance = np.linalg.inv(regressors.T * chances * (1 - chances) @ regressors)
        assert [row["estimate"] for row in rows] == pytest.approx(best, abs=1e-4)
        assert [row["se"] for row in rows] == pytest.approx(np.diag(covariance) ** 0.5, rel=1e-3)
    lowest = next(row for row in tables["a_stats"] if row["statistic"] == "mean_in_x_bin1")
    assert lowest["observed"] == pytest.approx(np.sort(x[:350])[:70].mean(), abs=0.02)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("{type: ratcliff, parameters: {muc: 1 + x, b: 0.7 - 0.1 * x, non_dec: 0.2 + 0.05 * x}}", ""),
        ("{type: ratcliff, parameters: {muc: 1 + x, b: 0.7, non_dec: 0.2, sd_non_dec: 0.02}}", "rt_range: [0.3, 1.5]"),
        ("{type: dmc, parameters: {muc: 2, b: 0.7, non_dec: 0.2, tau: 0.05, A: 0.1, congruency: x - 1}}", ""),
        ("{type: ratcliff, parameters: {muc: 1 + x, b: 0.7, non_dec: 0.2}, likelihood: {simulated: 100000}}", ""),
    ],
)
def test_a_covariate_of_few_values_is_a_numeric_factor(project, model, data):
    rng = np.random.default_rng(1)
    rt, upper = random_walks(2, 0.7, 0.3, 90, rng)
    text = table(x=rng.integers(0, 3, 90), rt=rt, upper=upper)
    (covariate,) = project.tables(spec(model, f"{TIMES}, {data}"), d_csv=text)["a"]
    (factor,) = project.tables(spec(model, f"{TIMES}, factors: x, {data}"))["a"]
    allowed = 1e-6 + 4 * np.hypot(covariate["se"], factor["se"])
    assert covariate["log_likelihood"] == pytest.approx(factor["log_likelihood"], abs=allowed)


def test_a_regression_on_the_bound_is_recovered_and_stays_meaningful(project):
    rng = np.random.default_rng(2)
    levels = np.linspace(-1, 1, 20)
    rt, upper = np.hstack([random_walks(1.5, 0.7 + 0.3 * x, 0.3, 40, rng) for x in levels])
    model = "{type: ratcliff, parameters: {b0: [0.1, 2], b1: [-2, 2], b: b0 + b1 * x}}"
    text = table(x=levels.repeat(40), rt=rt, upper=upper.astype(int))
    assert_recovered(estimates(project.tables(spec(model, TIMES), d_csv=text)), b0=0.7, b1=0.3, muc=1.5, non_dec=0.3)
    bound = project.load(spec(model, TIMES)).models["m"]
    drawn = dict(zip(bound.space.names, bound.prior.sample(500, rng).T))
    assert (drawn["b0"] > np.abs(drawn["b1"])).all()


OWN_LEARNER = """
    import numpy as np
    from scipy.special import softmax
    from mfa_cli.api import LearningModel

    class Mine(LearningModel):
        parameters = {"alpha": (0, 1), "beta": (0, 9)}

        def initial(self, p, arms):
            return {"q": np.full(arms, 0.5)}

        def policy(self, p, state):
            return softmax(p["beta"] * state["q"], axis=1)

        def update(self, p, state, chosen, reward):
            return {"q": state["q"] + chosen * p["alpha"] * (reward - state["q"])}
"""


@pytest.mark.parametrize("kind", ["type: rescorla_wagner", "type: python, file: m.py"])
def test_a_learner_s_parameters_change_from_trial_to_trial(project, kind):
    rng = np.random.default_rng(3)
    choices, rewards = learner((0, 1), 0.3, 4, 60, rng)
    x = rng.normal(size=60)
    values = np.full(2, 0.5)
    chances = []
    for choice, reward, own in zip(choices - 1, rewards, x):
        chances.append(expit(np.exp(1 + own / 2) * (values[choice] - values[1 - choice])))
        values[choice] += expit(own) * (reward - values[choice])
    model = f"{{{kind}, parameters: {{alpha: logistic(x), beta: exp(1 + x / 2)}}}}"
    text = table(x=x, choice=choices, reward=rewards)
    tables = project.tables(spec(model, "choice: choice, reward: reward"), d_csv=text, m_py=OWN_LEARNER)
    assert tables["a"][0]["log_likelihood"] == pytest.approx(np.log(chances).sum())
    first_arm = next(row["predicted"] for row in tables["a_stats"] if row["statistic"] == "first_arm")
    assert first_arm == pytest.approx(np.where(choices == 1, chances, 1 - np.array(chances)).mean())


def test_fia_of_a_logistic_slope_has_its_closed_form(project):
    model = LOGISTIC.replace("a: [-4, 4]", "a: 0")
    rows = project.tables(
        f"design: {{trials: 400, {NORMAL}}}\nmodels: {{m: {model}}}\nanalyses: {{a: {{estimator: fia}}}}"
    )["a"]
    x = norm.ppf((np.arange(400) + 0.5) / 400)
    slopes = np.linspace(-4, 4, 801)[:, None]
    information = (x**2 * expit(slopes * x) * expit(-slopes * x)).sum(axis=1)
    exact = np.log(np.trapezoid(np.sqrt(information / (2 * np.pi)), slopes[:, 0]))
    assert abs(rows[0]["complexity"] - exact) < 4 * rows[0]["se"]


@pytest.mark.parametrize(
    ("model", "design", "flat"),
    [
        (LOGISTIC, "trials: 60", "k"),
        (DRIFTING, "trials: 60", "v1"),
        (LEARNING, "bandit: {probabilities: [0.2, 0.8], trials: 30, blocks: 2}", "b1"),
    ],
    ids=["counts", "times", "choices"],
)
def test_every_estimator_runs_and_simulated_files_read_back(project, model, design, flat):
    models = f"models:\n  m: {model}\n  flat: {{extends: m, parameters: {{{flat}: 0}}}}\n"
    planning = f"""design: {{{design}, {NORMAL}}}\n{models}analyses:
  data: {{estimator: simulate, models: m, datasets: 3}}
  recovery: {{estimator: recovery, datasets: 30, trials: [20, 300]}}
  nml: {{estimator: nml, precision: 0.2}}
  fia: {{estimator: fia, precision: 0.3}}
  mfa: {{estimator: mfa, models: flat, precision: 0.2}}"""
    results = api.run(project.load(planning), "out", jobs=1, report=False)
    for name in ("nml", "fia"):
        sloped, level = results.tables[name].columns["complexity"]
        assert sloped > level
    slope = results.tables["recovery_accuracy"].rows
    assert next(row for row in slope if (row["trials"], row["parameter"]) == (300, flat))["correlation"] > 0.8

    reading = results.tables["data_stats"].notes[0].split("data: ")[1].replace("data.csv", "out/data.csv")
    compare = "estimator: compare, criteria: [aic, evidence, cv], precision: 0.5, nested: [flat, m]"
    tables = project.tables(f"data: {reading}\n{models}analyses: {{a: {{estimator: fit}}, b: {{{compare}}}}}")
    assert [row["n"] for row in tables["a"]] == [60] * 6
    assert np.isfinite([row["score"] for row in tables["b"]]).all()
    assert (tables["b_pairs"][-1]["df"], tables["b_pairs"][-1]["note"]) == (3, "")


def test_a_file_of_stimuli_gives_each_level_its_trials(project):
    design = "design: {factors: {side: [l, r]}, stimuli: s.csv}"
    text = "side,x\nl,-1\nr,2\nl,0.5\n"
    rows = project.tables(f"{design}\nmodels: {{m: {DRIFTING}}}\nanalyses: {{a: {{estimator: simulate}}}}", s_csv=text)[
        "a"
    ]
    assert [(row["side"], row["x"]) for row in rows] == [("l", -1), ("l", 0.5), ("r", 2)]


@pytest.mark.parametrize(
    ("model", "x", "words"),
    [
        (DRIFTING, "NA", "needs a number on every trial"),
        (DRIFTING, "high", "list it under `factors`"),
        (DRIFTING.replace("* x", "* rt"), "1", "an outcome of the trial"),
        (DRIFTING.replace("* x", "* y"), "1", "A covariate needs a column"),
    ],
)
def test_faults_of_covariates(project, model, x, words):
    assert words in str(project.faults(spec(model, TIMES), d_csv=f"x,rt,upper\n0,0.5,1\n{x},0.6,0")[0])


def test_a_probability_that_passes_1_between_the_outermost_trials_is_refused(project):
    hump = "{type: formula, parameters: {c: [0, 1]}, trees: {t: {y: 0.2 + c * 4 * x * (1 - x), n: rest}}}"
    text = table(x=np.linspace(0, 1, 101), said="y")
    assert "has probability 1." in str(project.faults(spec(hump, "response: said"), d_csv=text)[0])


def test_no_fit_gains_from_a_probability_above_1_on_a_trial_that_was_not_tried(project):
    spike = "{type: formula, parameters: {c: [0, 5]}, trees: {t: {y: '0.5 + c * (x == 7)', n: rest}}}"
    found = project.tables(spec(spike, "response: said"), d_csv=table(x=np.arange(1000), said="y"))
    assert estimates(found)["c"]["estimate"] == pytest.approx(0.5, abs=0.01)


def test_a_tie_that_leaves_its_limits_on_one_inner_trial_is_impossible(project):
    dented = DRIFTING.replace("b: [0.4, 1]", "dent: [0, 1], b: '0.6 - dent * (x == 7)'")
    rt, upper = random_walks(2, 0.6, 0.3, 100, np.random.default_rng(0))
    study = project.load(spec(dented, TIMES), d_csv=table(x=np.arange(100), rt=rt, upper=upper))
    model = study.models["m"]
    data = study.observed.participants[0].data
    x = np.array([[{"v0": 2, "v1": 0, "dent": dent}[name] for name in model.space.names] for dent in (0.1, 0.9)])
    assert model.viable(x, data.design_of(0)).tolist() == [True, False]
    sound, dent_too_deep = model.log_likelihood(x[None], data)[0]
    assert dent_too_deep < sound - 1e4


def test_mfa_sees_a_slope_that_leaves_the_mean_alone(project):
    models = f"models: {{m: {LOGISTIC.replace('[-4, 4]', '0', 1)}}}"
    analyses = "{binned: {estimator: mfa, cells: 100000}, mean: {estimator: mfa, cells: 100000, dvs: [take]}}"
    found = project.tables(f"design: {{trials: 200, {NORMAL}}}\n{models}\nanalyses: {analyses}")
    assert found["binned"][0]["occupied"] >= 9
    assert found["mean"][0]["occupied"] <= 2


def test_a_density_that_is_undefined_at_time_0_is_accepted(project):
    code = """
    import numpy as np
    from mfa_cli.api import ResponseTimeModel

    class Lognormal(ResponseTimeModel):
        parameters = {"mu": (-2, 1)}

        def log_density(self, p, rt, upper):
            return -np.log(2 * rt * 0.3 * np.sqrt(2 * np.pi)) - (np.log(rt) - p["mu"]) ** 2 / 0.18
    """
    rt = np.random.default_rng(0).lognormal(-0.5, 0.3, 200)
    model = "{type: python, file: m.py, parameters: {contaminants: 0}}"
    found = project.tables(spec(model, TIMES), m_py=code, d_csv=table(rt=rt, upper=np.arange(200) % 2))
    assert estimates(found)["mu"]["estimate"] == pytest.approx(np.log(rt).mean(), abs=1e-3)
