"""The races against slow twins, which integrate the textbook distributions over the start point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import lognorm, norm, truncnorm, uniform
from timed_models import LEVEL, NOTHING_FREE, TIMES, bound, densities, fixed, p_value, sample

NODES, WEIGHTS = np.polynomial.legendre.leggauss(200)
OPTIONS = ["a", "b", "c", "d"]
EXAMPLES = {
    "lba": {"v": [2.5, -1, 0.5], "sv": [1, 1.2, 0.7], "A": [0.5, 0.5, 0.9], "B": [0.6, 0.2, 0.5]},
    "racing_diffusion": {"v": [3, 0, 1], "A": [0.4, 0, 0.8], "B": [1, 0.8, 0.7]},
    "lognormal_race": {"meanlog": [-1, -0.5, -0.2], "sdlog": [0.4, 0.7, 0.9]},
}
OWN_RACE = """
    from scipy.stats import lognorm
    import numpy as np
    from mfa_cli.api import RaceModel

    class Mine(RaceModel):
        parameters = {"meanlog": (-2, 1), "sdlog": (0.3, 1)}

        def density(self, p, t):
            return lognorm.pdf(t, p["sdlog"], scale=np.exp(p["meanlog"]))

        def survivor(self, p, t):
            return lognorm.sf(t, p["sdlog"], scale=np.exp(p["meanlog"]))
"""


def accumulator(kind, p, t):
    """Return one accumulator's density and survivor function."""
    if kind == "lognormal_race":
        finish = lognorm(p["sdlog"], scale=np.exp(p["meanlog"]))
        return finish.pdf(t), finish.sf(t)
    distance = (p["B"] + p["A"] * (NODES + 1) / 2)[:, None]
    if kind == "lba":
        drift = truncnorm(-p["v"] / p["sv"], np.inf, p["v"], p["sv"])
        density = drift.pdf(distance / t) * distance / t**2
        survivor = drift.cdf(distance / t)
    else:
        density = norm.pdf(distance, p["v"] * t, np.sqrt(t)) * distance / t
        returned = np.exp(2 * p["v"] * distance + norm.logcdf(-distance, p["v"] * t, np.sqrt(t)))
        survivor = norm.cdf(distance, p["v"] * t, np.sqrt(t)) - returned
    return WEIGHTS @ density / 2, WEIGHTS @ survivor / 2


def slow_race(kind, values, t):
    own = [dict(zip(values, each)) for each in zip(*values.values())]
    density, survivor = np.array([accumulator(kind, p, t) for p in own]).swapaxes(0, 1)
    return np.array([density[k] * np.delete(survivor, k, axis=0).prod(axis=0) for k in range(len(own))])


def by_option(values):
    return {name: {"by": "option", "levels": dict(zip(OPTIONS, own))} for name, own in values.items()}


def race(project, kind, values, design=None, **shared):
    options = OPTIONS[: len(next(iter(values.values())))]
    return fixed(project, kind, by_option(values) | {"non_dec": 0} | shared, options=options, **design or {})


RANGES = {
    "lba": {"v": (-10, 8), "sv": (0.2, 3), "A": (0, 2), "B": (0.05, 2)},
    "racing_diffusion": {"v": (0, 8), "A": (0, 2), "B": (0.2, 3)},
    "lognormal_race": {"meanlog": (-3, 2), "sdlog": (0.05, 2)},
}


@given(st.sampled_from(list(RANGES)), st.integers(2, 4), st.data())
def test_the_density_is_that_of_a_slow_twin(shared_project, kind, count, data):
    values = {name: [data.draw(st.floats(*ends)) for _ in range(count)] for name, ends in RANGES[kind].items()}
    t = np.geomspace(0.02, 20, 13)
    found = densities(race(shared_project, kind, values), t)
    assert_allclose(found, slow_race(kind, values, t), rtol=2e-5, atol=1e-9)


@pytest.mark.parametrize("drift", [0, 1e-6, 9.9e-4, 1.1e-3])
def test_a_racing_diffusion_is_accurate_as_its_drift_vanishes(project, drift):
    values = {"v": [2, drift], "A": [0.01, 0.01], "B": [1, 1]}
    t = np.geomspace(0.05, 3, 9)
    assert_allclose(
        densities(race(project, "racing_diffusion", values), t), slow_race("racing_diffusion", values, t), 1e-6
    )


@pytest.mark.parametrize("kind", EXAMPLES)
@pytest.mark.parametrize(
    ("given", "delay"),
    [
        ({"range_non_dec": 0.3}, uniform(0.1, 0.3)),
        ({"range_non_dec": 0.7}, uniform(0, 0.6)),
        ({"sd_non_dec": 0.01}, truncnorm(-25, np.inf, 0.25, 0.01)),
        ({"sd_non_dec": 0.1}, truncnorm(-2.5, np.inf, 0.25, 0.1)),
    ],
    ids=["uniform", "cut uniform", "narrow normal", "cut normal"],
)
def test_a_variable_non_decision_time_is_a_convolution(project, kind, given, delay):
    rt = np.array([0.35, 0.5, 0.8, 2])
    expected = []
    for time in rt:
        low = delay.ppf(1e-12)
        high = min(delay.ppf(1 - 1e-12), time)
        x = low + (high - low) * (NODES + 1) / 2
        expected.append(slow_race(kind, EXAMPLES[kind], time - x) @ (delay.pdf(x) * WEIGHTS * (high - low) / 2))
    found = densities(race(project, kind, EXAMPLES[kind], non_dec=0.25, **given), rt)
    assert_allclose(found, np.transpose(expected), rtol=2e-3)


@pytest.mark.parametrize("kind", EXAMPLES)
@pytest.mark.parametrize("more", [{}, {"sd_non_dec": 0.05, "contaminants": 0.1}], ids=["plain", "variable"])
def test_simulated_trials_follow_the_density(project, kind, more):
    model = race(project, kind, EXAMPLES[kind], non_dec=0.2, **more)
    trials = sample(model, 100_000)
    assert p_value(model, *trials) > LEVEL
    assert p_value(race(project, kind, EXAMPLES[kind], non_dec=0.21, **more), *trials) < LEVEL


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_range_of_times_renormalises_the_density(project, kind):
    model = race(project, kind, EXAMPLES[kind], {"rt_range": [0.4, 0.9]}, non_dec=0.2, range_non_dec=0.1)
    inside = 0.65 + 0.25 * NODES
    assert densities(model, inside).sum(axis=0) @ WEIGHTS * 0.25 == pytest.approx(1, abs=1e-6)


def test_a_user_s_race_is_the_built_in_one(project):
    values = EXAMPLES["lognormal_race"]
    parameters = by_option(values) | {"non_dec": 0.2, "range_non_dec": 0.1}
    declared = {"type": "python", "file": "mine.py", "parameters": parameters}
    own = bound(project, declared, {"mine_py": OWN_RACE}, options=OPTIONS[:3])
    built_in = race(project, "lognormal_race", values, non_dec=0.2, range_non_dec=0.1)
    assert_allclose(densities(own, TIMES[::100]), densities(built_in, TIMES[::100]), rtol=1e-8, atol=1e-30)
    assert p_value(built_in, *sample(own, 5000)) > LEVEL


@pytest.mark.parametrize(
    ("mistake", "words"),
    [(("lognorm.sf", "lognorm.cdf"), "`survivor` differs"), (("def survivor", "def _survivor"), "needs both")],
)
def test_a_user_s_race_that_is_no_distribution_is_refused(project, mistake, words):
    spec = "design: {trials: 9}\nmodels: {m: {type: python, file: mine.py}}\nanalyses: {a: {estimator: simulate}}"
    (fault,) = project.faults(spec, mine_py=OWN_RACE.replace(*mistake))
    assert words in fault.cause


def test_match_follows_the_correct_response(project):
    parameters = {"v": "base + gain * match", "base": 1, "gain": 2, "B": 1, "non_dec": 0}
    design = {"factors": {"S": ["b", "a", "c"]}, "options": OPTIONS[:3], "correct": "S"}
    model = fixed(project, "racing_diffusion", parameters, **design)
    t = np.array([0.2, 0.6])
    for cell, drifts in enumerate([[1, 3, 1], [3, 1, 1], [1, 1, 3]]):
        expected = slow_race("racing_diffusion", {"v": drifts, "A": [0] * 3, "B": [1] * 3}, t)
        assert_allclose(densities(model, t, cell), expected, rtol=1e-9)


def test_a_covariate_gives_each_trial_its_own_race(project):
    parameters = {"v": "1 + 2 * match * x", "A": 0.5, "B": "0.5 + x / 4", "non_dec": 0.1}
    model = fixed(project, "lba", parameters, trials=21, covariates={"x": {"uniform": [0, 2]}})
    data = model.simulate(NOTHING_FREE, model.design, np.random.default_rng(0))
    expected = []
    for x, rt, option in zip(data.given.ravel(), data.rt.ravel(), data.option.ravel()):
        values = {"v": [1 + 2 * x, 1], "sv": [1, 1], "A": [0.5, 0.5], "B": [0.5 + x / 4] * 2}
        expected.append(slow_race("lba", values, np.array([rt - 0.1]))[option, 0])
    assert_allclose(np.exp(model.terms(NOTHING_FREE[None], data).ravel()), expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("design", "model", "words"),
    [
        ("options: [a, b, c]", "type: ratcliff", "has two responses, and the task has 3"),
        ("options: [a, b]", "type: lba, parameters: {v: {by: match}}", "needs to know the correct response"),
        ("options: [a, b], correct: c", "type: lba", "'c' is none of the responses"),
        ("options: [a]", "type: lba", "two responses or more"),
        ("options: [a, b]", "type: lba, parameters: {non_dec: {by: option}}", "all responses share one non_dec"),
        ("options: [a, b]", "type: lba, parameters: {non_dec: v / 99 + 1}", "all responses share one non_dec"),
        ("factors: {match: [x, y]}", "type: lba", "a factor 'match' of its own"),
        ("factors: {E: [x, y]}", "type: lba, parameters: {v: {by: E}}", "all accumulators are alike"),
        ("deadline: 1500", "type: lba", "`deadline` is in seconds"),
    ],
)
def test_faults(project, design, model, words):
    spec = f"design: {{trials: 9, {design}}}\nmodels: {{m: {{{model}}}}}\nanalyses: {{a: {{estimator: simulate}}}}"
    (fault,) = project.faults(spec)
    assert words in fault.cause
