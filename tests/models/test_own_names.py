"""A user's class may name its own attributes and helpers as our internals are named."""

import json
from textwrap import dedent

import pytest

from mfa_cli.report.text import to_csv

NAMES = ("responses", "draw", "terms", "cost", "check", "seed", "expected", "panels")
HELPERS = "".join(f"    def {name}(self):\n        return '{name}'\n" for name in NAMES)
# Seeds derive from the text of a model's file, so one text holds every variant and the environment chooses.
PARENTS = f"""
import os

import numpy as np

from mfa_cli import api

NAMES = {NAMES}

class Plain:
    def intact(self, value):
        return value

class Attributes:
    def __init__(self):
        for name in NAMES:
            setattr(self, name, name)

    def intact(self, value):
        assert tuple(getattr(self, name) for name in NAMES) == NAMES
        return value

class Helpers:
{HELPERS}
    def intact(self, value):
        assert tuple(getattr(self, name)() for name in NAMES) == NAMES
        return value

Parent = globals()[os.environ["PARENT"]]
"""
MODELS = {
    "predictions": """
        class Mine(Parent, api.DvModel):
            parameters = {"a": (0, 1)}

            def predict(self, p):
                return {"x": self.intact(p["a"]) ** 2}
    """,
    "counts": """
        class Mine(Parent, api.CountModel):
            parameters = {"a": (0, 1)}
            trees = {"toss": ["heads", "tails"]}

            def probabilities(self, p):
                return {"toss": [self.intact(p["a"]), 1 - p["a"]]}
    """,
    "simulated counts": """
        class Mine(Parent, api.CountModel):
            parameters = {"a": (0, 1)}
            trees = {"toss": ["heads", "tails"]}

            def simulate(self, p, trials, rng):
                heads = np.sum(rng.random(trials) < self.intact(p["a"]))
                return {"toss": [heads, trials - heads]}
    """,
    "times": """
        class Mine(Parent, api.ResponseTimeModel):
            parameters = {"a": (1, 3)}

            def log_density(self, p, rt, upper):
                return np.log(self.intact(p["a"]) * np.where(upper, 0.75, 0.25)) - p["a"] * rt
    """,
    "diffusion": """
        class Mine(Parent, api.DiffusionModel):
            parameters = {"a": (1, 3), "b": 0.6, "non_dec": 0.3}

            def drift(self, p, t):
                return self.intact(p["a"]) * (1 + t)
    """,
    "learning": """
        class Mine(Parent, api.LearningModel):
            parameters = {"a": (0, 1)}

            def initial(self, p, arms):
                return {"q": np.full(arms, 0.5)}

            def policy(self, p, state):
                odds = np.exp(3 * state["q"])
                return odds / odds.sum(axis=1, keepdims=True)

            def update(self, p, state, chosen, reward):
                return {"q": state["q"] + chosen * self.intact(p["a"]) * (reward - state["q"])}
    """,
}
COUNTS = ({}, "heads,tails\n7,13")
TIMES = (
    {"rt": "rt", "response": {"column": "upper", "upper": 1, "lower": 0}},
    "rt,upper\n" + "0.45,1\n0.52,1\n0.61,0\n0.66,1\n0.84,1\n" * 4,
)
CHOICES = ({"choice": "choice", "reward": "reward"}, "choice,reward\n" + "1,1\n1,0\n2,0\n1,1\n2,1\n" * 4)
DATA = {"counts": COUNTS, "simulated counts": COUNTS, "times": TIMES, "diffusion": TIMES, "learning": CHOICES}


def spec_and_files(kind):
    files = {"mine_py": PARENTS + dedent(MODELS[kind])}
    model = {"type": "python", "file": "mine.py", "parameters": {"a": {"points": 5}}}
    analyses = {"cells": {"estimator": "mfa", "precision": 0.1}}
    spec = {"models": {"m": model}, "analyses": analyses}
    if kind in DATA:
        reading, files["d_csv"] = DATA[kind]
        spec["data"] = {"file": "d.csv", **reading}
        analyses["fits"] = {"estimator": "fit"}
        analyses["new"] = {"estimator": "simulate", "datasets": 2}
    if kind == "simulated counts":
        model["likelihood"] = {"simulated": 1000}
    if kind == "learning":
        spec["design"] = {"bandit": {"probabilities": [0.8, 0.2]}}
        del analyses["cells"]  # Its many simulations are slow, and the fit's predictions take the same path.
    return json.dumps(spec), files


@pytest.mark.parametrize("kind", MODELS)
def test_names_like_ours_change_no_result(project, monkeypatch, kind):
    spec, files = spec_and_files(kind)

    def results_with(parent):
        monkeypatch.setenv("PARENT", parent)
        results = project.run(spec, **files)
        tables = {name: to_csv(table) for name, table in results.tables.items()}
        figures = [repr(section.figures) for section in results.sections]
        return tables, figures

    plain = results_with("Plain")
    assert results_with("Attributes") == plain
    assert results_with("Helpers") == plain
