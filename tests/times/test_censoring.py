"""Deadlines and go/no-go, mostly with a race of exponentials, whose likelihood has a closed form."""

import json

import numpy as np
import pytest
from scipy.integrate import simpson
from timed_models import NOTHING_FREE, TIMES, densities, fixed, sample

from mfa_cli.responses.timed import response_times

EXPONENTIAL = """
    import numpy as np
    from mfa_cli.api import RaceModel

    class Exponential(RaceModel):
        parameters = {"rate": (0.1, 20)}

        def density(self, p, t):
            return p["rate"] * np.exp(-p["rate"] * t)

        def survivor(self, p, t):
            return np.exp(-p["rate"] * t)
"""
SPEC = """
    data: {file: d.csv, rt: rt, response: {column: key, options: [go, stop]}, MORE}
    models: {m: {type: python, file: mine.py, parameters: {rate: {by: option}, non_dec: 0, contaminants: 0}}}
    analyses: {a: {estimator: fit}}
"""
FINISH = np.random.default_rng(0).exponential([[1 / 1.5], [1 / 0.8]], (2, 300))
RT = FINISH.min(axis=0).round(6)
GOES = FINISH.argmin(axis=0) == 0
KEYS = np.where(GOES, "go", "stop")
MODELS = {
    "ratcliff": {"muc": 0.8, "b": 0.8, "non_dec": 0.3},
    "ddm": {"v": 0.8, "a": "2 - t / 2", "t0": 0.3, "st0": 0.1},
    "lba": {"v": {"levels": {"match": 1, "mismatch": 0.2}}, "A": 0.5, "B": 0.8, "non_dec": 0.2, "range_non_dec": 0.1},
}


def file(times, keys):
    return "\n".join(["rt,key,other", *(f"{time},{key},1" for time, key in zip(times, keys))])


def fitted(project, more, times, keys):
    tables = project.tables(SPEC.replace("MORE", more), d_csv=file(times, keys), mine_py=EXPONENTIAL)
    stats = {row["statistic"]: row for row in tables["a_stats"]}
    return [row["estimate"] for row in tables["a_parameters"]], tables["a"][0], stats


@pytest.mark.parametrize(
    ("time", "key"),
    [
        ("NA", "NA"),
        ("", ""),
        (0, "stop"),
        (-1, "none"),
        (0.7, ""),
        (0.69, ""),
        (9.999, "timeout"),
        ("NA", "go"),
        (None, None),
    ],
)
def test_a_deadline_censors_however_the_file_marks_a_timeout(project, time, key):
    """Each rate is its number of responses over the time for which all trials ran."""
    late = RT > 0.7
    times = RT if time is None else np.where(late, str(time), RT.astype(str))
    rates, row, stats = fitted(project, "deadline: 0.7", times, KEYS if key is None else np.where(late, key, KEYS))
    counts = np.array([(GOES & ~late).sum(), (~GOES & ~late).sum()])
    expected = counts / np.minimum(RT, 0.7).sum()
    assert rates == pytest.approx(expected, rel=1e-4)
    assert row["log_likelihood"] == pytest.approx(counts @ np.log(expected) - counts.sum(), abs=1e-6)
    assert row["n"] == len(RT)
    assert stats["missed"]["observed"] == pytest.approx(late.mean())
    assert stats["missed"]["predicted"] == pytest.approx(np.exp(-0.7 * expected.sum()), rel=1e-3)


@pytest.mark.parametrize(("time", "key"), [("NA", "stop"), (0, "stop"), ("", "")])
def test_a_response_without_a_time_is_scored_by_its_probability(project, time, key):
    """The rates add up to 1 over the mean time of going, and share that as the responses do."""
    rates, _, stats = fitted(project, "", np.where(GOES, RT.astype(str), str(time)), np.where(GOES, "go", key))
    assert rates == pytest.approx(np.array([GOES.mean(), 1 - GOES.mean()]) / RT[GOES].mean(), rel=1e-3)
    assert stats["share_go"]["predicted"] == pytest.approx(GOES.mean(), rel=1e-3)


@pytest.mark.parametrize("key", ["stop", ""])
def test_with_a_deadline_a_no_go_trial_may_also_have_timed_out(project, key):
    went = GOES & (RT < 0.7)
    (go, stop), row, _ = fitted(project, "deadline: 0.7", np.where(went, RT.astype(str), ""), np.where(went, "go", key))
    chance = go / (go + stop) * -np.expm1(-0.7 * (go + stop))
    expected = (np.log(go) - (go + stop) * RT[went]).sum() + (~went).sum() * np.log1p(-chance)
    assert row["log_likelihood"] == pytest.approx(expected, abs=1e-4)


def test_a_range_of_times_and_a_deadline_go_together(project):
    """An exponential has no memory, so the trials start afresh where the range does."""
    rates, _, _ = fitted(project, "deadline: 0.9, rt_range: [0.1, .inf]", RT, KEYS)
    counted = (RT >= 0.1) & (RT < 0.9)
    exposure = (np.minimum(RT, 0.9) - 0.1).clip(0).sum()
    assert rates == pytest.approx(np.array([(counted & GOES).sum(), (counted & ~GOES).sum()]) / exposure, rel=1e-4)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("deadline", [0.9, 3.5])
def test_the_chance_of_a_timeout_is_the_tail_of_the_density(project, kind, deadline):
    beyond = deadline + TIMES - TIMES[0]
    tail = simpson(densities(fixed(project, kind, MODELS[kind]), beyond).sum(axis=0), x=beyond)
    model = fixed(project, kind, MODELS[kind], deadline=deadline)
    timeout = response_times(model.design, np.ones((1, 1, 1)), np.full((1, 1, 1), np.inf), np.full((1, 1, 1), -1))
    assert np.exp(model.terms(NOTHING_FREE[None], timeout).item()) == pytest.approx(tail, rel=0.01, abs=1e-9)
    rt, option = sample(model, 20_000)
    assert np.mean(option == -1) == pytest.approx(tail, abs=4 * (tail / 20_000) ** 0.5 + 1e-9)
    assert rt[option >= 0].max() <= deadline


def test_simulated_timeouts_are_read_back(project):
    model = {"type": "lba", "parameters": MODELS["lba"]}
    design = {"factors": {"S": ["a", "b"]}, "options": ["a", "b", "c"], "correct": "S", "deadline": 0.9, "trials": 50}
    spec = project.write(
        json.dumps({"design": design, "models": {"m": model}, "analyses": {"d": {"estimator": "simulate"}}})
    )
    printed = " ".join(project.mfa("run", spec, "--out", ".", "--no-report").stdout.split())
    reading = json.JSONDecoder().raw_decode(printed.partition("data: ")[2].rpartition("data: ")[2])[0]
    study = project.load(json.dumps({"data": reading, "models": {"m": model}, "analyses": {"a": {"estimator": "fit"}}}))
    data = study.observed.participants[0].data
    assert data.n == 100
    assert np.isinf(data.rt).any()
    assert data.design.timing.correct == (0, 1)


def test_a_simulated_likelihood_scores_timeouts(project):
    exact = fixed(project, "lba", MODELS["lba"], deadline=0.9, trials=50)
    data = exact.simulate(NOTHING_FREE, exact.design, np.random.default_rng(0))
    spec = json.loads((project.folder / "spec.yaml").read_text())
    spec["models"]["m"]["likelihood"] = {"simulated": 200_000}
    approximate = project.load(json.dumps(spec)).models["m"]
    timed_out = np.isinf(data.rt[0, 0])
    found, expected = (model.terms(NOTHING_FREE[None], data)[0, 0, timed_out] for model in (approximate, exact))
    assert found.size
    assert found == pytest.approx(expected, abs=4 / np.sqrt(200_000 * np.exp(expected[0])))


def test_responses_that_were_lost_still_stop_a_run_with_a_deadline(project):
    keys = np.where(np.arange(len(RT)) % 10, KEYS, "")
    (fault,) = project.faults(SPEC.replace("MORE", "deadline: 5"), d_csv=file(RT, keys), mine_py=EXPONENTIAL)
    assert "did not time out" in fault.cause


def test_no_go_trials_that_carry_the_length_of_the_window_stop_the_run(project):
    times = np.where(GOES & (RT < 1), RT, 1.5 + RT % 0.016)
    (fault,) = project.faults(SPEC.replace("MORE", ""), d_csv=file(times, KEYS), mine_py=EXPONENTIAL)
    assert "`deadline: 1.5`" in fault.remedy


@pytest.mark.parametrize("drift", ["1 + x", "1 + abs(x)", "1 + 40 * x"])
@pytest.mark.parametrize("bound", ["0.8", "0.8 + x / 10", "0.8 + x^2 / 10"])
def test_each_trial_of_a_regression_has_its_own_chance_of_being_kept(project, drift, bound):
    """Many trials are interpolated where they can be, and two at a time never are."""
    design = {"deadline": 0.8, "rt_range": [0.31, 5], "covariates": {"x": {"uniform": [-1, 1]}}, "trials": 150}
    model = fixed(project, "ratcliff", {"muc": drift, "b": bound, "non_dec": 0.3}, **design)
    data = model.simulate(NOTHING_FREE, model.design, np.random.default_rng(0))
    arrays = [array.reshape(75, 1, 2, *array.shape[3:]) for array in (data.weights, data.rt, data.option, data.given)]
    in_pairs = model.terms(np.zeros((75, 1, 0)), response_times(data.design, *arrays))
    assert model.terms(NOTHING_FREE[None], data).ravel() == pytest.approx(in_pairs.ravel(), abs=3e-5)
