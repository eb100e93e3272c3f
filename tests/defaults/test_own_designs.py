"""Simulations, NML and FIA belong to each participant's own design."""

from collections import Counter

import numpy as np
import pytest
from samples import TIMES, learner, random_walks, table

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


def pooled_and_summed(project, data, model, text):
    analyses = "{whole: {estimator: fit, pool: true}, each: {estimator: fit}}"
    spec = (
        f"data: {{file: d.csv, participant: id, factors: group, {data}}}\nmodels: {{m: {model}}}\nanalyses: {analyses}"
    )
    found = project.tables(spec, d_csv=text)
    return found["whole"][0]["log_likelihood"], sum(row["log_likelihood"] for row in found["each"])


@pytest.mark.parametrize("drift", ["2", "1 + x"])
def test_pooled_times_score_as_their_parts_where_participants_lack_cells(project, drift):
    rng = np.random.default_rng(0)
    rt, upper = random_walks(2, 0.6, 0.3, 90, rng)
    who = np.repeat([1, 2, 3], [20, 40, 30])
    text = table(id=who, group=np.where(who == 2, "old", "young"), x=rng.random(90), rt=rt, upper=upper)
    model = f"{{type: ratcliff, parameters: {{muc: {drift}, b: 0.6, non_dec: 0.25}}}}"
    whole, parts = pooled_and_summed(project, TIMES, model, text)
    assert whole == pytest.approx(parts, abs=1e-3)


def test_pooled_choices_score_as_their_parts_where_participants_lack_cells(project):
    choice, reward = learner((0, 1), 0.3, 4, 90, np.random.default_rng(0))
    who = np.repeat([1, 2, 3], [20, 40, 30])
    text = table(id=who, group=np.where(who == 2, "old", "young"), choice=choice, reward=reward)
    model = "{type: rescorla_wagner, parameters: {alpha: 0.3, beta: 4}}"
    whole, parts = pooled_and_summed(project, "choice: choice, reward: reward", model, text)
    assert whole == pytest.approx(parts, abs=1e-3)


def test_a_simulated_learner_has_the_participant_s_own_blocks(project):
    choice, reward = learner((0, 1), 0.3, 4, 151, np.random.default_rng(0))
    block = np.repeat([1, 2, 3], [75, 57, 19])
    spec = """
        data: {file: d.csv, block: block, choice: choice, reward: reward}
        design: {bandit: {probabilities: [0.25, 0.75]}}
        models: {m: {type: rescorla_wagner}}
        analyses: {a: {estimator: simulate}}"""
    rows = project.tables(spec, d_csv=table(block=block, choice=choice, reward=reward))["a"]
    assert [row["block"] for row in rows] == block.tolist()
