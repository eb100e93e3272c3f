"""Data for the tests of defaults, made without the product: by random walks and by plain loops."""

import numpy as np

TIMES = "rt: rt, response: {column: upper, upper: 1, lower: 0}"
MEAN_OVERSHOOT = 0.5826
"""A discrete walk passes a bound by this many step sds on average (Siegmund 1979)."""


def random_walks(muc, b, non_dec, trials, rng):
    """Return the times and the responses of a diffusion."""
    step = b**2 / 2000
    bound = b - MEAN_OVERSHOOT * step**0.5
    place = np.zeros(trials)
    steps = np.zeros(trials)
    live = np.arange(trials)
    while live.size:
        place[live] += muc * step + step**0.5 * rng.standard_normal(len(live))
        steps[live] += 1
        live = np.flatnonzero(np.abs(place) < bound)
    return non_dec + steps * step, (place > 0).astype(int)


def table(**columns):
    """Return the text of a CSV file. Single values are repeated."""
    rows = zip(*np.broadcast_arrays(*columns.values()))
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)]) + "\n"


def estimates(tables, name="a"):
    return {row["parameter"]: row for row in tables[f"{name}_parameters"]}


def assert_recovered(found, **truth):
    for name, value in truth.items():
        assert abs(found[name]["estimate"] - value) < 4 * found[name]["se"], found[name]


def learner(pays, alpha, beta, trials, rng):
    """Return the choices and rewards of a Rescorla-Wagner learner on two arms that pay one of two amounts."""
    values = np.full(2, np.mean(pays))
    choices = []
    rewards = []
    for _ in range(trials):
        arm = int(rng.random() < 1 / (1 + np.exp(beta * (values[0] - values[1]))))
        reward = pays[int(rng.random() < (0.25, 0.75)[arm])]
        values[arm] += alpha * (reward - values[arm])
        choices.append(arm + 1)
        rewards.append(reward)
    return np.array(choices), np.array(rewards)


def first_arm_chances(choices, rewards, alpha, beta, q0):
    values = np.full(2, float(q0))
    chances = []
    for choice, reward in zip(choices, rewards):
        chances.append(1 / (1 + np.exp(beta * (values[1] - values[0]))))
        values[choice - 1] += alpha * (reward - values[choice - 1])
    return np.array(chances)
