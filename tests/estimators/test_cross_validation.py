"""Cross-validation of response times, with a model whose fits have a closed form."""

import numpy as np
import pytest
from scipy.special import comb

MODEL = """
    import numpy as np
    from mfa_cli.api import ResponseTimeModel

    class Exponential(ResponseTimeModel):
        parameters = {"rate": (0.1, 20), "share": (0.01, 0.99)}

        def log_density(self, p, rt, upper):
            chance = np.where(upper, p["share"], 1 - p["share"])
            return np.log(chance * p["rate"]) - p["rate"] * rt
"""
SPEC = """
    data: {file: d.csv, factors: cell, rt: rt, response: {column: upper, upper: 1, lower: 0}}
    models: {m: {type: python, file: mine.py, parameters: {rate: {by: cell}, contaminants: 0}}}
    analyses: {a: {estimator: compare, criteria: cv, folds: FOLDS, precision: 0.05}}
"""
CELL = np.repeat([0, 1], [10, 14])
UPPER = np.arange(len(CELL)) % 3 > 0
RT = (0.15 + np.random.default_rng(0).exponential(0.3 + 0.4 * CELL)).round(3)


def cross_validated(project, folds):
    rows = [f"{'ab'[cell]},{rt},{int(upper)}" for cell, rt, upper in zip(CELL, RT, UPPER)]
    data = "\n".join(["cell,rt,upper", *rows])
    (row,) = project.tables(SPEC.replace("FOLDS", str(folds)), d_csv=data, mine_py=MODEL)["a"]
    return row


def deviance(tested, fitted):
    """Return -2 ln L of the tested trials, at the estimates from the fitted ones. Both are masks."""
    rates = np.array([1 / RT[fitted & (cell == CELL)].mean() for cell in (0, 1)])
    rate = rates[CELL]
    share = UPPER[fitted].mean()
    log_density = np.log(np.where(UPPER, share, 1 - share) * rate) - rate * RT
    return -2 * log_density[tested].sum()


def score(fold_of_trial):
    return sum(deviance(fold_of_trial == fold, fold_of_trial != fold) for fold in np.unique(fold_of_trial))


@pytest.mark.parametrize("folds", [len(CELL), 1000])
def test_leaving_one_trial_out_has_its_closed_form(project, folds):
    row = cross_validated(project, folds)
    assert row["score"] == pytest.approx(score(np.arange(len(CELL))), abs=0.01)


def test_random_folds_have_the_mean_of_a_slow_twin(project):
    row = cross_validated(project, 4)
    rng = np.random.default_rng(0)
    dealt = np.arange(len(CELL)) % 4
    twin = []
    for _ in range(1000):
        shuffled_in_cells = [rng.permutation(dealt[cell == CELL]) for cell in (0, 1)]
        twin.append(score(np.concatenate(shuffled_in_cells)))
    se = np.hypot(row["se"], np.std(twin) / len(twin) ** 0.5)
    assert row["se"] > 0
    assert abs(row["score"] - np.mean(twin)) < 4 * se

    every_trial = np.ones(len(CELL), bool)
    assert row["score"] - deviance(every_trial, every_trial) > 4 * se


def test_participants_who_are_fitted_together_keep_their_own_scores(project):
    """Left out in turn, a coin's h heads and t tails score h ln((h - 1) / (n - 1)) + t ln((t - 1) / (n - 1))."""
    heads = np.array([3, 20, 7, 150])
    tails = np.array([9, 2, 7, 40])
    rows = [f"{at},{own_heads},{own_tails}" for at, (own_heads, own_tails) in enumerate(zip(heads, tails))]
    spec = """
        data: {file: d.csv, participant: id}
        models: {coin: COIN}
        analyses: {a: {estimator: compare, criteria: cv}}
    """
    found = project.tables(spec, d_csv="\n".join(["id,heads,tails", *rows]))["a"]
    others = heads + tails - 1
    held_out = heads * np.log((heads - 1) / others) + tails * np.log((tails - 1) / others)
    expected = -2 * (held_out + np.log(comb(heads + tails, heads)))
    assert [row["score"] for row in found] == pytest.approx(expected, abs=1e-3)
