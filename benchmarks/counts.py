"""ROC fits beside a loop over SciPy's L-BFGS-B. ROC_SPEC may name a spec of real data with the same two models."""

import os
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, xlogy

from benchmarks.harness import COMPARED, Rows, column, ratio, run, simulated, spec, timed, uniform
from mfa_cli import api

COLUMNS = COMPARED
STARTS = 10
SAMPLE = 100


def rows() -> Rows:
    if not (path := os.environ.get("ROC_SPEC")):
        criteria = {f"c{at + 1}": (-1 + 0.6 * at, -0.5 + 0.6 * at) for at in range(5)}
        data = simulated(
            {"type": "rating_sdt", "parameters": uniform(mu=(0.5, 3), sigma=(1, 2), **criteria)}, {"trials": 150}, 459
        )
        path = spec({"u": {"type": "rating_sdt"}, "d": {"type": "dual_process"}}, {"estimator": "fit"}, data=data)
    study, cost = api.load(path), run(Path(path))
    people = [each.data for each in study.observed.participants]
    maxima = np.reshape(column("log_likelihood", next(iter(study.analyses))), (-1, 2))
    chosen, seconds, needed, gained = np.linspace(0, len(people) - 1, SAMPLE).astype(int), [], [], 0.0
    for at in chosen:
        for dual in (0, 1):
            spent, values = timed(lambda: _starts(people[at].weights.reshape(2, -1), dual))  # noqa: B023
            shortfall = maxima[at, dual] - people[at].constant()[0] - np.maximum.accumulate(values)
            seconds.append(spent / STARTS)
            needed.append(min(1 + np.count_nonzero(shortfall > 0.01), STARTS))
            gained = max(gained, -shortfall[-1])
    each, enough = np.mean(seconds) * maxima.size, int(np.quantile(needed, 0.99, method="higher"))
    fitting = timed(lambda: api.run(study, jobs=1), 3)[0]
    ours = f"{fitting:.2g} s; the whole process {cost.cpu:.2g} s"
    for starts, why in ((STARTS, f"it beats no fit by over {gained:.1g}"), (enough, "enough for 99% of the maxima")):
        beside = f"L-BFGS-B from {starts}: {each * starts:.2g} s; {why}"
        yield (
            f"{maxima.size} ROC fits",
            ours,
            beside,
            f"{ratio(each * starts, fitting)}; {ratio(each * starts, cost.cpu)}",
        )


def _starts(counts: np.ndarray, dual: int) -> list[float]:
    def cost(x: np.ndarray) -> float:
        cuts = np.concatenate([[-np.inf], np.cumsum(x[2:]), [np.inf]])
        old = np.diff(ndtr((cuts - x[0]) / (1 if dual else x[1])))
        if dual:
            old = (1 - x[1]) * old + x[1] * (np.arange(6) == 5)
        return -xlogy(counts, np.maximum([old, np.diff(ndtr(cuts))], 1e-300)).sum()

    rng, bounds = (np.random.default_rng(0), [(0, 10), (0, 1) if dual else (0.05, 10), (-10, 10), *[(0, 10)] * 4])
    starts = rng.uniform([0, 0 if dual else 0.5, -2, *[0.1] * 4], [3, 0.8 if dual else 2, 0.5, *[1] * 4], (STARTS, 7))
    return [-minimize(cost, start, method="L-BFGS-B", bounds=bounds).fun for start in starts]
