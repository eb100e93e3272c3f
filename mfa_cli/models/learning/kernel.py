"""The trial loop of the built-in learners, which NumPy cannot vectorise."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.compiled import kernel

MOST_STEPS = 25
SMALL_GAIN = 0.1
"""Once a Newton step promises less than this, the promise is close enough to be taken for the maximum."""


@kernel()
def _rows(values: Array) -> tuple[Array, ...]:
    return values[0], values[1], values[2], values[3], values[4]


@kernel(fastmath=True)
def trace(
    values: Array, choice: Array, reward: Array, start: Array, payoffs: Array, uniform: Array, out: Array
) -> None:
    """Run D x V learners with values (D, 1 or n, 5, V): alpha, beta, alpha_c, beta_c and q0 on each trial.

    To score, `out` (D, n, arms - 1, V) gets each other arm's logit less the chosen one's. To simulate (V =
    1), `payoffs` and `uniform` have a row per learner, and `choice` is filled in.
    """
    arms, variants, simulating = out.shape[2] + 1, values.shape[3], len(uniform) > 0
    q, habit, odds = np.empty((arms, variants)), np.empty((arms, variants)), np.empty(arms)
    for d in range(len(choice)):
        alpha, beta, alpha_c, beta_c, q0 = _rows(values[d, 0])
        for t in range(choice.shape[1]):
            if values.shape[1] > 1:
                alpha, beta, alpha_c, beta_c, q0 = _rows(values[d, t])
            if t == 0 or start[d, t]:
                for arm in range(arms):
                    for v in range(variants):
                        q[arm, v], habit[arm, v] = q0[v], 0.0
            if simulating:
                top, total, taken = -1e300, 0.0, 0
                for arm in range(arms):
                    odds[arm] = beta[0] * q[arm, 0] + beta_c[0] * habit[arm, 0]
                    top = max(top, odds[arm])
                for arm in range(arms):
                    total += np.exp(odds[arm] - top)
                    odds[arm] = total
                for arm in range(arms - 1):
                    taken += uniform[d, t] * total >= odds[arm]
                choice[d, t], paid = taken, payoffs[d, t, taken]
            else:
                taken, paid = choice[d, t], reward[d, t]
                if taken < 0:
                    continue
            for other in range(arms - 1):
                arm = other + (other >= taken)
                for v in range(variants):
                    if not simulating:
                        out[d, t, other, v] = beta[v] * (q[arm, v] - q[taken, v]) + beta_c[v] * (
                            habit[arm, v] - habit[taken, v]
                        )
                    # The offset keeps a long-unused kernel from becoming a denormal number, which is slow.
                    habit[arm, v] += alpha_c[v] * (1e-100 - habit[arm, v])
            for v in range(variants):
                q[taken, v] += alpha[v] * (paid + 1e-100 - q[taken, v])
                habit[taken, v] += alpha_c[v] * (1.0 - habit[taken, v])


@kernel(fastmath=True)
def best_temperatures(values: Array, habits: Array, weights: Array, ends: Array, out: Array) -> None:
    """Maximise over beta and beta_c for every pair of learning rates, which is a logistic regression.

    `values` (A, n, arms - 1) and `habits` (B, n, arms - 1) are each other arm's lead over the chosen one. `ends`
    (2, 2) has the range of each beta. `out` (A, B, 3) gets the log-likelihood, beta and beta_c.
    """
    beta = np.empty(2)
    step = np.empty(2)
    for a in range(len(values)):
        for b in range(len(habits)):
            for j in range(2):
                beta[j] = min(max(0.0, ends[j, 0]), ends[j, 1])
            out[a, b, 0] = -1e300
            for _ in range(MOST_STEPS):
                value, slope, slope_c, bend, bend_c, mixed = _logistic(values[a], habits[b], weights, beta)
                if value < out[a, b, 0]:
                    break
                out[a, b, 0] = value
                out[a, b, 1:] = beta
                determinant = bend * bend_c - mixed * mixed
                step[0] = (bend_c * slope - mixed * slope_c) / determinant
                step[1] = (bend * slope_c - mixed * slope) / determinant
                if _room(beta[0], step[0], ends[0]) == 0:
                    step[0] = 0
                    step[1] = slope_c / bend_c
                elif _room(beta[1], step[1], ends[1]) == 0:
                    step[0] = slope / bend
                    step[1] = 0
                share = min(_room(beta[0], step[0], ends[0]), _room(beta[1], step[1], ends[1]))
                gain = (step[0] * slope + step[1] * slope_c) * share * (1 - share / 2)
                for j in range(2):
                    beta[j] = min(max(beta[j] + share * step[j], ends[j, 0]), ends[j, 1])
                if gain < SMALL_GAIN and (share == 1 or share == 0):
                    out[a, b, 0] = value + gain
                    out[a, b, 1:] = beta
                    break


@kernel(fastmath=True)
def _room(beta: float, step: float, ends: Array) -> float:
    """Return the share of a step that stays within the range."""
    left = ends[1] - beta if step > 0 else beta - ends[0]
    if abs(step) <= left:
        return 1.0
    return left / abs(step) if left > 1e-12 else 0.0


@kernel(fastmath=True)
def _logistic(values: Array, habits: Array, weights: Array, beta: Array) -> tuple[float, ...]:
    """Return the log-likelihood, its two slopes, its two curvatures and their mixed term."""
    value = slope = slope_c = mixed = 0.0
    bend = bend_c = 1e-12
    for t in range(len(weights)):
        total = 1.0
        q = k = qq = kk = qk = 0.0
        for other in range(values.shape[1]):
            lead = values[t, other]
            habit = habits[t, other]
            odds = np.exp(min(beta[0] * lead + beta[1] * habit, 300.0))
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
        bend += weights[t] * (qq * share - q * q)
        bend_c += weights[t] * (kk * share - k * k)
        mixed += weights[t] * (qk * share - q * k)
    return value, slope, slope_c, bend * (1 + 1e-9), bend_c * (1 + 1e-9), mixed
