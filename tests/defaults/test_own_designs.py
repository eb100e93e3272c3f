"""Simulations, NML and FIA belong to each participant's own design."""

from collections import Counter

import numpy as np
import pytest

GROUPS = "id,group,heads,tails\n1,old,2,8\n2,young,60,40\n3,old,5,5"
SPEC = """
    data: {file: d.csv, participant: id, factors: group}
    models:
      same: COIN
      differ: {extends: same, parameters: {p: {by: group}}}
    analyses: {a: {ANALYSIS}}"""


def tables(project, analysis, more=""):
    return project.tables(SPEC.replace("ANALYSIS", analysis) + f"\n    {more}", d_csv=GROUPS)


@pytest.mark.parametrize(("more", "trials"), [("", [10, 100, 10, 10]), ("design: {trials: 7}", [7] * 4)])
def test_simulated_people_take_the_participants_in_turn(project, more, trials):
    found = tables(project, "estimator: simulate, models: differ, from: fits, datasets: 4", more)
    assert [(row["group"], row["heads"] + row["tails"]) for row in found["a"]] == list(
        zip(["old", "young", "old", "old"], trials)
    )
    used = [row["value"] for row in found["a_parameters"] if np.isfinite(row["value"])]
    assert used == pytest.approx([0.2, 0.6, 0.5, 0.2], abs=1e-4)


def test_nml_has_a_row_for_each_design(project):
    rows = tables(project, "estimator: nml, models: differ")["a"]
    assert [(row["participants"], row["trials"], row["k"]) for row in rows] == [("1 and 3", 10, 1), ("2", 100, 1)]
    assert np.exp([row["complexity"] for row in rows]) == pytest.approx([4.660216, 13.209961], rel=1e-4)


def test_recovery_scores_each_data_set_on_its_own_design(project):
    rows = tables(project, "estimator: recovery, datasets: 6, generate: same, criteria: [bic, nml]")["a_fits"]
    penalties = Counter(
        (round(row["bic"] + 2 * row["log_likelihood"], 2), round(row["nml"] + 2 * row["log_likelihood"], 2))
        for row in rows
    )
    assert penalties == {(2.3, 3.08): 8, (4.61, 5.16): 4}


def test_models_that_differ_only_between_participants_are_the_same_within_one(project):
    results = project.run(SPEC.replace("ANALYSIS", "estimator: compare, criteria: evidence"), d_csv=GROUPS)
    assert {(row["bayes_factor"], row["se"]) for row in results.tables["a_pairs"].rows} == {(1, 0)}
    assert "pool: true" in results.sections[0].warnings[0]
    assert tables(project, "estimator: compare, criteria: evidence, pool: true")["a_pairs"][0]["bayes_factor"] < 0.9
