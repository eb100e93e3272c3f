"""ROC fits beside a loop over SciPy's L-BFGS-B. ROC_SPEC may name a spec of real data with the same two models."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, xlogy

from benchmarks.harness import COMPARED, Rows, column, ratio, run, simulated, spec, timed, uniform
from mfa_cli import api

COLUMNS = COMPARED
STARTS = 10
SAMPLE = 100
"""The loop is timed on so many participants."""
SHORT = 0.01
"""A maximum that is lower than ours by more than this counts as missed."""
RATINGS = 6
MU = (0, 10)
CRITERION = (-10, 10)
GAP = (0, 10)
"""The loop keeps the criteria in order by searching over the first one and the gaps between them."""


class Family(NamedTuple):
    type: str
    second: str
    """This parameter stands beside mu."""
    range: tuple[float, float]
    starts: tuple[float, float]


FAMILIES = (
    Family("rating_sdt", "sigma", range=(0.05, 10), starts=(0.5, 2)),
    Family("dual_process", "recollection", range=(0, 1), starts=(0, 0.8)),
)


def rows() -> Rows:
    path = Path(os.environ.get("ROC_SPEC") or _simulated_spec())
    study = api.load(path)
    process = run(path)
    fitting = timed(api.run, study, jobs=1, times=3).seconds
    people = [each.data for each in study.observed.participants]
    analysis = next(iter(study.analyses))
    maxima = np.reshape(column("log_likelihood", analysis), (len(people), len(FAMILIES)))

    seconds = []
    shortfalls = []
    for at in np.linspace(0, len(people) - 1, SAMPLE).astype(int):
        counts = people[at].weights.reshape(2, RATINGS)
        for family, ours in zip(FAMILIES, maxima[at]):
            loop = timed(_maxima, counts, family)
            best_so_far = np.maximum.accumulate(loop.result) + people[at].constant()[0]
            seconds.append(loop.seconds)
            shortfalls.append(ours - best_so_far)
    needed = np.minimum(1 + np.count_nonzero(np.array(shortfalls) > SHORT, axis=1), STARTS)
    enough = int(np.quantile(needed, 0.99, method="higher"))
    gained = max(0.0, -np.min(shortfalls))
    seconds_per_start = np.mean(seconds) / STARTS * maxima.size

    for starts, why in ((STARTS, f"it beats no fit by over {gained:.1g}"), (enough, "enough for 99% of the maxima")):
        theirs = seconds_per_start * starts
        yield (
            f"{maxima.size} ROC fits",
            f"{fitting:.2g} s; the whole process {process.cpu:.2g} s",
            f"L-BFGS-B from {starts}: {theirs:.2g} s; {why}",
            f"{ratio(theirs, fitting)}; {ratio(theirs, process.cpu)}",
        )


def _simulated_spec(people: int = 459) -> Path:
    """Write a spec that fits simulated ROCs within the ranges that bound the loop."""
    criteria = {f"c{at + 1}": (-1 + 0.6 * at, -0.5 + 0.6 * at) for at in range(RATINGS - 1)}
    generating = {"type": "rating_sdt", "parameters": uniform(mu=(0.5, 3), sigma=(1, 2), **criteria)}
    data = simulated(generating, {"trials": 150}, people)
    models = {}
    for family in FAMILIES:
        ranges = {"mu": MU, family.second: family.range, **dict.fromkeys(criteria, CRITERION)}
        models[family.type] = {"type": family.type, "parameters": ranges}
    return spec(models, {"estimator": "fit"}, data=data)


def _maxima(counts: np.ndarray, family: Family) -> list[float]:
    """Return the log-likelihood, less its constant, that L-BFGS-B reaches from each start."""
    gaps = RATINGS - 2
    bounds = [MU, family.range, CRITERION] + [GAP] * gaps
    low, high = np.transpose([(0, 3), family.starts, (-2, 0.5)] + [(0.1, 1)] * gaps)
    starts = np.random.default_rng(0).uniform(low, high, (STARTS, len(bounds)))
    return [-minimize(_cost, start, (counts, family), method="L-BFGS-B", bounds=bounds).fun for start in starts]


def _cost(x: np.ndarray, counts: np.ndarray, family: Family) -> float:
    mu, second = x[:2]
    cuts = np.concatenate([[-np.inf], np.cumsum(x[2:]), [np.inf]])
    new = np.diff(ndtr(cuts))
    if family.type == "dual_process":
        old = (1 - second) * np.diff(ndtr(cuts - mu))
        old[-1] += second
    else:
        old = np.diff(ndtr((cuts - mu) / second))
    return -xlogy(counts, np.maximum([old, new], 1e-300)).sum()
