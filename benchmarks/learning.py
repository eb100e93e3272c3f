"""Learning fits beside a per-trial Python loop, and a simulated likelihood beside its simulator."""

import cProfile
import pstats
from collections.abc import Callable
from math import exp, log

import numpy as np
from scipy.optimize import minimize

from benchmarks.harness import COMPARED, CONFIGS, Row, Rows, ratio, run, timed
from mfa_cli import api
from mfa_cli.core.trials import Trials
from mfa_cli.examples import EXAMPLES
from mfa_cli.inference.fit import Fits, fit
from mfa_cli.models.model import Model

COLUMNS = COMPARED
STUDY = CONFIGS / "wilson_collins.yaml"
"""It states the ranges of the inverse temperatures, so the same ranges bound our fits and the loops'."""
DATASETS_PER_MODEL = 10
MOST_STARTS = 8
HIGHEST_START = 5
SHORT = 0.02
"""A maximum that is lower than ours by more than this counts as missed."""
History = list[tuple[int, float]]
"""A history holds each trial's choice and reward."""
Loop = Callable[[dict[str, float], History], float]


def rows() -> Rows:
    yield "both panels, 50,000 fits, two workers", str(run(STUDY, 2)), "", ""
    yield from _beside_loops()
    yield _beside_simulator()


def _beside_loops() -> Rows:
    rng = np.random.default_rng(0)
    models = list(api.load(STUDY).models.values())
    parts = [model.simulate(model.prior.sample(DATASETS_PER_MODEL, rng), model.design, rng) for model in models]
    data = Trials.stack(parts)
    loops = {"with a NumPy softmax on each trial": _usual_loop, "in plain floats, for two arms only": _float_loop}

    our_seconds = []
    their_seconds: dict[str, list[float]] = {name: [] for name in loops}
    for model in models:
        seconds, fits = timed(fit, model.widened, data, rng, times=3)
        our_seconds.append(seconds / len(data))
        starts = _starts_needed(model, data, fits)
        for name, loop in loops.items():
            for dataset in range(0, len(data), 10):
                their_seconds[name].append(timed(_maxima, loop, model, data, dataset, starts).seconds)

    ours = np.mean(our_seconds)
    for name in loops:
        theirs = np.mean(their_seconds[name])
        beside = f"a loop {name}: {theirs:.2g} s"
        yield "a fit, mean of five models", f"{1000 * ours:.2g} ms", beside, ratio(theirs, ours)


def _starts_needed(model: Model, data: Trials, fits: Fits) -> int:
    """Return the fewest starts with which a loop reaches 95% of our maxima."""
    needed = []
    for dataset in range(0, len(data), 2):
        best_so_far = np.maximum.accumulate(_maxima(_float_loop, model, data, dataset, MOST_STARTS))
        needed.append(1 + np.count_nonzero(best_so_far < fits.log_likelihood[dataset] - SHORT))
    return min(np.quantile(needed, 0.95, method="higher"), MOST_STARTS)


def _beside_simulator() -> Row:
    profile = cProfile.Profile()
    profile.runcall(api.run, api.load(EXAMPLES["simulator"]), jobs=1, only=["fits"])
    stats = pstats.Stats(profile)
    simulator = 0.0
    for (file, _, function), (_, _, _, cumulative_seconds, _) in stats.stats.items():
        if file.endswith("lca.py") and function == "simulate":
            simulator += cumulative_seconds
    ours = stats.total_tt - simulator
    case = "our part of a fit of the example simulator"
    return case, f"{ours:.2g} s", f"the simulator: {simulator:.2g} s", ratio(simulator, ours)


def _maxima(loop: Loop, model: Model, data: Trials, dataset: int, starts: int) -> list[float]:
    """Return the log-likelihood that L-BFGS-B reaches from each start."""
    space = model.space
    trials = list(zip(data.choice[dataset, 0].tolist(), data.reward[dataset, 0].tolist()))
    bounds = list(zip(space.low, space.high))

    def cost(x: np.ndarray) -> float:
        return -loop(dict(zip(space.names, x.tolist())), trials)

    points = np.random.default_rng(dataset).random((starts, model.k)) * np.minimum(space.high, HIGHEST_START)
    return [-minimize(cost, point, bounds=bounds).fun for point in points]


def _usual_loop(p: dict[str, float], trials: History) -> float:
    """Return the log-likelihood as it is usually written, with NumPy on each trial."""
    if "b" in p or "epsilon" in p:
        return _float_loop(p, trials)
    total = 0.0
    q = np.full(2, 0.5)
    habit = np.zeros(2)
    for choice, reward in trials:
        odds = np.exp(p.get("beta", 0) * q + p.get("beta_c", 0) * habit)
        total += np.log(odds[choice] / odds.sum())
        q[choice] += p.get("alpha", 0) * (reward - q[choice])
        habit *= 1 - p.get("alpha_c", 0)
        habit[choice] += p.get("alpha_c", 0)
    return total


def _float_loop(p: dict[str, float], trials: History) -> float:
    """Return the log-likelihood as fast as plain Python can. It is one function, since calls would slow it."""
    alpha, beta, alpha_c, beta_c = (p.get(name, 0.0) for name in ("alpha", "beta", "alpha_c", "beta_c"))
    total = 0.0
    q = [0.5, 0.5]
    habit = [0.0, 0.0]
    rule = None
    bias = p.get("b")
    epsilon = p.get("epsilon")
    for choice, reward in trials:
        if bias is not None:
            chance = 1 - bias if choice else bias
        elif epsilon is not None:
            if rule is None:
                chance = 0.5
            elif choice == rule:
                chance = 1 - epsilon / 2
            else:
                chance = epsilon / 2
            rule = choice if reward else 1 - choice
        else:
            other = 1 - choice
            against = beta * (q[other] - q[choice]) + beta_c * (habit[other] - habit[choice])
            chance = 1 / (1 + exp(against))
            q[choice] += alpha * (reward - q[choice])
            habit[choice] += alpha_c * (1 - habit[choice])
            habit[other] -= alpha_c * habit[other]
        total += log(chance + 1e-300)
    return total
