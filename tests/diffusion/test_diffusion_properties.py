"""What holds for every model anywhere in its ranges."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from diffusion_twins import Steady, both, gauss, values
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mfa_cli.core.design import Design
from mfa_cli.models.bind import defaults_of
from mfa_cli.models.diffusion.models import Dmc, Ratcliff, Ssp
from mfa_cli.models.faults import ModelError
from mfa_cli.responses.timed import response_times

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
DMC = values(Dmc(), muc=4.0, b=0.5, non_dec=0.3, tau=0.05, A=0.1, congruency=-1.0)


@st.composite
def models(draw):
    model = draw(st.sampled_from([Ratcliff(), Dmc(), Ssp()]))
    free = draw(st.sets(st.sampled_from(["bias", "range_start", "alpha", "sd_muc", "a", "r"]), max_size=3))
    free.add(draw(st.sampled_from(["range_non_dec", "sd_non_dec", "neither"])))
    p = {"congruency": draw(st.sampled_from([-1.0, 1.0]))}
    for name, parameter in defaults_of(model, Design()).items():
        if parameter.range and (parameter.value is None or name in free):
            p[name] = draw(st.floats(*parameter.range))
    return model, values(model, **p)


@seeded
@given(models())
def test_the_cdf_is_the_integral_of_the_density_and_ends_at_one(case):
    model, p = case
    earliest = float(model.earliest(p))
    edges = np.unique([earliest, p["non_dec"], p["non_dec"] + p["range_non_dec"] / 2, 0.9])
    edges = np.union1d(edges, edges[:-1, None] + np.diff(edges)[:, None] * [0.01, 0.1])
    t, log_weights = np.hstack([gauss(low, high, 40) for low, high in pairwise(edges)])
    below, end = both(model.cdf, p, np.array([0.9, 200])).T
    assert_allclose(below, np.exp(both(model.log_density, p, t) + log_weights).sum(axis=1), atol=2e-5)
    assert end.sum() == pytest.approx(1, abs=2e-5)


@seeded
@given(models())
def test_the_density_is_zero_before_the_earliest_time_and_only_there(case):
    model, p = case
    earliest = float(model.earliest(p))
    assert np.isneginf(both(model.log_density, p, earliest - np.array([0, 0.01]))).all()
    later = both(model.log_density, p, earliest + np.geomspace(1e-9, 200, 80))
    assert np.isfinite(later).all()
    assert later.max() < 15
    assert later[:, -1].max() < -50


@seeded
@given(models())
def test_finite_differences_do_not_depend_on_their_step(case):
    model, p = case
    rt, option = (a[None, None] for a in model.sample(p, 100, np.random.default_rng(0)))
    batch = {name: np.full((1, 3, 1), value, float) for name, value in p.items()}
    batch["b"] += np.array([[0], [1e-6], [2e-6]])
    first, second = np.diff(model.log_density(batch, rt, option == 0)[0], axis=0) / 1e-6
    assert_allclose(first, second, atol=0.02, rtol=1e-3)


def test_a_batch_gives_what_its_members_give_alone():
    rng = np.random.default_rng(1)
    batch = {name: np.full((30, 7, 1), value, float) for name, value in DMC.items()}
    for name, low, high in (("b", 0.15, 1.2), ("tau", 0.015, 0.05), ("A", 0.005, 0.3)):
        batch[name] = rng.uniform(low, high, (30, 7, 1))
        batch[name][:, 3:5] = batch[name][:, :1]
    batch["non_dec"][:, 4] = 0.25
    batch["sd_non_dec"][:, 5] = 0.02
    rt = rng.uniform(0.32, 1.5, (30, 1, 13))
    upper = rng.random((30, 1, 13)) < 0.8
    rt[::2, :, 9:] = np.nan
    together = Dmc().log_density(batch, rt, upper)
    for d, v in np.ndindex(30, 7):
        one = {name: value[d : d + 1, v : v + 1] for name, value in batch.items()}
        alone = Dmc().log_density(one, rt[d : d + 1], upper[d : d + 1])
        assert_allclose(together[d, v, :9], alone[0, 0, :9], atol=1e-9)


def test_reversing_drift_and_bias_swaps_the_responses():
    t = np.linspace(0.31, 2, 20)
    p = DMC | {"bias": 0.3, "range_start": 0.5}
    mirrored = p | {"muc": -4.0, "congruency": 1.0, "bias": -0.3}
    assert_allclose(both(Dmc().log_density, p, t), both(Dmc().log_density, mirrored, t)[::-1], atol=1e-8)


def test_contaminants_are_uniform_within_their_window():
    t = np.array([0.05, 0.2, 0.5, 2.5])
    p = DMC | {"contaminants": 0.1, "contaminant_min": 0.1, "contaminant_max": 2.1}
    plain = np.exp(both(Dmc().log_density, DMC, t))
    mixed = 0.9 * plain + [0, 0.025, 0.025, 0]
    assert_allclose(np.exp(terms(p, t, Design())), mixed)
    inside = 0.9 * both(Dmc().cdf, DMC, np.array([1.0])).sum() + 0.1 * 0.9 / 2
    assert_allclose(np.exp(terms(p, t[:3], Design(rt_range=(0, 1)))), mixed[:, :3] / inside, rtol=1e-5)
    with pytest.raises(ModelError, match="must be less than"):
        terms(p | {"contaminant_min": 6.0}, t, Design())


def terms(p, times, design):
    """Return DMC's log-likelihood (2, n) of the lower and the upper response at each time."""
    rt = np.tile(times, 2)[None, None]
    data = response_times(design, np.ones(rt.shape), rt, np.repeat([1, 0], len(times))[None, None])
    out = np.empty((1, *rt.shape))
    with np.errstate(divide="ignore"):
        Dmc().terms([p], data, out)
    return out.reshape(2, -1)


def test_defaults_follow_the_design():
    design = Design(("Hand", "Cond"), (("left", "Congruent"), ("left", "INCOMP")), rt_range=(0.2, 1.5))
    defaults = defaults_of(Dmc(), design)
    assert defaults["congruency"].by == ("Cond",)
    assert defaults["congruency"].levels == {"Congruent": 1, "INCOMP": -1}
    assert (defaults["contaminant_min"].value, defaults["contaminant_max"].value) == (0.2, 1.5)
    unknown = Ssp().defaults(Design(("Cond",), (("comp",), ("neutral",))))["congruency"]
    assert (unknown.range, unknown.value, unknown.by) == (None, None, ())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"range_non_dec": 0.1, "sd_non_dec": 0.02}, "set one of them to 0"),
        ({"muc": np.nan}, "the drift is nan at t = "),
    ],
)
def test_faults_are_named(given, message):
    with pytest.raises(ModelError, match=message):
        both(Steady().log_density, DMC | given, np.array([0.5]))


def test_a_jump_in_the_drift_is_reported():
    class Jump(Ratcliff):
        def drift(self, p, t):
            return p["muc"] * (t > 0.1)

    with pytest.warns(RuntimeWarning, match="too abruptly"):
        both(Jump().log_density, DMC, np.array([0.5]))


def test_cells_without_trials():
    assert both(Dmc().log_density, DMC, np.empty(0)).shape == (2, 0)
    assert_array_equal(both(Dmc().log_density, DMC, np.full(3, np.nan)), -np.inf)


def test_importing_the_models_leaves_numba_alone():
    code = "import sys, mfa_cli.models.diffusion.models; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
