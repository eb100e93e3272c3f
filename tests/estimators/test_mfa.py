"""Counts of cells: recomputed independently from Evans, Howard, Heathcote & Brown, and by a slow twin."""

from itertools import product
from math import ceil, floor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from mfa_cli.api import load, run
from mfa_cli.numerics.occupancy import CodeSet, Union, encode


@pytest.mark.parametrize(
    ("config", "analysis", "occupied"),
    [
        ("worked_example", "flexibility", [1736]),
        ("table1", "flexibility", [1717, 3670, 3871, 215, 125, 38540]),
        ("table1", "transformed", [839, 4158]),
        ("table2", "flexibility", [1931, 3220, 2952, 563, 2627, 7128, 5460, 879, 2477, 4020, 3142, 923]),
    ],
)
def test_the_paper_s_counts(project, config, analysis, occupied):
    table = run(load(project.root / f"configs/{config}.yaml"), only=[analysis], jobs=1).tables[analysis]
    assert list(table.columns["occupied"]) == occupied


def test_the_reversal_under_exp_goes_with_the_default_normalisation(project):
    rows = run(load(project.root / "configs/table2_range.yaml"), jobs=1).tables["flexibility"].rows
    assert [row["occupied"] for row in rows if row["transform"] == "exp"] == [1811, 2771, 2197]


def slow_cells(points, resolution):
    def cell(x):
        index = floor(x * resolution + 1e-6)
        return min(index, ceil(resolution - 1e-6) - 1) if x <= 1 else index

    return {tuple(map(cell, point)) for point in points}


@given(
    seed=st.integers(0, 10**6),
    dvs=st.sampled_from([1, 2, 3, 70]),
    resolution=st.sampled_from([2.0, 3.7, 10.0]),
    beyond=st.sampled_from([0, 1]),
)
def test_cells_are_counted_as_a_set_counts_them(seed, dvs, resolution, beyond):
    rng = np.random.default_rng(seed)
    distinct = rng.uniform(-beyond, 1 + beyond, (100, dvs)).round(1)
    points = distinct[rng.integers(100, size=300)]
    union = Union()
    for part in np.array_split(points, 7):
        union.add(CodeSet.of(encode(list(part.T), resolution)[0]))
    assert len(union.result()) == len(slow_cells(points, resolution))


GRID = "{type: sdt, parameters: {d_prime: {range: [0, 3], step: 0.1}, c: {range: [-1, 1], step: 0.1}}"
PAIRS = list(product(np.arange(31) / 10, np.arange(-10, 11) / 10))


def rates(pairs):
    return [(norm.cdf(d / 2 - c), norm.cdf(-d / 2 - c)) for d, c in pairs]


def test_constraints_limits_and_shared_cells(project):
    tables = project.tables(f"""
        models: {{m: {GRID}, constraints: [c + d_prime < 0.9]}}}}
        analyses:
          own: {{estimator: mfa}}
          shared: {{estimator: mfa, cells: 50, dvs: [{{hit: [0.5, 1]}}]}}
    """)
    kept = rates([pair for pair in PAIRS if round(sum(pair), 6) < 0.9])
    own = tables["own"][0]
    shared = tables["shared"][0]
    assert (own["predictions"], own["occupied"]) == (len(kept), len(slow_cells(kept, len(kept) ** 0.5)))
    assert shared["complexity"] == len(slow_cells([[2 * hit - 1] for hit, _ in kept], 50)) / 50
    assert shared["outside"] == sum(hit < 0.5 - 1e-9 for hit, _ in kept)


def test_undefined_predictions_are_dropped_and_n_stays(project):
    (row,) = project.tables(f"""
        models: {{m: {GRID}}}}}
        analyses: {{a: {{estimator: mfa, transforms: [sqrt(x - 0.3)]}}}}
    """)["a"]
    assert (row["cells"], row["dropped"]) == (651, sum(min(pair) < 0.3 for pair in rates(PAIRS)))


def test_a_sample_has_the_mean_of_a_slow_twin(project):
    (row,) = project.tables(f"models: {{m: {GRID}}}}}\nanalyses: {{a: {{estimator: mfa, sample: 100}}}}")["a"]
    rng = np.random.default_rng(0)
    points = np.array(rates(PAIRS))
    twin = [len(slow_cells(rng.choice(points, 100, replace=False), 10)) / 100 for _ in range(300)]
    assert 0 < row["se"] <= 0.002
    twin_se = np.std(twin) / len(twin) ** 0.5
    assert abs(row["complexity"] - np.mean(twin)) < 4 * np.hypot(row["se"], twin_se)


def test_diffusion_dvs_are_those_of_the_closed_form(project):
    ratcliff, ez = project.load("""
        models:
          ratcliff: {type: ratcliff}
          ez: {type: ez_diffusion}
        analyses: {a: {estimator: mfa}}
    """).models.values()
    muc, b, non_dec = np.ix_([0.5, 3, 9], [0.15, 0.6, 1.2], [0.15, 0.6])
    found = ratcliff.dvs([muc, b, non_dec])
    for key, value in ez.dvs([muc, 2 * b, non_dec]).items():
        assert found[key] == pytest.approx(np.broadcast_to(value, (3, 3, 2)), rel=1e-4)
