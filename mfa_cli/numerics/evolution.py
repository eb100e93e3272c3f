"""Differential evolution (Storn & Price 1997) of many problems at once, in the unit cube.

Mutants move toward one of the best members, as in JADE's current-to-pbest rule (Zhang & Sanderson 2009).
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.numerics.objective import Objective

ELITE = 0.25
"""Mutants move toward a member from this share of the best."""
SCALES = (0.4, 0.9)
"""Each mutant draws its scale from this range, which spares tuning it to the problem."""
CROSSOVER = 0.9
"""This share of the coordinates comes from the mutant. A high one suits correlated parameters."""


@dataclass(frozen=True)
class Evolved:
    population: Array
    """These are the members (P, N, k), best first."""
    values: Array
    settled: Array
    """Marks the problems (P,) that stopped before the last generation was over."""


def population_size(k: int) -> int:
    """Return a number of members that keeps a search of k parameters diverse."""
    return 20 + 6 * k


def evolve(
    objective: Objective,
    population: Array,
    which: Array,
    generations: int,
    tolerance: float,
    rng: Rng,
    patience: float = inf,
) -> Evolved:
    """Evolve populations (P, N, k) of the problems `which` (P,).

    One settles when its better half is within the tolerance of its best, or when the best has gained less than
    that in `patience` generations.
    """
    problems, size, _ = population.shape
    population = population.copy()
    values = objective.values(population, which)
    record = values.max(axis=1)
    record_generation = np.zeros(problems)
    live = np.arange(problems)
    for generation in range(generations):
        parents = population[live]
        children = _crossed(parents, _mutants(parents, values[live], rng), rng)
        child_values = objective.values(children, which[live])
        better = child_values >= values[live]
        population[live] = np.where(better[..., None], children, parents)
        values[live] = np.where(better, child_values, values[live])

        ordered = np.sort(values[live], axis=1)
        best = ordered[:, -1]
        risen = best >= record[live] + tolerance
        record[live[risen]] = best[risen]
        record_generation[live[risen]] = generation
        gathered = ordered[:, size // 2] > best - tolerance
        stalled = generation - record_generation[live] >= patience
        live = live[~gathered & ~stalled]
        if not live.size:
            break
    rows = np.arange(problems)[:, None]
    ranked = np.argsort(-values, axis=1, kind="stable")
    return Evolved(population[rows, ranked], values[rows, ranked], ~np.isin(np.arange(problems), live))


def _mutants(parents: Array, values: Array, rng: Rng) -> Array:
    """Move each member toward one of the elite, and along the difference between two others."""
    problems, size, _ = parents.shape
    rows = np.arange(problems)[:, None]
    ranked = np.argsort(-values, axis=1)
    elite_ranks = rng.integers(max(int(ELITE * size), 1), size=size)
    elite = parents[rows, ranked[:, elite_ranks]]
    first = rng.integers(size, size=(problems, size))
    second = (first + rng.integers(1, size, size=first.shape)) % size
    scale = rng.uniform(*SCALES, (problems, size, 1))
    return parents + scale * (elite - parents + parents[rows, first] - parents[rows, second])


def _crossed(parents: Array, mutants: Array, rng: Rng) -> Array:
    """Mix the coordinates of each parent and its mutant."""
    crossover = CROSSOVER if parents.shape[2] > 1 else 1
    children = np.where(rng.random(parents.shape) < crossover, mutants, parents)
    # A coordinate that leaves the cube goes halfway to the bound, which keeps the population diverse.
    children = np.where(children < 0, parents / 2, children)
    return np.where(children > 1, (parents + 1) / 2, children)
