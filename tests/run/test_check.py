"""`--check` fails when a result changes, and files hold the digits that their errors support."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfa_cli import api
from mfa_cli.core.output import Table
from mfa_cli.core.precision import rounded
from mfa_cli.report.display import display
from mfa_cli.report.text import to_csv

SPEC = """
    data: {file: d.csv}
    models:
      free: {type: sdt, parameters: {d_prime: [0, 5]}}
      unbiased: {extends: free, parameters: {c: 0}}
    analyses:
      a: {estimator: fit}
      b: {estimator: compare, criteria: [bic, evidence], nested: [unbiased, free]}
      c: {estimator: recovery, datasets: 50}"""
COUNTS = "hit,miss,false_alarm,correct_rejection\n20,30,25,25\n45,5,15,35"


@pytest.fixture(scope="module")
def stored(shared_project):
    folder = shared_project.folder / "out"
    study = shared_project.load(SPEC, d_csv=COUNTS)
    return api.run(study, folder, jobs=1, report=False).tables, folder


@pytest.mark.parametrize(
    ("name", "row", "column", "change"),
    [
        ("a_parameters", 0, "estimate", 0.01),
        ("a_parameters", 0, "note", ""),
        ("a_parameters", 3, "estimate", 0.02),
        ("a_parameters", 3, "se", 0.05),
        ("a", 0, "status", "failed"),
        ("a", 0, "status", "ok"),
        ("a", 3, "p", 0.001),
        ("a", 3, "log_likelihood", 0.002),
        ("b", 0, "weight", 0.005),
        ("b", 6, "verdict", ""),
        ("b", 2, "score", 0.3),
        ("b_group", 0, "wins", 1),
        ("b_pairs", 0, "favours", "free"),
        ("b_pairs", 6, "p", 0.002),
        ("c", 0, "count", 1),
    ],
)
def test_a_changed_cell_is_found(stored, name, row, column, change):
    tables, folder = stored
    path = folder / f"{name}.csv"
    original = path.read_text()
    assert not api.drift(tables, folder)
    rows = list(csv.DictReader(original.splitlines()))
    rows[row][column] = change if isinstance(change, str) else float(rows[row][column]) + change
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    moved = api.drift(tables, folder)
    path.write_text(original)
    assert len(moved) == 1
    assert f"{name}.csv:{row + 2}" in moved[0]


@given(value=st.floats(-1e9, 1e9), error=st.floats(1e-6, 1e3))
def test_rounding_costs_at_most_a_quarter_of_the_error(value, error):
    assert abs(rounded(np.array(value), np.array(error)) - value) <= error / 4 + 1e-15 * abs(value)


def test_each_cell_has_the_digits_of_its_own_error():
    columns = {"x": [1.23456789, 1.23456789, 1.23456789], "count": [1234, 1234, 1234]}
    table = Table("t", "", columns, errors={"x": [0.3, 0.003, 0], "count": 100})
    assert to_csv(table).split() == ["x,count", "1.2,1234", "1.235,1234", "1.23456789,1234"]
    assert display(table).columns[0].cells == ["1.2", "1.235", "1.2346"]
