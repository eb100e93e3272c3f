"""Every estimator on every family through the command line, on a small input and on one ten times as large.

The size is grid points for mfa, participants for fit and compare, data sets for recovery and simulate, and
trials for nml, fia and audit. Times are those of the whole process on one core, without the report.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import CHOICES, TIMES, Rows, run, simulated, spec, uniform

COLUMNS = ("family", "mfa", "nml", "fia", "fit", "compare", "recovery", "simulate", "audit")
TWO = {"factors": {"Cond": ["comp", "incomp"]}, "trials": 60}
SOURCE = {
    "type": "formula",
    "parameters": {name: [0, 1] for name in "Ddbg"},
    "trees": {
        "a": {"aa": "D * (d + (1 - d) * g) + (1 - D) * b * g", "an": "(1 - D) * (1 - b)", "ab": "rest"},
        "b": {"bb": "D * (1 - (1 - d) * g) + (1 - D) * b * (1 - g)", "bn": "(1 - D) * (1 - b)", "ba": "rest"},
        "n": {"na": "(1 - D) * b * g", "nb": "(1 - D) * b * (1 - g)", "nn": "rest"},
    },
}
ROC = {"mu": [0, 3], "sigma": [0.5, 2], "c1": [-2, 3], "c2": [-2, 3], "c3": [-2, 3]}
SCALES = (1, 10)


class Case(NamedTuple):
    model: dict
    design: dict
    reading: dict
    """These keys of the `data:` block read its simulated file."""
    axis: str
    """The grid grows along this parameter."""
    points: int
    """The small grid has so many points on that axis."""


CASES = {
    "sdt": Case({"type": "sdt", "parameters": {"c": {"by": "Cond"}}}, TWO, {}, "d_prime", 500),
    "rating_sdt": Case({"type": "rating_sdt", "ratings": 4, "parameters": ROC}, {"trials": 60}, {}, "mu", 100),
    "flmp": Case(
        {"type": "flmp", "parameters": {"theta": {"levels": {1: 0.3}}}},
        {"factors": {"A": [1, 2, 3], "B": [1, 2]}, "trials": 15},
        {},
        "lambda",
        100,
    ),
    "formula": Case(SOURCE, {"trials": 30}, {}, "D", 2000),
    "ratcliff": Case({"type": "ratcliff", "parameters": uniform(muc=(1, 5))}, TWO, TIMES, "muc", 10),
    "ssp": Case({"type": "ssp", "parameters": uniform(b=(0.3, 0.8)) | {"non_dec": 0.3}}, TWO, TIMES, "p", 10),
    "lba": Case({"type": "lba", "parameters": {"A": 0.5, "non_dec": 0.25} | uniform(B=(0.5, 1.5))}, TWO, TIMES, "B", 3),
    "rescorla_wagner": Case(
        {"type": "rescorla_wagner", "parameters": {"beta": [0, 1]}},
        {"bandit": {"means": [5, 0, -5], "sd": 8, "blocks": 3}, "trials": 40},
        CHOICES,
        "alpha",
        10,
    ),
}


def rows() -> Rows:
    for name, case in CASES.items():
        smaller, larger = ([run(path, 1, "--no-report") for path in _specs(case, scale)] for scale in SCALES)
        cells = [f"{a.wall:.1f}, {b.wall:.1f} s; {b.megabytes:.0f} MB" for a, b in zip(smaller, larger)]
        yield name, *cells


def _specs(case: Case, scale: int) -> Iterator[Path]:
    """Write the spec of each estimator in turn, in the order of the columns."""
    models = {"m": case.model}
    data = simulated(case.model, case.design, 5 * scale, **case.reading)
    longer = case.design | {"trials": case.design["trials"] * scale}
    axis = {"points": case.points * scale}
    if case.model["type"] == "flmp":
        axis = {"levels": {1: axis}}
    with_grid = models | {"grid": {"extends": "m", "parameters": {case.axis: axis}}}
    criteria = ["bic", "evidence", "cv"]

    yield spec(with_grid, {"estimator": "mfa", "models": "grid", "precision": 0.05}, design=case.design)
    yield spec(models, {"estimator": "nml", "precision": 0.05}, design=longer)
    yield spec(models, {"estimator": "fia", "precision": 0.05}, design=longer)
    yield spec(models, {"estimator": "fit"}, data=data)
    yield spec(models, {"estimator": "compare", "criteria": criteria, "precision": {"cv": 1}}, data=data)
    yield spec(models, {"estimator": "recovery", "datasets": 200 * scale}, design=case.design)
    yield spec(models, {"estimator": "simulate", "datasets": 200 * scale}, design=case.design)
    yield spec(models, {"estimator": "audit", "measures": ["fia", "bic"], "precision": 0.05}, design=longer)
