"""Simulated data against the density, and the starting values that such data give."""

from dataclasses import replace

import numpy as np
import pytest
from diffusion_twins import both, values
from numpy.testing import assert_allclose
from scipy.stats import kstest

from mfa_cli.core.design import Design
from mfa_cli.models.diffusion.models import Dmc, Ratcliff, Ssp
from mfa_cli.models.faults import rows_of

LEVEL = 1e-5
"""This is the chance that a right simulator fails one test."""
DESIGN = Design(("Cond",), (("comp",), ("incomp",)), trials=((200,), (150,)))
PULSE = {"muc": 4.0, "b": 0.5, "non_dec": 0.3, "tau": 0.04, "A": 0.15, "congruency": -1.0}
SPOTLIGHT = {"p": 4.0, "b": 0.6, "non_dec": 0.3, "sd_0": 1.8, "congruency": -1.0}
CONSTANT = (Ratcliff(), {"muc": 3.0, "b": 0.6, "non_dec": 0.3})
VARIABLE_SPOTLIGHT = (Ssp(), SPOTLIGHT | {"range_non_dec": 0.1})
CASES = [
    CONSTANT,
    (Ratcliff(), {"muc": 9.0, "b": 3.0, "non_dec": 0.3}),
    (Ratcliff(), {"muc": 0.0, "b": 1.2, "non_dec": 0.15, "range_non_dec": 0.4, "bias": 0.5}),
    (Ratcliff(), {"muc": 2.0, "b": 0.5, "non_dec": 0.3, "range_start": 1.5, "sd_muc": 2.0}),
    (Dmc(), PULSE),
    (Dmc(), PULSE | {"alpha": 2.0, "non_dec": 0.15, "sd_non_dec": 0.1, "contaminants": 0.1}),
    VARIABLE_SPOTLIGHT,
]


def p_value(model, p, rt, upper):
    """Apply the Kolmogorov-Smirnov test, with the lower responses ranked before the upper ones."""
    below = both(model.cdf, p, np.append(rt, 200))
    return kstest(np.where(upper, below[0, -1] + below[1, :-1], below[0, :-1]), "uniform").pvalue


@pytest.mark.parametrize(("model", "given"), CASES)
def test_simulated_data_follow_the_density(model, given):
    p = values(model, **given)
    rt, option = model.sample(p, 100_000, np.random.default_rng(1))
    upper = option == 0
    assert p_value(model, p, rt, upper) > LEVEL
    # Euler steps of 5 ms act like bounds that lie 0.58 sqrt(dt) further out.
    assert p_value(model, p | {"b": p["b"] + 0.58 * 0.005**0.5}, rt, upper) < LEVEL


def test_each_data_set_of_a_batch_follows_its_own_density():
    model = Dmc()
    own = {"b": [0.2, 1.1, 0.6, 0.5], "tau": [0.2, 0.015, 0.05, 0.015], "sd_non_dec": [0, 0.05, 0, 0]}
    own["range_non_dec"] = [0, 0, 0.1, 0]
    cell = values(model, **PULSE) | {name: np.array(value) for name, value in own.items()}
    data = model.draw([cell], Design(trials=((5000,),)), 4, np.random.default_rng(4))
    for d, p in enumerate(rows_of(cell, 4)):
        assert p_value(model, p, data.rt[d, 0], data.upper[d, 0]) > LEVEL
        assert p_value(model, p, data.rt[d - 1, 0], data.upper[d - 1, 0]) < LEVEL


def test_random_walks_follow_the_density():
    """Paths share no code with the solver. A Brownian bridge says whether one crossed between steps."""
    model = Dmc()
    rng = np.random.default_rng(2)
    count = 20_000
    dt = 5e-4
    p = values(model, **PULSE, alpha=3.0, sd_muc=1.5, bias=0.2)
    x = 0.5 * (0.2 + 0.8 * (2 * rng.beta(3, 3, count) - 1))
    extra = rng.normal(0, 1.5, count)
    times = []
    sides = []
    t = 0.0
    while len(x):
        new = x + (model.drift(p, np.array(t + dt / 2)) + extra) * dt + rng.normal(0, dt**0.5, len(x))
        side = np.sign(x + new)
        done = (0.5 - side * x) * (0.5 - side * new) < dt / 2 * rng.exponential(size=len(x))
        times.append(0.3 + t + dt * rng.random(done.sum()))
        sides.append(side[done] > 0)
        x = new[~done]
        extra = extra[~done]
        t += dt
    rt = np.concatenate(times)
    upper = np.concatenate(sides)
    assert p_value(model, p, rt, upper) > LEVEL
    assert p_value(model, p | {"sd_muc": 0.0}, rt, upper) < LEVEL


def simulated(model, p):
    cells = [values(model, **p | {"congruency": sign}) for sign in (1.0, -1.0)]
    return model.draw(cells, DESIGN, 50, np.random.default_rng(3))


def starts_of(model, data):
    cells = [values(model)] * len(DESIGN.cells)
    return model.starts_within(data, cells, cells, thorough=False)


def test_starts_lie_near_the_truth():
    starts = starts_of(Dmc(), simulated(Dmc(), PULSE))
    for name in ("muc", "b", "non_dec", "A"):
        assert np.median(starts[name]) == pytest.approx(PULSE[name], rel=0.35)


@pytest.mark.parametrize(("model", "p"), [CONSTANT, (Dmc(), PULSE), VARIABLE_SPOTLIGHT])
def test_starts_are_feasible_for_awkward_data(model, p):
    data = simulated(model, p)
    data.weights[0, 1] = 0  # an empty cell
    data.weights[1] = 0  # no trials at all
    data.option[2] = 0
    data.option[3] = 1
    data.weights[4, :, 1:] = 0  # one trial in each cell
    data.rt[5] = 0.5
    data.weights[6] *= 0.3
    starts = starts_of(model, data)
    assert all(np.isfinite(value).all() for value in starts.values())
    fastest = np.where(data.weights > 0, data.rt, np.inf).min(axis=(1, 2))
    assert (starts["non_dec"].max(axis=(1, 2)) < fastest).all()
    held_out = starts_of(
        model, replace(data, outcome={**data.outcome, "rt": np.where(data.weights > 0, data.rt, 0.01)})
    )
    for name, value in starts.items():
        assert_allclose(held_out[name], value)
