"""Choices and rewards in a bandit task. Each cell is learned apart from the others."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Folds, Summaries
from mfa_cli.core.design import Design

PHASES = 4
SURE = 5
"""An arm's mean reward contradicts the design if it is off by this many standard errors, and by ROUGHLY besides."""
ROUGHLY = 0.1
"""This share of the rewards' standard deviation allows for a design that rounds its figures."""


def previous_trial(choice: Array, start: Array) -> tuple[Array, Array]:
    """Along the last axis: the last trial before each that had a choice, and whether that was in its block."""
    trial = np.arange(choice.shape[-1])
    last = np.roll(np.maximum.accumulate(np.where(choice >= 0, trial, -1), axis=-1), 1, axis=-1)
    last[..., 0] = -1
    return last, last >= np.maximum.accumulate(start * trial, axis=-1)


@dataclass(frozen=True)
class Choices(Data):
    choice: Array
    """The arm, from 0. A missed trial and padding are -1, with weight 0."""
    reward: Array
    """0 on a missed trial."""
    start: Array
    """True on the first trial of each block, where learning restarts."""

    noun = "choices"
    padding: ClassVar[dict[str, Any]] = {"choice": -1}

    def design_of(self, index: int) -> Design:
        blocks = max(int(self.start[index].sum(axis=1).max()), 1)
        return replace(self.design, blocks=blocks).with_trials(self.trials()[index] / blocks)

    def _places(self) -> tuple[Array, Array]:
        """The block of each trial, and how far through that block it comes, from 0 to below 1."""
        block = np.cumsum(self.start, axis=2) - 1
        first = self.start.copy()
        first[..., 0] = True
        run, made = np.cumsum(first) - 1, (self.choice >= 0).ravel()
        before: Array = np.cumsum(made) - made
        progress = (before - before[first.ravel()][run]) / np.maximum(np.bincount(run, made), 1)[run]
        return block, progress.reshape(block.shape)

    def folds(self, folds: int | None, rng: Rng) -> Folds:
        """Hold out whole blocks, or with one block runs of successive trials. Every trial still teaches."""
        block, progress = self._places()
        blocks, folds = block.max() + 1, folds or 10
        fold = block[0] % folds if blocks > 1 else (progress[0] * folds).astype(int)
        held = self.weights[0] * (fold == np.arange(folds)[:, None, None])
        held = held[held.any(axis=(1, 2))]
        return Folds(held, np.ones(len(held)), random=False)

    def rates(self, chances: Array | None = None) -> dict[str, Array]:
        """Return shares of choices, each (D, C). Accuracy, the share of the best arm, needs the design's bandit.

        With `chances` (D, C, n, arms), these take the place of the choices, after the history that the data have.
        """
        last, follows = previous_trial(self.choice, self.start)
        neutral = np.array([[scale.neutral] for scale in self.design.reward_scales])
        won = np.take_along_axis(self.reward, last, 2) > neutral
        scored = self.weights > 0

        def takes(arm: Array) -> Array:
            return self.choice == arm if chances is None else np.take_along_axis(chances, arm[..., None], 3)[..., 0]

        def share(event: Array, among: Array | bool = True) -> Array:
            counted = scored & among
            with np.errstate(invalid="ignore"):
                return event.sum(axis=2, where=counted) / np.count_nonzero(counted, axis=2)

        stay = takes(np.take_along_axis(self.choice, last, 2))
        found = {
            "stay": share(stay, follows),
            "win_stay": share(stay, follows & won),
            "lose_shift": 1 - share(stay, follows & ~won),
            "first_arm": share(takes(np.zeros_like(self.choice))),
        }
        if self.design.bandit:
            block, progress = self._places()
            block = block % self.design.blocks
            phase = progress * PHASES
            means = np.array(self.design.bandit.means)
            best = (means == means.max(axis=1, keepdims=True))[block % len(means), self.choice]
            found["accuracy"] = share(best)
            found |= {f"accuracy_q{q + 1}": share(best, (q <= phase) & (phase < q + 1)) for q in range(PHASES)}
            if 1 < self.design.blocks <= 20:
                found |= {f"accuracy_block{b + 1}": share(best, block == b) for b in range(self.design.blocks)}
        return found

    def summaries(self, chances: Array | None = None) -> Summaries:
        rates = self.rates(chances)
        cells = enumerate(self.design.cell_names)
        return {(cell, name): rate[:, c] for c, cell in cells for name, rate in rates.items()}

    def contradiction(self) -> str:
        """Say how the rewards of a single data set contradict the design's bandit, if they do."""
        bandit = self.design.bandit
        if not bandit:
            return ""
        means = np.array(bandit.means)
        block = self._places()[0][0]
        if block.max() == 0 and len(set(bandit.means)) > 1:
            return f"the design's bandit changes between {len(means)} blocks, but the data have only one"
        low, high = self.design.rewards
        spread = bandit.sd or (high - low) / 2
        if not bandit.sd:
            means = low + means * (high - low)
        for cell, row, arm in product(range(len(block)), *map(range, means.shape)):
            paid = self.reward[0, cell][(block[cell] % len(means) == row) & (self.choice[0, cell] == arm)]
            if len(paid) and abs(paid.mean() - means[row, arm]) > spread * (SURE / len(paid) ** 0.5 + ROUGHLY):
                return (
                    f"arm {arm + 1} paid {paid.mean():.3g} on average over {len(paid)} choices, "
                    f"where the design's bandit pays {means[row, arm]:.3g}"
                )
        return ""

    def columns(self) -> tuple[Array, Array, dict[str, Array]]:
        at = np.nonzero(self.choice >= 0)
        block = np.cumsum(self.start, axis=2)
        return at[0], at[1], {"block": block[at], "choice": self.choice[at] + 1, "reward": self.reward[at]}

    @classmethod
    def reading(cls, design: Design) -> dict[str, Any]:
        return {"choice": "choice", "reward": "reward", "block": "block", "arms": [*range(1, design.arms + 1)]}
