"""Moving bounds, moving drifts and leak, against a solution of the forward equation in real time."""

import numpy as np
import pytest
from diffusion_twins import moving_forward_equation
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import simpson
from scipy.stats import norm
from timed_models import LEVEL, TIMES, bound, densities, fixed, p_value, sample

SHAPES = {
    "linear": ("{0} - {1} * t", lambda t, height, rate: height - rate * t),
    "clipped": ("max({0} - {1} * t, 0)", lambda t, height, rate: height - rate * t),
    "exponential": ("{0} * exp(-{1} * t)", lambda t, height, rate: height * np.exp(-rate * t)),
    "weibull": (
        "{0} * (0.3 + 0.7 * exp(-({1} * t)^3))",
        lambda t, height, rate: height * (0.3 + 0.7 * np.exp(-((rate * t) ** 3))),
    ),
    "rising": ("{0} + {1} * t / 8", lambda t, height, rate: height + rate * t / 8),
}
COLLAPSING = {"muc": 1.5, "b": "1.2 * exp(-t)", "non_dec": 0.2}
LEAKY = {"muc": 1.5, "b": 0.8, "leak": 2, "non_dec": 0.2}
NODES, WEIGHTS = np.polynomial.legendre.leggauss(40)


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=4)
@given(st.floats(1, 5), st.floats(0.5, 2), st.floats(0.1, 2), st.floats(-0.3, 0.3), st.floats(0, 2), st.floats(0, 2))
def test_the_log_likelihood_is_that_of_an_independent_solution(
    shared_project, shape, v, height, rate, bias, urgency, leak
):
    text, formula = SHAPES[shape]
    if shape == "rising":
        leak = 0  # Between parting bounds, a leak keeps decisions from ever being made.
    parameters = {"muc": f"{v} * (1 + {urgency} * t)", "b": text.format(height, rate), "bias": bias, "leak": leak}
    model = fixed(shared_project, "ratcliff", parameters | {"non_dec": 0})
    rt, option = sample(model, 400)
    order = np.argsort(rt)
    trials = option[order], np.arange(len(rt))
    twin = moving_forward_equation(
        lambda t: v * (1 + urgency * t), lambda t: formula(t, height, rate), leak, rt[order], bias
    )
    errors = np.log(densities(model, rt[order])[trials] / twin[::-1][trials])
    assert abs(errors.sum()) < 0.02
    assert np.abs(errors).max() < 0.003


@pytest.mark.parametrize("leak", [-4, 0.5, 8])
def test_a_leak_holds_far_into_the_tail(project, leak):
    t = np.geomspace(0.05, 1.5 if leak < 0 else 20, 20)
    twin = moving_forward_equation(lambda t: 1.0, lambda t: 0.7 + 0 * t, leak, t)
    found = densities(fixed(project, "ratcliff", {"muc": 1, "b": 0.7, "leak": leak, "non_dec": 0}), t)
    assert_allclose(found, twin[::-1], rtol=1e-3, atol=1e-9)


def test_a_bound_that_does_not_move_gives_the_series(project):
    plain = {"muc": 2, "b": 0.6, "non_dec": 0.2, "sd_muc": 1, "range_start": 0.5, "range_non_dec": 0.1}
    t = np.geomspace(0.2, 5, 20)
    still = fixed(project, "ratcliff", plain | {"b": "0.6 + 0 * t"})
    assert_allclose(densities(still, t), densities(fixed(project, "ratcliff", plain), t), rtol=5e-4)


def test_no_decision_outlasts_bounds_that_have_met(project):
    model = fixed(project, "ratcliff", {"muc": 1, "b": "1 - 2 * t", "non_dec": 0.3})
    assert not densities(model, np.array([0.8, 0.81, 50])).any()
    t = np.linspace(0.3, 0.8, 2001)
    assert simpson(densities(model, t).sum(axis=0), x=t) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("parameters", [COLLAPSING, LEAKY], ids=["collapsing", "leaky"])
def test_drift_variability_is_a_mixture_of_drifts(project, parameters):
    t = np.array([0.3, 0.5, 1, 1.8])
    drifts = 1.5 + 7 * NODES
    mixed = [densities(fixed(project, "ratcliff", parameters | {"muc": drift}), t) for drift in drifts.tolist()]
    expected = np.tensordot(7 * WEIGHTS * norm.pdf(drifts, 1.5, 1.2), mixed, 1)
    assert_allclose(densities(fixed(project, "ratcliff", parameters | {"sd_muc": 1.2}), t), expected, rtol=1e-3)


@pytest.mark.parametrize(
    "parameters",
    [COLLAPSING, LEAKY, COLLAPSING | {"b": "1 - t / 2", "sd_non_dec": 0.04, "range_start": 0.6, "muc": "1 + t"}],
    ids=["collapsing", "leaky", "variable"],
)
def test_simulated_trials_follow_the_density(project, parameters):
    model = fixed(project, "ratcliff", parameters)
    trials = sample(model, 100_000)
    assert p_value(model, *trials) > LEVEL
    assert p_value(fixed(project, "ratcliff", parameters | {"non_dec": 0.21}), *trials) < LEVEL


def test_each_level_may_move_in_its_own_way(project):
    levels = {"still": 0.9, "falling": "0.9 - fall", "fading": "1.2 * exp(-t)"}
    parameters = COLLAPSING | {"b": {"by": "c", "levels": levels}, "fall": "0.3 * t"}
    model = fixed(project, "ratcliff", parameters, factors={"c": list(levels)})
    t = TIMES[3000:4000:100]
    for cell, b in enumerate([0.9, "0.9 - 0.3 * t", "1.2 * exp(-t)"]):
        assert_allclose(densities(model, t, cell), densities(fixed(project, "ratcliff", COLLAPSING | {"b": b}), t))


@pytest.mark.parametrize(("height", "free"), [("p['height']", ["muc", "height"]), ("p['b']", ["muc", "b"])])
def test_a_bound_in_python_is_the_one_in_the_spec(project, height, free):
    source = f"""
        import numpy as np
        from mfa_cli.api import DiffusionModel

        class Mine(DiffusionModel):
            parameters = {{"muc": (0, 5), "{free[1]}": (0.5, 2)}}

            def bound(self, p, t):
                return {height} * np.exp(-t)
    """
    declared = {"type": "python", "file": "mine.py", "parameters": {"non_dec": 0.2}}
    assert bound(project, declared, {"mine_py": source}).space.names == free
    declared["parameters"] |= dict(zip(free, [1.5, 1.2]))
    t = TIMES[3000:4000:100]
    assert_allclose(densities(bound(project, declared), t), densities(fixed(project, "ratcliff", COLLAPSING), t))


def test_a_parameter_named_t_is_no_time(project):
    t = np.array([0.3, 1.0])
    named = fixed(project, "ratcliff", COLLAPSING | {"t": 0.5})
    assert_allclose(
        densities(named, t), densities(fixed(project, "ratcliff", COLLAPSING | {"b": 1.2 * np.exp(-0.5)}), t)
    )


def test_only_some_parameters_can_move(project):
    spec = "models: {m: {type: ratcliff, parameters: {non_dec: 0.2 + t}}}\nanalyses: {a: {estimator: mfa}}"
    (fault,) = project.faults(spec)
    assert "non_dec cannot change with the time" in fault.cause


def test_ddm_has_the_usual_meanings(project):
    """The chance of the upper bound is averaged over uniform starts."""
    model = fixed(project, "ddm", {"a": 1.5, "v": 0.8, "z": 0.4, "sz": 0.3, "t0": 0.3, "st0": 0.2})
    starts = 1.5 * (0.4 + 0.15 * NODES)
    upper = WEIGHTS @ np.expm1(-2 * 0.8 * starts) / np.expm1(-2 * 0.8 * 1.5) / 2
    mean_decision = (1.5 * upper - 1.5 * 0.4) / 0.8
    found = densities(model, TIMES)
    assert simpson(found[0], x=TIMES) == pytest.approx(upper, abs=1e-5)
    assert simpson(found.sum(axis=0) * TIMES, x=TIMES) == pytest.approx(0.3 + mean_decision, abs=1e-5)
    assert not found[:, TIMES < 0.2].any()


def test_ddm_moves_as_ratcliff_does(project):
    t = np.array([0.3, 0.6, 1.5])
    usual = fixed(project, "ddm", {"a": "2.4 * exp(-t)", "v": "1 + t", "t0": 0.2, "sv": 1})
    assert_allclose(
        densities(usual, t), densities(fixed(project, "ratcliff", COLLAPSING | {"muc": "1 + t", "sd_muc": 1}), t)
    )
