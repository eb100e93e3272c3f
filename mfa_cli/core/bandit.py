"""The task that learners face: what the world pays in reply to a choice."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from mfa_cli.core.arrays import Array, Rng

SURE = 5
"""An arm's mean reward contradicts the task if it is off by this many standard errors, and by ROUGHLY besides."""
ROUGHLY = 0.1
"""This share of the rewards' standard deviation allows for a spec that rounds its figures."""

Rewards = tuple[float, float]
"""These are the lowest and the highest reward."""


@dataclass(frozen=True)
class Bandit:
    means: tuple[tuple[float, ...], ...]
    """Each row says what the arms pay, and blocks take the rows in turn."""
    sd: float | None = None
    """Normal rewards have this sd. Without it, `means` are the chances of the higher of two rewards."""
    pays: Rewards | None = None
    """These are the two rewards, where the spec gives them."""

    def payoffs(self, block: Array, rewards: Rewards, draws: int, rng: Rng) -> Array:
        """Draw what each arm would pay (draws, n, arms) on trials that lie in these blocks (n,)."""
        means = np.array(self.means)[block % len(self.means)]
        shape = (draws, *means.shape)
        if self.sd is not None:
            return means + self.sd * rng.standard_normal(shape)
        return np.where(rng.random(shape) < means, rewards[1], rewards[0])

    def is_best(self, block: Array, choice: Array) -> Array:
        """Say of each choice whether no arm pays more in its block."""
        means = np.array(self.means)
        best = means == means.max(axis=1, keepdims=True)
        return best[block % len(means), choice]

    def contradiction(self, block: Array, choice: Array, reward: Array, rewards: Rewards) -> str:
        """Say how one participant's trials (C, n) contradict this task, if they do."""
        if block.max() == 0 and len(set(self.means)) > 1:
            return f"the design's bandit changes between {len(self.means)} blocks, but the data have only one"
        low, high = rewards
        spread = self.sd or (high - low) / 2
        means = np.array(self.means) if self.sd else low + np.array(self.means) * (high - low)
        for cell, row, arm in product(range(len(block)), *map(range, means.shape)):
            paid = reward[cell][(block[cell] % len(means) == row) & (choice[cell] == arm)]
            if len(paid) and abs(paid.mean() - means[row, arm]) > spread * (SURE / len(paid) ** 0.5 + ROUGHLY):
                return (
                    f"arm {arm + 1} paid {paid.mean():.3g} on average over {len(paid)} choices, "
                    f"where the design's bandit pays {means[row, arm]:.3g}"
                )
        return ""
