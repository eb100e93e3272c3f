"""The trial loop of the built-in learners, which NumPy cannot vectorise."""

from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.compiled import kernel

MOST_STEPS = 25
SMALL_GAIN = 0.1
"""Once a Newton step promises less than this, the promise is close enough to be taken for the maximum."""
LOWEST = -1e300
"""This stands for -inf, which fast maths does not allow."""
OFFSET = 1e-100
"""Values decay toward this and not toward 0, since denormal numbers are slow."""
LARGEST_LOGIT = 300.0
"""Odds count up to exp of this, so that they stay finite."""
ON_END = 1e-12
"""A beta this near an end of its range lies on it."""
LEAST_CURVATURE = 1e-12
RIDGE = 1e-9
"""These two keep Newton's equations solvable where a beta has no effect, or both have the same."""


class _Logistic(NamedTuple):
    """A log-likelihood with its derivatives in beta and, marked _c, in beta_c. A curvature is minus the second."""

    value: float
    slope: float
    slope_c: float
    curvature: float
    curvature_c: float
    mixed: float


@kernel()
def _rows(values: Array) -> tuple[Array, ...]:
    return values[0], values[1], values[2], values[3], values[4]


@kernel(fastmath=True, inline="always")
def _softmax_choice(logits: Array, uniform: float) -> int:
    """Return the arm on which a uniform number falls. The logits are overwritten with their cumulative odds."""
    top = LOWEST
    for arm in range(len(logits)):
        top = max(top, logits[arm])
    total = 0.0
    for arm in range(len(logits)):
        total += np.exp(logits[arm] - top)
        logits[arm] = total
    taken = 0
    for arm in range(len(logits) - 1):
        taken += uniform * total >= logits[arm]
    return taken


@kernel(fastmath=True)
def trace(
    values: Array, choice: Array, reward: Array, start: Array, payoffs: Array, uniform: Array, out: Array
) -> None:
    """Run D x V learners with values (D, 1 or n, 5, V): alpha, beta, alpha_c, beta_c and q0 on each trial.

    To score, `out` (D, n, arms - 1, V) gets each other arm's logit less the chosen one's. To simulate (V =
    1), `payoffs` and `uniform` have a row per learner, and `choice` is filled in.
    """
    arms = out.shape[2] + 1
    variants = values.shape[3]
    simulating = len(uniform) > 0
    q = np.empty((arms, variants))
    habit = np.empty((arms, variants))
    logits = np.empty(arms)
    for d in range(len(choice)):
        alpha, beta, alpha_c, beta_c, q0 = _rows(values[d, 0])
        for t in range(choice.shape[1]):
            if values.shape[1] > 1:
                alpha, beta, alpha_c, beta_c, q0 = _rows(values[d, t])
            if t == 0 or start[d, t]:
                for arm in range(arms):
                    for v in range(variants):
                        q[arm, v] = q0[v]
                        habit[arm, v] = 0.0
            if simulating:
                for arm in range(arms):
                    logits[arm] = beta[0] * q[arm, 0] + beta_c[0] * habit[arm, 0]
                taken = _softmax_choice(logits, uniform[d, t])
                choice[d, t] = taken
                paid = payoffs[d, t, taken]
            else:
                taken = choice[d, t]
                paid = reward[d, t]
                if taken < 0:
                    continue
            for other in range(arms - 1):
                arm = other + (other >= taken)
                for v in range(variants):
                    if not simulating:
                        value_lead = q[arm, v] - q[taken, v]
                        habit_lead = habit[arm, v] - habit[taken, v]
                        out[d, t, other, v] = beta[v] * value_lead + beta_c[v] * habit_lead
                    habit[arm, v] += alpha_c[v] * (OFFSET - habit[arm, v])
            for v in range(variants):
                q[taken, v] += alpha[v] * (paid + OFFSET - q[taken, v])
                habit[taken, v] += alpha_c[v] * (1.0 - habit[taken, v])


@kernel(fastmath=True)
def best_temperatures(values: Array, habits: Array, weights: Array, ends: Array, out: Array) -> None:
    """Maximise over beta and beta_c for every pair of learning rates, which is a logistic regression.

    `values` (A, n, arms - 1) and `habits` (B, n, arms - 1) are each other arm's lead over the chosen one. `ends`
    (2, 2) has the range of each beta. `out` (A, B, 3) gets the log-likelihood, beta and beta_c.
    """
    beta = np.empty(2)
    for a in range(len(values)):
        for b in range(len(habits)):
            beta[0] = _within(0.0, ends[0])
            beta[1] = _within(0.0, ends[1])
            out[a, b, 0] = LOWEST
            for _ in range(MOST_STEPS):
                here = _logistic(values[a], habits[b], weights, beta)
                if here.value < out[a, b, 0]:
                    break
                out[a, b, 0] = here.value
                out[a, b, 1:] = beta
                step, step_c = _newton_step(here, beta, ends)
                share = min(_room(beta[0], step, ends[0]), _room(beta[1], step_c, ends[1]))
                gain = (step * here.slope + step_c * here.slope_c) * share * (1 - share / 2)
                beta[0] = _within(beta[0] + share * step, ends[0])
                beta[1] = _within(beta[1] + share * step_c, ends[1])
                cut_short = 0 < share < 1
                if gain < SMALL_GAIN and not cut_short:
                    out[a, b, 0] = here.value + gain
                    out[a, b, 1:] = beta
                    break


@kernel(fastmath=True)
def _newton_step(here: _Logistic, beta: Array, ends: Array) -> tuple[float, float]:
    """Return the steps of beta and beta_c. One that its range holds back stays, and the other moves alone."""
    determinant = here.curvature * here.curvature_c - here.mixed * here.mixed
    step = (here.curvature_c * here.slope - here.mixed * here.slope_c) / determinant
    step_c = (here.curvature * here.slope_c - here.mixed * here.slope) / determinant
    if _room(beta[0], step, ends[0]) == 0:
        return 0.0, here.slope_c / here.curvature_c
    if _room(beta[1], step_c, ends[1]) == 0:
        return here.slope / here.curvature, 0.0
    return step, step_c


@kernel(fastmath=True)
def _within(beta: float, ends: Array) -> float:
    return min(max(beta, ends[0]), ends[1])


@kernel(fastmath=True)
def _room(beta: float, step: float, ends: Array) -> float:
    """Return the share of a step that stays within the range."""
    left = ends[1] - beta if step > 0 else beta - ends[0]
    if abs(step) <= left:
        return 1.0
    return left / abs(step) if left > ON_END else 0.0


@kernel(fastmath=True)
def _logistic(values: Array, habits: Array, weights: Array, beta: Array) -> _Logistic:
    """Sum over the trials. Under the softmax, a slope is minus a lead's mean and a curvature its variance."""
    value = slope = slope_c = mixed = 0.0
    curvature = curvature_c = LEAST_CURVATURE
    for t in range(len(weights)):
        total = 1.0
        # These are the moments of the leads in value, q, and in the choice kernel, k.
        q = k = qq = kk = qk = 0.0
        for other in range(values.shape[1]):
            lead = values[t, other]
            habit = habits[t, other]
            odds = np.exp(min(beta[0] * lead + beta[1] * habit, LARGEST_LOGIT))
            total += odds
            q += odds * lead
            k += odds * habit
            qq += odds * lead * lead
            kk += odds * habit * habit
            qk += odds * lead * habit
        share = 1 / total
        q *= share
        k *= share
        value -= weights[t] * np.log(total)
        slope -= weights[t] * q
        slope_c -= weights[t] * k
        curvature += weights[t] * (qq * share - q * q)
        curvature_c += weights[t] * (kk * share - k * k)
        mixed += weights[t] * (qk * share - q * k)
    return _Logistic(value, slope, slope_c, curvature * (1 + RIDGE), curvature_c * (1 + RIDGE), mixed)
