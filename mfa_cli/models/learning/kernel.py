"""The trial loop of the built-in learners, which NumPy cannot vectorise."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.compiled import kernel


@kernel(fastmath=True)
def trace(
    values: Array, choice: Array, reward: Array, start: Array, payoffs: Array, uniform: Array, out: Array
) -> None:
    """Run D x V learners with values (D, 5, V): alpha, beta, alpha_c, beta_c, q0.

    To score, `out` (D, n, arms - 1, V) gets each other arm's logit less the chosen one's. To simulate (V =
    1), `payoffs` and `uniform` have a row per learner, and `choice` is filled in.
    """
    arms, variants, simulating = out.shape[2] + 1, values.shape[2], len(uniform) > 0
    q, habit, odds = np.empty((arms, variants)), np.empty((arms, variants)), np.empty(arms)
    for d in range(len(choice)):
        alpha, beta, alpha_c, beta_c, q0 = (values[d, 0], values[d, 1], values[d, 2], values[d, 3], values[d, 4])
        for t in range(choice.shape[1]):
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
