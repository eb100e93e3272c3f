import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mfa_cli.core.errors import InputError
from mfa_cli.parameters.region import Region
from mfa_cli.parameters.settings import Setting

SPEC = "design: {factors: {A: [1, 2], B: [x, y]}, trials: 10}\nanalyses: {a: {estimator: simulate}}\nmodels:\n"


def model(project, *entries):
    return list(project.load(SPEC + "".join(f"  {entry}\n" for entry in entries)).models.values())[-1]


def test_levels_ties_and_numeric_factors(project):
    bound = model(
        project,
        (
            "m: {type: sdt, parameters: {gain: [0, 2], d_prime: gain * A, sigma: 1 + c.y^2, c: {by: B, "
            "levels: {x: 0.5}}}}"
        ),
    )
    assert bound.space.names == ["c.y", "gain"]
    cells = bound.values(np.array([-1.0, 1.5]))
    assert [[cell[name] for name in ("d_prime", "c", "sigma")] for cell in cells] == [
        [1.5, 0.5, 2], [1.5, -1, 2], [3, 0.5, 2], [3, -1, 2],
    ]  # fmt: skip


def test_a_child_keeps_what_it_does_not_name(project):
    bound = model(
        project,
        "m: {type: sdt, parameters: {c: {range: [0, 1], step: 0.5, by: [A, B], prior: {beta: [2, 2]}}}}",
        "n: {extends: m, parameters: {c: [0, 2], d_prime: 1, sigma: {}}}",
    )
    assert bound.space.names == ["c.1.x", "c.1.y", "c.2.x", "c.2.y", "sigma"]
    assert bound.space.free[0].setting.grid("c").tolist() == [0, 0.5, 1, 1.5, 2]
    assert str(bound.prior.parts[0]) == "beta(a 2, b 2)"


@given(st.integers(-300, 300), st.integers(1, 400), st.sampled_from([1, 5, 10, 25]))
def test_a_grid_has_no_rounding_error(first, steps, hundredths):
    grid = Setting(range=[first / 100, (first + steps * hundredths) / 100], step=hundredths / 100).grid("x")
    assert grid.tolist() == [(first + at * hundredths) / 100 for at in range(steps + 1)]


@given(st.integers(0, 10**6))
def test_a_region_is_the_image_of_the_cube(seed):
    rng = np.random.default_rng(seed)
    slopes = rng.integers(-2, 3, (3, 4)).astype(float)
    rows = np.column_stack([slopes, slopes.sum(axis=1) / 2 + 0.3])
    region = Region(np.zeros(4), np.ones(4), rows, rng.random(4) < 0.2)
    points = rng.random((4000, 4))
    x = region.from_cube(points)
    assert (x @ slopes.T <= rows[:, -1] + 1e-9).all()
    assert region.from_cube(region.to_cube(x)) == pytest.approx(x, abs=1e-9)
    inside = (points @ slopes.T <= rows[:, -1]).all(axis=1)
    volumes = np.exp(region.log_volumes(rng.random((4000, 4))).sum(axis=1))
    se = np.sqrt((volumes.var() + inside.var()) / len(points))
    assert abs(volumes.mean() - inside.mean()) <= 5 * se + 1e-12


def test_constraints_that_nothing_meets_are_refused():
    with pytest.raises(InputError):
        Region(np.zeros(2), np.ones(2), np.array([[1.0, -1, -2]]), np.zeros(2, bool))


@pytest.mark.parametrize(
    ("prior", "twin"),
    [
        ("{uniform: [1, 9]}", stats.uniform(1, 8)),
        ("{beta: [2, 5]}", stats.beta(2, 5)),
        ("{normal: {mean: 1, sd: 2}}", stats.norm(1, 2)),
        ("{lognormal: [0.5, 1]}", stats.lognorm(1, 0, np.exp(0.5))),
        ("{exponential: {mean: 2, shift: 1}}", stats.expon(1, 2)),
        ("{gamma: [2, 1.5]}", stats.gamma(2, 0, 1.5)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_priors_are_truncated_and_renormalised(project, prior, twin):
    bound = model(project, f"m: {{type: sdt, parameters: {{c: 0, d_prime: {{range: [0, 5], prior: {prior}}}}}}}")
    x = bound.prior.sample(5000, np.random.default_rng(0))
    mass = twin.cdf(5) - twin.cdf(0)
    on_cube = twin.logpdf(x[:, 0]) + np.log(np.ptp(bound.prior.box) / mass)
    assert bound.prior.log_density(bound.prior.to_cube(x)) == pytest.approx(on_cube)
    assert stats.kstest((twin.cdf(x[:, 0]) - twin.cdf(0)) / mass, "uniform").pvalue > 1e-4
    assert stats.kstest(x[:, 0] / 5, "uniform").pvalue < 1e-4


def test_an_order_of_five_changes_the_prior_by_ln_120(project):
    bound = model(project, "m: {type: rating_sdt}")
    x = bound.prior.sample(4000, np.random.default_rng(0))[:, 2:]
    assert bound.prior.exact_log_mass == pytest.approx(-np.log(120))
    assert stats.kstest((x[:, 1] + 10) / 20, stats.beta(2, 4).cdf).pvalue > 1e-4
