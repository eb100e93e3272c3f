"""Learning fits beside a per-trial Python loop, and a simulated likelihood beside its simulator."""

import cProfile
import pstats
from functools import partial
from math import exp, log

import numpy as np
from scipy.optimize import minimize

from benchmarks.harness import COMPARED, CONFIGS, Rows, ratio, run, timed
from mfa_cli import api
from mfa_cli.core.trials import Trials
from mfa_cli.examples import EXAMPLES
from mfa_cli.inference.fit import fit

COLUMNS = COMPARED
MOST_STARTS = 8


def rows() -> Rows:
    cost = run(CONFIGS / "wilson_collins.yaml", 2)
    yield "both panels, 50,000 fits, two workers", str(cost), "", ""
    rng, models = np.random.default_rng(0), list(api.load(CONFIGS / "wilson_collins.yaml").models.values())
    parts = [model.simulate(model.prior.sample(10, rng), model.design, rng) for model in models]
    data = Trials.stack(parts)
    ours, theirs = 0.0, dict.fromkeys((_usual_loop, _float_loop), 0.0)
    for model in models:
        seconds, fits = timed(partial(fit, model, data, rng), 3)
        ours += seconds / len(data) / len(models)
        sample = range(0, len(data), 2)
        reached = [np.maximum.accumulate(_maxima(_float_loop, model, data, d, MOST_STARTS)) for d in sample]
        needed = 1 + (np.array(reached) < fits.log_likelihood[sample, None] - 0.02).sum(axis=1)
        # A loop gets the fewest starts with which it reaches 95% of our maxima of this model.
        starts = min(np.quantile(needed, 0.95, method="higher"), MOST_STARTS)
        for loop in theirs:
            each = np.mean([timed(partial(_maxima, loop, model, data, d, starts))[0] for d in sample[::5]])
            theirs[loop] += each / len(models)
    for loop, seconds in theirs.items():
        beside = f"a loop {loop.__doc__}: {seconds:.2g} s"
        yield "a fit, mean of five models", f"{1000 * ours:.2g} ms", beside, ratio(seconds, ours)

    study, profile = api.load(EXAMPLES["simulator"]), cProfile.Profile()
    profile.runcall(api.run, study, jobs=1, only=["fits"])
    stats = pstats.Stats(profile)
    inside = sum(
        entry[3] for (file, _, name), entry in stats.stats.items() if file.endswith("lca.py") and name == "simulate"
    )
    own = stats.total_tt - inside
    yield (
        "our part of a fit of the example simulator",
        f"{own:.2g} s",
        f"the simulator: {inside:.2g} s",
        ratio(inside, own),
    )


def _maxima(loop, model, data, d: int, count: int) -> list[float]:
    trials, space = list(zip(data.choice[d, 0].tolist(), data.reward[d, 0].tolist())), model.space

    def cost(x: np.ndarray) -> float:
        return -loop(dict(zip(space.names, x.tolist())), trials)

    starts = np.random.default_rng(d).random((count, model.k)) * np.where(space.high > 1, 5, 1)
    return [-minimize(cost, x, bounds=list(zip(space.low, space.high))).fun for x in starts]


def _usual_loop(p: dict[str, float], trials: list[tuple[int, float]]) -> float:
    """with a NumPy softmax on each trial"""
    if "b" in p or "epsilon" in p:
        return _float_loop(p, trials)
    total, q, habit = 0.0, np.full(2, 0.5), np.zeros(2)
    for choice, reward in trials:
        odds = np.exp(p.get("beta", 0) * q + p.get("beta_c", 0) * habit)
        total += np.log(odds[choice] / odds.sum())
        q[choice] += p.get("alpha", 0) * (reward - q[choice])
        habit *= 1 - p.get("alpha_c", 0)
        habit[choice] += p.get("alpha_c", 0)
    return total


def _float_loop(p: dict[str, float], trials: list[tuple[int, float]]) -> float:
    """in plain floats, for two arms only"""
    alpha, beta, alpha_c, beta_c = (p.get(name, 0.0) for name in ("alpha", "beta", "alpha_c", "beta_c"))
    total, q, habit, rule, bias, epsilon = 0.0, [0.5, 0.5], [0.0, 0.0], None, p.get("b"), p.get("epsilon")
    for choice, reward in trials:
        if bias is not None:
            chance = 1 - bias if choice else bias
        elif epsilon is not None:
            chance = 0.5 if rule is None else 1 - epsilon / 2 if choice == rule else epsilon / 2
            rule = choice if reward else 1 - choice
        else:
            other = 1 - choice
            chance = 1 / (1 + exp(beta * (q[other] - q[choice]) + beta_c * (habit[other] - habit[choice])))
            q[choice] += alpha * (reward - q[choice])
            habit[choice] += alpha_c * (1 - habit[choice])
            habit[other] -= alpha_c * habit[other]
        total += log(chance + 1e-300)
    return total
