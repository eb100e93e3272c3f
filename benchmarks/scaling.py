"""Every estimator on every family through the command line, on a small input and on one ten times as large.

The size is grid points for mfa, participants for fit and compare, data sets for recovery and simulate, and
trials for nml, fia and audit. Times are those of the whole process on one core, without the report.
"""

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
FAMILIES = {
    # name: model, design, how its data are read, and points on the first axis of the small grid
    "sdt": ({"type": "sdt", "parameters": {"c": {"by": "Cond"}}}, TWO, {}, 500),
    "rating_sdt": ({"type": "rating_sdt", "ratings": 4, "parameters": ROC}, {"trials": 60}, {}, 100),
    "flmp": (
        {"type": "flmp", "parameters": {"theta": {"levels": {1: 0.3}}}},
        {"factors": {"A": [1, 2, 3], "B": [1, 2]}, "trials": 15},
        {},
        100,
    ),
    "formula": (SOURCE, {"trials": 30}, {}, 2000),
    "ratcliff": ({"type": "ratcliff", "parameters": uniform(muc=(1, 5))}, TWO, TIMES, 10),
    "ssp": ({"type": "ssp", "parameters": uniform(b=(0.3, 0.8)) | {"non_dec": 0.3}}, TWO, TIMES, 10),
    "rescorla_wagner": (
        {"type": "rescorla_wagner", "parameters": {"beta": [0, 1]}},
        {"bandit": {"means": [5, 0, -5], "sd": 8, "blocks": 3}, "trials": 40},
        CHOICES,
        10,
    ),
}
FIRST = {
    "sdt": "d_prime",
    "rating_sdt": "mu",
    "flmp": "theta",
    "formula": "D",
    "ratcliff": "muc",
    "ssp": "p",
    "rescorla_wagner": "alpha",
}


def rows() -> Rows:
    for name, (model, design, reading, points) in FAMILIES.items():
        costs: dict[str, list] = {estimator: [] for estimator in COLUMNS[1:]}
        for scale in (1, 10):
            data = simulated(model, design, 5 * scale, **reading)
            grid = (
                {"lambda": {"levels": {1: {"points": points * scale}}}}
                if name == "flmp"
                else {FIRST[name]: {"points": points * scale}}
            )
            longer = design | {"trials": design["trials"] * scale}
            for estimator, options, blocks in (
                ("mfa", {"models": "grid", "precision": 0.05}, {"design": design}),
                ("nml", {"precision": 0.05}, {"design": longer}),
                ("fia", {"precision": 0.05}, {"design": longer}),
                ("fit", {}, {"data": data}),
                ("compare", {"criteria": ["bic", "evidence", "cv"], "precision": {"cv": 1}}, {"data": data}),
                ("recovery", {"datasets": 200 * scale}, {"design": design}),
                ("simulate", {"datasets": 200 * scale}, {"design": design}),
                ("audit", {"measures": ["fia", "bic"], "precision": 0.05}, {"design": longer}),
            ):
                models = {"m": model} | ({"grid": {"extends": "m", "parameters": grid}} if estimator == "mfa" else {})
                costs[estimator].append(
                    run(spec(models, {"estimator": estimator} | options, **blocks), 1, "--no-report")
                )
        yield (
            name,
            *(f"{small.wall:.1f}, {large.wall:.1f} s; {large.megabytes:.0f} MB" for small, large in costs.values()),
        )
