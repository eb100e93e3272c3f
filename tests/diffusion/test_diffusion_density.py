"""The densities against independent solutions."""

import numpy as np
import pytest
from diffusion_twins import Steady, both, forward_equation, gauss, series, values
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import beta, norm

from mfa_cli.models.diffusion.family import DiffusionFamily
from mfa_cli.models.diffusion.models import Dmc, Ratcliff, Ssp

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)
SOLVERS = pytest.mark.parametrize("model", [Ratcliff(), Steady()], ids=["series", "solver"])


@SOLVERS
@seeded
@given(muc=st.floats(-9, 9), b=st.floats(0.1, 3), bias=st.floats(-0.8, 0.8))
def test_constant_drift_from_the_leading_edge_to_200_seconds(model, muc, b, bias):
    t = np.geomspace(1e-4, 200, 60)
    found = both(model.log_density, values(model, muc=muc, b=b, bias=bias, non_dec=0), t)
    assert_allclose(found, series(t, muc, b, bias * b), atol=1e-9 if isinstance(model, Ratcliff) else 2e-4, rtol=1e-7)


@SOLVERS
@pytest.mark.parametrize(
    "given",
    [
        {"sd_muc": 3.0},
        {"range_start": 1.5},
        {"range_start": 0.01},
        {"alpha": 2.0},
        {"alpha": 7.3, "bias": 0.4},
        {"alpha": 3.0, "range_start": 1.0},
        {"range_start": 1.2, "bias": -0.3, "sd_muc": 2.0},
        {"alpha": 2.5, "sd_muc": 1.0},
    ],
    ids=str,
)
def test_start_and_drift_variability(model, given):
    p = values(model, muc=4.0, b=0.7, non_dec=0, **given)
    t = np.array([0.002, 0.03, 0.2, 0.5, 3])
    shape = p["alpha"] if "alpha" in given else 1
    half = p["range_start"] / 2
    if "alpha" in given and not half:
        half = 1
    z, log_weights = gauss(0, 1, 16) if half else (np.full(1, 0.5), np.zeros(1))
    starts = p["b"] * (p["bias"] + (1 - abs(p["bias"])) * half * (2 * z - 1))
    expected = series(t[:, None], p["muc"], p["b"], starts) + log_weights + beta.logpdf(z, shape, shape)
    if p["sd_muc"]:
        extra = np.linspace(-12, 12, 401) * p["sd_muc"]
        moved = (np.array([-1, 1])[:, None, None] * p["b"] - starts - p["muc"] * t[:, None])[..., None]
        tilts = extra * moved - extra**2 * t[:, None, None] / 2 + norm.logpdf(extra, 0, p["sd_muc"])
        expected += logsumexp(tilts, axis=-1) + np.log(extra[1] - extra[0])
    assert_allclose(both(model.log_density, p, t), logsumexp(expected, axis=-1), atol=1e-4)


@pytest.mark.parametrize(("muc", "b"), [(9, 0.15), (0.5, 1.2), (9, 1.2), (4, 0.5)])
@pytest.mark.parametrize(
    "given", [{"sd_non_dec": 0.005}, {"sd_non_dec": 0.1}, {"range_non_dec": 0.01}, {"range_non_dec": 0.4}], ids=str
)
def test_non_decision_variability(muc, b, given):
    p = values(Ratcliff(), muc=muc, b=b, non_dec=0.15, **given)
    sd = p["sd_non_dec"]
    half = p["range_non_dec"] / 2
    shortest = 0 if sd else max(0.15 - half, 0)
    rt = shortest + np.array([0.004, 0.05, 0.14, 0.17, 0.3, 0.45, 1, 4])
    expected = []
    for time in rt:
        delay, log_weights = gauss(shortest, min(time, 0.15 + half + 40 * sd), 60)
        if sd:
            log_weights += norm.logpdf(delay, 0.15, sd) - norm.logcdf(0.15 / sd)
        else:
            log_weights -= np.log(0.15 + half - shortest)
        expected.append(logsumexp(series(time - delay, muc, b) + log_weights, axis=1))
    assert_allclose(both(Ratcliff().log_density, p, rt), np.transpose(expected), atol=5e-5, rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (Dmc(), {"muc": 4, "b": 0.5, "tau": 0.04, "A": 0.1, "congruency": 1}),
        (Dmc(), {"muc": 2, "b": 0.3, "tau": 0.02, "A": 0.3, "congruency": -1}),
        (Dmc(), {"muc": 9, "b": 0.15, "tau": 0.25, "A": 0.3, "congruency": -1}),
        (Dmc(), {"muc": 9, "b": 0.15, "tau": 0.015, "A": 0.3, "congruency": -1, "alpha": 2}),
        (Dmc(), {"muc": -1, "b": 0.8, "tau": 0.1, "A": 0.2, "congruency": 1, "a": 1.5, "bias": 0.2}),
        (Dmc(), {"muc": 3, "b": 0.6, "tau": 0.03, "A": 0.2, "congruency": -1, "a": 4}),
        (Ssp(), {"p": 7, "b": 0.5, "sd_0": 3.2, "congruency": -1}),
        (Ssp(), {"p": 4, "b": 0.2, "sd_0": 1.2, "congruency": -1, "r": 20}),
    ],
)
def test_varying_drift_against_the_forward_equation(model, given):
    p = values(model, non_dec=0, **given)
    t = np.geomspace(0.15 * p["b"] ** 2, 3, 25)
    assert_allclose(both(model.log_density, p, t), forward_equation(model, p, t), atol=1e-3)


class ExactPulse:
    """This is DMC's drift as published, which is infinite at t = 0 for a < 2."""

    def drift(self, p, t):
        rise = p["a"] - 1
        # The forward equation asks for many times only to integrate up to its first, and gets the exact mean.
        is_onset = np.size(t) > 1
        at = 0.01 * p["b"] ** 2 if is_onset else t
        pulse = p["congruency"] * p["A"] * np.exp(-at / p["tau"]) * (np.e * at / (rise * p["tau"])) ** rise
        return p["muc"] + (pulse / at if is_onset else pulse * (rise / t - 1 / p["tau"]))


@pytest.mark.parametrize("congruency", [-1, 1])
def test_dmc_at_its_steepest_onset(congruency):
    p = values(Dmc(), non_dec=0, muc=4, b=0.55, tau=0.05, A=0.2, a=1.2, congruency=congruency)
    t = np.geomspace(0.15 * p["b"] ** 2, 2, 15)
    assert_allclose(both(Dmc().log_density, p, t), forward_equation(ExactPulse(), p, t), atol=1e-3)


class Daniels(DiffusionFamily):
    """Seen from the process, the upper bound is the curve for which Daniels (1969) gives the density."""

    @staticmethod
    def curve(t):
        return 1 - t / 2 * np.log(np.exp(4) / 2 + np.sqrt(np.exp(8) / 4 + np.exp(30 - 4 / t)))

    def drift(self, p, t):
        return -self.curve(t + 1e-30j).imag / 1e-30


def test_the_leading_edge_of_a_varying_drift():
    model = Daniels()
    t = np.geomspace(0.005, 0.25, 30)
    y = model.curve(t) - np.array([[0], [2], [4]])
    images = norm.logpdf(y, 0, np.sqrt(t)) + np.array([[0], [4], [30]])
    expected = logsumexp(images, axis=0, b=np.abs(y) / (2 * t))
    assert expected[0] < -80
    assert_allclose(both(model.log_density, values(model, b=1, non_dec=0), t)[1], expected, atol=1e-3)


def test_dmc_drift_is_the_slope_of_the_activation():
    p = values(Dmc(), muc=0, tau=0.05, A=0.2, a=3.0, congruency=-1)
    t = np.linspace(0.01, 0.4, 9)
    activation = -0.2 * np.exp(-(t + 1e-20j) / 0.05) * (np.e * (t + 1e-20j) / 0.1) ** 2
    assert_allclose(Dmc().drift(p, t), activation.imag / 1e-20)


def test_ssp_drift_follows_the_spotlight():
    p = values(Ssp(), p=3, sd_0=1.5, congruency=-1)
    t = np.linspace(0.01, 0.4, 9)
    target = 2 * norm.cdf(0.5 / np.maximum(1.5 - 10 * t, 0.001)) - 1
    assert_allclose(Ssp().drift(p, t), 3 * (2 * target - 1))
