"""Responses that are coded by stimulus, with the column of the right one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wald

from mfa_cli.core.design import Design
from mfa_cli.responses.timed import response_times

RNG = np.random.default_rng(0)
COUNT = 400
CELL = np.tile(["comp", "incomp"], COUNT // 2)
IS_LEFT = RNG.random(COUNT) < 0.4
IS_RIGHT_ANSWER = RNG.random(COUNT) < 0.78
RT = (0.3 + 0.05 * (CELL == "incomp") + 0.3 * wald.rvs(size=COUNT, random_state=RNG).clip(0.1, 6)).round(3)
COLUMNS = {
    "cell": CELL,
    "side": np.where(IS_LEFT, "left", "right"),
    "key": np.where(IS_LEFT == IS_RIGHT_ANSWER, "left", "right"),
    "button": (IS_LEFT == IS_RIGHT_ANSWER).astype(int),
    "acc": IS_RIGHT_ANSWER.astype(int),
    "x": RNG.normal(size=COUNT).round(2),
    "rt": RT,
}
FILE = "\n".join(",".join(map(str, row)) for row in [COLUMNS, *zip(*COLUMNS.values())])
BY_STIMULUS = "{column: key, options: [left, right], correct: side}"
BY_ACCURACY = "{column: acc, upper: 1, lower: 0}"


def spec(response, model, factors="cell", analysis="{estimator: fit}"):
    return f"""
        data: {{file: d.csv, rt: rt, factors: {factors}, response: {response}}}
        models: {{m: {model}}}
        analyses: {{a: {analysis}}}
    """


@pytest.mark.parametrize("model", ["{type: ratcliff}", "{type: dmc}", "{type: racing_diffusion}"])
def test_coding_by_stimulus_gives_what_coding_by_accuracy_does(project, model):
    by_stimulus, by_accuracy = (project.tables(spec(each, model), d_csv=FILE) for each in (BY_STIMULUS, BY_ACCURACY))
    assert by_stimulus["a"][0]["log_likelihood"] == pytest.approx(by_accuracy["a"][0]["log_likelihood"], abs=0.01)
    stats = {(row["cell"], row["statistic"]): row for row in by_stimulus["a_stats"]}
    assert stats["comp", "accuracy"]["observed"] == pytest.approx(IS_RIGHT_ANSWER[CELL == "comp"].mean())
    errors = RT[(CELL == "comp") & ~IS_RIGHT_ANSWER]
    assert stats["comp", "q50_error"]["observed"] == pytest.approx(np.median(errors))
    for row in by_accuracy["a_stats"]:
        own = stats[row["cell"], row["statistic"]]
        assert own["observed"] == pytest.approx(row["observed"])
        assert own["predicted"] == pytest.approx(row["predicted"], abs=0.001)


def test_a_drift_by_stimulus_still_points_to_the_upper_bound(project):
    tables = project.tables(spec(BY_STIMULUS, "{type: ratcliff, parameters: {muc: {by: side}}}", "side"), d_csv=FILE)
    estimates = {row["parameter"]: row["estimate"] for row in tables["a_parameters"]}
    assert estimates["muc.right"] < 0 < estimates["muc.left"]
    accuracy = [row["predicted"] for row in tables["a_stats"] if row["statistic"] == "accuracy"]
    assert accuracy == pytest.approx([0.78, 0.78], abs=0.08)


def test_a_covariate_leaves_the_drift_s_direction_open_until_the_spec_says(project):
    model = "{type: ratcliff, parameters: {v: [0, 5], muc: v + 0.1 * x, MORE}}"
    (fault,) = project.faults(spec(BY_STIMULUS, model.replace("MORE", "")), d_csv=FILE)
    lines = fault.remedy.split("`")[1::2]
    assert len(lines) == 2
    for line in lines:
        assert project.load(spec(BY_STIMULUS, model.replace("MORE", line))).models


def test_trials_count_per_cell_of_the_listed_factors(project):
    analysis = "{estimator: fia, trials: 100, precision: 0.5}"
    (row,) = project.tables(spec(BY_STIMULUS, "{type: lognormal_race}", analysis=analysis), d_csv=FILE)["a"]
    assert row["trials"] == pytest.approx(200, abs=2)


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ("{column: button, upper: 1, lower: 0, correct: acc}", "looks like accuracy"),
        ("{column: button, upper: 1, lower: 0, correct: side}", "this is no response"),
        ("{column: key, options: [left, up]}", "none of the `options`"),
        ("{column: key, options: [left, right], upper: left}", "takes the place of"),
    ],
)
def test_faults(project, response, words):
    assert words in project.faults(spec(response, "{type: lba}"), d_csv=FILE)[0].cause


@given(st.integers(0, 10**6))
def test_merging_equal_trials_keeps_every_weighted_sum(seed):
    rng = np.random.default_rng(seed)
    shape = (3, 2, 12)
    weights = rng.integers(0, 3, shape) * rng.integers(0, 2, (3, 2, 1))
    given = rng.integers(0, 2, (*shape, 1)).astype(float)
    data = response_times(
        Design(), 1.0 * weights, rng.choice([0.3, 0.4, np.inf], shape), rng.integers(0, 2, shape), given
    )
    condensed = data.condensed()

    def total(trials):
        terms = np.sin(np.minimum(trials.rt, 9) + 2 * trials.option + 5 * trials.given[..., 0])
        return np.nansum(trials.weights * terms, axis=2)

    assert total(condensed) == pytest.approx(total(data))
    for d, c in np.ndindex(3, 2):
        kept = weights[d, c] > 0
        distinct = set(zip(data.rt[d, c, kept], data.option[d, c, kept], given[d, c, kept, 0]))
        assert np.count_nonzero(condensed.weights[d, c]) == len(distinct)


def test_each_participant_is_drawn(project):
    text = spec(BY_STIMULUS + ", participant: cell", "{type: racing_diffusion}", "[]", "{estimator: fit, MORE}")
    (overview,) = project.run(text.replace("MORE", ""), d_csv=FILE).sections[0].figures[1:]
    assert [panel.title for panel in overview.panels] == ["comp", "incomp"]
    correct, errors = overview.panels[0].marks[:2]
    accuracy = IS_RIGHT_ANSWER[CELL == "comp"].mean()
    assert (correct.y[2], errors.y[2]) == pytest.approx((accuracy / 2, (1 - accuracy) / 2))
    figures = project.run(text.replace("MORE", "participant_figures: all")).sections[0].figures
    assert [figure.name for figure in figures] == ["a_predictions", "a_participants_1", "a_participants_2"]


def test_a_start_by_stimulus_leaves_the_drift_pointing_to_the_correct_bound(project):
    models = ("{type: ddm}", "{type: ddm, parameters: {z: {by: side}}}")
    plain, richer = (project.tables(spec(BY_STIMULUS, each), d_csv=FILE)["a"][0]["log_likelihood"] for each in models)
    assert richer >= plain


def test_a_signed_strength_keeps_its_drift_where_chance_decides_what_is_correct(project):
    rng = np.random.default_rng(0)
    strength = rng.choice([-1, 0, 1], COUNT)
    key, side = np.where(rng.random((2, COUNT)) < 0.5 + 0.35 * strength, "left", "right")
    text = "\n".join(["s,key,side,rt", *(",".join(map(str, row)) for row in zip(strength, key, side, RT))])
    model = project.load(spec(BY_STIMULUS, "{type: ddm, parameters: {k: [0, 5], v: k * s}}", "s"), d_csv=text).models[
        "m"
    ]
    assert {cell["drift_sign"] for cell in model.values(model.space.low)} == {1}
