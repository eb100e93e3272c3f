"""Differential evolution (Storn & Price 1997) of many problems at once, in the unit cube."""

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.objective import Objective


def evolve(
    objective: Objective,
    population: Array,
    which: Array,
    generations: int,
    spread: float,
    rng: Rng,
    patience: int = 10**9,
) -> tuple[Array, Array, Array]:
    """Evolve populations (P, N, k) until each one's better half is within `spread` of its best, or
    the best has gained less than that in `patience` generations.

    Returns the populations and their values (P, N), best first, and which problems got there.
    """
    population, values = population.copy(), objective.values(population, which)
    size, k = population.shape[1:]
    live, record, since = np.arange(len(population)), values.max(axis=1), np.zeros(len(population))
    for generation in range(generations):
        now, rows = population[live], np.arange(len(live))[:, None]
        ranked = np.argsort(-values[live], axis=1)
        elite = now[rows, ranked[:, rng.integers(max(size // 4, 1), size=size)]]
        first = rng.integers(size, size=(len(live), size))
        second = (first + rng.integers(1, size, size=first.shape)) % size
        scale = rng.uniform(0.4, 0.9, (len(live), size, 1))
        mutant = now + scale * (elite - now + now[rows, first] - now[rows, second])
        trial = np.where(rng.random(now.shape) < max(0.9, 1 / k), mutant, now)
        # A coordinate that leaves the cube goes halfway to the bound, which keeps the population diverse.
        trial = np.where(trial < 0, now / 2, np.where(trial > 1, (now + 1) / 2, trial))
        scores = objective.values(trial, which[live])
        better = scores >= values[live]
        population[live] = np.where(better[..., None], trial, now)
        values[live] = np.where(better, scores, values[live])
        ordered = np.sort(values[live], axis=1)
        risen = live[ordered[:, -1] >= record[live] + spread]
        record[risen], since[risen] = values[risen].max(axis=1), generation
        gathered = ordered[:, size // 2] > ordered[:, -1] - spread
        if not (live := live[~gathered & (generation - since[live] < patience)]).size:
            break
    rows, ranked = np.arange(len(population))[:, None], np.argsort(-values, axis=1, kind="stable")
    return population[rows, ranked], values[rows, ranked], ~np.isin(rows[:, 0], live)
